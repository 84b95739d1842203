/** <module> Taxi

Fetch a passenger from one depot and deliver them to another, by the rules of
Gymnasium's Taxi-v3. A state is `delivered`, or taxi(Row-Column, Passenger,
Destination), where Passenger is a depot or `in`.

A step costs 1, a wrong pickup or dropoff costs 10, and delivery earns 20. The
optimum is 7.93, by value iteration, as a mean over the 300 starts.
*/

:- use_module(library(lists)).
:- use_module(library(random)).
:- use_module(library(settings)).

:- setting(middle_row, boolean, true, 'Offer the test towards_middle_row').

horizon(200).

depot(r, 0-0).
depot(g, 0-4).
depot(y, 4-0).
depot(b, 4-3).

% wall(Row, Column), on the east side of that cell
wall(0, 1).
wall(1, 1).
wall(3, 0).
wall(4, 0).
wall(3, 2).
wall(4, 2).

initial_state(taxi(Row-Column, Passenger, Destination)) :-
    random_between(0, 4, Row),
    random_between(0, 4, Column),
    random_permutation([r, g, y, b], [Passenger, Destination|_]).

success(delivered).

legal_action(taxi(_, _, _), Action) :-
    member(Action, [move(north), move(south), move(east), move(west), pickup, dropoff]).

next(Row-Column, north, Row1-Column) :- Row > 0, Row1 is Row - 1.
next(Row-Column, south, Row1-Column) :- Row < 4, Row1 is Row + 1.
next(Row-Column, east, Row-Column1) :- Column < 4, \+ wall(Row, Column), Column1 is Column + 1.
next(Row-Column, west, Row-Column1) :- Column > 0, Column1 is Column - 1, \+ wall(Row, Column1).

transition(taxi(Cell, Passenger, Goal), move(Direction), taxi(Next, Passenger, Goal), -1) :-
    !,
    ( next(Cell, Direction, Next) -> true ; Next = Cell ).
transition(taxi(Cell, Passenger, Goal), pickup, taxi(Cell, in, Goal), -1) :-
    depot(Passenger, Cell),
    !.
transition(taxi(Cell, in, Goal), dropoff, delivered, 20) :-
    depot(Goal, Cell),
    !.
transition(taxi(Cell, in, Goal), dropoff, taxi(Cell, Depot, Goal), -1) :-
    depot(Depot, Cell),
    !.
transition(State, _, State, -10).

%!  target(+State, ?Depot) is semidet.
%   The passenger's depot, and then the destination.
target(taxi(_, Passenger, Destination), Depot) :-
    ( Passenger == in -> Depot = Destination ; Depot = Passenger ).

carrying(taxi(_, in, _)).

at(taxi(Cell, _, _), Depot) :-
    depot(Depot, Cell).

blocked(taxi(Cell, _, _), Direction) :-
    \+ next(Cell, Direction, _).

%!  towards(+State, +Direction, +Depot) is semidet.
%   Walls are not taken into account.
towards(taxi(Row-Column, _, _), Direction, Depot) :-
    depot(Depot, DepotRow-DepotColumn),
    (   Direction == north -> DepotRow < Row
    ;   Direction == south -> DepotRow > Row
    ;   Direction == east -> DepotColumn > Column
    ;   DepotColumn < Column
    ).

%!  towards_middle_row(+State, +Direction) is semidet.
%   That row has no wall.
towards_middle_row(taxi(Row-_, _, _), Direction) :-
    ( Direction == north -> Row > 2 ; Direction == south, Row < 2 ).

same_column(taxi(_-Column, _, _), Depot) :-
    depot(Depot, _-Column).

vertical(north).
vertical(south).

%!  within(+State, +Depot, +Most) is semidet.
within(taxi(Cell, _, _), Depot, Most) :-
    depot(Depot, DepotCell),
    manhattan(Cell, DepotCell, Distance),
    Distance =< Most.

manhattan(Row-Column, Row1-Column1, Distance) :-
    Distance is abs(Row - Row1) + abs(Column - Column1).

action(move(dir)).
action(pickup).
action(dropoff).

root(target(+state, -depot)).

test(carrying(+state)).
test(at(+state, +depot)).
test(blocked(+state, +dir)).
test(towards(+state, +dir, +depot)).
test(towards_middle_row(+state, +dir)) :- setting(middle_row, true).
test(same_column(+state, +depot)).
test(vertical(+dir)).
test(within(+state, +depot, Most)) :- between(1, 7, Most).
