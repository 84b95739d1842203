:- module(csrl_rollouts,
          [ value_decisions/4,          % +Seed, +Count, +Plan, -Reply
            probe/3                     % +Situations, +Queries, -Reply
          ]).
:- use_module(library(apply)).
:- use_module(library(lists)).
:- use_module(library(pairs)).
:- use_module(library(random)).
:- use_module(compile).
:- use_module(contract).
:- use_module(episodes).
:- use_module(guard).
:- use_module(meter).
:- use_module(policy).
:- use_module(streams).
:- use_module(text).
:- set_prolog_flag(optimise, true).

/** <module> Training data for rule lists: what each action is worth, and which tests hold

A _situation_ is State-Actions, which Python holds as text.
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
%   is [Situation, Values, Taken, Draws, Weight, Square]. Values hold up to a
%   constant, and Taken is the index of the action that the policy chose. Each
%   draw has a weight that undoes the uneven drawing: Weight is their sum, and
%   Square the sum of their squares.
value_decisions(Seed, Count, Plan, [Steps, Units, Decisions]) :-
    set_random(seed(Seed)),
    Work = work(0, 0.0),
    findall(Decision, ( independent_streams(Count, _), drawn(Plan, Work, Decision) ), Drawn),
    maplist(valued(Plan, Work), Drawn, Weighted),
    pooled(Weighted, Decisions),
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
    close_meters(Steps),
    Net is Return - Cost * Discounted,
    add_work(Work, max(1, Length), Units).

add_work(Work, Steps, Units) :-
    Work = work(Steps0, Units0),
    Steps1 is Steps0 + Steps,
    Units1 is Units0 + Units,
    nb_setarg(1, Work, Steps1),
    nb_setarg(2, Work, Units1).

valued([Cost, _, _, _, Repeats], Work, drawn(State, Taken, Left, Weight),
       decision(State-Actions, Means, Place)-Weight) :-
    actions(careful, State, Legal),
    shortlist(Legal, Taken, Actions),
    once(nth0(Place, Actions, Taken)),
    rollout_length(Left, Length),
    findall(Values,
            ( independent_streams(Repeats, _),
              action_values(State, Actions, Length, Cost, Work, Values, Exact),
              ( Exact == true -> ! ; true )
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

% Every action meets the same luck, and those that reach one state share its rollout.
% Values that took no random number are Exact.
action_values(State, Actions, Length, Cost, Work, Values, Exact) :-
    random_property(state(Luck)),
    attempt(Care, maplist(first_step(Care, State, Luck), Actions, Moves)),
    sort(1, @<, Moves, Distinct),
    (   Moves = [_, _|_],
        Distinct = [move(Next, _, _)]
    ->  Futures = [future(Next, 0.0, Luck)],    % a future that all share changes no choice
        Rollouts = 0
    ;   maplist(future(Length, Cost, Work), Distinct, Futures),
        length(Futures, Rollouts)
    ),
    length(Moves, Count),
    add_work(Work, Count - Rollouts, 0),
    discount(Gamma),
    maplist(move_value(Gamma, Futures), Moves, Values),
    (   maplist(left_with(Luck), Moves), maplist(left_with(Luck), Futures)
    ->  Exact = true
    ;   Exact = false
    ).

first_step(Care, State, Luck, Action, move(Next, Reward, LuckAfter)) :-
    set_random(state(Luck)),
    advance(Care, State, Action, Next, Reward),
    random_property(state(LuckAfter)).

future(Length, Cost, Work, move(Next, _, Luck), future(Next, Net, LuckAfter)) :-
    set_random(state(Luck)),
    attempt(Care, trajectory(Care, decide, Next, Length, Steps, _)),
    random_property(state(LuckAfter)),
    net_return(Steps, Cost, Work, Net).

move_value(Gamma, Futures, move(Next, Reward, _), Value) :-
    memberchk(future(Next, Net, _), Futures),
    Value is Reward + Gamma * Net.

left_with(Luck, Outcome) :-
    arg(3, Outcome, Luck).

column_means([First|Rows], Means) :-
    foldl(maplist(add), Rows, First, Sums),
    length([First|Rows], Count),
    maplist(divide(Count), Sums, Means).

add(X, Y, Sum) :- Sum is X + Y.
divide(Count, Sum, Mean) :- Mean is Sum / Count.

% Decisions that came out exactly alike become one, in the order of their first.
pooled(Weighted, Decisions) :-
    findall(Decision-(Number-Weight), nth1(Number, Weighted, Decision-Weight), Numbered),
    keysort(Numbered, Sorted),
    group_pairs_by_key(Sorted, Groups),
    maplist(pool, Groups, Pools),
    keysort(Pools, Ordered),
    pairs_values(Ordered, Decisions).

pool(decision(Situation, Values, Taken)-Draws,
     First-[Text, Values, Taken, Count, Weight, Square]) :-
    packed(Situation, Text),
    pairs_keys_values(Draws, [First|_], Weights),
    length(Weights, Count),
    sum_list(Weights, Weight),
    foldl(add_square, Weights, 0, Square).

add_square(X, Sum0, Sum) :- Sum is Sum0 + X * X.

%!  probe(+Situations, +Queries, -Reply) is det.
%   [Units|Sets] for each situation. A query's set has bit I for the Ith action.
probe(Situations, Queries, numbers(Rows)) :-
    maplist(query_kind, Queries, Kinds),
    findall([Units|Sets],
            ( member(Text, Situations),
              packed(State-Actions, Text),
              attempt(Care, ( new_meter(1.0Inf, Meter),
                              random_property(state(Random)),
                              action_sets(Kinds, Care, State, Actions, Meter, Sets),
                              drew_nothing(Care, Random)
                            )),
              close_meter(Meter),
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
