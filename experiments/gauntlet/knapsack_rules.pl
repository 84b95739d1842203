policy(S, pack(I)) :-
    legal_action(S, pack(I)), value(S, I, V), weight(S, I, W), Mine is V - W,
    \+ ( legal_action(S, pack(J)), value(S, J, V2), weight(S, J, W2), Other is V2 - W2, Other > Mine ).
