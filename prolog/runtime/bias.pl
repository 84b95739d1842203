:- module(csrl_bias,
          [ read_bias/1,                % -Description
            mode/5,                     % ?Goal, ?Kind, ?Places, ?Module, ?Id
            mode_price/4,               % ?Id, ?Cost, ?Keys, ?Level
            mode_source/3,              % ?Id, ?Place, ?Name
            key_price/2,                % ?Key, ?Price
            action_shape/1              % ?Shape
          ]).
:- use_module(library(apply)).
:- use_module(library(lists)).
:- use_module(contract).
:- use_module(declarations).
:- use_module(errors).
:- use_module(load).
:- use_module(modes).
:- use_module(text).

/** <module> Read and check the declarations of tests, root goals and actions
*/

:- dynamic mode/5, mode_price/4, mode_source/3, key_price/2, action_shape/1, seen/2.

%!  mode(?Goal, ?Kind, ?Places, ?Module, ?Id) is nondet.
%   A declared `test` or `root` goal, with its constants filled in. Places
%   lists its variables as mode_places/3 does. It is called in Module.

%!  mode_price(?Id, ?Cost, ?Keys, ?Level) is nondet.

%!  mode_source(?Id, ?Place, ?Name) is nondet.
%   Where a mode is declared, and what reports call it.

%!  read_bias(-Description:dict) is det.
read_bias(_{modes: Modes, shapes: Shapes, prices: Prices}) :-
    declarations([action(_)], Actions),
    maplist(add_shape, Actions, Shapes),
    declarations([root(_), test(_), test(_, _)], Declared),
    maplist(add_modes, Declared),
    forall(source_module(File, Module), adds_something(File, Module)),
    findall(Mode, describe_mode(Mode), Modes),
    findall([Text, Price], ( key_price(Key, Price), term_text(Key, Text) ), Prices).

% A tests file that declares nothing is a slip: the model would lack its tests.
adds_something(File, Module) :-
    (   once(source_module(Domain, _)),
        File == Domain
    ;   member(Head, [test(_), test(_, _), root(_), action(_), constant(_, _), price(_, _)]),
        predicate_property(Module:Head, implementation_module(Module)),
        predicate_property(Module:Head, number_of_clauses(_))
    ;   mode(Goal, _, _, _, _),
        conjuncts(Goal, Goals),
        member(Head, Goals),
        predicate_property(csrl_tests:Head, implementation_module(Module))
    ),
    !.
