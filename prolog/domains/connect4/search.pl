:- module(connect4_search,
          [ forcedWin/3,                % +Board, +Column, +N
            forcedLose/3,               % +Board, +Column, +N
            winning_moves/3,            % +Board, +N, -Columns
            safe_moves/3                % +Board, +N, -Columns
          ]).
:- use_module(library(aggregate)).
:- use_module(bits).
:- set_prolog_flag(optimise, true).

/** <module> Look-ahead in Connect-4

move_wins/4, move_loses/4, winning_columns/4 and safe_columns/4 have twins in
csrl/domains/prolog/twins/connect4.py. A set of columns has bit C-1 set for column C.
*/

%!  forcedWin(+Board, +Column, +N) is semidet.
%   The move wins, or whatever the opponent does the mover wins within N
%   further moves of its own.
forcedWin(board(Mover, Other, playing), Column, N) :-
    move_wins(Mover, Other, Column, N).

%!  forcedLose(+Board, +Column, +N) is semidet.
%   After the move, the opponent can force a win within N moves of its own.
forcedLose(board(Mover, Other, playing), Column, N) :-
    move_loses(Mover, Other, Column, N).

%!  winning_moves(+Board, +N, -Columns) is det.
%   The set of columns with forcedWin(N). With N = 0, those that win now.
winning_moves(board(Mover, Other, playing), N, Columns) :-
    winning_columns(Mover, Other, N, Columns).

%!  safe_moves(+Board, +N, -Columns) is det.
%   The set of playable columns without forcedLose(N). With N = 0, all.
safe_moves(board(Mover, Other, playing), N, Columns) :-
    safe_columns(Mover, Other, N, Columns).

winning_columns(Mover, Other, N, Columns) :-
    aggregate_all(sum(Bit),
                  ( between(1, 7, C), move_wins(Mover, Other, C, N), Bit is 1 << (C - 1) ),
                  Columns).

safe_columns(Mover, Other, N, Columns) :-
    Taken is Mover \/ Other,
    aggregate_all(sum(Bit),
                  ( between(1, 7, C),
                    landing_cell(Taken, C, _),
                    \+ move_loses(Mover, Other, C, N),
                    Bit is 1 << (C - 1)
                  ),
                  Columns).

move_wins(Mover, Other, Column, N) :-
    drop(Mover, Other, Column, Moved, Status),
    (   Status == 1
    ->  true
    ;   Status == 0,
        remembered(loses_within(Other, Moved, N))
    ).

move_loses(Mover, Other, Column, N) :-
    drop(Mover, Other, Column, Moved, 0),
    remembered(wins_within(Other, Moved, N)).

% Only the top of a deep search is tabled: tabling every level is slower than none.
remembered(Search) :-
    arg(3, Search, N),
    (   N < 2
    ->  call(Search)
    ;   forget_if_full,
        tabled(Search)
    ).

:- table tabled/1.

tabled(Search) :-
    once(Search).

% Other tables go too, and are filled again on use. abolish_module_tables/1 would
% spare them, but it leaves every call in the index of tables, which then only grows.
forget_if_full :-
    flag(connect4_searches, Count, Count + 1),
    ( Count mod 50_000 =:= 0 -> abolish_private_tables ; true ).

% The side to move can force a win within N moves of its own.
wins_within(Mover, Other, N) :-
    N >= 1,
    (   wins_now(Mover, Other, Cells),
        Cells =\= 0
    ->  true
    ;   N >= 2,
        Later is N - 1,
        sensible_move(Mover, Other, Moved),
        loses_within(Other, Moved, Later)
    ->  true
    ).

% Whatever the side to move does, the other wins within N moves of its own.
loses_within(Mover, Other, N) :-
    N >= 1,
    wins_now(Mover, Other, 0),
    Taken is Mover \/ Other,
    \+ landing_cells(Taken, 0),
    forall(sensible_move(Mover, Other, Moved), wins_within(Other, Moved, N)).

wins_now(Mover, Other, Cells) :-
    Taken is Mover \/ Other,
    landing_cells(Taken, Landing),
    winning_cells(Mover, Taken, Winning),
    Cells is Landing /\ Winning.

% Where the opponent threatens to win at once, only a block is worth trying.
sensible_move(Mover, Other, Moved) :-
    wins_now(Other, Mover, Threats),
    (   Threats =:= 0
    ->  Taken is Mover \/ Other,
        landing_cells(Taken, Cells)
    ;   Cells = Threats
    ),
    bit_cell(Cells, Column, Row),
    cell_bit(Column, Row, Cell),
    Moved is Mover \/ Cell.
