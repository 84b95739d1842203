:- module(csrl_declarations,
          [ declarations/2,             % +Heads, -Declared
            declared/2,                 % ?Head, +Place
            declared_first/2,           % ?Head, +Place
            first_arguments/2,          % +Head, -Values
            within_limit/2              % +Count, +Place
          ]).
:- use_module(library(lists)).
:- use_module(library(pairs)).
:- use_module(library(solution_sequences)).
:- use_module(errors).
:- use_module(guard).
:- use_module(load).

/** <module> Find what the loaded files declare, and where
*/

max_modes(10_000).

%!  declarations(+Heads, -Declared) is det.
%   Each answer as declared(Head, Module, Place), in the order in which they were written.
declarations(Heads, Declared) :-
    findall(File, file_read(File), Files),
    findall(Rank-Line-declared(Head, Module, File:Line),
            ( distinct(Clause, declaring_clause(Heads, Module, Clause, File:Line)),
              once(( nth1(Rank, Files, File) ; Rank = 0 )),
              clause_answer(Clause, File:Line, Head)
            ),
            Keyed),
    keysort(Keyed, Sorted),
    pairs_values(Sorted, Declared).

declaring_clause(Heads, Module, Clause, Place) :-
    source_module(Source, Module),
    member(Head, Heads),
    current_predicate(_, Module:Head),
    nth_clause(Module:Head, _, Clause),
    (   clause_property(Clause, file(File)),
        clause_property(Clause, line_count(Line))
    ->  Place = File:Line
    ;   Place = Source:1
    ).

clause_answer(Clause, Place, Head) :-
    clause_property(Clause, module(Module)),
    clause(Module:Qualified, Body, Clause),
    strip_module(Qualified, _, Head),
    answers(Head, Module:Body, Place, Heads),
    member(Head, Heads).

answers(Head, Goal, Place, Answers) :-
    max_modes(Max),
    Enough is Max + 1,
    guarded(findall(Head, limit(Enough, Goal), Answers), blame(Place, 'the declaration', Head)),
    length(Answers, Count),
    within_limit(Count, Place).

%!  within_limit(+Count, +Place) is det.
within_limit(Count, Place) :-
    max_modes(Max),
    (   Count =< Max
    ->  true
    ;   complain(Place, 'the bias offers more candidate tests than the limit of ~D. \c
                         Declare fewer tests or constants.', [Max])
    ).

%!  declared(?Head, +Place) is nondet.
%   Head holds in one of the files. Place takes the blame if asking goes wrong.
declared(Head, Place) :-
    answers_of_a_file(Head, Place, Heads),
    member(Head, Heads).

%!  declared_first(?Head, +Place) is nondet.
%   As declared/2, but only each file's first answer, which may precede a default.
declared_first(Head, Place) :-
    answers_of_a_file(Head, Place, [First|_]),
    Head = First.

answers_of_a_file(Head, Place, Heads) :-
    distinct(Home, ( source_module(_, Module),
                     current_predicate(_, Module:Head),
                     predicate_property(Module:Head, implementation_module(Home))
                   )),
    answers(Head, Home:Head, Place, Heads).

%!  first_arguments(+Head, -Values) is det.
%   Those that the clauses for Head spell out, for "did you mean".
first_arguments(Head, Values) :-
    findall(Value,
            ( source_module(_, Module),
              current_predicate(_, Module:Head),
              clause(Module:Head, _),
              arg(1, Head, Value),
              ground(Value)
            ),
            Found),
    sort(Found, Values).
