:- use_module(library(plunit)).
:- load_files('../../prolog/domains/blocks.pl', []).

:- begin_tests(blocks).

state(blocks([[a, b], [c], [d, e]], on(a, c))).

test(moves, Moves == [move(b, c), move(b, e), move(b, floor), move(c, b), move(c, e),
                      move(e, b), move(e, c), move(e, floor)]) :-
    state(State),
    setof(Move, legal_action(State, Move), Moves).

test(highest_includes_ties, Blocks == [b, e]) :-
    state(State),
    findall(Block, highest(State, Block), Blocks).

test(above, Pairs == [b-a, c-a, c-b]) :-
    findall(X-Y, above(blocks([[a, b, c]], stack), X, Y), Pairs).

test(the_goal_earns_one_less_a_move, First-Second == -0.02-0.98) :-
    state(State),
    transition(State, move(b, floor), Next, First),
    transition(Next, move(a, c), Last, Second),
    \+ legal_action(Last, _).

test(no_start_is_solved) :-
    set_random(seed(0)),
    forall(( between(1, 200, _), initial_state(State) ), \+ success(State)).

test(a_block_stands_once, fail) :-
    parse_state('blocks([[a],[a]], stack)', _).

:- end_tests(blocks).
