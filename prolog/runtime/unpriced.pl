:- module(csrl_unpriced,
          [ settle_unpriced/0,
            intercept/2                 % +Id, +Wrapper
          ]).
:- use_module(library(apply)).
:- use_module(library(lists)).
:- use_module(library(occurs)).
:- use_module(library(ordsets)).
:- use_module(library(prolog_code)).
:- use_module(library(prolog_wrap)).
:- use_module(bias).
:- use_module(errors).
:- use_module(load).
:- use_module(modes).

/** <module> Keep a test with no declared cost from running a priced test for nothing

A conjunction with no declared cost is billed for its parts. Any other test with
no declared cost is refused if it calls a priced test. The source only shows which
tests might do so. Those are watched as they run, and all others run at full speed.
*/

:- dynamic names_in/2.

%!  settle_unpriced is det.
settle_unpriced :-
    nb_setval(csrl_watched, none),
    findall(Id, ( no_cost(Id), mode_price(Id, _, [], _), \+ teacher_form(Id, _) ), Ids),
    forall(( no_cost(Id), has_parts(Id) ), bill_parts(Id)),
    findall(Module:Name/Arity, priced_predicate(Module, Name, Arity), Found),
    sort(Found, Priced),
    forall(( Priced \== [], member(Id, Ids) ), watch_if_in_doubt(Priced, Id)).

has_parts(Id) :-
    mode(Goal, _, _, _, Id),
    once(( called(Goal, Part), Part \== Goal )).

% Goal fits the priced test Other.
priced(Goal, Other, Cost-Keys) :-
    copy_term(Goal, Copy),
    mode(Copy, Kind, _, _, Other),
    ( Kind == sensor -> true ; is_paid(Other) ),
    mode_price(Other, Cost, Keys, _).

% Goal fits the priced test Other, and the keys that test Id pays for do not cover its price.
unpaid(Id, Goal, Other) :-
    mode_price(Id, _, Paid, _),
    priced(Goal, Other, Cost-Keys),
    ( ( Cost > 0 ; mode(_, sensor, _, _, Other) ) -> true ; \+ ord_subset(Keys, Paid) ).

refuse(Id, Other) :-
    mode_source(Id, Location, Name),
    cause(Other, Cause),
    complain(Location, 'test ~w ~w', [Name, Cause]).

cause(Other, Cause) :-
    mode(Goal, sensor, _, _, Other),
    !,
    functor(Goal, Name, _),
    format(string(Cause), 'calls the sensor ~q. A test sees only what was read: use readings/3.',
           [Name]).
