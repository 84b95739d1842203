% A reference list for --domain cartpole. It earns 500, the optimum.

policy(State, right) :- above(State, spin, 0.5).
policy(State, left) :- \+ above(State, spin, -0.5).
policy(State, right) :- above(State, angle, 0.02).
policy(State, left) :- \+ above(State, angle, -0.02).
policy(State, right) :- above(State, spin, 0).
policy(_, left).