adds_something(File, _) :-
    complain(File, 'this file declares no test. Add a line such as \c
                    test(mine(+state, +action)).', []).

                /*  Actions  */

add_shape(declared(action(Shape), _, Place), _{goal: Text, types: TypeTexts, place: Where}) :-
    (   nonvar(Shape),
        Shape =.. [Name|Types],
        maplist(atom, Types)
    ->  true
    ;   brief(Shape, Brief),
        complain(Place, 'action(~w) must name an atom, or a shape whose arguments are types.',
                 [Brief])
    ),
    same_length(Types, Variables),
    Pattern =.. [Name|Variables],
    assertz(action_shape(Pattern)),
    name_variables(Pattern, []),
    named_text('$VAR'('Action') = Pattern, Text),
    maplist(atom_string, Types, TypeTexts),
    place_text(Place, Where).

                /*  Tests and root goals  */

add_modes(declared(Declaration, Declaring, Place)) :-
    declaration_parts(Declaration, Kind, Mode, Options),
    defining_module(Mode, Kind, Declaring, Place, Module),
    read_options(Options, Place, Cost, Keys, Level),
    mode_places(Mode, Place, Goal-Places-Constants),
    mode_name(Mode, Name),
    maplist(constant_values(Place), Constants, Choices),
    forall(maplist(choose, Choices),
           add_mode(Goal, Kind, Places, Module, price(Cost, Keys, Level), Place, Name)).

declaration_parts(root(Mode), root, Mode, []).
declaration_parts(test(Mode), test, Mode, []).
declaration_parts(test(Mode, Options), test, Mode, Options).

choose(Variable-Values) :-
    member(Variable, Values).

constant_values(Place, Variable-Type, Variable-Values) :-
    findall(Value, declared(constant(Type, Value), Place), Values),
    (   Values == []
    ->  first_arguments(constant(_, _), Known),
        complain_unknown(Place, '#(~q) has no constants. Add constant(~q, Value).',
                         [Type, Type], Type, Known)
    ;   ground(Values)
    ->  true
    ;   complain(Place, 'a constant of type ~q is not ground.', [Type])
    ).

add_mode(Goal, Kind, Places, Module, Price, Place, Name) :-
    variant_sha1(Kind-Goal-Places, Hash),
    (   seen(Hash, Earlier)
    ->  same_as_before(Earlier, Price, Place, Name)
    ;   flag(csrl_modes, Id, Id + 1),
        Count is Id + 1,
        within_limit(Count, Place),
        Price = price(Cost, Keys, Level),
        assertz(seen(Hash, Id)),
        assertz(mode(Goal, Kind, Places, Module, Id)),
        assertz(mode_price(Id, Cost, Keys, Level)),
        assertz(mode_source(Id, Place, Name))
    ).

same_as_before(Id, price(Cost, Keys, _), _, _) :-
    mode_price(Id, Cost, Keys, _),
    !.
same_as_before(Id, _, Place, Name) :-
    mode_source(Id, Earlier, _),
    place_text(Earlier, Where),
    complain(Place, 'test ~w is already declared at ~w, with another cost.', [Name, Where]).

defining_module(Mode, Kind, Declaring, Place, Module) :-
    findall(Goal, called(Mode, Goal), Goals),
    (   maplist(callable, Goals)
    ->  true
    ;   brief(Mode, Brief),
        complain(Place, '~w is not a goal, so it cannot be a ~w.', [Brief, Kind])
    ),
    (   member(Module, [Declaring, csrl_tests]),
        forall(member(Goal, Goals), predicate_property(Module:Goal, visible))
    ->  forall(member(Goal, Goals), one_definition(Module:Goal, Place))
    ;   member(Goal, Goals),
        \+ predicate_property(csrl_tests:Goal, visible),
        functor(Goal, Name, Arity),
        defined_names(csrl_tests, Known),
        complain_unknown(Place, '~w ~q is declared but not defined.',
                         [Kind, Name/Arity], Name/Arity, Known)
    ).

called(Goal, Called) :-
    compound(Goal),
    compound_name_arguments(Goal, Name, Parts),
    memberchk(Name, [',', ;, ->, \+]),
    !,
    member(Part, Parts),
    called(Part, Called).
called(Goal, Goal).

% A model names a test without its module, so the name must mean one thing.
one_definition(Module:Goal, Place) :-
    functor(Goal, Name, Arity),
    predicate_property(Module:Goal, implementation_module(Home)),
    (   seen(Name/Arity, Other),
        Other \== Home
    ->  complain(Place, 'another file already defines a test ~q. Rename one of them.', [Name/Arity])
    ;   seen(Name/Arity, _)
    ->  true
    ;   assertz(seen(Name/Arity, Home))
    ).

read_options(Options, Place, Cost, Keys, Level) :-
    (   is_list(Options)
    ->  maplist(check_option(Place), Options)
    ;   complain(Place, 'the options of a test must be a list, such as [cost(1)].', [])
    ),
    ( memberchk(cost(Amount), Options) -> Cost is float(Amount) ; Cost = 0.0 ),
    ( memberchk(level(Level), Options) -> true ; Level = 0 ),
    findall(Key, ( member(uses(Used), Options), member(Key, Used) ), Listed),
    sort(Listed, Keys),
    maplist(add_price(Place), Keys).

check_option(Place, Option) :-
    brief(Option, Brief),
    (   nonvar(Option),
        option_rule(Option, Valid, Expected)
    ->  ( Valid -> true ; complain(Place, 'in ~w, ~w.', [Brief, Expected]) )
    ;   ( callable(Option) -> functor(Option, Name, _) ; Name = Brief ),
        complain_unknown(Place, 'unknown option ~w; a test takes cost(N), uses(Keys) and level(N).',
                         [Brief], Name, [cost, uses, level])
    ).

option_rule(cost(N), amount(N), 'the cost must be a number, 0 or more').
option_rule(level(N), ( integer(N), N >= 0 ), 'the level must be a whole number, 0 or more').
option_rule(uses(Keys), ( is_list(Keys), ground(Keys) ),
            'the keys must be a list, such as [lidar]').

add_price(_, Key) :-
    key_price(Key, _),
    !.
add_price(Place, Key) :-
    findall(Each, declared_first(price(Key, Each), Place), Prices),
    (   Prices = [Price|Others]
    ->  forall(( member(Other, Others), Other \== Price ),
               complain(Place, 'the key ~q has two prices, ~q and ~q, in different files.',
                        [Key, Price, Other]))
    ;   first_arguments(price(_, _), Known),
        complain_unknown(Place, 'the key ~q has no price. Add price(~q, Units).',
                         [Key, Key], Key, Known)
    ),
    (   amount(Price)
    ->  Units is float(Price),
        assertz(key_price(Key, Units))
    ;   complain(Place, 'the price of ~q must be a number, 0 or more, not ~q.', [Key, Price])
    ).

% In the texts, the places other than the state and action are _1, _2, ...
describe_mode(_{kind: KindText, goal: GoalText, label: LabelText, places: Slots, cost: Cost,
                uses: KeyTexts, level: Level, name: Name, place: Where}) :-
    mode(Goal, Kind, Places, _, Id),
    mode_price(Id, Cost, Keys, Level),
    mode_source(Id, Place, Name),
    convlist(describe_place, Places, Slots),
    name_places(Places),
    shown(Goal, Label),
    maplist(named_text, [Goal, Label], [GoalText, LabelText]),
    maplist(term_text, [Kind|Keys], [KindText|KeyTexts]),
    place_text(Place, Where).

describe_place(Place, [Direction, TypeText, Part]) :-
    Place =.. [Name, _, Type, Part],
    maplist(atom_string, [Name, Type], [Direction, TypeText]).
