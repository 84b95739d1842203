:- module(connect4_opponents,
          [ opponent_move/3,            % +Opponent, +Board, -Column
            opponent_choices/3          % +Opponent, +Board, -Columns
          ]).
:- use_module(library(lists)).
:- use_module(search).
:- set_prolog_flag(optimise, true).

/** <module> Connect-4 opponents

Each picks at random from the first of its sets of moves that is not empty.
*/

preferences(random,  [safe(0)]).
preferences(paper,   [win(0), win(1), safe(2), safe(1), safe(0)]).
preferences(search1, [win(0), win(1), safe(1), safe(0)]).
preferences(search2, [win(0), win(1), win(2), safe(2), safe(1), safe(0)]).
preferences(search3, [win(0), win(1), win(2), win(3), safe(3), safe(2), safe(1), safe(0)]).

%!  opponent_move(+Opponent, +Board, -Column) is det.
%   Uses the same amount of the random stream however many choices there are.
opponent_move(Opponent, Board, Column) :-
    opponent_choices(Opponent, Board, Columns),
    Skip is truncate(random_float * popcount(Columns)),
    nth_column(Skip, Columns, Column).

%!  opponent_choices(+Opponent, +Board, -Columns) is det.
%   Columns has bit C-1 set for each column C that Opponent might play.
opponent_choices(Opponent, Board, Columns) :-
    preferences(Opponent, Preferences),
    member(Preference, Preferences),
    moves(Preference, Board, Columns),
    Columns =\= 0,
    !.

moves(win(N), Board, Columns) :- winning_moves(Board, N, Columns).
moves(safe(N), Board, Columns) :- safe_moves(Board, N, Columns).

nth_column(0, Columns, Column) :-
    !,
    Column is lsb(Columns) + 1.
nth_column(Skip, Columns, Column) :-
    Fewer is Skip - 1,
    Rest is Columns /\ (Columns - 1),
    nth_column(Fewer, Rest, Column).
