:- module(csrl_action_prices,
          [ set_terms/3,                % +Cost, +Budget, -Done
            is_affordable/1,            % +Action
            net_reward/3,               % +Action, +Reward, -Net
            net_step/5                  % +Guard, +State, +Action, -Next, -Net
          ]).
:- use_module(bias).
:- use_module(contract).
:- use_module(meter).
:- set_prolog_flag(optimise, true).

/** <module> How learners see an action that has a price, as a sensor's use has

Only the meter bills such an action. A learner that values it outside a decision
gets its reward net of the price, and so needs to know nothing of sensors.
*/

:- dynamic terms/2.

%!  set_terms(+Cost, +Budget, -Done) is det.
%   An action that costs more than Budget is not legal. Budget may be `null`.
set_terms(Cost, Budget, true) :-
    retractall(terms(_, _)),
    assertz(terms(Cost, Budget)).

%!  is_affordable(+Action) is semidet.
is_affordable(Action) :-
    \+ ( terms(_, Budget), Budget \== null,
         action_price(Action, _, Units), \+ fits_budget(Units, Budget)
       ).

%!  net_reward(+Action, +Reward, -Net) is det.
net_reward(Action, Reward, Net) :-
    (   action_price(Action, _, Units),
        terms(Cost, _)
    ->  Net is Reward - Cost * Units
    ;   Net = Reward
    ).

%!  net_step(+Guard, +State, +Action, -Next, -Net) is det.
net_step(Guard, State, Action, Next, Net) :-
    advance(Guard, State, Action, Next, Reward),
    net_reward(Action, Reward, Net).
