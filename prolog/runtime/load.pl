:- module(csrl_load,
          [ load_sources/4,             % +DomainFile, +Written, +TestFiles, +Twins
            source_module/2,            % ?File, ?Module
            file_read/1,                % ?File
            user_module/1,              % ?Module
            own_clause/2,               % +Head, -Body
            raise_load_faults/0,
            unfinished_load/2,          % -Location, -Cause
            files_read/1,               % -Paths
            load_warning/1,             % ?Text
            defined_names/2             % +Module, -Indicators
          ]).
:- use_module(library(apply)).
:- use_module(library(gensym)).
:- use_module(library(lists)).
:- use_module(library(prolog_wrap)).
:- use_module(clock).
:- use_module(errors).
:- use_module(guard).
:- use_module(python).

/** <module> Load a user's files, and stop at the first fault

A process holds one domain, so it loads as in plain `swipl`: into `user`, or
into its own module. Each tests file gets a module that inherits from the file
before it, so it can call everything and erase nothing. Afterwards the module
`csrl_domain` sees the domain, and `csrl_tests` sees every file.
*/

:- dynamic loading/0, last_location/1, source_module/2, file_read/1, load_fault/2, load_warning/1.

%!  source_module(?File, ?Module) is nondet.
%   The domain's file, and then each tests file.

%!  file_read(?File) is nondet.
%   Each file that the user's code has opened so far, while loading or later, in order.

%!  files_read(-Paths:list(string)) is det.
files_read(Paths) :-
    findall(Path, ( file_read(File), atom_string(File, Path) ), Paths).

