/*  Keep policy/2 within budget/1. A rule is abandoned at a test that the decision cannot afford.

    This file has no module header, since an export holds a copy of it.
*/

:- wrap_predicate(policy(State, Action), budget, _, within_budget(State, Action)).

within_budget(State, Action) :-
    nb_setval(bill, 0-[]),
    clause(policy(State, Action), Body),
    catch(Body, unaffordable, fail).

%!  paid(+Cost, +Keys, :Test) is nondet.
%   Prove Test. Each distinct call costs Cost, and each Key-Price is paid once a decision.
paid(Cost, Keys, Test) :-
    nb_getval(bill, Before-Paid),
    variant_sha1(Test, Call),
    subtract([Call-Cost|Keys], Paid, Due),
    foldl([_-Price, Sum0, Sum]>>(Sum is Sum0 + Price), Due, Before, After),
    budget(Budget),
    ( After =< Budget * (1 + 1.0e-12) -> true ; throw(unaffordable) ),
    append(Due, Paid, Now),
    nb_setval(bill, After-Now),
    call(Test).
