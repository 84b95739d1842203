:- module(csrl_sensors,
          [ read_sensors/1,             % -Declared
            wrap_domain/1,              % +Declared
            sensor_declaration/2,       % +Sensor, -Declaration
            has_sensors/0,
            describe_sensors/1,         % -Sensors
            test_detail/3,              % +Module, +Goal, -Detail
            simplified/3,               % +StateTexts, +Detail, -Reply
            typed_memory/2,             % +Text, -Memory
            memory_text/2,              % +State, -Text
            visible/2                   % +State, -Own
          ]).
:- use_module(library(apply)).
:- use_module(library(lists)).
:- use_module(library(occurs)).
:- use_module(library(pairs)).
:- use_module(library(prolog_code)).
:- use_module(library(random)).
:- use_module(declarations).
:- use_module(errors).
:- use_module(load).
:- use_module(overrides).
:- use_module(streams).
:- use_module(text).

/** <module> Wrap a domain that declares sensors in prolog/library/sensors.pl

The wrapped domain has the states State-Memory and the actions sense(Sensor).
The module `csrl_domain` defines it, in front of the domain's own predicates.
*/

:- dynamic has_sensors/0.

%!  visible(+State, -Own) is det.
%   Own is State without its sensor memory, as tests see it. From now on, readings/3
%   reads that memory.
visible(State, Own) :-
    (   has_sensors
    ->  State = Own-Memory,
        b_setval(sensor_memory, Memory)
    ;   Own = State
    ).

%!  describe_sensors(-Sensors) is det.
%   [Name, Cost, Keys, StaleAfter] for each sensor, which is what an export needs to know.
describe_sensors(Sensors) :-
    findall([Name, Cost, KeyTexts, Patterns],
            ( has_sensors,
              csrl_memory:known_sensor(Sensor, _, _, _, Stale),
              csrl_memory:sensor_price(Sensor, Units, Keys),
              Cost is float(Units),
              maplist(maplist(term_text), [[Sensor], Keys, Stale], [[Name], KeyTexts, Patterns])
            ),
            Sensors).

%!  test_detail(+Module, +Goal, -Detail) is det.
%   How much of a memory a test needs: 0 for the last values, 1 for counts, 2 for ages too.
test_detail(csrl_memory, Goal, Detail) :-
    functor(Goal, Name, _),
    memberchk(Name-Detail, [leads-1, mean_read-1, read_at_least-1, read_within-2]),
    !.
test_detail(_, _, 0).

%!  simplified(+StateTexts, +Detail, -Reply) is det.
%   Drop from each state the memory that tests of this Detail do not need, so that states merge.
simplified(Texts, Detail, lists(Simpler)) :-
    maplist(simplified_state(Detail), Texts, Simpler).

simplified_state(Detail, Text, Simpler) :-
    packed(State-Memory, Text),
    maplist(simplified_reading(Detail), Memory, Less),
    packed(State-Less, Simpler).

simplified_reading(0, Sensor-kept(_, [Last|_]), Sensor-kept(0, [Last])) :- !.
simplified_reading(Detail, Sensor-kept(Age, [Last|Earlier]), Sensor-kept(Kept, [Last|Sorted])) :-
    ( Detail =:= 2 -> Kept = Age ; Kept = 0 ),
    msort(Earlier, All),
    % One of each value goes, which changes no lead, while 8 readings stay for read_at_least/3.
    sort(All, Distinct),
    foldl(selectchk, Distinct, All, Fewer),
    ( length(Fewer, Count), Count >= 7 -> Sorted = Fewer ; Sorted = All ).

%!  typed_memory(+Text, -Memory) is det.
%   Text lists Sensor=Value for the last few decisions, oldest first.
typed_memory(Text, Memory) :-
    read_text(Text, Term, _),
    comma_list(Term, Readings),
    foldl(typed_reading, Readings, [], Memory).

typed_reading(Reading, Memory0, Memory) :-
    (   ground(Reading),
        Reading = (Sensor=Value),
        csrl_memory:known_sensor(Sensor, _, _, _, _)
    ->  convlist(csrl_memory:still_kept(sense(Sensor)), Memory0, Kept),
        csrl_memory:with_reading(Sensor, Value, Kept, Memory)
    ;   once(csrl_memory:known_sensor(Example, _, _, _, _)),
        brief(Reading, Brief),
        complain(nowhere, '~w is not a reading. Write one as ~q=Value.', [Brief, Example])
    ).

%!  memory_text(+State, -Text) is det.
memory_text(_-[], "no readings") :- !.
memory_text(_-Memory, Text) :-
    maplist(reading_line, Memory, Lines),
    atomic_list_concat(Lines, '\n', Text).

reading_line(units_left-kept(_, [Left]), Line) :-
    !,
    format(string(Line), '~w units left', [Left]).
reading_line(Sensor-kept(Age, Values), Line) :-
    ( csrl_memory:oldest_age(Age) -> More = " or more" ; More = "" ),
    format(string(Line), '~q: ~q, newest first; age ~d~w', [Sensor, Values, Age, More]).

%!  read_sensors(-Declared) is det.
read_sensors(Declared) :-
    marked_declarations([sensor(_, _)], Declared),
    maplist(check_sensor, Declared).

