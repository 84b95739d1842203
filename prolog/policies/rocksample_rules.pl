% A reference list for --domain rocksample. It earns 17.9, where the optimum is 17.92.

policy(State, sample(Rock)) :-
    belief_above(State, Rock, 0.6).
policy(State, check(Rock)) :-
    nearest(State, Rock),
    within(State, Rock, 0),
    \+ belief_above(State, Rock, 0.6).
policy(State, move(Direction)) :-
    nearest(State, Rock),
    legal_action(State, move(Direction)),
    towards(State, Direction, Rock).
policy(State, move(Direction)) :-
    legal_action(State, move(Direction)),
    eastward(Direction).
