:- module(csrl_graph,
          [ draw_starts/3,              % +Seed, +Count, -Reply
            successors/3                % +Seed, +Requests, -Reply
          ]).
:- use_module(library(apply)).
:- use_module(library(lists)).
:- use_module(library(pairs)).
:- use_module(action_prices).
:- use_module(contract).
:- use_module(guard).
:- use_module(streams).
:- use_module(text).
:- set_prolog_flag(optimise, true).

/** <module> Where episodes start and where actions lead, for a graph of states

An _outcome_ is [State, Count, RewardSum]. Its State is `null` where the episode ends.
*/

%!  draw_starts(+Seed, +Count, -Outcomes) is det.
draw_starts(Seed, Count, lists(Outcomes)) :-
    set_random(seed(Seed)),
    findall(State-0, ( between(1, Count, _), attempt(Guard, start(Guard, State)) ), Drawn),
    outcomes(Drawn, Outcomes).

%!  successors(+Seed, +Requests, -Reply) is det.
%   Each request is [State, Draws], and its reply has the outcomes of each
%   action. All actions use the same random numbers. An action that draws no
%   random number is sampled only once.
successors(Seed, Requests, lists(Reply)) :-
    set_random(seed(Seed)),
    Numbered =.. [requests|Requests],
    length(Requests, Count),
    findall(Outcomes,
            ( independent_streams(Count, Number),
              arg(Number, Numbered, [Text, Draws]),
              packed(State, Text),
              attempt(Guard, actions(Guard, State, Actions)),
              random_property(state(Random)),
              maplist(action_outcomes(State, Draws, Random), Actions, Outcomes)
            ),
            Reply).

action_outcomes(State, Draws, Random, Action, Outcomes) :-
    set_random(state(Random)),
    attempt(Guard, ( net_step(Guard, State, Action, First, Gain),
                     ( random_property(state(Random)) -> Last = 1 ; Last = Draws ),
                     findall(Next-Reward,
                             ( between(2, Last, _), net_step(Guard, State, Action, Next, Reward) ),
                             Others)
                   )),
    outcomes([First-Gain|Others], Outcomes).

outcomes(Drawn, Outcomes) :-
    keysort(Drawn, Sorted),
    group_pairs_by_key(Sorted, Groups),
    attempt(Guard, maplist(outcome(Guard), Groups, Outcomes)).

outcome(Guard, State-Rewards, [Text, Count, Total]) :-
    ( has_action(Guard, State) -> packed(State, Text) ; Text = null ),
    length(Rewards, Count),
    sum_list(Rewards, Sum),
    Total is float(Sum).
