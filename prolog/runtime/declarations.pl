:- module(csrl_declarations,
          [ declarations/2,             % +Heads, -Declared
            marked_declarations/2,      % +Heads, -Declared
            declaring_clause/4,         % +Heads, -Module, -Clause, -Location
            clause_answer/3,            % +Clause, +Location, -Head
            answers_of_a_file/2,        % +Head, -Answers
            constant_of/2,              % +Type, -Value
            reserved/2,                 % +Indicator, -Hint
            misdeclared/4,              % +Location, +Indicator, +Format, +Args
            first_arguments/2,          % +Head, -Values
            within_limit/2              % +Count, +Location
          ]).
:- use_module(library(lists)).
:- use_module(library(occurs)).
:- use_module(library(pairs)).
:- use_module(library(solution_sequences)).
:- use_module(errors).
:- use_module(guard).
:- use_module(load).

/** <module> Find what the loaded files declare, and where
*/

max_modes(10_000).

%!  declarations(+Heads, -Declared) is det.
%   Each answer as declared(Head, Module, Location), in the order in which they were written.
declarations(Heads, Declared) :-
    findall(File, file_read(File), Files),
    findall(Rank-Line-declared(Head, Module, Location),
            ( declaring_clause(Heads, Module, Clause, Location),
              ( Location = File:Line -> true ; File = Location, Line = 1 ),
              once(( nth1(Rank, Files, File) ; Rank = 0 )),
              clause_answer(Clause, Location, Head)
            ),
            Keyed),
    keysort(Keyed, Sorted),
    pairs_values(Sorted, Declared).

%!  marked_declarations(+Heads, -Declared) is det.
%   As declarations/2, for names that a user's own facts may have too. A clause with no
%   mode in its head is not a declaration.
marked_declarations(Heads, Declared) :-
    findall(declared(Answer, Module, Location),
            ( declaring_clause(Heads, Module, Clause, Location),
              clause(_:Qualified, _, Clause),
              strip_module(Qualified, _, Head),
              arg(1, Head, Mode),
              once(( sub_term(Mark, Mode), ( Mark == +state ; subsumes_term(-_, Mark) ) )),
              clause_answer(Clause, Location, Answer)
            ),
            Declared).

%!  declaring_clause(+Heads, ?Module, -Clause, -Location) is nondet.
%   Each clause of the predicates of Heads. An asserted clause has no line.
declaring_clause(Heads, Module, Clause, Location) :-
    distinct(Clause, ( source_module(Source, Module),
                       member(Head, Heads),
                       current_predicate(_, Module:Head),
                       nth_clause(Module:Head, _, Clause)
                     )),
    (   clause_property(Clause, file(File)),
        clause_property(Clause, line_count(Line))
    ->  Location = File:Line
    ;   Location = Source
    ).

%!  clause_answer(+Clause, +Location, -Head) is nondet.
clause_answer(Clause, Location, Head) :-
    clause_property(Clause, module(Module)),
    clause(Module:Qualified, Body, Clause),
    strip_module(Qualified, _, Head),
    answers(Head, Module:Body, Location, Heads),
    member(Head, Heads).

% The distinct answers to Goal. Duplicates, as from rows of data, do not count towards the limit.
answers(Head, Goal, Location, Answers) :-
    max_modes(Max),
    Enough is Max + 1,
    functor(Head, Name, Arity),
    format(string(Subject), '~q, which csrl reads as a declaration,', [Name/Arity]),
    trie_new(Seen),
    guarded(findall(Head, limit(Enough, ( Goal, trie_insert(Seen, Head) )), Answers),
            blame(Location, Subject, Head)),
    trie_destroy(Seen),
    length(Answers, Count),
    within_limit(Count, Location).

%!  within_limit(+Count, +Location) is det.
within_limit(Count, Location) :-
    max_modes(Max),
    (   Count =< Max
    ->  true
    ;   complain(Location, 'the bias offers more candidate tests than the limit of ~D. \c
                            Declare fewer tests or constants.', [Max])
    ).

%!  answers_of_a_file(+Head, -Answers) is nondet.
%   The answers to Head, for each file that defines it.
answers_of_a_file(Head, Answers) :-
    distinct(Home, ( source_module(_, Module),
                     current_predicate(_, Module:Head),
                     predicate_property(Module:Head, implementation_module(Home))
                   )),
    predicate_location(Home:Head, Location),
    answers(Head, Home:Head, Location, Answers).

%!  constant_of(+Type, -Value) is nondet.
%   Some file declares constant(Type, Value).
constant_of(Type, Value) :-
    answers_of_a_file(constant(Type, _), Answers),
    member(constant(_, Value), Answers).

%!  reserved(+Indicator, -Hint) is det.
%   Hint is a sentence for a user whose own predicate may have a reserved name by chance.
reserved(Indicator, Hint) :-
    format(string(Hint), 'The name ~q is reserved: if it means something else here, rename it.',
           [Indicator]).

%!  misdeclared(+Location, +Indicator, +Format, +Args)
%   As complain/3, for a clause that may not have been meant as a declaration.
misdeclared(Location, Indicator, Format, Args) :-
    format(string(Cause), Format, Args),
    reserved(Indicator, Hint),
    complain(Location, '~w ~w', [Cause, Hint]).

%!  first_arguments(+Head, -Values) is det.
%   The ground first arguments in the clauses for Head, for "did you mean".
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
