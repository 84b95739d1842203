% Blackjack from an endless deck, with no doubling or splitting. The dealer stands on 17.
% A glance at the dealer's hidden card has a price.
horizon(25).
default_cost(0.03).
initial_state(table(Hand, Shown, Hidden)) :-
    maplist(card, [A, B, Shown, Hidden]),
    foldl(add, [A, B], hand(0, false), Hand).
card(Points) :- random_between(1, 13, Rank), Points is min(Rank, 10).
add(Card, hand(Sum, Ace), hand(More, Has)) :- More is Sum + Card, ( Card == 1 -> Has = true ; Has = Ace ).
points(hand(Sum, Ace), Points) :- ( Ace == true, Sum =< 11 -> Points is Sum + 10 ; Points = Sum ).
legal_action(table(_, _, _), Action) :- member(Action, [hit, stand]).
transition(table(Hand, Shown, Hidden), hit, Next, Reward) :-
    card(Card), add(Card, Hand, More), points(More, Points),
    ( Points > 21 -> Next = over, Reward = -1 ; Next = table(More, Shown, Hidden), Reward = 0 ).
transition(table(Hand, Shown, Hidden), stand, over, Reward) :-
    foldl(add, [Shown, Hidden], hand(0, false), Dealer),
    dealer_ends(Dealer, Theirs), points(Hand, Ours),
    ( Theirs > 21 -> Reward = 1 ; Reward is sign(Ours - Theirs) ).
dealer_ends(Hand, Points) :-
    points(Hand, Now),
    ( Now >= 17 -> Points = Now ; card(Card), add(Card, Hand, More), dealer_ends(More, Points) ).
total(table(Hand, _, _), Points) :- points(Hand, Points).
soft(table(hand(Sum, true), _, _)) :- Sum =< 11.
shown(table(_, Shown, _), Points) :- ( Shown == 1 -> Points = 11 ; Points = Shown ).
dealer_total(table(_, Shown, Hidden), Points) :-
    foldl(add, [Shown, Hidden], hand(0, false), Dealer), points(Dealer, Points).

action(hit).
action(stand).
test(total(+state, -number)).
test(soft(+state)).
test(shown(+state, -number)).
test(dealer_total(+state, -number), [cost(1)]).
