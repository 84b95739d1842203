policy(S, serve) :- offer(S, O), O > 2.
policy(S, serve) :- offer(S, O), O > 1, free(S, F), F > 3.
policy(_, refuse).
