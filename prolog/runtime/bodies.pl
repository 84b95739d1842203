:- module(csrl_bodies,
          [ rule_steps/2,               % +Goals, -Steps
            query_steps/2,              % +Goals, -Steps
            variable_names/2            % +Named, -Names
          ]).
:- use_module(library(apply)).
:- use_module(library(lists)).
:- use_module(library(occurs)).
:- use_module(library(ordsets)).
:- use_module(library(prolog_code)).
:- use_module(bias).
:- use_module(errors).
:- use_module(modes).
:- use_module(text).

/** <module> Check the goals of a policy against the declared modes

Nothing from a model or a policy file runs until it has passed through here.
Goals are named terms (see text.pl) over the variables State and Action. They
become _steps_:

  - test(Goal, Id, Unbound, ActionIs): Unbound names the variables that it binds,
    and ActionIs is `known` once Action is known to be legal
  - root(Goal, Id, Unbound, ActionIs)
  - not(Steps) and once(Steps)
  - A = B and A \= B
  - order(Goal): a comparison of two numbers, such as A > 0.5
  - sum(Goal): a new variable is a weighted sum of numbers, as in Sum is A-0.5*B,
    or a remainder, as in Rest is floor(A) mod 3
  - other_action(Pattern): some legal action fits Pattern
  - legal(list) tries each legal action, and legal(check) checks a bound one.
    Both are placed as late as the modes allow.

The grammar threads scope(Bound, Open, ActionIs). Bound names the bound variables.
Open names those that make up the action: Action itself, or the variables of its shape.
*/

%!  rule_steps(+Goals, -Steps) is det.
%   The steps of a rule's body. They end with Action bound to a legal action.
rule_steps(Goals, Steps) :-
    phrase(( steps(Goals, scope(['State'], ['Action'], unknown), Scope),
             take_action(Scope, _)
           ), Steps).

%!  query_steps(+Goals, -Steps) is det.
%   The steps of a query, which is called with both State and Action bound.
query_steps(Goals, Steps) :-
    phrase(steps(Goals, scope(['Action', 'State'], [], known), _), Steps).

steps([], Scope, Scope) --> [].
steps([Goal|Goals], Scope0, Scope) -->
    (   step([Goal|Goals], Rest, Scope0, Scope1)
    ->  steps(Rest, Scope1, Scope)
    ;   { Scope0 = scope(_, _, unknown) }
    ->  take_action(Scope0, Scope1),
        steps([Goal|Goals], Scope1, Scope)
    ;   { refuse(Goal) }
    ).

take_action(Scope, Scope) -->
    { Scope = scope(_, _, known) },
    !.
take_action(scope(Bound0, Open, unknown), scope(Bound, [], known)) -->
    { ord_union([['Action'], Open, Bound0], Bound) },
    ( { ord_subset(Open, Bound0) } -> [legal(check)] ; [legal(list)] ).

% Fails if the goal cannot run yet.
step([true|Rest], Rest, Scope, Scope) -->
    !.
step([legal_action('$VAR'('State'), Action)|Rest], Rest, Scope0, Scope) -->
    !,
    (   { Action == '$VAR'('Action') }
    ->  take_action(Scope0, Scope)
    ;   { pattern(Action), bind(Action, Scope0, Scope1), note_legal(Action, Scope1, Scope) },
        [other_action(Action)]
    ).
step(Goals, Rest, Scope0, Scope) -->
    { declared_prefix(Goals, Goal, Rest),
      mode(Goal, test, _, _, _),
      ( call_step(test, Goal, Scope0, Step, Scope) -> true ; Scope0 = scope(_, _, unknown) )
    },
    !,
    { nonvar(Step) },           % a declared conjunction is never split: it waits for the action
    [Step].
step(Goals, Rest, Scope0, Scope) -->
    { ( Goals = [once(Goal)|Rest] ; declared_prefix(Goals, Goal, Rest) ),
      call_step(root, Goal, Scope0, Step, Scope)
    },
    !,
    [Step].
