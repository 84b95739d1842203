:- module(csrl_rollouts,
          [ value_decisions/4,          % +Seed, +Count, +Plan, -Reply
            probe/3                     % +Situations, +Queries, -Reply
          ]).
:- use_module(library(apply)).
:- use_module(library(lists)).
:- use_module(library(random)).
:- use_module(compile).
:- use_module(contract).
:- use_module(episodes).
:- use_module(guard).
:- use_module(meter).
:- use_module(policy).
:- set_prolog_flag(optimise, true).

/** <module> Training data for rule lists: what each action is worth, and which tests hold

A _situation_ is State-Actions, which Python holds as canonical text.
*/

% The learner keeps a set of actions in one machine word.
max_valued(62).

%!  value_decisions(+Seed, +Count, +Plan, -Reply) is det.
%   Play Count episodes, draw decisions from them, and value each action by
%   rollouts of the policy in force, net of costs.
%
%   Plan is [Cost, Rate, Mean, Spread, Repeats]. A decision is drawn with
%   probability Rate, and more often where its episode's net return lies far
%   from Mean, since that is where rare, costly mistakes are.
%
%   Reply is [Steps, Units, Decisions], of all that was simulated. A decision
%   is [Situation, Weight, Values, Taken]: Weight undoes the uneven drawing,
%   and Taken is the index of the action that the policy chose.
value_decisions(Seed, Count, Plan, [Steps, Units, Decisions]) :-
    set_random(seed(Seed)),
    Work = work(0, 0.0),
    findall(Decision, ( each_with_own_luck(Count, _), drawn(Plan, Work, Decision) ), Drawn),
    maplist(valued(Plan, Work), Drawn, Decisions),
    Work = work(Steps, Units).

drawn([Cost, Rate, Mean, Spread, _], Work, drawn(State, Action, Left, Weight)) :-
    attempt(Care, episode(Care, decide, Steps, _)),
    net_return(Steps, Cost, Work, Net),
    ( Spread > 0 -> Surprise is 0.5 + 0.5 * abs(Net - Mean) / Spread ; Surprise = 1 ),
    discount(Gamma),
    horizon(Horizon),
    nth0(Time, Steps, step(State, Action, _, _, _)),
    Chance is min(1.0, Rate * Surprise * Gamma ** Time),
    random_float < Chance,
    Weight is Gamma ** Time / Chance,
    Left is Horizon - Time - 1.

net_return(Steps, Cost, Work, Net) :-
    totals(Steps, [Return, Discounted, Units, Length]),
    Net is Return - Cost * Discounted,
    Work = work(Steps0, Units0),
    Steps1 is Steps0 + max(1, Length),
    Units1 is Units0 + Units,
    nb_setarg(1, Work, Steps1),
    nb_setarg(2, Work, Units1).

valued([Cost, _, _, _, Repeats], Work, drawn(State, Taken, Left, Weight),
       [Text, Weight, Means, Place]) :-
    actions(careful, State, Legal),
    shortlist(Legal, Taken, Actions),
    format(string(Text), '~k', [State-Actions]),
    once(nth0(Place, Actions, Taken)),
    rollout_length(Left, Length),
    findall(Values,
            ( each_with_own_luck(Repeats, _),
              random_property(state(Luck)),
              maplist(action_value(State, Length, Luck, Cost, Work), Actions, Values, Exact),
              ( memberchk(false, Exact) -> true ; ! )
            ),
            Samples),
    column_means(Samples, Means).

shortlist(Legal, Taken, Actions) :-
    max_valued(Max),
    (   length(Legal, Count), Count =< Max
    ->  Actions = Legal
    ;   exclude(==(Taken), Legal, Others),
        random_permutation(Others, Shuffled),
        length([Taken|Chosen], Max),
        append(Chosen, _, Shuffled),
        sort([Taken|Chosen], Actions)
    ).

% A rollout stops where the discount has left less than a hundredth.
rollout_length(Left, Length) :-
    discount(Gamma),
    (   Gamma =:= 1 -> Length = Left
    ;   Gamma =:= 0 -> Length = 0
    ;   Length is min(Left, ceiling(log(0.01) / log(Gamma)))
    ).

% Every action meets the same luck. One that drew no random number needs no repeat.
action_value(State, Length, Luck, Cost, Work, Action, Value, Exact) :-
    set_random(state(Luck)),
    attempt(Care, ( advance(Care, State, Action, Next, Reward),
                    trajectory(Care, decide, Next, Length, Steps, _)
                  )),
    net_return(Steps, Cost, Work, Net),
    discount(Gamma),
    Value is Reward + Gamma * Net,
    ( Steps == [], random_property(state(Luck)) -> Exact = true ; Exact = false ).

column_means([First|Rows], Means) :-
    foldl(maplist(add), Rows, First, Sums),
    length([First|Rows], Count),
    maplist(divide(Count), Sums, Means).

add(X, Y, Sum) :- Sum is X + Y.
divide(Count, Sum, Mean) :- Mean is Sum / Count.

%!  probe(+Situations, +Queries, -Reply) is det.
%   [Units|Sets] for each situation. A query's set has bit I for the Ith action.
probe(Situations, Queries, numbers(Rows)) :-
    maplist(query_kind, Queries, Kinds),
    findall([Units|Sets],
            ( member(Text, Situations),
              term_string(State-Actions, Text, [module(csrl_rollouts)]),
              attempt(Care, ( new_meter(1.0Inf, Meter),
                              action_sets(Kinds, Care, State, Actions, Meter, Sets)
                            )),
              meter_units(Meter, Units)
            ),
            Rows).

query_kind(Query, Kind) :-
    ( about_state(Query) -> Kind = state(Query) ; Kind = action(Query) ).

action_sets([], _, _, _, _, []).
action_sets([Kind|Kinds], Care, State, Actions, Meter, [Set|Sets]) :-
    (   Kind = action(Query)
    ->  action_set(Actions, Query, Care, State, Meter, Set)
    ;   Kind = state(Query),
        Actions = [Any|_],
        length(Actions, Count),
        ( query(Query, Care, State, Any, Meter, _) -> Set is (1 << Count) - 1 ; Set = 0 )
    ),
    action_sets(Kinds, Care, State, Actions, Meter, Sets).

action_set([], _, _, _, _, 0).
action_set([Action|Actions], Query, Care, State, Meter, Set) :-
    action_set(Actions, Query, Care, State, Meter, Later),
    ( query(Query, Care, State, Action, Meter, _) -> Set is 2 * Later + 1 ; Set is 2 * Later ).
