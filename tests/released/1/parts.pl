:- use_module(library(settings)).
:- setting(recall, number, 6, 'What it costs to ship a cracked part').

default_cost(0.4).

% A state is part(Left, Truth, Look). The policy sees it only through the tests.
initial_state(State) :- new_part(5, State).

% Chance belongs here and in transition/4, since a test must always give the same answer.
new_part(0, finished) :- !.
new_part(Left, part(Left, Truth, Look)) :-
    ( maybe(0.15) -> Truth = cracked, Scuffs = 0.9 ; Truth = sound, Scuffs = 0.2 ),
    ( maybe(Scuffs) -> Look = scuffed ; Look = clean ).

% The episode ends where no action is legal.
legal_action(part(_, _, _), Action) :- member(Action, [ship, scrap]).

transition(part(Left, Truth, _), Action, Next, Reward) :-
    reward(Action, Truth, Reward),
    Fewer is Left - 1,
    new_part(Fewer, Next).

reward(scrap, _, 0).
reward(ship, sound, 2).
reward(ship, cracked, Loss) :- setting(recall, Recall), Loss is -Recall.

scuffed(part(_, _, scuffed)).
xray(part(_, cracked, _)).

action(ship).
action(scrap).
test(scuffed(+state)).
test(xray(+state), [cost(1)]).
