:- module(csrl_modes,
          [ mode_places/3,              % +Mode, +Location, -Parsed
            name_places/1,              % ?Places
            mode_name/2,                % +Mode, -Name
            called/2,                   % +Goal, -Called
            conjuncts/2                 % +Goal, -Goals
          ]).
:- use_module(library(apply)).
:- use_module(library(lists)).
:- use_module(library(prolog_code)).
:- use_module(library(terms)).
:- use_module(errors).
:- use_module(text).

/** <module> The mode language: +type, -type and #(type)
*/

%!  mode_places(+Mode, +Location, -Parsed) is det.
%   Parsed is Goal-Places-Constants. Goal is Mode with a variable for each
%   mark. Places lists those as state(V), action(V), in(V, Type, Part) and
%   out(V, Type, Part), where Part numbers the conjunct. A variable written
%   in Mode is an output of no type. Constants pairs variables with the types
%   whose constants fill them.
mode_places(Mode, Location, Goal-Places-Constants) :-
    conjuncts(Mode, Parts),
    phrase(parts(Parts, 0, Location, Goals), Marks),
    comma_list(Goal, Goals),
    partition(is_constant, Marks, Constants, Marked),
    term_variables(Mode, Locals),
    maplist(local_place, Locals, LocalPlaces),
    append(Marked, LocalPlaces, Places).

is_constant(_-_).

local_place(Variable, out(Variable, '', 0)).

parts([], _, _, []) --> [].
parts([Part|Parts], Number, Location, [Goal|Goals]) -->
    marks(Number, Location, Part, Goal),
    { Next is Number + 1 },
    parts(Parts, Next, Location, Goals).

marks(_, _, Term, Term) -->
    { \+ compound(Term) },
    !.
marks(Part, Location, Term, Variable) -->
    { compound_name_arguments(Term, Sign, [Type]),
      memberchk(Sign, [+, -, #])
    },
    !,
    (   { mark(Sign, Type, Variable, Part, Mark) }
    ->  [Mark]
    ;   { brief(Term, Brief),
          complain(Location, '~w cannot stand in a mode. Use +state, +action, +type, -type \c
                              or #(type).', [Brief]) }
    ).
marks(Part, Location, Term, Goal) -->
    { compound_name_arguments(Term, Name, Arguments) },
    foldl(marks(Part, Location), Arguments, Filled),
    { compound_name_arguments(Goal, Name, Filled) }.

mark(#, Type, Variable, _, Variable-Type) :- ground(Type).
mark(+, Type, Variable, Part, Mark) :-
    atom(Type),
    (   memberchk(Type, [state, action])
    ->  Mark =.. [Type, Variable]
    ;   Mark = in(Variable, Type, Part)
    ).
mark(-, Type, Variable, Part, out(Variable, Type, Part)) :-
    atom(Type),
    Type \== state.

%!  name_places(?Places) is det.
%   Name the variables State, Action, _1, _2, ...
name_places(Places) :-
    maplist(name_place, Places),
    name_variables(Places, []).

name_place(state('$VAR'('State'))) :- !.
name_place(action('$VAR'('Action'))) :- !.
name_place(_).

%!  mode_name(+Mode, -Name:string) is det.
%   Mode as reports show it: forcedWin(2), on(+block,-block).
mode_name(Mode, Name) :-
    copy_term(Mode, Copy),
    term_variables(Copy, Variables),
    maplist(=('$VAR'('_')), Variables),
    mapsubterms(implicit, Copy, Named),
    shown(Named, Label),
    named_text(Label, Name).

implicit(+state, '$VAR'('State')).
implicit(+action, '$VAR'('Action')).

%!  called(+Goal, -Called) is nondet.
%   Each goal within the control constructs of Goal.
called(Goal, Called) :-
    compound(Goal),
    compound_name_arguments(Goal, Name, Parts),
    memberchk(Name, [',', ;, ->, \+]),
    !,
    member(Part, Parts),
    called(Part, Called).
called(Goal, Goal).

%!  conjuncts(+Goal, -Goals) is det.
%   Split a conjunction. Unlike comma_list/2, this keeps (A, B) whole in ((A, B), C).
conjuncts(Goal, [First|Rest]) :-
    nonvar(Goal),
    Goal = (First, Others),
    !,
    conjuncts(Others, Rest).
conjuncts(Goal, [Goal]).
