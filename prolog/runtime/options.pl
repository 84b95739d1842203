:- module(csrl_options, [read_options/5]).
:- use_module(library(apply)).
:- use_module(library(lists)).
:- use_module(contract).
:- use_module(declarations).
:- use_module(errors).
:- use_module(prices).

/** <module> The options of a test or a sensor
*/

%!  read_options(+Options, +Location, -Cost, -Keys, -Level) is det.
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

% A price list may name fees that a reading needs.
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
