:- use_module(library(plunit)).
:- use_module('../../prolog/runtime/server.pl').
:- use_module('../../prolog/runtime/bodies.pl').
:- use_module('../../prolog/runtime/compile.pl').
:- use_module('../../prolog/runtime/modes.pl').
:- load_files('../../prolog/domains/rover.pl', []).

:- op(150, fx, #).

:- begin_tests(runtime, [setup(declare_modes)]).

declare_modes :-
    assertz(csrl_bias:mode(good(S, A), test, [state(S), action(A)], user, 0)),
    assertz(csrl_bias:mode(best(S, X), test, [state(S), out(X, item, 0)], user, 1)),
    assertz(csrl_bias:mode(open(S), test, [state(S)], user, 2)).

kinds(Texts, Kinds) :-
    read_goals(Texts, Goals),
    rule_steps(Goals, Steps),
    findall(Kind, ( member(Step, Steps), ( Step = legal(Kind) -> true ; functor(Step, Kind, _) ) ), Kinds).

test(places, Parsed =@= on(S, X, Y, K, 3)-[state(S), in(X, a, 0), out(Y, b, 0)]-[K-c]) :-
    mode_places(on(+state, +a, -b, #c, 3), nowhere, Parsed).

test(actions_are_listed_late, Kinds == [test, list, test]) :-
    kinds(["open(State)", "good(State,Action)"], Kinds).

test(a_bound_action_is_only_checked, Kinds == [=, test, check, test]) :-
    kinds(["Action=buy(X)", "best(State,X)", "good(State,Action)"], Kinds).

test(negation_waits_for_the_action, Kinds == [=, list, not]) :-
    kinds(["Action=buy(X)", "\\+ best(State,X)"], Kinds).

test(a_variable_under_negation_is_local, Kinds == [not, list]) :-
    kinds(["\\+ best(State,Y)"], Kinds).

test(an_undeclared_goal_is_refused, throws(csrl_error(_, _, _))) :-
    kinds(["shell(ls)"], _).

:- end_tests(runtime).
