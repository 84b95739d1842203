% Shortest routes for the domain taxi.

teacher(expert(+state, -action), [cost(1)]).

:- table distance(_, _, min).

distance(Cell, Cell, 0).
distance(From, To, Steps) :-
    next(From, _, Next),
    distance(Next, To, Fewer),
    Steps is Fewer + 1.

expert(taxi(Cell, Passenger, Destination), Action) :-
    ( Passenger == in -> Depot = Destination, Act = dropoff ; Depot = Passenger, Act = pickup ),
    depot(Depot, Target),
    (   Cell == Target
    ->  Action = Act
    ;   aggregate_all(min(Steps, Way), ( next(Cell, Way, Next), distance(Next, Target, Steps) ),
                      min(_, Best)),
        Action = move(Best)
    ).
