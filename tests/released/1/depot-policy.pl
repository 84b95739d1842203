:- encoding(utf8).

% Rule list for depot.pl (direct, cost 0.05, seed 0)
% Load it after the domain and its tests files.

%!  policy(+State, -Action) is nondet.
%   The first answer is the choice.

% Rule 1: 39.6% of decisions, gain 0.577
policy(State, Action) :-
    Action='Unload'(X),
    legal_action(State,Action),
    \+paper(State,form- -2),
    \+labelled(State,X,'it\'s, (fragile)'),
    heavier(State,X,_A).

% Rule 2: 7.2% of decisions, gain 0.377
policy(State, Action) :-
    Action='Unload'(X),
    legal_action(State,Action),
    \+paper(State,form- -2),
    \+labelled(State,X,'it\'s, (fragile)'),
    ('net weight'(State,X,A),A outweighs 0).

% Rule 3: 53.2% of decisions, gain 1.99
policy(State, Action) :-
    Action='send back',
    legal_action(State,Action).

% Otherwise, any legal action
policy(State, Action) :-
    legal_action(State,Action).
