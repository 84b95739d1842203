:- module(csrl_bias,
          [ read_bias/0,
            describe_bias/1,            % -Description
            mode/5,                     % ?Goal, ?Kind, ?Places, ?Module, ?Id
            mode_price/4,               % ?Id, ?Cost, ?Keys, ?Level
            mode_source/3,              % ?Id, ?Location, ?Name
            action_price/3,             % ?Action, ?Id, ?Units
            teacher_form/2,             % ?Id, ?Form
            only_teaches/1,             % +File
            is_paid/1,                  % +Id
            no_cost/1,                  % ?Id
            action_types/2,             % ?Shape, ?Location
            shape_pattern/3,            % +Shape, -Types, -Pattern
            action_shape/1              % ?Shape
          ]).
:- use_module(library(apply)).
:- use_module(library(lists)).
:- use_module(declarations).
:- use_module(errors).
:- use_module(load).
:- use_module(modes).
:- use_module(prices).
:- use_module(sensors).
:- use_module(text).
:- reexport(prices, [key_price/2]).

/** <module> Read and check the declarations of tests, teachers, root goals and actions
*/

:- dynamic mode/5, mode_price/4, mode_source/3, no_cost/1, action_types/2, action_shape/1.
:- dynamic action_price/3, mode_hash/2, test_home/2, teacher_form/2.

%!  action_price(?Action, ?Id, ?Units) is nondet.
%   The meter bills Action as a call of mode Id. It costs Units if none of its keys is paid yet.

%!  mode(?Goal, ?Kind, ?Places, ?Module, ?Id) is nondet.
%   A declared `test`, `root` or `sensor` goal, with its constants filled in. Places
%   lists its variables as mode_places/3 does. It is called in Module.

%!  mode_price(?Id, ?Cost, ?Keys, ?Level) is nondet.
%   The cost/1, uses/1 and level/1 options of mode Id.

%!  mode_source(?Id, ?Location, ?Name) is nondet.
%   Where a mode is declared, and what reports call it.

%!  teacher_form(?Id, ?Form) is nondet.
%   Test Id is a teacher. It `gives` an action, or `approves` of those that it is given.

%!  is_paid(+Id) is semidet.
%   Mode Id has a cost, or uses a key.
is_paid(Id) :-
    mode_price(Id, Cost, Keys, _),
    ( Cost > 0 -> true ; Keys \== [] ).

%!  no_cost(?Id) is nondet.
%   Test Id is declared without cost/1.

%!  action_types(?Shape, ?Location) is nondet.
%   action(Shape) is declared at Location. action_shape/1 has variables for its types.

%!  read_bias is det.
read_bias :-
    declarations([action(_)], Actions),
    maplist(add_shape, Actions),
    read_prices,
    declarations([root(_), test(_), test(_, _)], Declared),
    maplist(add_modes, Declared),
    marked_declarations([teacher(_), teacher(_, _)], Teachers),
    maplist(add_teacher, Teachers),
    read_sensors(Sensors),
    check_lookahead(Sensors),
    maplist(add_sensor, Sensors),
    wrap_domain(Sensors),
    forall(( member(Sensor, Sensors), sensor_declaration(Sensor, Implied) ), add_implied(Implied)),
    maplist(check_stale_actions, Sensors),
    forall(source_module(File, Module), adds_something(File, Module)),
    all_prices_used.

%!  describe_bias(-Description:dict) is det.
describe_bias(_{modes: Modes, shapes: Shapes, prices: Prices}) :-
    findall(Mode, describe_mode(Mode), Modes),
    findall(Shape, describe_shape(Shape), Shapes),
    findall([Text, Price], ( key_price(Key, Price), term_text(Key, Text) ), Prices).