check_sensor(declared(sensor(Mode, Options), _, Location)) :-
    Mode =.. [_|Marks],
    (   ground(Mode),
        include(==(+state), Marks, [_]),
        include(subsumes_term(-_), Marks, [_]),
        \+ memberchk(+action, Marks),
        \+ memberchk(#(_), Marks),
        is_list(Options)
    ->  true
    ;   complain(Location, 'a sensor takes +state, any +type places and one -type for its \c
                            reading, as in sensor(growl(+state, -door), [cost(1)]).', [])
    ),
    forall(( member(+Type, Marks), Type \== state, \+ constant_of(Type, _) ),
           ( first_arguments(constant(_, _), Known),
             complain_unknown(Location, '+~q has no constants. Add constant(~q, Value).',
                              [Type, Type], Type, Known)
           )),
    forall(member(stale_after(Actions), Options), check_stale(Actions, Marks, Location)).

check_stale(Actions, Marks, Location) :-
    (   is_list(Actions),
        forall(( sub_term(Mark, Actions), subsumes_term(+_, Mark) ), memberchk(Mark, Marks))
    ->  true
    ;   complain(Location, 'stale_after takes a list of actions, in which a +type is one of the \c
                            sensor''s own places.', [])
    ).

%!  wrap_domain(+Declared) is det.
wrap_domain([]) :-
    !,
    (   episode_budget(_)
    ->  complain(nowhere, 'an episode''s budget is for sensors, and this domain has none. \c
                           To limit the tests of one decision, use --budget.', [])
    ;   true
    ).
wrap_domain(Declared) :-
    add_import_module(csrl_memory, csrl_tests, start),
    module_property(csrl_sensors, file(Here)),
    absolute_file_name('../library/sensors.pl', Library, [relative_to(Here)]),
    load_files(csrl_memory:Library, [optimise(true)]),
    forall(member(declared(sensor(Mode, Options), Module, _), Declared),
           csrl_memory:add_sensor(Module, Mode, Options, csrl_declarations:constant_of)),
    forall(episode_budget(Units), assertz(csrl_memory:episode_budget(Units))),
    once(source_module(_, Domain)),
    forall(( member(Name/Arity, [units_left/2, readings/3, unread/2, last_read/3, leads/4,
                                 mean_read/3, read_at_least/3, read_within/3]),
             \+ current_predicate(user:Name/Arity),
             functor(Head, Name, Arity)
           ),
           assertz(user:(Head :- csrl_memory:Head))),
    forall(wrapper(Domain, Clause), assertz(csrl_domain:Clause)),
    assertz(has_sensors).

wrapper(Domain, ( initial_state(State-[]) :- Domain:initial_state(State) )).
wrapper(_, ( legal_action(State-Memory, Action) :-
                 b_setval(sensor_memory, Memory),
                 csrl_memory:legal_or_sense(State, Action),
                 csrl_action_prices:is_affordable(Action) )).
wrapper(_, ( transition(State-Memory, Action, Next-Later, Reward) :-
                 csrl_memory:remembered_step(State, Memory, Action, Next, Later, Reward) )).
wrapper(Domain, ( success(State-_) :- Domain:success(State) )).

%!  sensor_declaration(+Declared, -Declaration) is nondet.
%   The action/1 and the test/2 declarations that a sensor stands for.
sensor_declaration(declared(sensor(Mode, _), _, Location), declared(Each, csrl_memory, Location)) :-
    Mode =.. [Name|Marks],
    memberchk(-Type, Marks),
    convlist(named_place, Marks, Places),
    pairs_keys_values(Places, Types, Outputs),
    (   Shape =.. [Name|Types],
        Each = action(sense(Shape))
    ;   Sensor =.. [Name|Outputs],
        memory_test(Sensor, Type, Test),
        Each = test(Test, [cost(0)])
    ).

named_place(+Type, Type-(-Type)) :- !, Type \== state.
named_place(Mark, constant(Mark)-Mark) :- Mark \= -_.

memory_test(_, _, units_left(+state, -number)) :-
    episode_budget(_).
memory_test(Sensor, _, unread(+state, Sensor)).
memory_test(Sensor, number, last_read(+state, Sensor, -number)).
memory_test(Sensor, number, mean_read(+state, Sensor, -number)).
memory_test(Sensor, Type, Test) :-
    Type \== number,
    values(Sensor, Type, Values),
    member(Value, [-Type|Values]),
    (   Test = last_read(+state, Sensor, Value)
    ;   between(1, 5, By),
        Test = leads(+state, Sensor, Value, By)
    ).
memory_test(Sensor, _, read_at_least(+state, Sensor, Times)) :-
    member(Times, [2, 3, 5, 8]).
memory_test(Sensor, _, read_within(+state, Sensor, Steps)) :-
    member(Steps, [1, 2, 3, 4, 6, 8, 12, 16, 24, 32]).

% The type's constants, and whatever else the sensor is seen to read in random play.
values(Sensor, Type, Values) :-
    functor(Sensor, Name, Arity),
    with_seed(0, findall(Value, ( between(1, 20, _), random_reading(Name/Arity, Value) ), Seen)),
    findall(Value, constant_of(Type, Value), Constants),
    append(Constants, Seen, All),
    sort(All, Distinct),
    include(atomic, Distinct, Atomic),
    ( length(Values, 16), append(Values, _, Atomic) -> true ; Values = Atomic ).

random_reading(Name/Arity, Value) :-
    csrl_contract:start(guarded, Start),
    random_state(Start, 15, State),
    functor(Sensor, Name, Arity),
    findall(Sensor, csrl_memory:known_sensor(Sensor, _, _, _, _), Sensors),
    random_member(Sensor, Sensors),
    csrl_contract:advance(guarded, State, sense(Sensor), _-Memory, _),
    memberchk(Sensor-kept(_, [Value|_]), Memory).

random_state(State, Steps, Reached) :-
    csrl_contract:actions(guarded, State, Actions),
    random_member(Action, Actions),
    (   Reached = State
    ;   Steps > 0,
        Fewer is Steps - 1,
        csrl_contract:advance(guarded, State, Action, Next, _),
        random_state(Next, Fewer, Reached)
    ).
