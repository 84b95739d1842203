:- module(csrl_streams,
          [ independent_streams/2,      % +Count, -Number
            use_stream_of/1,            % +Text
            with_seed/2                 % +Seed, :Goal
          ]).
:- set_prolog_flag(optimise, true).

/** <module> Streams of random numbers
*/

:- meta_predicate with_seed(+, 0).

%!  independent_streams(+Count, -Number) is nondet.
%   Succeed Count times, each with a random stream of its own. No stream
%   depends on how many numbers the ones before it gave.
%
%   Seeding anew takes a hundred times as long as this. The generator is GMP's
%   Mersenne Twister, whose state is a table of 19,968 bits with an index above
%   it. Each stream gets a whole new table, drawn from the caller's stream.
independent_streams(Count, Number) :-
    Tables is 1 << 19_968,
    random_property(state(First)),
    Index is First >> 19_968 << 19_968,
    between(1, Count, Number),
    Fresh is Index \/ random(Tables),
    random_property(state(Master)),
    (   set_random(state(Fresh))
    ;   set_random(state(Master)),
        fail
    ).

%!  use_stream_of(+Text) is det.
%   From now on, draw numbers that depend only on Text. This is far quicker than seeding anew.
use_stream_of(Text) :-
    seeded_state(State),
    variant_sha1(Text, Digits),
    atom_concat('0x', Digits, Hexadecimal),
    atom_number(Hexadecimal, Hash),
    Fresh is State >> 19_968 << 19_968 \/ State * (Hash \/ 1) mod (1 << 19_968),
    set_random(state(Fresh)).

seeded_state(State) :-
    (   nb_current(csrl_seeded, State)
    ->  true
    ;   with_seed(0, random_property(state(State))),
        nb_setval(csrl_seeded, State)
    ).

%!  with_seed(+Seed, :Goal) is semidet.
%   Run Goal once with this seed, and then restore the caller's random state.
with_seed(Seed, Goal) :-
    random_property(state(Before)),
    setup_call_cleanup(set_random(seed(Seed)), once(Goal), set_random(state(Before))).
