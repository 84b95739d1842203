:- module(connect4_board,
          [ empty_board/1,              % -Board
            playable/2,                 % +Board, ?Column
            play/3,                     % +Board, +Column, -Next
            over/1,                     % +Board
            lost/1,                     % +Board
            cell/4,                     % +Board, ?Column, ?Row, ?Content
            height/3,                   % +Board, ?Column, -Height
            line/1,                     % -Cells
            winning_cell/4,             % +Board, ?Side, ?Column, ?Row
            new_winning_cell/4,         % +Board, +Move, ?Column, ?Row
            makesLine/3,                % +Board, +Column, +Length
            makesLine/5,                % +Board, +Column, +Length, +End1, +End2
            draw_board/1                % +Board
          ]).
:- use_module(library(lists)).
:- use_module(bits).
:- set_prolog_flag(optimise, true).

/** <module> The Connect-4 board, as tests see it

A board is seen by the side to move, the `mover`; the other side is the
`opponent`. Columns run from 1 to 7, and rows from 1 (the bottom) to 6.

Inside, it is board(Mover, Opponent, Status): two sets of cells (see bits.pl),
and `playing`, `lost` or `drawn`.
*/

%!  empty_board(-Board) is det.
empty_board(board(0, 0, playing)).

%!  playable(+Board, ?Column) is nondet.
%   The game is not over, and Column has room.
playable(board(Mover, Other, playing), Column) :-
    column(Column),
    (Mover \/ Other) >> (7 * Column - 2) /\ 1 =:= 0.

column(1). column(2). column(3). column(4). column(5). column(6). column(7).

%!  play(+Board, +Column, -Next) is semidet.
%   Next is the board after the move, as the other side sees it.
play(board(Mover, Other, playing), Column, board(Other, Moved, Status)) :-
    drop(Mover, Other, Column, Moved, Code),
    status(Code, Status).

status(0, playing).
status(1, lost).
status(2, drawn).

%!  over(+Board) is semidet.
over(board(_, _, Status)) :-
    Status \== playing.

%!  lost(+Board) is semidet.
%   The opponent has made four in a row.
lost(board(_, _, lost)).

%!  cell(+Board, ?Column, ?Row, ?Content) is nondet.
%   Content is `mover`, `opponent` or `empty`.
cell(board(Mover, Other, _), Column, Row, Content) :-
    column(Column),
    between(1, 6, Row),
    cell_bit(Column, Row, Bit),
    (   Mover /\ Bit =\= 0 -> Content = mover
    ;   Other /\ Bit =\= 0 -> Content = opponent
    ;   Content = empty
    ).

%!  height(+Board, ?Column, -Height) is nondet.
%   Column holds Height pieces, so a move there lands in row Height + 1.
height(board(Mover, Other, _), Column, Height) :-
    column(Column),
    Height is popcount((Mover \/ Other) >> (7 * Column - 7) /\ 63).

%!  line(-Cells) is multi.
%   Each of the 69 lines of four, as a list of Column-Row.
line(Cells) :-
    member(Across-Up, [1-0, 0-1, 1-1, 1-(-1)]),
    column(Column),
    between(1, 6, Row),
    findall(C-R,
            ( between(0, 3, I),
              C is Column + I * Across, column(C),
              R is Row + I * Up, between(1, 6, R)
            ),
            Cells),
    length(Cells, 4).

%!  winning_cell(+Board, ?Side, ?Column, ?Row) is nondet.
%   A piece of Side in this empty cell would make four, playable now or not.
winning_cell(board(Mover, Other, _), Side, Column, Row) :-
    Taken is Mover \/ Other,
    ( Side = mover, Pieces = Mover ; Side = opponent, Pieces = Other ),
    winning_cells(Pieces, Taken, Cells),
    bit_cell(Cells, Column, Row).

%!  new_winning_cell(+Board, +Move, ?Column, ?Row) is nondet.
%   Playing in the column Move gives the mover this new winning cell.
new_winning_cell(board(Mover, Other, playing), Move, Column, Row) :-
    new_winning_cells(Mover, Other, Move, Cells),
    bit_cell(Cells, Column, Row).

%!  makesLine(+Board, +Column, +Length) is semidet.
%   The move makes four or more in a row. Length is 4.
makesLine(board(Mover, Other, playing), Column, 4) :-
    completes_four(Mover, Other, Column).

%!  makesLine(+Board, +Column, +Length, ?End1, ?End2) is nondet.
%   In some direction the mover's unbroken run through the new piece is
%   exactly Length long, and the cells past it are End1 and End2, in either
%   order. An end is `accessible` (playable once the move is made), `empty`
%   (not yet playable), `o` (the opponent's) or `null` (off the board).
makesLine(board(Mover, Other, playing), Column, Length, End1, End2) :-
    end_code(End1, Code1),
    end_code(End2, Code2),
    run_with_ends(Mover, Other, Column, Length, Code1, Code2).

end_code(empty, 0).
end_code(accessible, 1).
end_code(o, 2).
end_code(null, 3).

%!  draw_board(+Board) is det.
%   Print the board. X is the side that moved first.
draw_board(Board) :-
    Board = board(Mover, Other, _),
    (   popcount(Mover) =:= popcount(Other)
    ->  Marks = [mover-'X', opponent-'O', empty-'.']
    ;   Marks = [mover-'O', opponent-'X', empty-'.']
    ),
    forall(member(Row, [6, 5, 4, 3, 2, 1]),
           ( findall(Mark, ( cell(Board, _, Row, Content), memberchk(Content-Mark, Marks) ), Line),
             format('~w ~w ~w ~w ~w ~w ~w~n', Line)
           )),
    write('1 2 3 4 5 6 7'),
    memberchk(mover-Next, Marks),
    ( over(Board) -> true ; format('   ~w to move', [Next]) ).
