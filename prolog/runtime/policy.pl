:- module(csrl_policy,
          [ set_rules/3,                % +Rules, +Budget, -Done
            use_rules/4,                % +Order, +Rules, +Budget, -Policy
            set_tree/2,                 % +Nodes, -Done
            update_tree/1,              % +Nodes
            decide/5,                   % +Guard, +State, -Meter, -Action, -Reason
            choice/6,                   % +Policy, +Guard, +State, +Meter, -Action, -Number
            action_leaves/4,            % +Guard, +State, +Meter, -Leaves
            node/2                      % ?Id, ?Node
          ]).
:- use_module(library(apply)).
:- use_module(library(lists)).
:- use_module(compile).
:- use_module(contract).
:- use_module(guard).
:- use_module(meter).
:- set_prolog_flag(optimise, true).

/** <module> The current policy: a Q-tree or a rule list
*/

:- dynamic policy/1, rule/5, node/2, compiled/3.

%!  node(?Id, ?Node) is nondet.
%   Node is split(Query, Yes, No) or leaf(Value). The root is 0.

%!  set_rules(+Rules, +Budget, -Done) is det.
%   Each rule is a list of goals as text. Budget is a number or `null`.
set_rules(Rules, Budget, true) :-
    use_rules(shuffled, Rules, Budget, _).

%!  use_rules(+Order, +Rules, +Budget, -Policy) is det.
%   As set_rules/3, with Order as in rule_clause/4. Policy is for choice/6.
use_rules(Order, Rules, Budget, rules(Count, Most, Order)) :-
    findall(Clause, ( nth1(Number, Rules, Texts), compiled_rule(Order, Texts, Number, Clause) ),
            Clauses),
    retractall(rule(_, _, _, _, _)),
    maplist(assertz, Clauses),
    length(Rules, Count),
    ( Budget == null -> Most = 1.0Inf ; Most = Budget ),
    set_policy(rules(Count, Most, Order)).

% A learner tries many lists that share most of their rules, and checking a rule takes time.
compiled_rule(Order, Texts, Number, Clause) :-
    variant_sha1(Order-Texts, Key),
    (   compiled(Key, Number, Clause)
    ->  true
    ;   read_goals(Texts, Goals),
        rule_clause(Order, Goals, Open, Clause),
        ( predicate_property(compiled(_, _, _), number_of_clauses(2000))
        ->  retractall(compiled(_, _, _))
        ;   true
        ),
        assertz(compiled(Key, Open, Clause)),
        Open = Number
    ).

%!  set_tree(+Nodes, -Done) is det.
%   Each node is [Id, Query, Yes, No] or [Id, Value].
set_tree(Nodes, true) :-
    retractall(node(_, _)),
    update_tree(Nodes),
    set_policy(tree).

%!  update_tree(+Nodes) is det.
update_tree(Nodes) :-
    forall(member([Id|Fields], Nodes),
           ( node_fields(Node, Fields), retractall(node(Id, _)), assertz(node(Id, Node)) )).

node_fields(leaf(Value), [Value]).
node_fields(split(Query, Yes, No), [Query, Yes, No]).

set_policy(Policy) :-
    retractall(policy(_)),
    assertz(policy(Policy)).

%!  decide(+Guard, +State, -Meter, -Action, -Reason) is semidet.
%   Fails if State has no legal action. Reason is rule(Number), with 0 where
%   no rule applied, or leaves(Leaves) as action_leaves/4 gives them.
decide(Guard, State, Meter, Action, Reason) :-
    policy(Policy),
    has_action(Guard, State),
    ( Policy = rules(_, Budget, _) -> true ; Budget = 1.0Inf ),
    new_meter(Budget, Meter),
    random_property(state(Random)),
    (   Policy == tree
    ->  Reason = leaves(Leaves),
        action_leaves(Guard, State, Meter, Leaves),
        best_action(Guard, Meter, Leaves, Action)
    ;   Reason = rule(Number),
        choice(Policy, Guard, State, Meter, Action, Number)
    ->  true
    ),
    drew_nothing(Guard, Random).

% The meter's seed picks among the actions of the highest value.
best_action(Guard, Meter, Leaves, Action) :-
    max_member(leaf(Top, _, _), Leaves),
    findall(Best, ( member(leaf(Value, _, Best), Leaves), Value =:= Top ), Ties),
    length(Ties, Count),
    meter_seed(Meter, Seed),
    Pick is Seed mod Count,
    nth0(Pick, Ties, Action),
    pay_for_action(Guard, Meter, Action).

%!  choice(+Policy, +Guard, +State, +Meter, -Action, -Number) is nondet.
%   Rule Number allows Action. The first solution is the decision, and the rest
%   are its alternatives, ending with every legal action as rule 0. A rule is
%   abandoned as soon as it would go over the budget.
choice(rules(Count, Budget, _), Guard, State, Meter, Action, Number) :-
    (   Budget =:= inf
    ->  rule(Number, Guard, State, Meter, Action)
    ;   between(1, Count, Number),
        catch(rule(Number, Guard, State, Meter, Action), csrl_unaffordable, fail)
    ).
choice(rules(_, _, Order), Guard, State, Meter, Action, 0) :-
    (   Order == lazy
    ->  csrl_domain:legal_action(State, Action)
    ;   shuffled_actions(Guard, State, Meter, Actions),
        member(Action, Actions),
        catch(pay_for_action(Guard, Meter, Action), csrl_unaffordable, fail)
    ).

%!  action_leaves(+Guard, +State, +Meter, -Leaves) is det.
%   leaf(Value, Id, Action) for each legal action.
action_leaves(Guard, State, Meter, Leaves) :-
    actions(Guard, State, Actions),
    maplist(sort_down(0, Guard, State, Meter), Actions, Leaves).

sort_down(Id, Guard, State, Meter, Action, Leaf) :-
    node(Id, Node),
    (   Node = split(Query, Yes, No)
    ->  ( query(Query, Guard, State, Action, Meter, _) -> Next = Yes ; Next = No ),
        sort_down(Next, Guard, State, Meter, Action, Leaf)
    ;   Node = leaf(Value),
        Leaf = leaf(Value, Id, Action)
    ).