step([Goal|Rest], Rest, Scope0, Scope) -->
    { Goal = (_, _) },
    !,
    { conjuncts(Goal, Goals) },
    steps(Goals, Scope0, Scope).
step([\+ Goal|Rest], Rest, Scope, Scope) -->
    !,
    { inner_steps(Goal, Scope, Steps, _) },
    [not(Steps)].
step([once(Goal)|Rest], Rest, Scope0, Scope) -->
    !,
    { inner_steps(Goal, Scope0, Steps, Scope) },
    [once(Steps)].
step([A = B|Rest], Rest, Scope0, Scope) -->
    { comparable(A, B),
      unified(A, B, Scope0, Scope)
    },
    [A = B].
step([A \= B|Rest], Rest, Scope, Scope) -->
    { comparable(A, B),
      \+ waits(A-B, Scope),
      ( is_bound(A, Scope) ; is_bound(B, Scope) )
    },
    !,
    [A \= B].
step([Goal|Rest], Rest, Scope, Scope) -->
    { orders(Goal, Sides),
      forall(member(Side, Sides), ( number(Side) ; Side = '$VAR'(_), simple(Side) )),
      is_bound(Goal, Scope)
    },
    !,
    [order(Goal)].
step([Total is Sum|Rest], Rest, Scope0, Scope) -->
    { Total = '$VAR'(_),
      \+ is_bound(Total, Scope0),
      \+ waits(Total, Scope0),
      ( remainder(Sum) -> true ; weighted_sum(Sum) ),
      is_bound(Sum, Scope0),
      bind(Total, Scope0, Scope)
    },
    !,
    [sum(Total is Sum)].

remainder(floor('$VAR'(Name)) mod Period) :- Name \== 'State', integer(Period), Period > 0.

weighted_sum(Sum) :-
    (   ( Sum = Others + Last ; Sum = Others - Last )
    ->  weighted_sum(Others), addend(Last)
    ;   Sum = -First
    ->  addend(First)
    ;   addend(Sum)
    ).

addend(Weight * Number) :- !, number(Weight), Number = '$VAR'(_), simple(Number).
addend('$VAR'(Name)) :- Name \== 'State'.

% A variable that holds another legal action may fill a +action place.
note_legal('$VAR'(Name), scope(Bound0, Open, ActionIs), scope(Bound, Open, ActionIs)) :-
    !,
    ord_add_element(Bound0, legal(Name), Bound).
note_legal(_, Scope, Scope).

orders(Goal, [A, B]) :-
    memberchk(Goal, [A > B, A >= B, A < B, A =< B, A =:= B]).

inner_steps(Goal, Scope0, Steps, Scope) :-
    \+ waits(Goal, Scope0),
    conjuncts(Goal, Goals),
    phrase(steps(Goals, Scope0, Scope), Steps),
    Scope0 = scope(_, _, ActionIs),
    Scope = scope(_, _, ActionIs).

% Each prefix of Goals as a conjunction, longest first, since a declared conjunction is one test.
declared_prefix(Goals, Goal, Rest) :-
    findall(Prefix-Suffix, ( Prefix = [_|_], append(Prefix, Suffix, Goals) ), Splits),
    reverse(Splits, LongestFirst),
    member(Prefix-Rest, LongestFirst),
    comma_list(Goal, Prefix).

% Of the modes that fit Goal, choose the one with the fewest outputs that are already bound.
call_step(Kind, Goal, Scope0, Step, Scope) :-
    Scope0 = scope(Bound0, _, ActionIs),
    findall(Misfit-Id,
            ( mode(Goal, Kind, Places, _, Id),
              foldl(fits(Places, Scope0), Places, 0, Misfit)
            ),
            Fitting),
    min_member(_-Id, Fitting),
    variable_names(Goal, Names),
    ord_subtract(Names, Bound0, Unbound),
    Step =.. [Kind, Goal, Id, Unbound, ActionIs],
    bind(Goal, Scope0, Scope).

