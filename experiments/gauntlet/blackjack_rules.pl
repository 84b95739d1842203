% The basic strategy, which never glances.
policy(S, hit) :- total(S, T), T < 12.
policy(S, hit) :- soft(S), total(S, T), T < 18.
policy(S, hit) :- total(S, T), T < 17, shown(S, D), D > 6.
policy(_, stand).
