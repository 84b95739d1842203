/** <module> Tiger, with a sensor

The problem of tiger.pl with no memory in the domain. A growl costs 1 unit, and
is kept until a door is opened. At a price of 1 the optimum is 19.37.
*/

:- use_module(library(random)).

discount(0.95).
horizon(150).

constant(door, left).
constant(door, right).

initial_state(Tiger) :-
    random_member(Tiger, [left, right]).

legal_action(_, open(Door)) :-
    constant(door, Door).

transition(Tiger, open(Door), Next, Reward) :-
    ( Door == Tiger -> Reward = -100 ; Reward = 10 ),
    initial_state(Next).

%!  growl(+Tiger, -Door) is det.
%   It is right 85% of the time.
growl(Tiger, Door) :-
    ( maybe(0.85) -> Door = Tiger ; constant(door, Door), Door \== Tiger ).

action(open(door)).

sensor(growl(+state, -door), [cost(1), stale_after([open(_)])]).
