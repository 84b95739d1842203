/** <module> Connect-4 against a fixed opponent

The agent is always the side to move. A win earns 1, a loss -1 and a draw 0.
Tests files can call all that connect4/board.pl and connect4/search.pl export.
*/

:- use_module(library(lists)).
:- use_module(library(random)).
:- use_module(library(settings)).
:- use_module(connect4/board).
:- use_module(connect4/opponents).
:- use_module(connect4/search).

:- setting(opponent, oneof([paper, random, search1, search2, search3]), paper,
           'How the opponent picks its moves').
:- setting(seat, oneof([first, second, random]), first, 'When the agent moves').

default_cost(0.0001).

%!  initial_state(-Board) is det.
initial_state(Board) :-
    empty_board(Empty),
    ( agent_starts -> Board = Empty ; reply(Empty, Board) ).

agent_starts :-
    setting(seat, Seat),
    ( Seat == random -> maybe ; Seat == first ).

%!  legal_action(+Board, ?Column) is nondet.
legal_action(Board, Column) :-
    playable(Board, Column).

%!  transition(+Board, +Column, -Next, -Reward) is det.
%   A game that the agent has won ends in victory(Board).
transition(Board, Column, Next, Reward) :-
    play(Board, Column, After),
    (   lost(After)
    ->  Next = victory(After), Reward = 1
    ;   over(After)
    ->  Next = After, Reward = 0
    ;   reply(After, Next),
        ( lost(Next) -> Reward = -1 ; Reward = 0 )
    ).

reply(Board, Next) :-
    setting(opponent, Opponent),
    opponent_move(Opponent, Board, Column),
    play(Board, Column, Next).

success(victory(_)).

%!  parse_state(+Text, -Board) is semidet.
%   Text lists the columns played so far, or is `-` for the empty board.
parse_state(Text, Board) :-
    ( Text == (-) -> Digits = [] ; atom_chars(Text, Digits), Digits \== [] ),
    empty_board(Empty),
    foldl(play_digit, Digits, Empty, Board).

play_digit(Digit, Board, Next) :-
    char_type(Digit, digit(Column)),
    play(Board, Column, Next).

%!  draw_state(+State) is det.
draw_state(victory(Board)) :- !, draw_board(Board).
draw_state(Board) :- draw_board(Board).

%!  duel_start(-Board, -Starter) is det.
%   For `csrl play`, in which a person takes the opponent's place.
duel_start(Board, Starter) :-
    empty_board(Board),
    ( agent_starts -> Starter = agent ; Starter = opponent ).

%!  duel_turn(+Board, +Column, -Next, -Won) is det.
duel_turn(Board, Column, Next, Won) :-
    play(Board, Column, Next),
    ( lost(Next) -> Won = true ; Won = false ).

                /*  The paper's tests  */

:- multifile test/1, test/2.            % plain swipl can then load a tests file too

test(makesLine(+state, +action, 4)).
test(makesLine(+state, +action, Length, End1, End2)) :-
    member(Length, [3, 2]),
    append(_, [End1|Later], [empty, accessible, o, null]),
    member(End2, [End1|Later]).
test(forcedWin(+state, +action, N), [cost(Cost), level(N)]) :-
    between(1, 3, N),
    Cost is 49 ** (N - 1).
test(forcedLose(+state, +action, N), [cost(Cost), level(N)]) :-
    between(1, 3, N),
    Cost is 49 ** (N - 1).
