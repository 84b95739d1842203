:- module(csrl_action_prices,
          [ price_actions/2,            % +Cost, +Budget
            is_affordable/1,            % +Action
            net_reward/3,               % +Action, +Reward, -Net
            net_step/5                  % +Guard, +State, +Action, -Next, -Net
          ]).
:- use_module(bias).
:- use_module(contract).
:- use_module(meter).
:- set_prolog_flag(optimise, true).

/** <module> Rewards and legality of priced actions, such as using a sensor

During a decision, the meter bills such an action. A learner that values the action
on its own gets the reward minus the price, so learners need no code for sensors.
*/

:- dynamic terms/2.

%!  price_actions(+Cost, +Budget) is det.
%   Cost is the reward lost per unit. An action that costs more units than Budget,
%   which may be `null`, is not legal.
price_actions(Cost, Budget) :-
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
