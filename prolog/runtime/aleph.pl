:- module(csrl_aleph,
          [ read_as_aleph/0,
            aleph_example/4,            % +File, -Id, -Class, -Location
            aleph_setting/2,            % ?Name, ?Value
            aleph_target/1,             % -Name
            passed_over/1               % -Text
          ]).
:- use_module(library(apply)).
:- use_module(library(lists)).
:- use_module(library(terms)).
:- use_module(errors).
:- use_module(load).
:- use_module(text).

/** <module> Read Aleph's .b, .f and .n files

As the .b file loads, each body mode becomes a test/1 clause on its own line, and the head's
types become those of an action. A `#type` place becomes an output of the type '#type',
whose constants Python takes from the data.
*/

:- dynamic reading/0, head/2, body/2, determined/3, aleph_setting/2, ignored/1.

%!  aleph_setting(?Name, ?Value) is nondet.
%   A setting that has a meaning in csrl.

%!  read_as_aleph is det.
read_as_aleph :-
    op(500, fy, user:(#)),
    assertz(reading).

:- multifile user:term_expansion/2.
:- dynamic user:term_expansion/2.
:- public in_use/1.

user:term_expansion(Term, Clauses) :-
    reading,
    nonvar(Term),
    source_location(File, Line),
    file_read(File),
    expansion(Term, File:Line, Clauses).

expansion((false :- _), _, []) :-
    assertz(ignored(constraints)).
expansion((:- Directive), Location, Clauses) :-
    nonvar(Directive),
    directive(Directive, Location, Clauses).

directive((First, Second), Location, Clauses) :-
    directive(First, Location, Some),
    ( directive(Second, Location, More) -> true ; More = [(:- Second)] ),
    append(Some, More, Clauses).
directive(modeh(_, Mode), Location, [(:- multifile(action/1)), action(Shape)]) :-
    check_mode(Mode, Location),
    (   head(Other, _),
        \+ same_functor(Other, Mode)
    ->  complain(Location, 'this is a modeh for a second predicate. Keep one.', [])
    ;   assertz(head(Mode, Location))
    ),
    Mode =.. [_|Marks],
    maplist(head_type, Marks, Types),
    ( head(First, _) -> First == Mode ),
    !,
    Shape =.. [example|Types].
directive(modeh(_, _), _, []).
directive(modeb(_, Mode), Location,
          [(:- multifile(test/1)), (test(Test) :- csrl_aleph:in_use(Mode))]) :-
    check_mode(Mode, Location),
    assertz(body(Mode, Location)),
    Mode =.. [Name|Marks],
    maplist(mapsubterms(own_mark), Marks, Own),
    Test =.. [Name|Own].
directive(mode(Recall, Mode), Location, Clauses) :-
    (   head(Head, _)
    ->  (   same_functor(Head, Mode)
        ->  Clauses = []
        ;   directive(modeb(Recall, Mode), Location, Clauses)
        )
    ;   directive(modeh(Recall, Mode), Location, Clauses)
    ).
directive(determination(Head, Body), Location, []) :-
    (   subsumes_term(_/_-_/_, Head-Body)
    ->  assertz(determined(Head, Body, Location))
    ;   complain(Location, 'write determination(head/1, body/2).', [])
    ).
directive(aleph_set(Name, Value), Location, Clauses) :-
    directive(set(Name, Value), Location, Clauses).
directive(set(Name, Value), Location, []) :-
    (   \+ ( member(Known, [i, clauselength]), Known == Name )
    ->  term_text(Name, Text),
        atom_string(Atom, Text),
        assertz(ignored(Atom))
    ;   integer(Value), Value > 0
    ->  retractall(aleph_setting(Name, _)),
        assertz(aleph_setting(Name, Value))
    ;   complain(Location, '~w must be a whole number above 0.', [Name])
    ).
directive(Directive, _, []) :-
    functor(Directive, Name, 1),
    memberchk(Name, [lazy_evaluate, commutative, symmetric, positive_only, noset, model]),
    assertz(ignored(Name)).
directive(Directive, Location, _) :-
    functor(Directive, Name, 1),
    memberchk(Name, [modeh, modeb]),
    complain(Location, '~w takes a recall first, as in ~w(*, has(+thing, -part)).', [Name, Name]).

check_mode(Mode, Location) :-
    (   compound(Mode),
        ground(Mode)
    ->  true
    ;   brief(Mode, Text),
        complain(Location, '~w is no mode. Write one like has(+thing, -part, #colour), with each \c
                            type in lower case.', [Text])
    ).

head_type(Mark, Type) :-
    ( Mark =.. [_, Written], atom(Written) -> own_type(Written, Type) ; Type = argument ).

own_mark(Mark, Own) :-
    compound(Mark),
    Mark =.. [Sign, Written],
    atom(Written),
    own_type(Written, Type),
    (   Sign == (#)
    ->  atom_concat(#, Type, Marked), Own = -Marked
    ;   memberchk(Sign, [+, -]), Own =.. [Sign, Type]
    ).

% These two types mean something else in csrl's modes.
own_type(Written, Type) :-
    ( memberchk(Written, [state, action]) -> atom_concat(the_, Written, Type) ; Type = Written ).

% A rule cannot call the predicate that is being learned.
in_use(Mode) :-
    check_marks(Mode),
    head(Head, _),
    \+ same_functor(Head, Mode),
    functor(Head, HeadName, HeadArity),
    functor(Mode, Name, Arity),
    ( determined(_, _, _) -> determined(HeadName/HeadArity, Name/Arity, _) ; true ),
    !.

% A mode may hold a constant, but one that is also a type has lost its mark.
check_marks(Mode) :-
    (   arg(_, Mode, Type),
        atom(Type),
        ( head(Other, _) ; body(Other, _) ),
        arg(_, Other, Mark),
        member(Mark, [+Type, -Type])
    ->  once(body(Mode, Location)),
        complain(Location, '~q is a type, so write +~q, -~q or #~q.', [Type, Type, Type, Type])
    ;   true
    ).

%!  passed_over(-Text:string) is nondet.
%   A warning of something in the file that has no effect.
passed_over(Text) :-
    setof(Name, ignored(Name), Names),
    atomic_list_concat(Names, ', ', Listed),
    format(string(Text), 'no meaning in csrl, so passed over: ~w.', [Listed]).
passed_over(Text) :-
    body(Mode, Location),
    \+ in_use(Mode),
    (   head(Head, _), same_functor(Head, Mode)
    ->  Why = 'is recursive'
    ;   Why = 'has no determination'
    ),
    functor(Mode, Name, Arity),
    location_text(Location, Where),
    format(string(Text), '~w: the mode of ~q ~w, and is not used.', [Where, Name/Arity, Why]).
passed_over(Text) :-
    determined(_, Name/Arity, Location),
    \+ ( body(Mode, _), functor(Mode, Name, Arity) ),
    location_text(Location, Where),
    format(string(Text), '~w: ~q has a determination and no mode.', [Where, Name/Arity]).

%!  aleph_target(-Name) is semidet.
aleph_target(Name) :-
    once(head(Head, _)),
    functor(Head, Name, _).

%!  aleph_example(+File, -Id, -Class, -Location) is nondet.
%   An example in the .f or the .n file beside File. Its Id is its argument if it has only one.
aleph_example(File, Id, Class, Examples:Line) :-
    (   head(Head, Declared)
    ->  true
    ;   complain(File, 'there is no modeh. Add one, such as :- modeh(1, active(+drug)).', [])
    ),
    file_name_extension(Stem, _, File),
    member(Extension-Class-Kind, [f-yes-positive, n-no-negative]),
    file_name_extension(Stem, Extension, Examples),
    (   exists_file(Examples)
    ->  assertz(file_read(Examples))
    ;   location_text(Examples, Name),
        complain(Declared, 'the ~w examples of this modeh belong in ~w, and there is no such \c
                            file.', [Kind, Name])
    ),
    file_terms(Examples, Terms),
    member(Line-Term, Terms),
    (   ground(Term),
        same_functor(Term, Head)
    ->  ( Term =.. [_, Id] -> true ; Term =.. [_|Arguments], Id =.. [example|Arguments] )
    ;   functor(Head, Target, Arity),
        brief(Term, Text),
        complain(Examples:Line, '~w is no example. Each must be a fact of ~q, with no variable.',
                 [Text, Target/Arity])
    ).
