/** <module> Gripper

From the planning competition of 1998: a robot with two grippers carries every
ball from room a to room b. A state is g(RobotRoom, [Ball-Place, ...]), where a
place is a room or a gripper. The tests are the PDDL predicates and the goal.

Each step costs 1. The optimum for n balls is -(3n - 1) if n is even and -3n if
it is odd: -8.33 for 2 to 4 balls, and -59 for 20.
*/

:- use_module(library(lists)).
:- use_module(library(random)).
:- use_module(library(settings)).

:- setting(balls, any, 2-4, 'How many balls: a number, or a range such as 2-4').

range(Least, Most) :-
    setting(balls, Balls),
    ( Balls = Least-Most -> true ; Least = Balls, Most = Balls ).

horizon(Steps) :-
    range(_, Most),
    Steps is 25 * Most.

initial_state(g(a, Balls)) :-
    range(Least, Most),
    random_between(Least, Most, Count),
    findall(Ball-a, ( between(1, Count, Number), atom_concat(ball, Number, Ball) ), Balls).

success(g(_, Balls)) :-
    \+ ( member(_-Place, Balls), Place \== b ).

legal_action(State, Action) :-
    \+ success(State),
    applicable(State, Action).

applicable(g(From, _), move(From, To)) :-
    member(From-To, [a-b, b-a]).
applicable(State, pick(Ball, Room, Gripper)) :-
    at_robby(State, Room),
    free(State, Gripper),
    at(State, Ball, Room).
applicable(State, drop(Ball, Room, Gripper)) :-
    at_robby(State, Room),
    carry(State, Ball, Gripper).

transition(g(_, Balls), move(_, To), g(To, Balls), -1).
transition(g(Room, Balls), pick(Ball, _, Gripper), g(Room, Balls1), -1) :-
    selectchk(Ball-_, Balls, Ball-Gripper, Balls1).
transition(g(Room, Balls), drop(Ball, _, _), g(Room, Balls1), -1) :-
    selectchk(Ball-_, Balls, Ball-Room, Balls1).

room(a).
room(b).

gripper(left).
gripper(right).

%!  at_robby(+State, ?Room) is semidet.
at_robby(g(Room, _), Room).

%!  at(+State, ?Ball, ?Room) is nondet.
at(g(_, Balls), Ball, Room) :-
    member(Ball-Room, Balls),
    room(Room).

%!  carry(+State, ?Ball, ?Gripper) is nondet.
carry(g(_, Balls), Ball, Gripper) :-
    member(Ball-Gripper, Balls),
    gripper(Gripper).

%!  free(+State, ?Gripper) is nondet.
free(g(_, Balls), Gripper) :-
    gripper(Gripper),
    \+ memberchk(_-Gripper, Balls).

%!  goal_at(+State, ?Ball, ?Room) is nondet.
goal_at(g(_, Balls), Ball, b) :-
    member(Ball-_, Balls).

action(move(room, room)).
action(pick(ball, room, gripper)).
action(drop(ball, room, gripper)).

test(at_robby(+state, -room)).
test(at(+state, -ball, -room)).
test(carry(+state, -ball, -gripper)).
test(free(+state, -gripper)).
test(goal_at(+state, -ball, -room)).
