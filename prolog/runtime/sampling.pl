:- module(csrl_sampling,
          [ sample_states/4,            % +Seed, +Count, +Rate, -Reply
            roll_out/4                  % +Seed, +Rollouts, +Cost, -Reply
          ]).
:- use_module(library(apply)).
:- use_module(library(lists)).
:- use_module(library(pairs)).
:- use_module(library(random)).
:- use_module(action_prices).
:- use_module(contract).
:- use_module(episodes).
:- use_module(guard).
:- use_module(meter).
:- use_module(policy).
:- use_module(streams).
:- use_module(text).
:- set_prolog_flag(optimise, true).

/** <module> Sample the states that the current policy visits, and value actions by rollouts

See `sample` and `roll_out` in csrl/worlds/protocol.py.
*/

%!  sample_states(+Seed, +Count, +Rate, -Reply) is det.
%   Reply is [Outcomes, Visits], and a visit is [State, Episode, Time, Choice, Reward].
%   With a Rate of `null`, every decision is drawn.
sample_states(Seed, Count, Rate, lists([Outcomes, Visits])) :-
    discount(Gamma),
    findall(Outcome-Drawn,
            ( played(Seed, Count, Number, Steps, Outcome),
              Episode is Number - 1,
              findall([Text, Episode, Time, Choice, Gain],
                      ( nth0(Time, Steps, step(State, Action, _, _, Reward)),
                        ( Rate == null -> true ; random_float < Rate * Gamma ** Time ),
                        packed(State, Text),
                        attempt(Guard, actions(Guard, State, Actions)),
                        once(nth0(Choice, Actions, Action)),
                        Gain is float(Reward)
                      ),
                      Drawn)
            ),
            Pairs),
    pairs_keys_values(Pairs, Outcomes, Nested),
    append(Nested, Visits).

%!  roll_out(+Seed, +Rollouts, +Cost, -Reply) is det.
%   Each rollout is [State, Groups, Length, Repeats]. Reply is [Values, Steps, Units].
roll_out(Seed, Rollouts, Cost, lists([Values, Steps, Units])) :-
    set_random(seed(Seed)),
    Work = work(0, 0.0),
    findall(Repeats, ( member(Rollout, Rollouts), repeated(Rollout, Cost, Work, Repeats) ), Values),
    Work = work(Steps, Units).

repeated([Text, Groups, Length, Count], Cost, Work, Repeats) :-
    packed(State, Text),
    attempt(Guard, actions(Guard, State, Legal)),
    findall(Values,
            ( independent_streams(Count, _),
              maplist(representative(Legal), Groups, Actions),
              action_values(State, Actions, Length, Cost, Work, Values, Exact),
              ( Exact == true, same_length(Groups, Legal) -> ! ; true )
            ),
            Repeats).

representative(Legal, Group, Action) :-
    random_member(Place, Group),
    nth0(Place, Legal, Action).

% Actions that reach the same state share a rollout. Exact is true if no random number was drawn.
action_values(State, Actions, Length, Cost, Work, Values, Exact) :-
    random_property(state(Random)),
    attempt(Guard, maplist(first_step(Guard, State, Random), Actions, Moves)),
    sort(1, @<, Moves, Distinct),
    (   Distinct = [move(Next, _, _)]
    ->  Futures = [future(Next, 0.0, Random)]       % a shared future cannot change the ranking
    ;   maplist(future(Length, Cost, Work), Distinct, Futures)
    ),
    length(Moves, Count),
    increase(1, Work, Count),
    discount(Gamma),
    maplist(move_value(Gamma, Futures), Moves, Values),
    (   maplist(left_with(Random), Moves), maplist(left_with(Random), Futures)
    ->  Exact = true
    ;   Exact = false
    ).

first_step(Guard, State, Random, Action, move(Next, Net, After)) :-
    set_random(state(Random)),
    net_step(Guard, State, Action, Next, Net),
    random_property(state(After)).

future(Length, Cost, Work, move(Next, _, Random), future(Next, Net, After)) :-
    set_random(state(Random)),
    attempt(Guard, trajectory(Guard, decide, Next, Length, Steps, _)),
    random_property(state(After)),
    totals(Steps, [Return, Discounted, Units, Decisions]),
    close_meters(Steps),
    Net is Return - Cost * Discounted,
    increase(1, Work, Decisions),
    increase(2, Work, Units).

move_value(Gamma, Futures, move(Next, Reward, _), Value) :-
    memberchk(future(Next, Net, _), Futures),
    Value is Reward + Gamma * Net.

left_with(Random, Outcome) :-
    arg(3, Outcome, Random).
