/** <module> Nim

Two players take turns to take any number from one of three heaps, and whoever
takes the last wins. The heaps start at 1 to 7. The opponent plays perfectly
half of the time, and otherwise at random. A state is `won`, `lost`, or the
heaps in order of size. No test knows the winning strategy.
*/

:- use_module(library(apply)).
:- use_module(library(lists)).
:- use_module(library(random)).

default_cost(0.0001).

initial_state(Heaps) :-
    length(Drawn, 3),
    maplist(random_between(1, 7), Drawn),
    msort(Drawn, Heaps).

success(won).

legal_action(Heaps, leave(Size, Left)) :-
    is_list(Heaps),
    sort(Heaps, Sizes),
    member(Size, Sizes),
    Most is Size - 1,
    between(0, Most, Left).

after(Heaps, leave(Size, Left), Next) :-
    selectchk(Size, Heaps, Others),
    exclude(==(0), [Left|Others], Unsorted),
    msort(Unsorted, Next).

transition(Heaps, Move, Next, Reward) :-
    after(Heaps, Move, Offered),
    (   Offered == []
    ->  Next = won, Reward = 1
    ;   reply(Offered, Left),
        ( Left == [] -> Next = lost, Reward = -1 ; Next = Left, Reward = 0 )
    ).

reply(Heaps, Left) :-
    (   maybe,
        foldl(exclusive_or, Heaps, 0, Sum),
        member(Size, Heaps),
        Rest is Size xor Sum,
        Rest < Size
    ->  true
    ;   random_member(Size, Heaps),
        Rest is random(Size)
    ),
    after(Heaps, leave(Size, Rest), Left).

exclusive_or(Size, Sum0, Sum) :-
    Sum is Sum0 xor Size.

%!  leaves_heaps(+State, +Move, ?Count) is semidet.
leaves_heaps(Heaps, Move, Count) :-
    after(Heaps, Move, Next),
    length(Next, Count).

%!  leaves_a_pair(+State, +Move) is semidet.
%   Two of the heaps are then equal.
leaves_a_pair(Heaps, Move) :-
    after(Heaps, Move, Next),
    nextto(Size, Size, Next).

takes_one(leave(Size, Left)) :-
    Left =:= Size - 1.

heaps(Heaps, Count) :-
    length(Heaps, Count).

test(leaves_heaps(+state, +action, Count)) :- between(0, 3, Count).
test(leaves_a_pair(+state, +action)).
test(takes_one(+action)).
test(heaps(+state, Count)) :- between(1, 3, Count).
