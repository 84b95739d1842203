/** <module> CartPole

Balance a pole on a cart, with the constants and Euler steps of Gymnasium's
CartPole-v1. A state is cp(Position, Velocity, Angle, Spin). Each step earns 1
and the horizon is 500, which is the optimum.
*/

:- use_module(library(apply)).
:- use_module(library(lists)).
:- use_module(library(random)).

horizon(500).

initial_state(cp(X, Velocity, Angle, Spin)) :-
    maplist(random(-0.05, 0.05), [X, Velocity, Angle, Spin]).

%!  success(+State) is semidet.
%   The cart is on the track, and the pole within 12 degrees of upright.
success(cp(X, _, Angle, _)) :-
    abs(X) =< 2.4,
    abs(Angle) =< 12 * pi / 180.

legal_action(State, Push) :-
    success(State),
    member(Push, [left, right]).

% The pole has mass 0.1 and half-length 0.5, the cart has mass 1, and a step takes 0.02 s.
transition(cp(X, Velocity, Angle, Spin), Push, cp(X1, Velocity1, Angle1, Spin1), 1) :-
    ( Push == right -> Force = 10.0 ; Force = -10.0 ),
    Cos is cos(Angle),
    Sin is sin(Angle),
    Thrust is (Force + 0.05 * Spin * Spin * Sin) / 1.1,
    SpinRate is (9.8 * Sin - Cos * Thrust) / (0.5 * (4 / 3.0 - 0.1 * Cos * Cos / 1.1)),
    Acceleration is Thrust - 0.05 * SpinRate * Cos / 1.1,
    X1 is X + 0.02 * Velocity,
    Velocity1 is Velocity + 0.02 * Acceleration,
    Angle1 is Angle + 0.02 * Spin,
    Spin1 is Spin + 0.02 * SpinRate.

% reading(Name, Argument), of the state
reading(x, 1).
reading(velocity, 2).
reading(angle, 3).
reading(spin, 4).

%!  above(+State, +Reading, +Threshold) is semidet.
above(State, Reading, Threshold) :-
    reading(Reading, Argument),
    arg(Argument, State, Value),
    Value > Threshold.

action(left).
action(right).

test(above(+state, Reading, #(Reading))) :- reading(Reading, _).

constant(x, Cut) :- member(Cut, [-1.5, -0.5, 0, 0.5, 1.5]).
constant(velocity, Cut) :- member(Cut, [-1, -0.3, 0, 0.3, 1]).
constant(angle, Cut) :- member(Cut, [-0.1, -0.05, -0.02, 0, 0.02, 0.05, 0.1]).
constant(spin, Cut) :- member(Cut, [-1, -0.5, -0.25, 0, 0.25, 0.5, 1]).
