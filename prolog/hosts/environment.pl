/** <module> What Prolog knows of a Gymnasium environment

A state is an observation. The environment itself stays in Python, which asks
this file only what the tests say. Its episodes wander among a few recorded
observations, so that the tests can be checked like those of any domain.

csrl adds the facts that are declared multifile below.
*/

:- use_module(library(apply)).
:- use_module(library(lists)).
:- use_module(library(random)).

:- multifile recorded_observation/1, reading_path/2, all_actions/1.

hidden_state.                       % nothing here can be simulated
horizon(10).

initial_state(Observation) :-
    findall(Each, recorded_observation(Each), Samples),
    random_member(Observation, Samples).

legal_action(_, Action) :-
    ( nb_current(csrl_allowed, Actions) -> true ; all_actions(Actions) ),
    member(Action, Actions).

transition(_, _, Next, 0) :-
    initial_state(Next).

%!  reading(+Observation, +Name, -Number) is semidet.
reading(Observation, Name, Number) :-
    reading_path(Name, Steps),
    foldl(observation_part, Steps, Observation, Number).

%!  reading_is(+Observation, +Name, +Value) is semidet.
reading_is(Observation, Name, Value) :-
    reading(Observation, Name, Value).

observation_part(Step, Whole, Part) :-
    ( Whole = [_=_|_] -> memberchk(Step=Part, Whole) ; nth0(Step, Whole, Part) ).
