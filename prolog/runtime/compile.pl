:- module(csrl_compile,
          [ add_queries/2,              % +Queries, -Done
            query/6,                    % +Id, +Guard, +State, +Action, +Meter, -Bindings
            about_state/1,              % ?Id
            rule_clause/4,              % +Order, +Goals, +Number, -Clause
            read_goals/2                % +Texts, -Goals
          ]).
:- use_module(library(apply)).
:- use_module(library(lists)).
:- use_module(library(prolog_code)).
:- use_module(library(terms)).
:- use_module(library(varnumbers)).
:- use_module(bias).
:- use_module(bodies).
:- use_module(contract, []).
:- use_module(meter, []).
:- use_module(sensors).
:- use_module(teachers, []).
:- use_module(text).

/** <module> Turn checked goals into clauses

Trees, rules and candidate tests all run through these clauses. A free test is
called directly when Guard is `unguarded`; every other call goes through the meter.
*/

:- dynamic query/6, about_state/1.

%!  query(+Id, +Guard, +State, +Action, +Meter, -Bindings) is nondet.
%   Query Id holds. Bindings lists its variables as Name=Value.

%!  about_state(?Id) is nondet.
%   Query Id gives the same answer for every action.

%!  add_queries(+Queries, -Done) is det.
%   Each query is [Id, Texts], with one goal in each text.
add_queries(Queries, true) :-
    maplist(add_query, Queries).

add_query([Id, Texts]) :-
    read_goals(Texts, Goals),
    query_steps(Goals, Steps),
    variable_names(Goals, Names),
    findall(Name='$VAR'(Name), ( member(Name, Names), \+ memberchk(Name, ['State', 'Action']) ),
            Bindings),
    Head = query(Id, '$VAR'(guard), '$VAR'(whole), '$VAR'('Action'), '$VAR'(meter), Bindings),
    steps_clause(Head, Steps, Clause),
    assertz(Clause),
    ( memberchk('Action', Names) -> true ; assertz(about_state(Id)) ).

%!  read_goals(+Texts, -Goals) is det.
%   Goals are named terms. A `true` goes between each two, so that they are not
%   mistaken for a declared conjunction.
read_goals(Texts, Goals) :-
    atomic_list_concat(Texts, ', true, ', Joined),
    format(string(List), '[~w]', [Joined]),
    read_text(List, Goals, Names),
    name_variables(Goals, Names).

%!  rule_clause(+Order, +Goals, +Number, -Clause) is det.
%   Clause defines rule(Number, Guard, State, Meter, Action). With Order `shuffled`, it
%   tries the actions in random order. With `lazy`, it backtracks into legal_action/2.
rule_clause(Order, Goals, Number, Clause) :-
    rule_steps(Goals, Listing),
    ( Order == lazy, select(legal(list), Listing, legal(each), Steps) -> true ; Steps = Listing ),
    ( has_sensors -> append(Steps, [pay_for_action], All) ; All = Steps ),
    steps_clause(rule(Number, '$VAR'(guard), '$VAR'(whole), '$VAR'(meter), '$VAR'('Action')),
                 All, Clause).

% Tests are given the state without the memory of its sensors.
steps_clause(Head, Steps, Clause) :-
    steps_code(Steps, Body),
    (   has_sensors
    ->  varnumbers_names((Head :- csrl_sensors:visible('$VAR'(whole), '$VAR'('State')), Body),
                         Clause, _)
    ;   varnumbers_names('$VAR'(whole)-'$VAR'('State')-(Head :- Body), Whole-Own-Clause, _),
        Whole = Own
    ).

steps_code(Steps, Body) :-
    maplist(step_code, Steps, Codes),
    ( Codes == [] -> Body = true ; comma_list(Body, Codes) ).

step_code(pay_for_action,
          csrl_meter:pay_for_action('$VAR'(guard), '$VAR'(meter), '$VAR'('Action'))).
step_code(A = B, A = B).
step_code(A \= B, A \= B).
step_code(order(Goal), ( number(A), number(B), Goal )) :-
    Goal =.. [_, A, B].
step_code(sum(Total is Sum),
          ( Numeric, catch(Total is Sum, error(evaluation_error(_), _), fail), abs(Total) < inf )) :-
    variable_names(Sum, Names),
    findall(number('$VAR'(Name)), member(Name, Names), Checks),
    comma_list(Numeric, Checks).
step_code(not(Steps), \+ Body) :-
    steps_code(Steps, Body).
step_code(once(Steps), ( Body -> true )) :-
    steps_code(Steps, Body).
step_code(legal(check), csrl_contract:is_legal('$VAR'(guard), '$VAR'(whole), '$VAR'('Action'))).
step_code(legal(each), csrl_domain:legal_action('$VAR'(whole), '$VAR'('Action'))).
step_code(legal(list),
          ( csrl_meter:shuffled_actions('$VAR'(guard), '$VAR'(whole), '$VAR'(meter),
                                        '$VAR'(actions)),
            lists:member('$VAR'('Action'), '$VAR'(actions))
          )).
step_code(other_action(Pattern),
          ( csrl_contract:sorted_actions('$VAR'(guard), '$VAR'(whole), '$VAR'(others)),
            lists:member(Pattern, '$VAR'(others))
          )).
step_code(root(Goal, Id, Unbound, ActionIs), ( Code -> true )) :-
    step_code(test(Goal, Id, Unbound, ActionIs), Code).
step_code(test(Goal, Id, _, _),
          csrl_teachers:advises('$VAR'(guard), '$VAR'(meter), Id, Name, '$VAR'(whole), Action)) :-
    teacher_form(Id, _),
    !,
    once(mode(Goal, _, Places, _, Id)),
    memberchk(action(Action), Places),
    mode_source(Id, _, Name).
step_code(test(Goal, Id, Unbound, ActionIs), ( '$VAR'(guard) == unguarded -> Direct ; Metered )) :-
    once(mode(Goal, _, Places, Module, Id)),
    findall('$VAR'(Name), member(Name, Unbound), Outputs),
    mapsubterms(without_state, Goal, Key),
    (   memberchk(action(Action), Places)
    ->  mapsubterms(as_action(Action), Goal, AboutAction),
        About = [Action]
    ;   AboutAction = Goal,
        ( ActionIs == known -> About = ['$VAR'('Action')] ; About = [] )
    ),
    shown(AboutAction, Label),
    Metered = csrl_meter:ask('$VAR'(guard), '$VAR'(meter), Id, Key, Label-About-Outputs,
                             Module:Goal, Outputs),
    mode_price(Id, Cost, Keys, _),
    (   Keys == [],
        Cost =:= 0
    ->  ( Outputs == [] -> Direct = ( Module:Goal -> true ) ; Direct = Module:Goal )
    ;   Outputs == []
    ->  Direct = csrl_meter:ask_unguarded('$VAR'(meter), Id, Cost, Keys, Key, Module:Goal)
    ;   Direct = Metered
    ).

without_state('$VAR'('State'), '$state').

as_action(Action, Action, '$VAR'('Action')).
