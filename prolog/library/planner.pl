:- module(planner, [planner/2]).

/** <module> Fast Downward as a teacher, for a PDDL domain

csrl/domains/pddl/planner.py runs it, and keeps its plans.
*/

:- use_module(library(settings)).

:- setting(planner_seconds, positive_integer, 60, 'The most time for the planner on a problem').

:- (   current_predicate(strips:start/3)
   ->  true
   ;   csrl_errors:complain(nowhere, '--tests planner is for a PDDL domain.', [])
   ).

teacher(planner(+state, -action), [cost(1)]).

%!  planner(+State, -Action) is semidet.
%   The first step of a plan. Fails if none is found in time.
planner(State, Action) :-
    csrl_text:packed(State, Text),
    csrl_python:call_python('$plan', [Text], [Step]),
    csrl_text:packed(Action, Step).
