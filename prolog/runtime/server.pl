:- module(csrl_server, [serve/3]).
:- use_module(library(apply)).
:- use_module(library(lists)).
:- use_module(action_prices).
:- use_module(audit).
:- use_module(bias).
:- use_module(compile).
:- use_module(contract).
:- use_module(episodes).
:- use_module(errors).
:- use_module(examples).
:- use_module(explore).
:- use_module(graph).
:- use_module(guard).
:- use_module(horizon).
:- use_module(inspect).
:- use_module(json_text).
:- use_module(load).
:- use_module(observed).
:- use_module(overrides).
:- use_module(planning).
:- use_module(policy).
:- use_module(probe).
:- use_module(protocol_text).
:- use_module(purity).
:- use_module(rule_text).
:- use_module(sampling).
:- use_module(sensors).
:- use_module(stepping).
:- use_module(teachers).
:- use_module(unpriced).

/** <module> Answer Python's requests

A request is a list, [Name|Arguments], that is both JSON and a Prolog term. It
calls the predicate Name with one more argument, the reply, which goes back as
a line of JSON.
*/

%!  serve(+RequestPath, +ReplyPath, +Twins) is det.
%   Serve until the requests end. Twins is as in load_sources/4.
serve(RequestPath, ReplyPath, Twins) :-
    open(RequestPath, read, Requests, [encoding(utf8), bom(false)]),
    open(ReplyPath, write, Replies, [encoding(utf8)]),
    set_prolog_flag(encoding, utf8),
    set_prolog_gc_thread(false),        % the other cores are for other engines
    set_stream(Requests, alias(csrl_requests)),
    set_stream(Replies, alias(csrl_replies)),
    nb_setval(csrl_twins, Twins),
    shield_runtime,
    repeat,
    read_term(Requests, Request, [module(csrl_server)]),
    (   Request == end_of_file
    ->  !
    ;   answer(Request, Reply),
        flush_output(user_output),
        catch(write_json(Replies, Reply), error(io_error(write, _), _), true),    % Python has gone
        fail
    ).

% Stop the runtime's modules inheriting from `user`, where a domain may define its own member/2.
shield_runtime :-
    forall(( current_module(Module), sub_atom(Module, 0, _, _, csrl_),
             module_property(Module, file(_))
           ),
           set_module(Module:base(system))).

answer([Name|Arguments], Reply) :-
    atom_string(Predicate, Name),
    append(Arguments, [Result], All),
    Goal =.. [Predicate|All],
    (   catch(Goal, Exception, true)
    ->  ( var(Exception) -> Reply = Result ; failure(Exception, Reply) )
    ;   failure(csrl_stop("failed."), Reply)
    ).

failure(csrl_error(Message, Name, Known), _{error: Message, name: Name, known: Known}) :- !.
failure(Exception, _{error: Message, name: "", known: []}) :-
    describe_exception(Exception, Cause),
    string_concat("Prolog ", Cause, Message).

:- public give_up/2, load_domain/7, set_terms/4.

% Learner is `null` outside training.
set_terms(Cost, Budget, Learner, true) :-
    price_actions(Cost, Budget),
    ( Learner == null -> keep_advice(false) ; keep_advice(true) ).

load_domain(DomainText, Written, TestTexts, Given, Stored, Limit,
            _{facts: Facts, bias: Bias, settings: Settings, files: Files, modules: Modules,
              sensors: Sensors, teaching: Teaching, warnings: Warnings, version: Version}) :-
    maplist(atom_string, [Domain|Tests], [DomainText|TestTexts]),
    nb_getval(csrl_twins, Twins),
    set_random(seed(0)),
    start_guard(Limit, give_up(Domain)),
    override_settings(Given, Stored),
    load_sources(Domain, Written, Tests, Twins),
    settings_in_force(Settings),
    check_contract(Facts),
    read_bias,
    settle_unpriced,
    guard_readings,
    describe_bias(Bias),
    describe_sensors(Sensors),
    note_database,
    files_read(Files),
    findall(Path, ( member(File, Tests), only_teaches(File), atom_string(File, Path) ), Teaching),
    maplist(header, [Domain|Tests], Modules),
    current_prolog_flag(version, Version),
    findall(Warning, load_warning(Warning), Warnings).

% The clock's thread replies in place of the main one, and Python then ends the process.
give_up(Domain, Seconds) :-
    (   unfinished_load(Location, Cause)
    ->  true
    ;   Location = Domain,
        format(string(Cause), 'a call did not finish within ~D seconds, and could not be \c
                               interrupted. Does it wait for something? If not, raise \c
                               --inference-limit.', [Seconds])
    ),
    location_text(Location, Where),
    format(string(Message), '~w: ~w', [Where, Cause]),
    write_json(csrl_replies, _{error: Message, name: "", known: [], stuck: true}).

header(File, Name) :-
    ( source_file_property(File, module(Module)) -> atom_string(Module, Name) ; Name = null ).