cause(Other, Cause) :-
    mode_source(Other, Location, Name),
    location_text(Location, Where),
    format(string(Cause), 'has no cost, but calls the priced test ~w of ~w. Give it cost(N), \c
                           or cost(0) if it is meant to be free.', [Name, Where]).

                /*  Conjunctions  */

bill_parts(Id) :-
    mode(Goal, _, _, _, Id),
    conjuncts(Goal, Parts),
    forall(( append([_, [A, B|More], _], Parts),
             comma_list(Run, [A, B|More]),
             priced(Run, Other, _),
             \+ no_cost(Other)
           ),
           refuse(Id, Other)),
    mode_price(Id, Cost0, Keys0, Level),
    findall(Price, part_price(Id, Price), Prices),
    foldl(add_prices, Prices, Cost0-Keys0, Cost-Keys),
    retractall(mode_price(Id, _, _, _)),
    assertz(mode_price(Id, Cost, Keys, Level)).

add_prices(Cost1-Keys1, Cost0-Keys0, Cost-Keys) :-
    Cost is Cost0 + Cost1,
    ord_union(Keys0, Keys1, Keys).

% Refuse a part that fits tests of different prices, or that has a cost and may run more than once.
part_price(Id, Cost-Keys) :-
    mode(Goal, _, Places, _, Id),
    conjuncts(Goal, Parts),
    append(Earlier, [Part|_], Parts),
    called(Part, Call),
    once(priced(Call, Other, Cost-Keys)),
    (   \+ ( priced(Call, _, Price), Price \== Cost-Keys ),
        ( Cost =:= 0 ; runs_once(Call, Part, Earlier, Places) )
    ->  true
    ;   refuse(Id, Other)
    ).

runs_once(Call, Part, Earlier, Places) :-
    ( Part == Call ; Part == (\+ Call) ),
    \+ ( member(out(Variable, _, _), Places), contains_var(Variable, Earlier) ).

                /*  Calls from a test's own code  */

priced_predicate(Module, Name, Arity) :-
    mode(Goal, Kind, _, Caller, Id),
    ( Kind == sensor -> true ; is_paid(Id) ),
    functor(Goal, Name, Arity),
    predicate_property(Caller:Goal, implementation_module(Module)),
    once(user_module(Module)).

watch_if_in_doubt(Priced, Id) :-
    mode(Goal, _, _, _, Id),
    findall(Name, ( called(Goal, Call), first_name(Call, Name) ), First),
    reachable(First, [], Reached),
    % A test may also be a special case of a priced one, or a more general one.
    (   functor(Goal, Own, Arity),
        memberchk(_:Own/Arity, Priced),
        priced(Goal, _, _)
    ->  ord_add_element(Reached, Own, Names)
    ;   Names = Reached
    ),
    include(may_call(Names), Priced, Suspects),
    maplist(report_calls, Suspects),
    ( Suspects == [] -> true ; intercept(Id, csrl_unpriced:watched) ).

first_name(Call, Name) :-
    Call =.. [Own|Arguments],
    ( mentions(Own, Names), member(Name, Names) ; name_in(Arguments, Name) ).

may_call(Names, _:Name/_) :-
    ( ord_memberchk(Name, Names) -> true ; ord_memberchk(call, Names) ).

% Arities are ignored, so that a closure such as the one in maplist(scan(S), Xs) counts.
reachable([], Names, Names).
reachable([Name|Queue], Seen, Names) :-
    (   ord_memberchk(Name, Seen)
    ->  reachable(Queue, Seen, Names)
    ;   ord_add_element(Seen, Name, More),
        mentions(Name, Next),
        append(Next, Queue, Longer),
        reachable(Longer, More, Names)
    ).

% The names in the rules of the user's predicates that are called Name.
mentions(Name, Names) :-
    names_in(Name, Names),
    !.
mentions(Name, Names) :-
    findall(Inner,
            ( user_module(Module),
              current_predicate(Name, Module:Head),
              \+ predicate_property(Module:Head, number_of_rules(0)),
              own_clause(Module:Head, Body),
              name_in(Body, Inner)
            ),
            Found),
    sort(Found, Names),
    assertz(names_in(Name, Names)).

name_in(Term, Name) :-
    sub_term(Part, Term),
    ( compound(Part) -> compound_name_arity(Part, Name, _) ; Name = Part ),
    atom(Name).

%!  intercept(+Id, +Wrapper) is det.
%   Run each goal of a mode by call(Wrapper, Id, State, Goal), where State is at(Position) if the
%   goal takes the state, and otherwise `none`. For this the mode moves to a module of its own.
intercept(Id, Wrapper) :-
    retract(mode(Goal, Kind, Places, Module, Id)),
    gensym('watched:', Watcher),
    add_import_module(Watcher, Module, start),
    forall(( called(Goal, Call),
             \+ predicate_property(Module:Call, built_in),
             functor(Call, Name, Arity),
             functor(Head, Name, Arity),
             \+ own_clause(Watcher:Head, _),
             state_position(Places, Call, State)
           ),
           assertz(Watcher:(Head :- call(Wrapper, Id, State, Module:Head)))),
    assertz(mode(Goal, Kind, Places, Watcher, Id)).

state_position(Places, Call, State) :-
    (   member(state(Variable), Places), compound(Call), arg(Position, Call, Same), Same == Variable
    ->  State = at(Position)
    ;   State = none
    ).

% Without @/2, each level of a recursion would search the whole stack for its module.
report_calls(Module:Name/Arity) :-
    functor(Head, Name, Arity),
    wrap_predicate(Module:Head, csrl_price, Wrapped,
                   ( csrl_unpriced:calling(Head), @(Wrapped, Module) )).

:- public watched/3, calling/1.

% A part that is itself a priced test has been paid for, with all that it calls.
watched(Id, _, Module:Goal) :-
    (   priced(Goal, _, _),
        has_parts(Id)
    ->  Module:Goal
    ;   b_setval(csrl_watched, Id),
        Module:Goal,
        b_setval(csrl_watched, none)
    ).

calling(Goal) :-
    (   nb_current(csrl_watched, Id),
        Id \== none,
        unpaid(Id, Goal, Other)
    ->  cause(Other, Cause),
        throw(csrl_stop(Cause))
    ;   true
    ).
