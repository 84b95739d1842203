/** <module> What Prolog knows of a Gymnasium environment

A state is an observation. The environment itself stays in Python, which asks
this file only what the tests say. Its episodes wander among a few recorded
observations, so that the tests can be checked like those of any domain.

csrl adds the facts that are declared multifile below.
*/

:- use_module(library(lists)).
:- use_module(library(random)).
:- use_module('../runtime/observed', [reading/3, reading_is/3]).

:- multifile recorded_observation/1, all_actions/1.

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
