:- module(csrl_prices,
          [ read_prices/0,
            read_options/5,             % +Options, +Location, -Cost, -Keys, -Level
            all_prices_used/0,
            key_price/2                 % ?Key, ?Price
          ]).
:- use_module(library(apply)).
:- use_module(library(lists)).
:- use_module(library(occurs)).
:- use_module(contract).
:- use_module(declarations).
:- use_module(errors).
:- use_module(load).

/** <module> What a test costs: its options, and the prices of the keys that it uses

Each key must have exactly one price, and each price must be used.
*/

:- dynamic key_price/2, listed/3.

%!  key_price(?Key, ?Price) is nondet.
%   A test uses Key, which costs Price once a decision.

%!  read_prices is det.
%   Record the answers of each clause of price/2. A clause that computes a price
%   from its key may fail or raise an error when the key is unbound, and is skipped.
read_prices :-
    forall(( declaring_clause([price(_, _)], _, Clause, Location),
             catch(clause_answer(Clause, Location, price(Key, Price)), csrl_error(_, _, _), fail)
           ),
           assertz(listed(Key, Price, Location))).

%!  read_options(+Options, +Location, -Cost, -Keys, -Level) is det.
%   Check the options of the test or sensor at Location, and look up the prices of its keys.
read_options(Options, Location, Cost, Keys, Level) :-
    (   is_list(Options)
    ->  maplist(check_option(Location), Options)
    ;   misdeclared(Location, test/2, 'the options of a test must be a list, such as [cost(1)].',
                    [])
    ),
    (   findall(N, member(cost(N), Options), [First, Second|_])
    ->  complain(Location, 'this test has two costs, ~q and ~q. Keep one of them.', [First, Second])
    ;   true
    ),
    ( memberchk(cost(Amount), Options) -> Cost is float(Amount) ; Cost = 0.0 ),
    ( memberchk(level(Level), Options) -> true ; Level = 0 ),
    findall(Key, ( member(uses(Used), Options), member(Each, Used), with_fees(Each, Key) ), Listed),
    sort(Listed, Keys),
    maplist(add_price(Location), Keys).

% Key itself, and each shared fee that an environment's price list says it needs.
with_fees(Key, Key).
with_fees(Key, Fee) :-
    current_predicate(written:key_needs/2),
    Needs = key_needs(Key, Fee),
    call(written:Needs).

check_option(Location, Option) :-
    brief(Option, Brief),
    (   nonvar(Option),
        option_rule(Option, Valid, Expected)
    ->  ( Valid -> true ; complain(Location, 'in ~w, ~w.', [Brief, Expected]) )
    ;   ( callable(Option) -> functor(Option, Name, _) ; Name = Brief ),
        complain_unknown(Location,
                         'unknown option ~w; a test takes cost(N), uses(Keys) and level(N).',
                         [Brief], Name, [cost, uses, level, stale_after])
    ).

option_rule(cost(N), amount(N), 'the cost must be a number, 0 or more').
option_rule(level(N), ( integer(N), N >= 0 ), 'the level must be a whole number, 0 or more').
option_rule(uses(Keys), ( is_list(Keys), ground(Keys) ),
            'the keys must be a list, such as [lidar]').

% Record the price of Key, which the test at Location uses.
add_price(_, Key) :-
    key_price(Key, _),
    !.
add_price(Location, Key) :-
    findall(Each, price_in_a_file(Location, Key, Each), Prices),
    (   Prices = [Price|Others]
    ->  forall(( member(Other, Others), Other =\= Price ), two_prices(Location, Key, Price, Other))
    ;   first_arguments(price(_, _), Known),
        complain_unknown(Location, 'the key ~q has no price. Add price(~q, Units).',
                         [Key, Key], Key, Known)
    ),
    Units is float(Price),
    assertz(key_price(Key, Units)).

price_in_a_file(Location, Key, Price) :-
    answers_of_a_file(price(Key, _), [price(_, Price)|Later]),
    (   amount(Price)
    ->  true
    ;   price_location(Key, Price, Location, Where),
        misdeclared(Where, price/2, 'the price of ~q must be a number, 0 or more, not ~q.',
                    [Key, Price])
    ),
    forall(( member(price(_, Other), Later),
             \+ ( number(Other), Other =:= Price ),
             \+ is_default(Key, Price, Other)
           ),
           two_prices(Location, Key, Price, Other)).

% A later price is a default if it is given for more keys than the first, as price(_, 9) is.
is_default(Key, First, Later) :-
    ignore(listed_for(Key, First, Narrow, _)),
    forall(listed_for(Key, Later, Wide, _), \+ subsumes_term(Narrow, Wide)).

listed_for(Key, Price, Pattern, Location) :-
    listed(Pattern, Listed, Location),
    Listed == Price,
    subsumes_term(Pattern, Key).

price_location(Key, Price, Otherwise, Location) :-
    ( listed_for(Key, Price, _, Location) -> true ; Location = Otherwise ).

two_prices(Location, Key, Price, Other) :-
    price_location(Key, Other, Location, Where),
    complain(Where, 'the key ~q has two prices, ~q and ~q. Keep one of them.', [Key, Price, Other]).

%!  all_prices_used is det.
%   Refuse a price that no test uses. Most likely a test lacks uses/1, and is free by mistake.
all_prices_used :-
    findall(Key-Location, ( listed(Key, _, Location), ground(Key), \+ key_price(Key, _) ), Spare),
    findall(Key, ( Spare \== [], mentioned(Key) ), Mentioned),
    forall(( member(Key-Location, Spare), \+ memberchk(Key, Mentioned) ),
           misdeclared(Location, price/2, 'no test uses the price of ~q. Add uses([~q]) to the \c
                                           options of its tests, or remove the price.',
                       [Key, Key])).

% The source mentions Key: it calls price/2 itself, or has a test that other settings would enable.
mentioned(Key) :-
    user_module(Module),
    current_predicate(_, Module:Head),
    own_clause(Module:Head, Body),
    (   sub_term(Goal, Body),
        subsumes_term(price(_, _), Goal),
        Goal = price(Key, _)
    ;   sub_term(Option, Head-Body),
        subsumes_term(uses(_), Option),
        Option = uses(Keys),
        ( is_list(Keys) -> member(Key, Keys) ; true ),
        ( ground(Key) -> true ; reads_setting(Body) )
    ).

reads_setting(Body) :-
    sub_term(Goal, Body),
    subsumes_term(setting(_, _), Goal),
    !.
