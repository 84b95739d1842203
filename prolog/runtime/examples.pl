:- module(csrl_examples,
          [ load_examples/5,            % +File, +TestFiles, +Limit, +WithModes, -Reply
            solutions_by_example/5      % +Goal, +Constants, +Numbers, +Examples, -Reply
          ]).
:- use_module(library(apply)).
:- use_module(library(lists)).
:- use_module(library(pairs)).
:- use_module(library(solution_sequences)).
:- use_module(aleph).
:- use_module(bias).
:- use_module(declarations).
:- use_module(errors).
:- use_module(guard).
:- use_module(load).
:- use_module(modes).
:- use_module(text).
:- use_module(unpriced).
:- autoload(library(sandbox), [safe_goal/1]).

/** <module> Load examples with their background knowledge, and ask queries of them all
*/

:- dynamic example_id/2.

%!  load_examples(+File, +TestFiles, +Limit, +WithModes, -Reply:dict) is det.
%   Each example is [Id, Class, Location], with a Class of "" if it is unbound.
%   Only training needs the modes.
load_examples(Path, TestPaths, Limit, WithModes,
              _{examples: Examples, bias: Bias, target: Target, settings: Settings,
                passed_over: Passed, files: Files, warnings: Warnings}) :-
    maplist(atom_string, [File|Tests], [Path|TestPaths]),
    start_guard(Limit, csrl_server:give_up(File)),
    ( file_name_extension(_, b, File) -> read_as_aleph ; true ),
    load_sources(File, [], Tests, []),
    findall(example(Id, Class, Location), example(File, Id, Class, Location), Found),
    foldl(describe_example, Found, Examples, 0, _),
    ( WithModes == true -> read_bias, settle_unpriced, describe_bias(Bias) ; Bias = null ),
    ( aleph_target(Name) -> atom_string(Name, Target) ; Target = "class" ),
    findall([Text, Value], ( aleph_setting(Key, Value), atom_string(Key, Text) ), Settings),
    findall(Text, distinct(Text, passed_over(Text)), Passed),
    files_read(Files),
    findall(Warning, load_warning(Warning), Warnings).

example(File, Id, Class, Location) :-
    file_name_extension(_, b, File),
    !,
    aleph_example(File, Id, Class, Location).
example(_, Id, Class, Location) :-
    declaring_clause([example(_, _)], Module, Clause, Location),
    clause(Module:Head, Body, Clause),
    guarded(findall(Head, Module:Body, Answers), blame(Location, 'example/2', Head)),
    member(example(Id, Class), Answers).

describe_example(example(Id, Class, Location), [IdText, ClassText, Where], Number, Next) :-
    (   ground(Id),
        \+ compound(Class)
    ->  true
    ;   complain(Location, 'an example has a name and a class, as in example(d1, active).', [])
    ),
    assertz(example_id(Number, Id)),
    Next is Number + 1,
    term_text(Id, IdText),
    ( var(Class) -> ClassText = "" ; atom_string(Class, ClassText) ),
    location_text(Location, Where).

%!  solutions_by_example(+Goal, +Constants, +Numbers, +Examples, -Reply) is det.
%   Goal is a text about State, and Constants and Numbers name some of its variables.
%   Reply has [Values, Rows] for each way to fill the Constants. A row is the number of an
%   example with such a solution, and then the lowest and the highest of each of the Numbers,
%   or null if one is no number. Reply is "needs constants" if Goal cannot find its own.
solutions_by_example(Text, ConstantNames, NumberNames, Examples, Reply) :-
    read_text(Text, Goal, Names),
    forall(called(Goal, Call), check_call(Call)),
    maplist(maplist(named(Names)), [ConstantNames, NumberNames], [Constants, Numbers]),
    ignore(memberchk('State'=State, Names)),
    ( Constants-Numbers == []-[] -> Asked = once(csrl_tests:Goal) ; Asked = csrl_tests:Goal ),
    ( predicate_location(csrl_tests:Goal, Location) -> true ; Location = nowhere ),
    catch(findall(Values-[Number|Ranges],
                  ( member(Number, Examples),
                    example_id(Number, State),
                    guarded(all_solutions(Constants, Numbers, Asked, Groups),
                            blame(Location, 'a test', Goal)),
                    member(Values-Found, Groups),
                    ranges(Found, Ranges)
                  ),
                  Pairs),
          csrl_error("needs constants", _, _),
          Reply = "needs constants"),
    (   nonvar(Reply)
    ->  true
    ;   keysort(Pairs, Sorted),
        group_pairs_by_key(Sorted, Grouped),
        findall([Texts, Rows],
                ( member(Values-Rows, Grouped),
                  ground(Values),
                  maplist(named_text, Values, Texts)
                ),
                Reply)
    ).

named(Names, Text, Variable) :-
    atom_string(Name, Text),
    memberchk(Name=Variable, Names).

all_solutions(Constants, Numbers, Goal, Groups) :-
    catch(findall(Constants-Numbers, Goal, Found),
          error(instantiation_error, Context),
          ( Constants == [] -> throw(error(instantiation_error, Context))
          ; complain(nowhere, 'needs constants', [])
          )),
    sort(Found, Sorted),
    group_pairs_by_key(Sorted, Groups).

ranges([[]|_], []) :- !.
ranges(Rows, [Low, High|Ranges]) :-
    maplist(first_and_rest, Rows, Values, Others),
    (   forall(member(Value, Values), ( number(Value), abs(Value) < 1.0e150 ))
    ->  min_list(Values, Least), Low is float(Least),
        max_list(Values, Most), High is float(Most)
    ;   Low = null, High = null
    ),
    ranges(Others, Ranges).

first_and_rest([First|Rest], First, Rest).

% A query may come from a model file, which must not be able to run anything else.
check_call(Call) :-
    (   \+ callable(Call)
    ->  complain(nowhere, 'a query holds something that is no goal.', [])
    ;   is_declared_or_harmless(Call)
    ->  true
    ;   functor(Call, Name, Arity),
        once(source_module(File, _)),
        complain(File, 'the protocol needs ~q, which this file does not define. Load the \c
                        background knowledge there, or add :- dynamic ~q. if no case has it.',
                 [Name/Arity, Name/Arity])
    ).

is_declared_or_harmless(Call) :-
    functor(Call, Name, Arity),
    (   memberchk(Name/Arity, [(=)/2, (>)/2, (=<)/2])
    ;   \+ \+ ( mode(Mode, _, _, _, _), called(Mode, Declared), functor(Declared, Name, Arity) )
    ;   Name \== (:),
        current_predicate(_, csrl_tests:Call),
        predicate_property(csrl_tests:Call, implementation_module(Module)),
        user_module(Module)
    ;   catch(safe_goal(system:Call), _, fail)
    ),
    !.
