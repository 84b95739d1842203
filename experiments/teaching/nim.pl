% Perfect play for the domain nim: leave heaps whose exclusive or is 0, or else take one.

teacher(expert(+state, -action), [cost(1)]).

expert(Heaps, Move) :-
    legal_action(Heaps, Move),
    after(Heaps, Move, Left),
    foldl(exclusive_or, Left, 0, 0).
expert(Heaps, leave(Size, Left)) :-
    last(Heaps, Size),
    Left is Size - 1.
