/** <module> Tiger

After Kaelbling, Littman and Cassandra (1998). A tiger waits behind one of two
doors. Listening costs 1 and is right 85% of the time. Opening the tiger's door
costs 100 and the other earns 10, and then the problem starts again.

The memory is part of the domain: a state is tiger(Side, Lead), where Lead is
the growls from the left less those from the right. No test reads the side.

The optimum is 19.37: open a door once the other leads by two growls. Always
listening earns -20.
*/

:- use_module(library(lists)).
:- use_module(library(random)).
:- use_module(library(settings)).

:- setting(memory, atom, count, 'count: the lead in growls; last: only the last growl').

hidden_state.
discount(0.95).
horizon(150).

initial_state(tiger(Side, 0)) :-
    random_member(Side, [left, right]).

legal_action(_, Action) :-
    member(Action, [listen, open(left), open(right)]).

transition(tiger(Side, Lead), listen, tiger(Side, Lead1), -1) :-
    ( maybe(0.85) -> Heard = Side ; other(Side, Heard) ),
    sign(Heard, Sign),
    ( setting(memory, count) -> Lead1 is Lead + Sign ; Lead1 = Sign ).
transition(tiger(Side, _), open(Door), Next, Reward) :-
    ( Door == Side -> Reward = -100 ; Reward = 10 ),
    initial_state(Next).

other(left, right).
other(right, left).

sign(left, 1).
sign(right, -1).

%!  quieter_by(+State, +Door, +Growls) is semidet.
%   At least so many more growls came from the other door.
quieter_by(tiger(_, Lead), Door, Growls) :-
    sign(Door, Sign),
    -Sign * Lead >= Growls.

action(listen).
action(open(door)).

test(quieter_by(+state, +door, Growls)) :- between(1, 4, Growls).
