% Access control, after Sutton and Barto. Ten servers; each busy one frees with chance 0.06 a step.
% A customer pays 1, 2, 4 or 8 to be served, so the last servers should wait for the best.
horizon(200).
initial_state(queue(10, Offer)) :- customer(Offer).
customer(Offer) :- random_member(Offer, [1, 2, 4, 8]).
legal_action(queue(_, _), refuse).
legal_action(queue(Free, _), serve) :- Free > 0.
transition(queue(Free, Offer), Action, queue(Later, Next), Reward) :-
    ( Action == serve -> Left is Free - 1, Reward = Offer ; Left = Free, Reward = 0 ),
    Busy is 10 - Left,
    aggregate_all(count, ( between(1, Busy, _), maybe(0.06) ), Freed),
    Later is Left + Freed,
    customer(Next).
free(queue(Free, _), Free).
offer(queue(_, Offer), Offer).

action(serve).
action(refuse).
test(free(+state, -number)).
test(offer(+state, -number)).
