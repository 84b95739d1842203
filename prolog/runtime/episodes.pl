:- module(csrl_episodes,
          [ play_episodes/3,            % +Seed, +Count, -Reply
            profile_episodes/3,         % +Seed, +Count, -Reply
            time_decisions/3,           % +Seed, +Count, -Seconds
            played/5,                   % +Seed, +Count, -Number, -Steps, -Outcome
            outcome/3,                  % +Guard, -Steps, -Outcome
            episode/4,                  % +Guard, :Choose, -Steps, -Last
            trajectory/6,               % +Guard, :Choose, +State, +StepsLeft, -Steps, -Last
            event/2,                    % +Step, -Event
            totals/2,                   % +Steps, -Totals
            close_meters/1              % +Steps
          ]).
:- use_module(library(lists)).
:- use_module(library(pairs)).
:- use_module(bias).
:- use_module(contract).
:- use_module(guard).
:- use_module(meter).
:- use_module(policy).
:- use_module(streams).
:- use_module(text).
:- set_prolog_flag(optimise, true).

/** <module> Play episodes with the current policy
*/

:- meta_predicate episode(+, 5, -, -), trajectory(+, 5, +, +, -, -).

%!  episode(+Guard, :Choose, -Steps, -Last) is det.
%   Choose has the arguments of decide/5. Each of Steps is
%   step(State, Action, Reason, Meter, Reward).
episode(Guard, Choose, Steps, Last) :-
    start(Guard, State),
    horizon(Horizon),
    trajectory(Guard, Choose, State, Horizon, Steps, Last).

%!  trajectory(+Guard, :Choose, +State, +StepsLeft, -Steps, -Last) is det.
trajectory(Guard, Choose, State, Left, Steps, Last) :-
    (   Left > 0,
        call(Choose, Guard, State, Meter, Action, Reason)
    ->  advance(Guard, State, Action, Next, Reward),
        Steps = [step(State, Action, Reason, Meter, Reward)|Later],
        Fewer is Left - 1,
        trajectory(Guard, Choose, Next, Fewer, Later, Last)
    ;   Steps = [],
        Last = State
    ).

%!  totals(+Steps, -Totals) is det.
%   Totals is [Return, DiscountedUnits, Units, Decisions].
totals(Steps, [Return, Discounted, Units, Decisions]) :-
    discount(Gamma),
    sums(Steps, Gamma, Return, Discounted, Units),
    length(Steps, Decisions).

sums([], _, 0.0, 0.0, 0.0).
sums([step(_, _, _, Meter, Reward)|Steps], Gamma, Return, Discounted, Units) :-
    sums(Steps, Gamma, Return0, Discounted0, Units0),
    meter_units(Meter, Paid),
    Return is Reward + Gamma * Return0,
    Discounted is Paid + Gamma * Discounted0,
    Units is Paid + Units0.

%!  close_meters(+Steps) is det.
close_meters(Steps) :-
    forall(member(step(_, _, _, Meter, _), Steps), close_meter(Meter)).

%!  play_episodes(+Seed, +Count, -Reply) is det.
%   [Won, Return, DiscountedUnits, Units, Decisions, CutOff] for each episode.
%   CutOff is 1 if it still had a legal action at the horizon, and otherwise 0.
play_episodes(Seed, Count, lists(Rows)) :-
    findall(Row, played(Seed, Count, _, _, Row), Rows).

%!  played(+Seed, +Count, -Number, -Steps, -Outcome) is nondet.
%   Each of Count episodes, on a random stream of its own. The meters in Steps
%   are closed on backtracking.
played(Seed, Count, Number, Steps, Outcome) :-
    set_random(seed(Seed)),
    independent_streams(Count, Number),
    attempt(Guard, outcome(Guard, Steps, Outcome)),
    ( true ; close_meters(Steps), fail ).

%!  outcome(+Guard, -Steps, -Outcome) is det.
%   Play an episode. Outcome is a row of play_episodes/3.
outcome(Guard, Steps, [Won, Return, Discounted, Units, Decisions, CutOff]) :-
    episode(Guard, decide, Steps, Last),
    won(Guard, Last, Won),
    totals(Steps, [Return, Discounted, Units, Decisions]),
    ( horizon(Decisions), has_action(Guard, Last) -> CutOff = 1 ; CutOff = 0 ).

%!  time_decisions(+Seed, +Count, -Seconds) is det.
%   The mean processor time of a decision, over the states of Count episodes.
time_decisions(Seed, Count, Seconds) :-
    findall(State,
            ( played(Seed, Count, _, Steps, _), member(step(State, _, _, _, _), Steps) ),
            States),
    statistics(cputime, Start),
    forall(member(State, States), ( decide(unguarded, State, Meter, _, _), close_meter(Meter) )),
    statistics(cputime, End),
    length(States, Decisions),
    Seconds is (End - Start) / max(1, Decisions).

%!  profile_episodes(+Seed, +Count, -Reply:dict) is det.
%   The episodes of play_episodes/3, with a count of the decisions in which
%   each paid test ran, each key was bought, and each rule or node was reached.
profile_episodes(Seed, Count, _{episodes: Rows, tallies: Tallies}) :-
    findall(Row-Events,
            ( played(Seed, Count, _, Steps, Row),
              findall(Event, ( member(Step, Steps), event(Step, Event) ), Events)
            ),
            Pairs),
    pairs_keys_values(Pairs, Rows, Nested),
    append(Nested, All),
    msort(All, Sorted),
    clumped(Sorted, Clumps),
    findall([Kind, Name, Times], member((Kind-Name)-Times, Clumps), Tallies).

%!  event(+Step, -Event) is nondet.
%   Kind-Name for each thing that a profile counts in a decision.
event(step(_, _, _, Meter, _), Kind-Name) :-
    meter_modes(Meter, Ids),
    findall(Test, ( member(Id, Ids), is_paid(Id), mode_source(Id, _, Test) ), Tests),
    (   Kind = calls, member(Name, Tests)
    ;   Kind = test, sort(Tests, Distinct), member(Name, Distinct)
    ).
event(step(_, _, _, Meter, _), key-Name) :-
    meter_keys(Meter, Keys),
    member(Key, Keys),
    term_text(Key, Name).
event(step(_, _, rule(Number), _, _), rule-Number).
event(step(_, _, leaves(Leaves), _, _), leaves-Ids) :-
    findall(Id, member(leaf(_, Id, _), Leaves), Reached),
    sort(Reached, Ids).
