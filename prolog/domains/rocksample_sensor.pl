/** <module> RockSample, with a sensor

The problem of rocksample.pl with no beliefs in the domain. A state is `gone`, or
rs(X-Y, Good, Sampled), with the good rocks and those that have been sampled.
No test reads Good.

`--set size=7` gives RockSample(7,8), of Smith and Simmons (2004).
*/

:- use_module(library(aggregate)).
:- use_module(library(lists)).
:- use_module(library(ordsets)).
:- use_module(library(random)).
:- use_module(library(settings)).

:- setting(size, oneof([4, 7]), 4, 'The side of the grid').

discount(0.95).
horizon(100).

% instance(Size, Start, Rocks)
instance(4, 0-2, [a-(3-1), b-(2-1), c-(1-3), d-(1-0)]).
instance(7, 0-3, [a-(2-0), b-(0-1), c-(3-1), d-(6-3), e-(2-4), f-(3-4), g-(5-5), h-(1-6)]).

:- dynamic edge/1, start/1, rock/2.
:- setting(size, Size), instance(Size, Start, Rocks),
   Edge is Size - 1, assertz(edge(Edge)), assertz(start(Start)),
   forall(member(Rock-Cell, Rocks), assertz(rock(Rock, Cell))).

% accuracy(+Edge, +Distance, -Chance)
accuracy(3, Distance, Chance) :- Chance is (1 + exp(-Distance)) / 2.
accuracy(6, Distance, Chance) :- Chance is (1 + 2 ** (-Distance / 20)) / 2.

initial_state(rs(Cell, Good, [])) :-
    start(Cell),
    findall(Rock, ( rock(Rock, _), maybe ), Good).

success(gone).

next(X-Y, north, X-Y1) :- \+ edge(Y), Y1 is Y + 1.
next(X-Y, south, X-Y1) :- Y > 0, Y1 is Y - 1.
next(X-Y, east, X1-Y) :- \+ edge(X), X1 is X + 1.
next(X-Y, west, X1-Y) :- X > 0, X1 is X - 1.

legal_action(rs(Cell, _, _), move(Direction)) :-
    member(Direction, [north, south, east, west]),
    ( Direction == east -> true ; next(Cell, Direction, _) ).
legal_action(rs(Cell, _, _), sample(Rock)) :-
    rock(Rock, Cell).

transition(rs(Cell, Good, Sampled), move(Direction), Next, Reward) :-
    (   next(Cell, Direction, Beside)
    ->  Next = rs(Beside, Good, Sampled), Reward = 0
    ;   Next = gone, Reward = 10
    ).
transition(rs(Cell, Good, Sampled), sample(Rock), rs(Cell, Left, More), Reward) :-
    ( selectchk(Rock, Good, Left) -> Reward = 10 ; Left = Good, Reward = -10 ),
    ord_add_element(Sampled, Rock, More).

%!  check(+State, +Rock, -Quality) is det.
check(rs(X-Y, Good, _), Rock, Quality) :-
    rock(Rock, RockX-RockY),
    edge(Edge),
    Distance is sqrt((X - RockX) ** 2 + (Y - RockY) ** 2),
    once(accuracy(Edge, Distance, Chance)),
    ( memberchk(Rock, Good) -> Truth-Lie = good-bad ; Truth-Lie = bad-good ),
    ( random_float < Chance -> Quality = Truth ; Quality = Lie ).

%!  nearest(+State, ?Rock) is semidet.
%   The nearest rock that is not sampled, and was not last read as bad. Ties go to the westernmost.
nearest(State, Rock) :-
    State = rs(X-Y, _, Sampled),
    aggregate_all(min(Rank, Each),
                  ( rock(Each, RockX-RockY),
                    \+ memberchk(Each, Sampled),
                    \+ readings(State, check(Each), [bad|_]),
                    Rank is 10 * (abs(X - RockX) + abs(Y - RockY)) + RockX
                  ),
                  min(_, Rock)).

%!  within(+State, +Rock, +Moves) is semidet.
within(rs(X-Y, _, _), Rock, Moves) :-
    rock(Rock, RockX-RockY),
    abs(X - RockX) + abs(Y - RockY) =< Moves.

%!  towards(+State, +Direction, +Rock) is semidet.
towards(rs(X-Y, _, _), Direction, Rock) :-
    rock(Rock, RockX-RockY),
    (   Direction == north -> RockY > Y
    ;   Direction == south -> RockY < Y
    ;   Direction == east -> RockX > X
    ;   RockX < X
    ).

eastward(east).

action(move(dir)).
action(sample(rock)).

constant(rock, Rock) :- rock(Rock, _).

sensor(check(+state, +rock, -quality), [cost(0), stale_after([sample(+rock)])]).

test(within(+state, +rock, Moves)) :- between(0, 3, Moves).
test(towards(+state, +dir, +rock)).
test(eastward(+dir)).
test(nearest(+state, -rock)).
