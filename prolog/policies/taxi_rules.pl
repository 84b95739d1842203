% A reference list for --domain taxi. It earns 7.67, where the optimum is 7.93.

policy(State, dropoff) :-
    target(State, Depot),
    at(State, Depot),
    carrying(State).
policy(State, pickup) :-
    target(State, Depot),
    at(State, Depot).
policy(State, move(Direction)) :-
    target(State, Depot),
    same_column(State, Depot),
    legal_action(State, move(Direction)),
    towards(State, Direction, Depot).
policy(State, move(Direction)) :-
    legal_action(State, move(Direction)),
    towards_middle_row(State, Direction).
policy(State, move(Direction)) :-
    target(State, Depot),
    legal_action(State, move(Direction)),
    towards(State, Direction, Depot),
    \+ vertical(Direction).
