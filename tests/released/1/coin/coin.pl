% Call a hidden coin. Peeking costs a unit.
initial_state(coin(Side)) :- random_member(Side, [heads, tails]).
legal_action(coin(_), Call) :- member(Call, [heads, tails]).
transition(coin(Side), Call, done(Reward), Reward) :- ( Side == Call -> Reward = 1 ; Reward = 0 ).
success(done(1)).
default_cost(0.1).
peek(coin(Side), Side).
test(peek(+state, +action), [cost(1), level(1)]).
