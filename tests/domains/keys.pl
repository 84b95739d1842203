/** <module> A key, a locked door and an exit

A wall at column 3 splits a 6 by 6 grid, and has one door. The agent and the key
start at random on one side, and the exit lies on the other. Reaching the exit
earns 1, and every other step costs 0.01. Random play almost never gets there.

A state is world(Place, Key, door(Row, Lock), Exit). Key is key(Place) or `held`.
*/

:- use_module(library(apply)).
:- use_module(library(lists)).
:- use_module(library(random)).

horizon(100).

initial_state(world(X-Y, key(KeyX-KeyY), door(Row, locked), ExitX-ExitY)) :-
    maplist(random_between(0, 2), [X, KeyX]),
    maplist(random_between(0, 5), [Y, KeyY, Row, ExitY]),
    random_between(4, 5, ExitX).

success(world(Exit, _, _, Exit)).

legal_action(State, Action) :-
    \+ success(State),
    member(Action, [go(n), go(s), go(e), go(w), grab, unlock]).

transition(State, go(Direction), world(Next, Key, Door, Exit), Reward) :-
    !,
    State = world(Place, Key, Door, Exit),
    ( blocked(State, Direction) -> Next = Place ; step(Place, Direction, Next) ),
    ( Next == Exit -> Reward = 1 ; Reward = -0.01 ).
transition(world(Place, key(Place), Door, Exit), grab, world(Place, held, Door, Exit), -0.01) :- !.
transition(world(2-Row, held, door(Row, locked), Exit), unlock,
           world(2-Row, held, door(Row, open), Exit), -0.01) :- !.
transition(State, _, State, -0.01).

step(X-Y, Direction, NextX-NextY) :-
    member(Direction-Across-Up, [n-0-1, s-0-(-1), e-1-0, w-(-1)-0]),
    NextX is X + Across,
    NextY is Y + Up.

%!  blocked(+State, +Direction) is semidet.
blocked(world(Place, _, Door, _), Direction) :-
    step(Place, Direction, X-Y),
    \+ ( between(0, 5, X), between(0, 5, Y), ( X =\= 3 ; Door == door(Y, open) ) ).

%!  towards(+State, +Direction, +Thing) is semidet.
%   The step comes nearer to Thing, walls aside.
towards(State, Direction, Thing) :-
    where(State, Thing, ThingX-ThingY),
    State = world(X-Y, _, _, _),
    step(X-Y, Direction, NextX-NextY),
    abs(NextX - ThingX) + abs(NextY - ThingY) < abs(X - ThingX) + abs(Y - ThingY).

where(world(_, key(Place), _, _), key, Place).
where(world(_, _, door(Row, _), _), door, 3-Row).
where(world(_, _, _, Exit), exit, Exit).

holding(world(_, held, _, _)).
door_open(world(_, _, door(_, open), _)).
past_wall(world(X-_, _, _, _)) :- X >= 3.

action(go(dir)).
action(grab).
action(unlock).

test(towards(+state, +dir, Thing)) :- member(Thing, [key, door, exit]).
test(blocked(+state, +dir)).
test(holding(+state)).
test(door_open(+state)).
test(past_wall(+state)).