fits(_, _, state('$VAR'('State')), Misfit, Misfit).
fits(_, scope(_, _, known), action('$VAR'('Action')), Misfit, Misfit).
fits(_, scope(Bound, _, _), action('$VAR'(Name)), Misfit, Misfit) :-
    memberchk(legal(Name), Bound).
fits(Places, Scope, in(Term, _, Part), Misfit, Misfit) :-
    simple(Term),
    (   is_bound(Term, Scope)
    ->  true
    ;   member(out(Term, _, Earlier), Places),
        Earlier < Part
    ->  true
    ).
fits(_, Scope, out(Term, _, _), Misfit0, Misfit) :-
    simple(Term),
    ( is_bound(Term, Scope) -> Misfit is Misfit0 + 1 ; Misfit = Misfit0 ).

% An argument is a constant, or a variable other than State. So a policy cannot take the
% state apart, or pass a goal for a test to call.
simple('$VAR'(Name)) :- !, Name \== 'State'.
simple(Term) :- atomic(Term).

comparable(A, B) :-
    ( simple(A), simple(B) -> true
    ; A == '$VAR'('Action') -> pattern(B)
    ; B == '$VAR'('Action'), pattern(A)
    ).

pattern(Term) :-
    variable_names(Term, Names),
    \+ memberchk('State', Names),
    \+ memberchk('Action', Names).

unified(A, B, scope(Bound, ['Action'], unknown), scope(Bound, Open, unknown)) :-
    select('$VAR'('Action'), [A, B], [Pattern]),
    \+ memberchk('Action', Bound),
    !,
    variable_names(Pattern, Open).
unified(A, B, Scope0, Scope) :-
    ( is_bound(A, Scope0) ; is_bound(B, Scope0) ),
    !,
    bind(A-B, Scope0, Scope).

bind(Term, scope(Bound0, Open, ActionIs), scope(Bound, Open, ActionIs)) :-
    variable_names(Term, Names),
    ord_union(Bound0, Names, Bound).

is_bound(Term, scope(Bound, _, _)) :-
    variable_names(Term, Names),
    ord_subset(Names, Bound).

% Term mentions a part of the action that is still unknown.
waits(Term, scope(Bound, Open, unknown)) :-
    variable_names(Term, Names),
    member(Name, Names),
    memberchk(Name, ['Action'|Open]),
    \+ memberchk(Name, Bound),
    !.

%!  variable_names(+Named, -Names:ordset) is det.
variable_names(Named, Names) :-
    findall(Name, sub_term('$VAR'(Name), Named), Found),
    sort(Found, Names).

refuse(Goal) :-
    named_text(Goal, Text),
    (   \+ \+ mode(Goal, _, _, _, _)
    ->  complain(nowhere, '~w breaks its mode: the state and the action go in their own places, \c
                           and a + place takes a variable that is bound by then.', [Text])
    ;   ( Goal = (_ = _) ; Goal = (_ \= _) )
    ->  complain(nowhere, '~w may only compare a bound variable with a variable or a constant, \c
                           or the action with a shape.', [Text])
    ;   orders(Goal, _)
    ->  complain(nowhere, '~w may only compare numbers, and variables that are bound by then. \c
                           Work out a sum or a remainder first, with is/2.', [Text])
    ;   Goal = (_ is _)
    ->  complain(nowhere, '~w may only give a new variable a weighted sum of variables that are \c
                           bound by then, as in Sum is A-0.5*B, or a remainder, as in \c
                           Rest is floor(A) mod 3.', [Text])
    ;   memberchk(Goal-Cure, [ not(_)-'Write \\+ for not.',
                               (_ ; _)-'Write a rule for each alternative.',
                               findall(_, _, _)-'An exported tree cannot be read back.'
                             ])
    ->  complain(nowhere, '~w is not a declared test. ~w', [Text, Cure])
    ;   findall(Known,
                ( mode(Mode, _, Places, _, _), name_places(Places), named_text(Mode, Known) ),
                Declared),
        complain_unknown(nowhere, '~w is not a declared test.', [Text], Text, Declared)
    ).