% A tests file that declares nothing is refused, since the model would lack its tests.
adds_something(File, Module) :-
    (   once(source_module(Domain, _)),
        File == Domain
    ;   Module == written
    ;   declares(Module, [price(_, _), teacher(_), teacher(_, _)])
    ;   adds_tests(Module)
    ;   mode(Goal, _, _, _, _),
        conjuncts(Goal, Goals),
        member(Head, Goals),
        predicate_property(csrl_tests:Head, implementation_module(Module))
    ),
    !.
adds_something(File, _) :-
    complain(File, 'this file declares no test. Add a line such as \c
                    test(mine(+state, +action)).', []).

adds_tests(Module) :-
    declares(Module, [test(_), test(_, _), root(_), action(_), constant(_, _), sensor(_, _),
                      heuristic(_, _)]).

declares(Module, Heads) :-
    member(Head, Heads),
    predicate_property(Module:Head, implementation_module(Module)),
    predicate_property(Module:Head, number_of_clauses(_)),
    !.

%!  only_teaches(+File) is semidet.
%   File declares teachers and no test. So do the later files, which might call its helpers.
only_teaches(File) :-
    findall(Each-Home, source_module(Each, Home), Sources),
    append(_, [File-Module|Later], Sources),
    forall(member(_-Home, [File-Module|Later]),
           ( declares(Home, [teacher(_), teacher(_, _)]), \+ adds_tests(Home) )).

                /*  Actions  */

add_shape(declared(action(Shape), _, Location)) :-
    (   nonvar(Shape),
        Shape =.. [_|Types],
        maplist(atom, Types)
    ->  true
    ;   brief(Shape, Brief),
        misdeclared(Location, action/1,
                    'action(~w) must name an atom, or a shape whose arguments are types.', [Brief])
    ),
    record_shape(Shape, Location).

record_shape(Shape, Location) :-
    (   action_types(Shape, _)
    ->  true
    ;   shape_pattern(Shape, _, Pattern),
        assertz(action_types(Shape, Location)),
        assertz(action_shape(Pattern))
    ).

%!  shape_pattern(+Shape, -Types, -Pattern) is det.
%   Pattern has a variable for each of Types.
shape_pattern(sense(Sensor), Types, sense(Pattern)) :-
    has_sensors,
    !,
    Sensor =.. [Name|Places],
    maplist(place_pattern, Places, Arguments),
    exclude(compound, Places, Types),
    Pattern =.. [Name|Arguments].
shape_pattern(Shape, Types, Pattern) :-
    Shape =.. [Name|Types],
    same_length(Types, Variables),
    Pattern =.. [Name|Variables].

place_pattern(Place, Argument) :-
    ignore(Place = constant(Argument)).

describe_shape(_{goal: Text, types: TypeTexts, location: Where, units: Units}) :-
    action_types(Shape, Location),
    shape_pattern(Shape, Types, Pattern),
    ( action_price(Pattern, _, Units) -> true ; Units = 0.0 ),
    name_variables(Pattern, []),
    named_text('$VAR'('Action') = Pattern, Text),
    maplist(atom_string, Types, TypeTexts),
    location_text(Location, Where).

                /*  Sensors  */

% A sensor gets a mode that no policy can call. The mode holds the price and name of its action.
add_sensor(declared(sensor(Mode, Options), Declaring, Location)) :-
    defining_module(Mode, sensor/2, Declaring, Location, Module),
    exclude(subsumes_term(stale_after(_)), Options, Priced),
    read_options(Priced, Location, Cost, Keys, Level),
    mode_places(Mode, Location, Goal-Places-_),
    Mode =.. [Name|Marks],
    convlist(sensor_argument, Marks, Arguments),
    Sensor =.. [Name|Arguments],
    term_text(sense(Sensor), Text),
    add_mode(Goal, sensor, Places, Module, price(Cost, Keys, Level), Location, Text, Id),
    maplist(key_price, Keys, Prices),
    sum_list([Cost|Prices], Units),
    assertz(action_price(sense(Sensor), Id, Units)).

sensor_argument(+Type, _) :- !, Type \== state.
sensor_argument(Constant, Constant) :- Constant \= -_.

add_implied(declared(action(Shape), _, Location)) :-
    record_shape(Shape, Location).
add_implied(declared(test(Mode, Options), Module, Location)) :-
    add_modes(declared(test(Mode, Options), Module, Location)).

check_stale_actions(declared(sensor(_, Options), _, Location)) :-
    findall(Name/Arity, ( action_shape(Shape), functor(Shape, Name, Arity) ), Known),
    forall(( member(stale_after(Actions), Options), member(Action, Actions), nonvar(Action),
             functor(Action, Name, Arity),
             \+ subtract(Known, [sense/1], []),
             \+ memberchk(Name/Arity, Known)
           ),
           complain_unknown(Location, 'stale_after names ~q, which no action/1 declares.',
                            [Name/Arity], Name/Arity, Known)).

check_lookahead(Sensors) :-
    (   mode(search_prefers(_, _, _), _, _, lookahead, _),
        ( Sensors = [_|_] ; current_predicate(_, csrl_tests:hidden_state) )
    ->  complain(nowhere, 'look-ahead simulates from the true state, which this agent does not \c
                           know. It is refused for tables, environments, and domains with \c
                           sensors or the fact hidden_state.', [])
    ;   true
    ).

                /*  Teachers  */

% A teacher is a test of the state and the action, which teachers.pl runs.
add_teacher(declared(teacher(Mode), Module, Location)) :-
    add_teacher(declared(teacher(Mode, []), Module, Location)).
add_teacher(declared(teacher(Mode, Options), Module, Location)) :-
    Mode =.. [Name|Marks],
    (   Marks == [+state, -action]
    ->  Form = gives,
        Test =.. [Name, +state, +action]
    ;   Marks = [+state, +action|Constants],
        maplist(atomic, Constants),
        \+ ( is_list(Options), memberchk(cost(_), Options) )
    ->  Form = approves,
        Test = Mode
    ;   complain(Location, 'a teacher takes the state and gives the action, as in \c
                            teacher(expert(+state, -action), [cost(5)]).', [])
    ),
    flag(csrl_modes, Id, Id),
    add_modes(declared(test(Test, Options), Module, Location)),
    (   mode(_, _, _, _, Id)
    ->  assertz(teacher_form(Id, Form))
    ;   complain(Location, '~q is already declared. Keep one declaration.', [Name])
    ).

describe_teaching(Id, _{gives_action: Gives, is_priced: Priced}) :-
    teacher_form(Id, Form),
    !,
    ( Form == gives -> Gives = true ; Gives = false ),
    ( no_cost(Id), \+ is_paid(Id) -> Priced = false ; Priced = true ).
describe_teaching(_, null).

                /*  Tests and root goals  */

add_modes(declared(Declaration, Declaring, Location)) :-
    declaration_parts(Declaration, Kind, Mode, Options),
    functor(Declaration, Kind, Arity),
    defining_module(Mode, Kind/Arity, Declaring, Location, Module),
    read_options(Options, Location, Cost, Keys, Level),
    mode_places(Mode, Location, Goal-Places-Constants),
    mode_name(Mode, Name),
    maplist(constant_values(Location), Constants, Choices),
    forall(maplist(choose, Choices),
           ( add_mode(Goal, Kind, Places, Module, price(Cost, Keys, Level), Location, Name, Id),
             ( memberchk(cost(_), Options) -> retractall(no_cost(Id)) ; true )
           )).

declaration_parts(root(Mode), root, Mode, []).
declaration_parts(test(Mode), test, Mode, []).
declaration_parts(test(Mode, Options), test, Mode, Options).

choose(Variable-Values) :-
    member(Variable, Values).

constant_values(Location, Variable-Type, Variable-Values) :-
    findall(Value, constant_of(Type, Value), Values),
    (   Values == []
    ->  first_arguments(constant(_, _), Known),
        complain_unknown(Location, '#(~q) has no constants. Add constant(~q, Value).',
                         [Type, Type], Type, Known)
    ;   ground(Values)
    ->  true
    ;   predicate_location(csrl_tests:constant(_, _), Where),
        misdeclared(Where, constant/2, 'a constant of type ~q is not ground.', [Type])
    ).

add_mode(Goal, Kind, Places, Module, Price, Location, Name, Id) :-
    variant_sha1(Kind-Goal-Places, Hash),
    (   mode_hash(Hash, Id)
    ->  same_as_before(Id, Price, Location, Name)
    ;   flag(csrl_modes, Id, Id + 1),
        Count is Id + 1,
        within_limit(Count, Location),
        Price = price(Cost, Keys, Level),
        assertz(mode_hash(Hash, Id)),
        assertz(mode(Goal, Kind, Places, Module, Id)),
        assertz(mode_price(Id, Cost, Keys, Level)),
        assertz(mode_source(Id, Location, Name)),
        ( Kind == test -> assertz(no_cost(Id)) ; true )
    ).

same_as_before(Id, price(Cost, Keys, _), _, _) :-
    mode_price(Id, Cost, Keys, _),
    !.
same_as_before(Id, _, Location, Name) :-
    mode_source(Id, Earlier, _),
    location_text(Earlier, Where),
    complain(Location, 'test ~w is already declared at ~w, with another cost.', [Name, Where]).

defining_module(Mode, Kind/Count, Declaring, Location, Module) :-
    findall(Goal, called(Mode, Goal), Goals),
    (   maplist(callable, Goals)
    ->  true
    ;   brief(Mode, Brief),
        misdeclared(Location, Kind/Count, '~w is not a goal, so it cannot be a ~w.', [Brief, Kind])
    ),
    (   member(Module, [Declaring, csrl_tests]),
        forall(member(Goal, Goals), predicate_property(Module:Goal, visible))
    ->  forall(member(Goal, Goals), one_definition(Module:Goal, Location))
    ;   member(Goal, Goals),
        \+ predicate_property(csrl_tests:Goal, visible),
        functor(Goal, Name, Arity),
        defined_names(csrl_tests, Known),
        % A goal with no marks is more likely a fact of the user's than a mode.
        (   mode_places(Mode, Location, _-[]-[])
        ->  misdeclared(Location, Kind/Count, '~w ~q is declared but not defined.',
                        [Kind, Name/Arity])
        ;   complain_unknown(Location, '~w ~q is declared but not defined.',
                             [Kind, Name/Arity], Name/Arity, Known)
        )
    ).

% A saved model names a test without its module, so two files must not define the same test.
one_definition(Module:Goal, Location) :-
    functor(Goal, Name, Arity),
    predicate_property(Module:Goal, implementation_module(Home)),
    (   test_home(Name/Arity, Home)
    ->  true
    ;   test_home(Name/Arity, _)
    ->  complain(Location, 'another file already defines a test ~q. Rename one of them.',
                 [Name/Arity])
    ;   assertz(test_home(Name/Arity, Home))
    ).

% In the texts, the variables other than State and Action are named _1, _2, ...
describe_mode(_{kind: KindText, goal: GoalText, label: LabelText, places: Slots, cost: Cost,
                uses: KeyTexts, level: Level, name: Name, location: Where, detail: Detail,
                teaching: Teaching}) :-
    mode_source(Id, Location, Name),
    mode(Goal, Kind, Places, Module, Id),
    test_detail(Module, Goal, Detail),
    describe_teaching(Id, Teaching),
    mode_price(Id, Cost, Keys, Level),
    convlist(describe_place, Places, Slots),
    name_places(Places),
    shown(Goal, Label),
    maplist(named_text, [Goal, Label], [GoalText, LabelText]),
    maplist(term_text, [Kind|Keys], [KindText|KeyTexts]),
    location_text(Location, Where).

describe_place(Place, [Direction, TypeText, Part]) :-
    Place =.. [Name, _, Type, Part],
    maplist(atom_string, [Name, Type], [Direction, TypeText]).
