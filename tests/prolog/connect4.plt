:- use_module(library(plunit)).
:- load_files('../../prolog/domains/connect4.pl', []).
:- load_files('../../prolog/domains/connect4/threats.pl', []).

:- begin_tests(connect4).

test(sixty_nine_lines, Count == 69) :-
    aggregate_all(count, line(_), Count).

% . . . . . . .
% . . . O . . .
% . . . X X . .      O to move
test(cells_are_seen_by_the_mover, Cells == [4-1-opponent, 4-2-mover, 5-1-opponent]) :-
    parse_state('445', Board),
    findall(C-R-Side, ( cell(Board, C, R, Side), Side \== empty ), Cells).

test(heights, Heights == [0, 0, 0, 2, 1, 0, 0]) :-
    parse_state('445', Board),
    findall(Height, height(Board, _, Height), Heights).

% . . . O O O .
% . . . X X X .
test(winning_cells, Cells == [mover-3-1, mover-7-1, opponent-3-2, opponent-7-2]) :-
    parse_state('445566', Board),
    findall(Side-C-R, winning_cell(Board, Side, C, R), Cells).

test(a_win_on_the_last_cell_is_no_draw) :-
    parse_state('211131416572345677654327654322345677654321', Board),
    lost(Board).

test(a_win_ends_the_episode, Reward == 1) :-
    parse_state('445566', Board),
    transition(Board, 3, Next, Reward),
    success(Next),
    \+ legal_action(Next, _).

test(the_opponent_takes_its_win, Reward == -1) :-
    parse_state('12121', Board),
    transition(Board, 5, Next, Reward),
    \+ success(Next).

test(the_search_tables_stay_bounded, Tables == 1) :-
    parse_state('4455', Board),
    ignore(forcedWin(Board, 1, 2)),
    flag(connect4_searches, _, 50_000),
    ignore(forcedWin(Board, 2, 2)),
    aggregate_all(count, current_table(connect4_search:_, _), Tables).

test(forgetting_gives_the_space_back, true(After < Full / 10)) :-
    forall(( between(1111, 7777, Moves), parse_state(Moves, Board) ),
           ignore(forcedWin(Board, 4, 2))),
    statistics(table_space_used, Full),
    flag(connect4_searches, _, 50_000),
    parse_state('4455', Last),
    ignore(forcedWin(Last, 1, 2)),
    garbage_collect_atoms,
    statistics(table_space_used, After).

:- end_tests(connect4).
