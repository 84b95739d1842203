:- module(csrl_rule_text,
          [ read_policy/2,              % +File, -Policy
            policy_terms/2              % +File, -Terms
          ]).
:- use_module(library(aggregate)).
:- use_module(library(apply)).
:- use_module(library(lists)).
:- use_module(library(prolog_code)).
:- use_module(library(terms)).
:- use_module(bias).
:- use_module(bodies).
:- use_module(contract).
:- use_module(errors).
:- use_module(modes).
:- use_module(text).

/** <module> Rule lists as data: checked, priced, and with legal_action/2 in its place
*/

describe_goals(Goals, Body) :-
    rule_steps(Goals, Steps),
    maplist(step_goal, Steps, Plain),
    kept_apart(Plain, Spaced),
    describe_steps(Spaced, Steps, Body).

describe_steps([], [], []).
describe_steps([true|Goals], Steps, [_{goal: "true", label: "true"}|Body]) :-
    !,
    describe_steps(Goals, Steps, Body).
describe_steps([_|Goals], [Step|Steps], [Described|Body]) :-
    describe_step(Step, Described),
    describe_steps(Goals, Steps, Body).

describe_step(Step,
              _{goal: Text, label: Label, cost: Cost, keys: Keys, level: Level, parts: Parts}) :-
    findall(Part, ( inner_step(Step, Inner), describe_step(Inner, Part) ), Parts),
    step_goal(Step, Goal),
    named_text(Goal, Text),
    step_label(Step, Label),
    findall(Id, step_test(Step, Id), Ids),
    aggregate_all(sum(Each), ( member(Id, Ids), mode_price(Id, Each, _, _) ), Cost),
    aggregate_all(set([Name, Price]),
                  ( member(Id, Ids), mode_price(Id, _, Used, _),
                    member(Key, Used), key_price(Key, Price), term_text(Key, Name)
                  ),
                  Keys),
    (   aggregate_all(max(Each), ( member(Id, Ids), mode_price(Id, _, _, Each) ), Level)
    ->  true
    ;   Level = null
    ).

step_test(test(_, Id, _, _), Id).
step_test(Step, Id) :-
    Step \= root(_, _, _, _),
    inner_step(Step, Inner),
    step_test(Inner, Id).

inner_step(root(Goal, Id, Unbound, ActionIs), test(Goal, Id, Unbound, ActionIs)).
inner_step(not(Steps), Step) :- member(Step, Steps).
inner_step(once(Steps), Step) :- member(Step, Steps).

step_goal(test(Goal, _, _, _), Goal).
step_goal(root(Goal, _, _, _), once(Goal)).
step_goal(legal(_), legal_action('$VAR'('State'), '$VAR'('Action'))).
step_goal(other_action(Pattern), legal_action('$VAR'('State'), Pattern)).
step_goal(A = B, A = B).
step_goal(A \= B, A \= B).
step_goal(not(Steps), \+ Goal) :- steps_goal(Steps, Goal).
step_goal(once(Steps), once(Goal)) :- steps_goal(Steps, Goal).

steps_goal(Steps, Goal) :-
    maplist(step_goal, Steps, Goals),
    kept_apart(Goals, Spaced),
    comma_list(Goal, Spaced).

step_label(Step, Label) :-
    memberchk(Step-Kind, [not(Steps)-not, once(Steps)-once]),
    !,
    maplist(step_label, Steps, Labels),
    atomic_list_concat(Labels, ', ', Joined),
    ( Kind == once -> Format = '~w' ; Labels = [_] -> Format = 'not ~w' ; Format = 'not (~w)' ),
    format(string(Label), Format, [Joined]).
step_label(Step, Label) :-
    ( Step = root(Goal, _, _, _) -> true ; step_goal(Step, Goal) ),
    shown(Goal, Shown),
    named_text(Shown, Label).

%!  read_policy(+File, -Policy:dict) is det.
%   Read policy/2 clauses as a rule list. The file is never loaded.
read_policy(Path, _{rules: Rules, budget: Budget}) :-
    atom_string(File, Path),
    setup_call_cleanup(open(File, read, In, [encoding(utf8)]),
                       read_items(In, File, Items),
                       close(In)),
    findall(Body, member(rule(Body), Items), Rules),
    ( aggregate_all(min(Units), member(budget(Units), Items), Budget) -> true ; Budget = null ),
    ( Rules == [] -> complain(File, 'there is no policy(State, Action) clause.', []) ; true ).

%!  policy_terms(+File, -Terms:dict) is det.
%   The cost and the settings that a policy file states. Settings decide how the
%   domain loads, so this also works before it has, and skips what it cannot read.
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
    (   Term == end_of_file
    ->  Items = []
    ;   stream_position_data(line_count, Position, Line),
        catch(item(Term, Names, Item), csrl_error(Message, Name, Known),
              complain_unknown(File:Line, '~w', [Message], Name, Known)),
        Items = [Item|Later],
        read_items(In, File, Later)
    ).

item(Term, _, skipped) :-
    subsumes_term((:- _), Term),
    Term = (:- Directive),
    callable(Directive),
    functor(Directive, Name, _),
    memberchk(Name, [module, use_module, ensure_loaded, encoding,
                     discontiguous, forall]),
    !.
item(Term, _, skipped) :-
    subsumes_term(policy_cost(_), Term),
    Term = policy_cost(Cost),
    !,
    ( amount(Cost) -> true ; complain(nowhere, 'the cost must be a number, 0 or more.', []) ).
item(Term, _, skipped) :-
    subsumes_term(policy_setting(_, _), Term),
    Term = policy_setting(Name, _),
    !,
    ( atom(Name) -> true ; complain(nowhere, 'write policy_setting(name, Value).', []) ).
item(Term, _, budget(Units)) :-
    subsumes_term(budget(_), Term),
    Term = budget(Amount),
    !,
    ( amount(Amount) -> true ; complain(nowhere, 'the budget must be a number, 0 or more.', []) ),
    Units is float(Amount).
item(Term, Names, rule(Described)) :-
    nonvar(Term),
    ( Term = (Head :- Body) -> true ; Head = Term, Body = true ),
    subsumes_term(policy(_, _), Head),
    Head = policy(State, Action),
    var(State),
    !,
    State = '$VAR'('State'),
    conjuncts(Body, Written),
    ( last(Written, Cut), Cut == ! -> once(append(Uncut, [_], Written)) ; Uncut = Written ),
    ( var(Action) -> Action = '$VAR'('Action') ; check_shape(Action) ),
    exclude(reserved, Names, Own),
    name_variables(Action-Uncut, Own),
    (   Action == '$VAR'('Action')
    ->  Goals = Uncut
    ;   mapsubterms(about_head(Action), Uncut, Tests),
        Goals = ['$VAR'('Action') = Action|Tests]
    ),
    describe_goals(Goals, Described).
item(Term, _, _) :-
    brief(Term, Text),
    complain(nowhere, 'a policy file holds only policy(State, Action) clauses, not ~w. \c
                       Helpers belong in a tests file.', [Text]).

check_shape(Action) :-
    (   ( \+ action_shape(_) ; \+ \+ action_shape(Action) )
    ->  true
    ;   findall(Text, ( action_shape(Shape), term_text(Shape, Text) ), Known),
        term_text(Action, Name),
        complain_unknown(nowhere, '~w fits no action/1 declaration.', [Name], Name, Known)
    ).

% A goal may spell out the head's action where its mode says +action.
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
