:- module(csrl_rule_text,
          [ read_policy/2,              % +File, -Policy
            policy_terms/2              % +File, -Terms
          ]).
:- use_module(library(aggregate)).
:- use_module(library(apply)).
:- use_module(library(lists)).
:- use_module(library(terms)).
:- use_module(bias).
:- use_module(bodies).
:- use_module(contract).
:- use_module(errors).
:- use_module(modes).
:- use_module(text).

/** <module> Read a policy file as data, and check it against the declared modes
*/

%!  read_policy(+File, -Policy:dict) is det.
%   Read policy/2 clauses as a rule list. The file is never loaded. Each rule is
%   a list of steps, with legal_action/2 in its place. A step is [not, Steps],
%   [once, Steps] or [Goal, Label, Id], where Id is a mode or `null`.
read_policy(Path, _{rules: Rules, budget: Budget}) :-
    atom_string(File, Path),
    setup_call_cleanup(open(File, read, In, [encoding(utf8)]),
                       read_items(In, File, Items),
                       close(In)),
    findall(Body, member(rule(Body), Items), Rules),
    ( aggregate_all(min(Units), member(budget(Units), Items), Budget) -> true ; Budget = null ),
    ( Rules == [] -> complain(File, 'there is no policy(State, Action) clause.', []) ; true ).

%!  policy_terms(+File, -Terms:dict) is det.
%   The cost and the settings that a policy file states. They are needed before the
%   domain loads, so terms that cannot be read without its operators are skipped.
policy_terms(Path, _{cost: Cost, settings: Settings}) :-
    atom_string(File, Path),
    setup_call_cleanup(open(File, read, In, [encoding(utf8)]),
                       findall(Term, readable_term(In, Term), Terms),
                       close(In)),
    ( member(policy_cost(Amount), Terms), number(Amount) -> Cost is float(Amount) ; Cost = null ),
    findall([NameText, Text],
            ( member(Term, Terms),
              stated_setting(Term, Name, Value),
              atom(Name),
              atom_string(Name, NameText),
              term_text(Value, Text)
            ),
            Settings).

readable_term(In, Term) :-
    repeat,
    read_term(In, Term, [module(csrl_tests), syntax_errors(quiet), quasi_quotations(_)]),
    ( Term == end_of_file -> !, fail ; nonvar(Term) ).

stated_setting(policy_setting(Name, Value), Name, Value).
stated_setting((:- forall((member(_, Pairs), current_setting(_)), _)), Name, Value) :-
    is_list(Pairs),                     % as release 0.2.0 exported them
    member(Name-Value, Pairs).

read_items(In, File, Items) :-
    catch(read_term(In, Term, [ module(csrl_tests), variable_names(Names), term_position(Position),
                                quasi_quotations(_)
                              ]),
          error(syntax_error(What), Context),
          ( arg(2, Context, Line), complain(File:Line, 'syntax error: ~w.', [What]) )),
    (   ( Term == end_of_file ; Term == end_of_policy )
    ->  Items = []
    ;   stream_position_data(line_count, Position, Line),
        catch(( nonvar(Term), item(Term, Names, Item) -> true ; out_of_place(Term) ),
              csrl_error(Message, Name, Known),
              complain_unknown(File:Line, '~w', [Message], Name, Known)),
        Items = [Item|Later],
        read_items(In, File, Later)
    ).

item((:- Directive), _, skipped) :-
    callable(Directive),
    functor(Directive, Name, _),
    memberchk(Name, [module, use_module, ensure_loaded, encoding, discontiguous, forall]),
    !.
item(policy_cost(Cost), _, skipped) :-
    !,
    ( amount(Cost) -> true ; complain(nowhere, 'the cost must be a number, 0 or more.', []) ).
item(policy_setting(Name, _), _, skipped) :-
    !,
    ( atom(Name) -> true ; complain(nowhere, 'write policy_setting(name, Value).', []) ).
