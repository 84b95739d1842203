/** <module> FrozenLake

Cross the slippery 4 by 4 lake of Gymnasium's FrozenLake-v1. A state is
Row-Column. A move goes as meant or to either side, a third of the time each.
The goal earns 1, and a hole ends the episode.

The optimum is 0.7442, by backward induction over the 100 steps. The view
`cells` has a test for each cell, so it can express any stationary policy.
*/

:- use_module(library(lists)).
:- use_module(library(random)).
:- use_module(library(settings)).

:- setting(view, atom, relations, 'The tests on offer: relations or cells').

horizon(100).

hole(1-1).
hole(1-3).
hole(2-3).
hole(3-0).

initial_state(0-0).

success(3-3).

legal_action(Cell, go(Direction)) :-
    \+ hole(Cell),
    \+ success(Cell),
    member(Direction, [left, down, right, up]).

transition(Cell, go(Direction), Next, Reward) :-
    slips(Direction, Possible),
    random_member(Actual, Possible),
    next(Cell, Actual, Next),
    ( success(Next) -> Reward = 1 ; Reward = 0 ).

% delta(Direction, Rows, Columns)
delta(left, 0, -1).
delta(down, 1, 0).
delta(right, 0, 1).
delta(up, -1, 0).

%!  next(+Cell, +Direction, ?Next) is semidet.
%   A step off the edge stays where it is.
next(Row-Column, Direction, Row1-Column1) :-
    delta(Direction, Rows, Columns),
    Row1 is max(0, min(3, Row + Rows)),
    Column1 is max(0, min(3, Column + Columns)).

%!  slips(+Direction, -Possible) is det.
slips(Direction, Possible) :-
    (   memberchk(Direction, [left, right])
    ->  Possible = [Direction, up, down]
    ;   Possible = [Direction, left, right]
    ).

%!  may_fall(+Cell, +Direction) is semidet.
%   The move, or a slip to either side, leads into a hole.
may_fall(Cell, Direction) :-
    slips(Direction, Possible),
    member(Actual, Possible),
    hole_ahead(Cell, Actual),
    !.

hole_ahead(Cell, Direction) :-
    next(Cell, Direction, Next),
    hole(Next).

edge_ahead(Cell, Direction) :-
    next(Cell, Direction, Cell).

heading(Direction, Direction).

row_at_least(Row-_, Least) :-
    Row >= Least.

column_at_least(_-Column, Least) :-
    Column >= Least.

cell(Row-Column, Row, Column).

action(go(dir)).

test(heading(+dir, Direction)) :-
    delta(Direction, _, _).
test(Test) :-
    setting(view, relations),
    member(Test, [may_fall(+state, +dir), hole_ahead(+state, +dir), edge_ahead(+state, +dir)]).
test(Test) :-
    setting(view, relations),
    between(1, 3, Least),
    member(Test, [row_at_least(+state, Least), column_at_least(+state, Least)]).
test(cell(+state, Row, Column)) :-
    setting(view, cells),
    between(0, 3, Row),
    between(0, 3, Column),
    \+ hole(Row-Column),
    \+ success(Row-Column).
