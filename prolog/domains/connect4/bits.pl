:- module(connect4_bits,
          [ cell_bit/3,                 % +Column, +Row, -Bit
            bit_cell/3,                 % +Cells, -Column, -Row
            landing_cells/2,            % +Taken, -Cells
            landing_cell/3,             % +Taken, +Column, -Cell
            winning_cells/3,            % +Pieces, +Taken, -Cells
            completes_four/3,           % +Mover, +Other, +Column
            drop/5,                     % +Mover, +Other, +Column, -Moved, -Status
            run_with_ends/6,            % +Mover, +Other, +Column, +Length, +End1, +End2
            new_winning_cells/4         % +Mover, +Other, +Column, -Cells
          ]).
:- use_module(library(lists)).
:- set_prolog_flag(optimise, true).

/** <module> Sets of Connect-4 cells as integers

Each column takes seven bits. The top one stays 0, so no line wraps round.

    5 12 19 26 33 40 47
    4 11 18 25 32 39 46
    3 10 17 24 31 38 45
    2  9 16 23 30 37 44
    1  8 15 22 29 36 43
    0  7 14 21 28 35 42

So a step of 1 goes up, 7 goes right, and 6 and 8 go along the diagonals. The
predicates from winning_cells/3 down have twins in csrl/domains/prolog/twins/connect4.py.
*/

bottom_row(0x40810204081).
all_cells(0xFDFBF7EFDFBF).

%!  cell_bit(+Column, +Row, -Bit) is det.
cell_bit(Column, Row, Bit) :-
    Bit is 1 << (7 * Column + Row - 8).

%!  bit_cell(+Cells, -Column, -Row) is nondet.
bit_cell(Cells, Column, Row) :-
    Cells =\= 0,
    (   Index is lsb(Cells),
        Column is Index // 7 + 1,
        Row is Index mod 7 + 1
    ;   Rest is Cells /\ (Cells - 1),
        bit_cell(Rest, Column, Row)
    ).

%!  landing_cells(+Taken, -Cells) is det.
%   The lowest empty cell of each column.
landing_cells(Taken, Cells) :-
    bottom_row(Bottom),
    all_cells(All),
    Cells is (Taken + Bottom) /\ All.

%!  landing_cell(+Taken, +Column, -Cell) is semidet.
%   Fails if Column is full or off the board.
landing_cell(Taken, Column, Cell) :-
    Column >= 1, Column =< 7,
    Shift is 7 * (Column - 1),
    Cell is (Taken + (1 << Shift)) /\ (63 << Shift),
    Cell =\= 0.

%!  winning_cells(+Pieces, +Taken, -Cells) is det.
%   The empty cells that would give Pieces four in a row.
winning_cells(Pieces, Taken, Cells) :-
    gaps(Pieces, 7, Across),
    gaps(Pieces, 6, Falling),
    gaps(Pieces, 8, Rising),
    all_cells(All),
    Above is (Pieces << 1) /\ (Pieces << 2) /\ (Pieces << 3),
    Cells is (Above \/ Across \/ Falling \/ Rising) /\ All /\ \Taken.

% Cells with three of Pieces in line: 3 behind, 2 and 1, 1 and 2, or 3 ahead.
gaps(Pieces, Step, Cells) :-
    Behind is (Pieces << Step) /\ (Pieces << (2 * Step)),
    Ahead is (Pieces >> Step) /\ (Pieces >> (2 * Step)),
    Cells is (Behind /\ ((Pieces << (3 * Step)) \/ (Pieces >> Step)))
          \/ (Ahead /\ ((Pieces >> (3 * Step)) \/ (Pieces << Step))).

%!  completes_four(+Mover, +Other, +Column) is semidet.
completes_four(Mover, Other, Column) :-
    Taken is Mover \/ Other,
    landing_cell(Taken, Column, Cell),
    winning_cells(Mover, Taken, Winning),
    Cell /\ Winning =\= 0.

%!  drop(+Mover, +Other, +Column, -Moved, -Status) is semidet.
%   Moved is Mover with a piece dropped in Column. Status is 1 if that makes
%   four, 2 if it fills the board without, and otherwise 0.
drop(Mover, Other, Column, Moved, Status) :-
    Taken is Mover \/ Other,
    landing_cell(Taken, Column, Cell),
    Moved is Mover \/ Cell,
    (   completes_four(Mover, Other, Column) -> Status = 1
    ;   all_cells(All), Taken \/ Cell =:= All -> Status = 2
    ;   Status = 0
    ).

%!  run_with_ends(+Mover, +Other, +Column, +Length, +End1, +End2) is semidet.
%   In some direction the move makes a run of exactly Length. Its ends are
%   0 (empty), 1 (accessible), 2 (the opponent's) or 3 (off the board).
run_with_ends(Mover, Other, Column, Length, End1, End2) :-
    Before is Mover \/ Other,
    landing_cell(Before, Column, Cell),
    Taken is Before \/ Cell,
    Index is lsb(Cell),
    member(Step, [1, 7, 6, 8]),
    Back is -Step,
    past_run(Mover, Index, Step, High),
    past_run(Mover, Index, Back, Low),
    High - Low =:= (Length + 1) * Step,
    end_kind(Other, Taken, High, HighEnd),
    end_kind(Other, Taken, Low, LowEnd),
    ( HighEnd-LowEnd == End1-End2 ; HighEnd-LowEnd == End2-End1 ),
    !.

past_run(Pieces, Index, Step, End) :-
    Next is Index + Step,
    ( has(Pieces, Next) -> past_run(Pieces, Next, Step, End) ; End = Next ).

end_kind(Other, Taken, Index, Kind) :-
    all_cells(All),
    landing_cells(Taken, Landing),
    (   \+ has(All, Index) -> Kind = 3
    ;   has(Other, Index) -> Kind = 2
    ;   has(Landing, Index) -> Kind = 1
    ;   Kind = 0
    ).

has(Cells, Index) :-
    Index >= 0,
    (Cells >> Index) /\ 1 =:= 1.

%!  new_winning_cells(+Mover, +Other, +Column, -Cells) is semidet.
%   The mover's winning cells after the move that were not there before.
new_winning_cells(Mover, Other, Column, Cells) :-
    Before is Mover \/ Other,
    landing_cell(Before, Column, Cell),
    Moved is Mover \/ Cell,
    Taken is Before \/ Cell,
    winning_cells(Mover, Before, Old),
    winning_cells(Moved, Taken, All),
    Cells is All /\ \Old.
