:- encoding(utf8).

% Rule list for parts.pl (direct, cost 0.5, recall=50, seed 0)
% Load it after the domain and its tests files.

% The settings of training. Directives that have run saw the defaults; csrl needs --set.
:- forall(( member(Name-Value, ['recall'-(50)]), current_setting(Module:Name) ),
          set_setting(Module:Name, Value)).

% Units for one decision. Only csrl keeps to it.
budget(1.0).

%!  policy(+State, -Action) is nondet.
%   The first answer is the choice.

% Rule 1: 13.8% of decisions, gain 35.5
policy(State, Action) :-
    Action=scrap,
    legal_action(State,Action),
    xray(State).

% Rule 2: 86.2% of decisions, gain 4.24
policy(State, Action) :-
    Action=ship,
    legal_action(State,Action).

% Otherwise, any legal action
policy(State, Action) :-
    legal_action(State,Action).
