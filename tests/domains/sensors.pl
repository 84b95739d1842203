% One-step problems that a greedy learner gets wrong, chosen by a setting.
:- use_module(library(settings)).
:- setting(problem, oneof([parity, rare, threshold]), parity, 'Which problem').
:- setting(scale, number, 1, 'Multiplies all rewards and prices').

initial_state(case(Bits, Reading)) :-
    length(Bits, 5),
    maplist(random_between(0, 1), Bits),
    ( setting(problem, rare) -> random_between(1, 200, Reading) ; random_between(1, 40, Reading) ).

legal_action(case(_, _), Action) :- member(Action, [ship, scrap]).

transition(Case, Action, done, Reward) :-
    setting(problem, Problem),
    setting(scale, Scale),
    once(reward(Problem, Case, Action, Plain)),
    Reward is Scale * Plain.

% Bits 2 and 4 tell nothing apart, and everything together.
reward(parity, case([_, A, _, B, _], _), Action, R) :- ( A xor B =:= 1 -> sound(Action, R) ; faulty(Action, R) ).
% One case in 200 is ruinous to ship.
reward(rare, case(_, 200), ship, -400).
reward(rare, _, Action, R) :- sound(Action, R).
% Only readings from 11 to 30 are sound.
reward(threshold, case(_, N), Action, R) :- ( between(11, 30, N) -> sound(Action, R) ; faulty(Action, R) ).

sound(ship, 1).
sound(scrap, 0).
faulty(ship, 0).
faulty(scrap, 1).

bit(case(Bits, _), I) :- nth1(I, Bits, 1).
over(case(_, Reading), Threshold) :- Reading > Threshold.

action(ship).
action(scrap).
test(bit(+state, I), [cost(Cost)]) :- between(1, 5, I), setting(scale, Cost).
test(over(+state, #(threshold)), [uses([gauge])]).
constant(threshold, T) :- between(1, 39, T) ; T = 199.
price(gauge, Price) :- setting(scale, Price).