item(budget(Amount), _, budget(Units)) :-
    !,
    ( amount(Amount) -> true ; complain(nowhere, 'the budget must be a number, 0 or more.', []) ),
    Units is float(Amount).
item(Term, Names, rule(Described)) :-
    ( Term = (Head :- Body) -> true ; Head = Term, Body = true ),
    subsumes_term(policy(_, _), Head),
    Head = policy(State, Action),
    var(State),
    !,
    State = '$VAR'('State'),
    mapsubterms(unexported, Body, Plain),
    conjuncts(Plain, Written),
    ( last(Written, Cut), Cut == ! -> once(append(Uncut, [_], Written)) ; Uncut = Written ),
    ( var(Action) -> Action = '$VAR'('Action') ; check_shape(Action) ),
    exclude(reserved, Names, Own),
    name_variables(Action-Uncut, Own),
    (   Action == '$VAR'('Action')
    ->  Goals = Uncut
    ;   mapsubterms(about_head(Action), Uncut, Tests),
        Goals = ['$VAR'('Action') = Action|Tests]
    ),
    rule_steps(Goals, Steps),
    maplist(describe_step, Steps, Described).

% An export writes legal_or_sense/2 for sensors, and wraps sums, teachers and paid tests.
unexported(Exported, Goal) :-
    compound(Exported),
    (   Exported = legal_or_sense(State, Action)
    ->  Goal = legal_action(State, Action)
    ;   ( Exported = finite_sum(Goal) ; Exported = teacher_gives(Goal) )
    ->  true
    ;   Exported = paid(Cost, Keys, Test), number(Cost), is_list(Keys),
        ( unexported(Test, Goal) -> true ; Goal = Test )
    ).

out_of_place(Term) :-
    brief(Term, Text),
    complain(nowhere, 'a policy file holds only policy(State, Action) clauses, not ~w. \c
                       Helpers belong in a tests file.', [Text]).

describe_step(root(Goal, Id, _, _), [once, [Described]]) :-
    !,
    describe_step(test(Goal, Id, _, _), Described).
describe_step(Step, [Kind, Described]) :-
    memberchk(Step-Kind, [not(Steps)-not, once(Steps)-once]),
    !,
    maplist(describe_step, Steps, Described).
describe_step(Step, [GoalText, LabelText, Id]) :-
    once(step_goal(Step, Goal, Id)),
    shown(Goal, Label),
    maplist(named_text, [Goal, Label], [GoalText, LabelText]).

step_goal(test(Goal, Id, _, _), Goal, Id).
step_goal(legal(_), legal_action('$VAR'('State'), '$VAR'('Action')), null).
step_goal(other_action(Pattern), legal_action('$VAR'('State'), Pattern), null).
step_goal(order(Goal), Goal, null).
step_goal(sum(Goal), Goal, null).
step_goal(Comparison, Comparison, null).

check_shape(Action) :-
    (   (   \+ ( action_shape(Own), Own \= sense(_) ), Action \= sense(_)
        ;   \+ action_shape(_)
        ;   \+ \+ action_shape(Action)
        )
    ->  true
    ;   findall(Text, ( action_shape(Shape), term_text(Shape, Text) ), Known),
        term_text(Action, Name),
        complain_unknown(nowhere, '~w fits no action/1 declaration.', [Name], Name, Known)
    ).

% Where a goal repeats the head's action term in a +action place, put the variable Action there.
about_head(Action, Written, Goal) :-
    compound(Written),
    (   Written = legal_action(State, Action)
    ->  Goal = legal_action(State, '$VAR'('Action'))
    ;   mode(Written, _, Places, _, Id),
        memberchk(action(Action), Places),
        mode(Goal, _, Fresh, _, Id),
        maplist(head_action, Places, Fresh)
    ).

head_action(action(_), action('$VAR'('Action'))) :- !.
head_action(Place, Place).

reserved('State'=_).
reserved('Action'=_).
