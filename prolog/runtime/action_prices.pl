:- module(csrl_action_prices,
          [ set_terms/3,                % +Cost, +Budget, -Done
            action_price/3,             % ?Action, ?Id, ?Units
            is_affordable/1,            % +Action
            net_reward/3                % +Action, +Reward, -Net
          ]).
:- set_prolog_flag(optimise, true).

/** <module> Actions that cost units themselves, as using a sensor does

In play, the meter bills them. A learner that values an action by itself gets
its reward net of that price, and so needs to know nothing of sensors.
*/

:- dynamic action_price/3, terms/2.

%!  action_price(?Action, ?Id, ?Units) is nondet.
%   Action is billed as mode Id, for Units if none of its keys has been paid.

%!  set_terms(+Cost, +Budget, -Done) is det.
%   An action that costs more than Budget is not legal. Budget may be `null`.
set_terms(Cost, Budget, true) :-
    retractall(terms(_, _)),
    assertz(terms(Cost, Budget)).

%!  is_affordable(+Action) is semidet.
is_affordable(Action) :-
    \+ ( terms(_, Budget), Budget \== null,
         action_price(Action, _, Units), Units > Budget * (1 + 1.0e-12)
       ).

%!  net_reward(+Action, +Reward, -Net) is det.
net_reward(Action, Reward, Net) :-
    (   action_price(Action, _, Units),
        terms(Cost, _)
    ->  Net is Reward - Cost * Units
    ;   Net = Reward
    ).
