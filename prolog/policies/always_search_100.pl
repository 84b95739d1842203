% For any domain with --tests lookahead: a search of 100 transitions at every decision.

policy(State, Action) :-
    search_prefers(State, Action, 100).
