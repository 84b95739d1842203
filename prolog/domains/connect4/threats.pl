/** <module> Cheap tests about threats in Connect-4: `--tests threats`

A tests file needs no more than this: predicates over the domain's relations
(see board.pl), and a test/1 or test/2 declaration for each.
*/

:- set_prolog_flag(optimise, true).

test(near_centre(+state, +action, Distance)) :- between(0, 2, Distance).
test(odd_row(+state, +action)).
test(blocks_four(+state, +action)).
test(under_threat(+state, +action, #(side))).
test(makes_threat(+state, +action)).
test(makes_threat(+state, +action, #(threat))).

constant(side, opponent).
constant(side, mover).
constant(threat, hanging).
constant(threat, odd).
constant(threat, even).
constant(threat, stacked).

%!  near_centre(+Board, +Column, +Distance) is semidet.
%   Column is at most Distance from the centre.
near_centre(_Board, Column, Distance) :-
    abs(Column - 4) =< Distance.

%!  odd_row(+Board, +Column) is semidet.
%   The piece lands in row 1, 3 or 5.
odd_row(Board, Column) :-
    height(Board, Column, Height),
    Height mod 2 =:= 0.

%!  blocks_four(+Board, +Column) is semidet.
%   The piece lands where the opponent would have made four.
blocks_four(Board, Column) :-
    winning_cell(Board, opponent, Column, Row),
    height(Board, Column, Height),
    Row =:= Height + 1.

%!  under_threat(+Board, +Column, +Side) is semidet.
%   The piece lands just under a winning cell of Side.
under_threat(Board, Column, Side) :-
    winning_cell(Board, Side, Column, Row),
    height(Board, Column, Height),
    Row =:= Height + 2.

%!  makes_threat(+Board, +Move) is nondet.
%   The move makes a new winning cell.
makes_threat(Board, Move) :-
    new_winning_cell(Board, Move, _, _).

%!  makes_threat(+Board, +Move, +Kind) is nondet.
%   The new winning cell is `hanging` above an empty one, lies in an `odd` or
%   `even` row, or is `stacked` just above or below another winning cell.
makes_threat(Board, Move, Kind) :-
    new_winning_cell(Board, Move, Column, Row),
    threat_kind(Kind, Board, Move, Column, Row).

threat_kind(odd, _, _, _, Row) :-
    Row mod 2 =:= 1.
threat_kind(even, _, _, _, Row) :-
    Row mod 2 =:= 0.
threat_kind(hanging, Board, Move, Column, Row) :-
    play(Board, Move, Next),
    height(Next, Column, Height),
    Row > Height + 1.
threat_kind(stacked, Board, Move, Column, Row) :-
    play(Board, Move, Next),
    winning_cell(Next, opponent, Column, Other),    % the sides have changed places
    abs(Row - Other) =:= 1.