%!  load_sources(+DomainFile, +Written, +TestFiles, +Twins) is det.
%   Written lists Prolog texts that csrl generated. They load before the tests files.
%   Twins lists the Module:Name/Arity that `csrl_twins` holds a faster copy of.
load_sources(DomainFile, Written, TestFiles, Twins) :-
    op(150, fx, user:(#)),
    wrap_predicate(system:open(Spec4, Mode4, _, _), csrl, Open4,
                   ( Open4, csrl_load:note_open(Spec4, Mode4) )),
    wrap_predicate(system:open(Spec3, Mode3, _), csrl, Open3,
                   ( Open3, csrl_load:note_open(Spec3, Mode3) )),
    wrap_predicate(system:see(_), csrl, See, ( See, csrl_load:note_input )),
    load_source(DomainFile, user, Domain),
    add_import_module(csrl_domain, Domain, start),
    maplist(use_twin, Twins),
    forall(member(Text, Written), load_written(Text, Domain)),
    ( Written == [] -> Before = Domain ; Before = written ),
    foldl(load_tests, TestFiles, Before, Last),
    add_import_module(csrl_tests, Last, start).

load_written(Text, Domain) :-
    add_import_module(written, Domain, start),
    gensym('$generated', Name),
    setup_call_cleanup(open_string(Text, In),
                       load_guarded(Name, written, [stream(In)]),
                       close(In)),
    ( source_module(_, written) -> true ; assertz(source_module(Name, written)) ).

load_tests(File, Before, Module) :-
    atom_concat('tests:', File, Home),
    add_import_module(Home, Before, start),
    load_source(File, Home, Module).

load_source(File, Home, Module) :-
    load_guarded(File, Home, []),
    ( source_file_property(File, module(Module)) -> true ; Module = Home ),
    assertz(source_module(File, Module)).

load_guarded(File, Home, Options) :-
    setup_call_cleanup(
        ( assertz(loading), nb_setval(csrl_home, File-Home), reach(File) ),
        catch(guarded_load(load_files(Home:File, [imports([])|Options])), Exception,
              note(error, Exception, [])),
        retractall(loading)),
    raise_load_faults.

%!  raise_load_faults is det.
%   Complain of the first fault in a file, also in one that was loaded on first use.
raise_load_faults :-
    forall(load_fault(Location, Cause), complain(Location, '~w', [Cause])).

%!  unfinished_load(-Location, -Cause) is semidet.
%   A file is still loading, and has got as far as Location. Any thread may ask.
unfinished_load(Location, Cause) :-
    loading,
    last_location(Location),
    message_text(inference_limit_exceeded, [], Cause).

reach(Location) :-
    retractall(last_location(_)),
    assertz(last_location(Location)).

%!  user_module(?Module) is nondet.
%   Module may hold the user's code.
user_module(Module) :-
    current_module(Module),
    module_property(Module, class(user)),
    \+ sub_atom(Module, 0, _, _, csrl_).

%!  own_clause(+Head, -Body) is nondet.
%   As clause/2, for a predicate that the module of Head itself defines in Prolog.
own_clause(Module:Head, Body) :-
    predicate_property(Module:Head, implementation_module(Module)),
    catch(clause(Module:Head, Body), error(permission_error(_, _, _), _), fail).

use_twin(Module:Name/Arity) :-
    functor(Head, Name, Arity),
    abolish(Module:Name/Arity),
    assertz(Module:(Head :- csrl_twins:Head)),
    compile_predicates([Module:Name/Arity]).

:- public note_open/2, note_input/0.

% see/1 also takes a stream or its alias, such as `user`.
note_input :-
    current_input(Stream),
    ( stream_property(Stream, file_name(File)) -> note_open(File, read) ; true ).

note_open(Spec, read) :-
    in_user_code,
    atomic(Spec),
    absolute_file_name(Spec, File),
    exists_file(File),
    \+ file_read(File),
    \+ in_library(File),
    !,
    assertz(file_read(File)).
note_open(_, _).

in_library(File) :-
    current_prolog_flag(home, Home),
    sub_atom(File, 0, _, _, Home).

%!  defined_names(+Module, -Indicators) is det.
%   What Module can see of the user's predicates, for "did you mean".
defined_names(Module, Indicators) :-
    findall(Name/Arity,
            ( default_module(Module, Visible),
              Visible \== system,
              current_predicate(Visible:Name/Arity)
            ),
            Indicators).

                /*  While a file loads  */

:- multifile user:term_expansion/2, user:message_hook/3.
:- dynamic user:term_expansion/2, user:message_hook/3.

% Record where each directive is, since some exceptions end the loading and lose the location.
user:term_expansion((:- _), _) :-
    loading,
    source_location(File, Line),
    reach(File:Line),
    fail.
% A tests file that declares a module also inherits from the file before it.
user:term_expansion((:- module(Name, Exports)),
                    [ (:- module(Name, Exports)), (:- add_import_module(Name, Home, start)) ]) :-
    loading,
    nb_getval(csrl_home, File-Home),
    Home \== user,
    prolog_load_context(source, File).
user:term_expansion(python_test(Name, Inputs, Kind, Options, Location), Clauses) :-
    prolog_load_context(module, written),
    multifile([written:test/2, written:teacher/2]),
    reach(Location),
    python_clauses(python_test(Name, Inputs, Kind, Options, Location), Clauses).
% A PDDL problem is added during expansion. As a directive, its long lists would be compiled first.
user:term_expansion(problem(Problem, Name, Fixed, Facts, Goals, Lacking), []) :-
    prolog_load_context(module, written),
    strips:add_problem(Problem, Name, Fixed, Facts, Goals, Lacking).
% Make the declarations multifile, since they may be spread over several files.
user:term_expansion(Clause, _) :-
    loading,
    nonvar(Clause),
    ( Clause = (Head :- _) -> true ; Head = Clause ),
    callable(Head),
    functor(Head, Name, Arity),
    memberchk(Name/Arity, [test/1, test/2, action/1, root/1, constant/2, price/2]),
    prolog_load_context(module, Module),
    module_property(Module, class(user)),
    multifile(Module:Name/Arity),
    fail.

user:message_hook(Message, Kind, Lines) :-
    memberchk(Kind, [error, warning]),
    ( loading -> true ; in_user_code, ( harmless(Message) ; serious(Message) ) ),
    note(Kind, Message, Lines).

note(_, Message, _) :-
    harmless(Message),
    !.
note(Kind, Message, Lines) :-
    message_location(Message, Location),
    message_text(Message, Lines, Text),
    (   Kind == warning,
        \+ serious(Message)
    ->  location_text(Location, Where),
        format(string(Warning), '~w: ~w', [Where, Text]),
        assertz(load_warning(Warning))
    ;   assertz(load_fault(Location, Text))
    ).

harmless(discontiguous(_, _)).
harmless(discontiguous(_, _, _)).
harmless(ignored_weak_import(_, _)).

% Prolog only warns of these. They are errors here, as the loaded program differs from its source.
serious(goal_failed(_, _)).
serious(init_goal(failed, _, _)).
serious(initialization_failure(_, _)).
serious(redefined_procedure(_, _)).
serious(io_warning(_, _)).

message_location(error(syntax_error(_), file(File, Line, _, _)), File:Line) :- !.
message_location(error(syntax_error(_), stream(Stream, Line, _, _)), File:Line) :-
    stream_property(Stream, file_name(File)),
    !.
message_location(initialization_error(_, _, File:Line), File:Line) :- !.
message_location(initialization_failure(_, File:Line), File:Line) :- !.
message_location(_, File:Line) :-
    source_location(File, Line),
    file_read(File),
    !.
message_location(_, Location) :-
    last_location(Location).

message_text(csrl_error(Text, _, _), _, Text) :- !.
message_text(Limit, _, "loading did not finish. Does a directive loop, or wait? \c
                        If not, raise --inference-limit.") :-
    ( Limit = inference_limit_exceeded ; Limit = csrl_limit(_, _) ),
    !.
message_text(redefined_procedure(_, Indicator), Lines, Text) :-
    !,
    lines_text(Lines, Warning),
    format(string(Text), '~w. That erases its earlier clauses. Rename one of the two, or \c
                          declare :- multifile ~q. in both files.', [Warning, Indicator]).
message_text(io_warning(_, _), _, "the file is not UTF-8. Save it as UTF-8.") :- !.
message_text(error(syntax_error(What), _), _, Text) :-
    !,
    phrase(prolog:translate_message(error(syntax_error(What), _)), Lines),
    lines_text(Lines, Text).
message_text(Message, _, Text) :-
    ( Message = unhandled_exception(Ball) ; Message = initialization_error(_, Ball, _) ),
    !,
    message_text(Ball, [], Text).
message_text(Message, Lines, Text) :-
    (   Lines == []
    ;   Message = error(existence_error(procedure, _), _)
    ;   Message = error(resource_error(_), _)
    ;   Message = error(permission_error(input, past_end_of_stream, _), _)
    ),
    !,
    describe_exception(Message, Cause),
    string_concat("a directive ", Cause, Text).
message_text(_, Lines, Text) :-
    lines_text(Lines, Text).
