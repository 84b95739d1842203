/** <module> Tests for Gymnasium's Taxi

An observation is one number, which holds the taxi's row and column, where the
passenger is (4 is aboard) and the destination. The actions are 0 south,
1 north, 2 east, 3 west, 4 pick up and 5 drop off.
*/

depot(0, 0-0).  depot(1, 0-4).  depot(2, 4-0).  depot(3, 4-3).

cell(Obs, Row-Column) :- Row is Obs // 100, Column is Obs // 20 mod 5.

carrying(Obs) :- Obs // 4 mod 5 =:= 4.

% The passenger's depot, and then the destination.
target(Obs, Cell) :-
    ( carrying(Obs) -> Depot is Obs mod 4 ; Depot is Obs // 4 mod 5 ),
    depot(Depot, Cell).

at_target(Obs) :- cell(Obs, Cell), target(Obs, Cell).

same_column(Obs) :- cell(Obs, _-Column), target(Obs, _-Column).

nearer(Row-_, 0, Goal-_) :- Goal > Row.
nearer(Row-_, 1, Goal-_) :- Goal < Row.
nearer(_-Column, 2, _-Goal) :- Goal > Column.
nearer(_-Column, 3, _-Goal) :- Goal < Column.

towards_target(Obs, Action) :- cell(Obs, Cell), target(Obs, Goal), nearer(Cell, Action, Goal).

% That row has no wall.
towards_middle_row(Obs, Action) :- cell(Obs, Row-Column), nearer(Row-Column, Action, 2-Column).

sideways(Action) :- between(2, 3, Action).

test(carrying(+state)).
test(at_target(+state)).
test(same_column(+state)).
test(towards_target(+state, +action)).
test(towards_middle_row(+state, +action)).
test(sideways(+action)).
