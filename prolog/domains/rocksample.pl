/** <module> RockSample(4,4)

After Smith and Simmons (2004). A robot on a 4 by 4 grid earns 10 for sampling a
good rock, -10 for a bad one, and 10 for leaving to the east. A check of a rock
is right with probability (1 + exp(-Distance)) / 2. Moving into a wall and
sampling where there is no rock, which cost 100 in the original, are illegal.

The Bayes filter is part of the domain: a state is `gone`, or
rs(X-Y, [r(Rock, Truth, Belief), ...]). No test reads the truth.

The optimum is 17.92, by value iteration on a grid of beliefs. Leaving at once
earns 8.57.
*/

:- use_module(library(aggregate)).
:- use_module(library(lists)).
:- use_module(library(random)).

hidden_state.
discount(0.95).
horizon(100).

rock(a, 3-1).
rock(b, 2-1).
rock(c, 1-3).
rock(d, 1-0).

initial_state(rs(0-2, Rocks)) :-
    findall(r(Rock, Truth, 0.5), ( rock(Rock, _), random_member(Truth, [good, bad]) ), Rocks).

success(gone).

next(X-Y, north, X-Y1) :- Y < 3, Y1 is Y + 1.
next(X-Y, south, X-Y1) :- Y > 0, Y1 is Y - 1.
next(X-Y, east, X1-Y) :- X < 3, X1 is X + 1.
next(X-Y, west, X1-Y) :- X > 0, X1 is X - 1.

legal_action(rs(Cell, _), move(Direction)) :-
    member(Direction, [north, south, east, west]),
    ( Direction == east -> true ; next(Cell, Direction, _) ).
legal_action(rs(Cell, _), sample(Rock)) :-
    rock(Rock, Cell).
legal_action(rs(_, _), check(Rock)) :-
    rock(Rock, _).

transition(rs(3-_, _), move(east), gone, 10) :-
    !.
transition(rs(Cell, Rocks), move(Direction), rs(Next, Rocks), 0) :-
    once(next(Cell, Direction, Next)).
transition(rs(Cell, Rocks), sample(Rock), rs(Cell, Rocks1), Reward) :-
    selectchk(r(Rock, Truth, _), Rocks, r(Rock, bad, 0.0), Rocks1),
    ( Truth == good -> Reward = 10 ; Reward = -10 ).
transition(rs(X-Y, Rocks), check(Rock), rs(X-Y, Rocks1), 0) :-
    selectchk(r(Rock, Truth, Prior), Rocks, r(Rock, Truth, Belief), Rocks1),
    rock(Rock, RockX-RockY),
    Accuracy is (1 + exp(-sqrt((X - RockX) ** 2 + (Y - RockY) ** 2))) / 2,
    (   random_float < Accuracy -> Seen = Truth
    ;   Truth == good -> Seen = bad
    ;   Seen = good
    ),
    ( Seen == good -> Likelihood = Accuracy ; Likelihood is 1 - Accuracy ),
    Belief is Likelihood * Prior / (Likelihood * Prior + (1 - Likelihood) * (1 - Prior)).

%!  belief_above(+State, ?Rock, +Probability) is nondet.
%   Of the rock's being good.
belief_above(rs(_, Rocks), Rock, Probability) :-
    member(r(Rock, _, Belief), Rocks),
    Belief > Probability.

%!  within(+State, +Rock, +Moves) is semidet.
within(rs(X-Y, _), Rock, Moves) :-
    rock(Rock, RockX-RockY),
    abs(X - RockX) + abs(Y - RockY) =< Moves.

%!  towards(+State, +Direction, +Rock) is semidet.
towards(rs(X-Y, _), Direction, Rock) :-
    rock(Rock, RockX-RockY),
    (   Direction == north -> RockY > Y
    ;   Direction == south -> RockY < Y
    ;   Direction == east -> RockX > X
    ;   RockX < X
    ).

eastward(east).

%!  nearest(+State, ?Rock) is semidet.
%   The nearest rock that may still be good. Ties go to the westernmost.
nearest(rs(X-Y, Rocks), Rock) :-
    aggregate_all(min(Rank, Each),
                  ( member(r(Each, _, Belief), Rocks),
                    Belief > 0.35,
                    rock(Each, RockX-RockY),
                    Rank is 10 * (abs(X - RockX) + abs(Y - RockY)) + RockX
                  ),
                  min(_, Rock)).

action(move(dir)).
action(sample(rock)).
action(check(rock)).

test(belief_above(+state, -rock, Probability)) :- member(Probability, [0.01, 0.35, 0.6, 0.9]).
test(within(+state, +rock, Moves)) :- between(0, 2, Moves).
test(towards(+state, +dir, +rock)).
test(eastward(+dir)).
test(nearest(+state, -rock)).
