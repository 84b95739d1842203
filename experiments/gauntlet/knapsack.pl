% Ten items of random value and weight, and room for 100. Packing by value for weight is the classic rule.
horizon(10).
initial_state(sack(100, Items)) :-
    findall(item(Item, Value, Weight),
            ( between(1, 10, Item), random_between(1, 50, Value), random_between(5, 50, Weight) ),
            Items).
legal_action(sack(Room, Items), pack(Item)) :- member(item(Item, _, Weight), Items), Weight =< Room.
transition(sack(Room, Items), pack(Item), sack(Left, Rest), Value) :-
    selectchk(item(Item, Value, Weight), Items, Rest),
    Left is Room - Weight.
value(sack(_, Items), Item, Value) :- memberchk(item(Item, Value, _), Items).
weight(sack(_, Items), Item, Weight) :- memberchk(item(Item, _, Weight), Items).

action(pack(item)).
test(value(+state, +item, -number)).
test(weight(+state, +item, -number)).
