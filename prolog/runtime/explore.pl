:- module(csrl_explore,
          [ seed_random/2,              % +Seed, -Done
            explore/5                   % +Nodes, +Candidates, +Temperature, +Epsilon, -Reply
          ]).
:- use_module(library(apply)).
:- use_module(library(lists)).
:- use_module(library(random)).
:- use_module(action_prices).
:- use_module(compile).
:- use_module(contract).
:- use_module(episodes).
:- use_module(guard).
:- use_module(meter).
:- use_module(policy).
:- set_prolog_flag(optimise, true).

/** <module> Training episodes for a Q-tree
*/

:- dynamic candidates/2.

%!  seed_random(+Seed, -Done) is det.
seed_random(Seed, true) :-
    set_random(seed(Seed)).

%!  explore(+Nodes, +Candidates, +Temperature, +Epsilon, -Reply) is det.
%   Bring the tree up to date, and play one episode with Boltzmann
%   exploration, or with probability Epsilon a uniform choice. Candidates lists
%   [Leaf, Queries] for each leaf whose candidate tests have changed.
%
%   Reply is [Examples, Won, Totals, Units]. An example is [Leaf, Reward,
%   Answers, NextLeaves]. NextLeaves is empty in a terminal state, but not at the
%   horizon. Totals counts only the tree's own tests. Units adds the candidate tests.
explore(Nodes, Candidates, Temperature, Epsilon, lists([Examples, Won, Totals, Units])) :-
    update_tree(Nodes),
    forall(member([Leaf, Queries], Candidates),
           ( retractall(candidates(Leaf, _)), assertz(candidates(Leaf, Queries)) )),
    attempt(Guard, ( episode(Guard, choose(Temperature, Epsilon), Steps, Last),
                     totals(Steps, Totals),
                     new_meter(1.0Inf, Meter),
                     random_property(state(Random)),
                     action_leaves(Guard, Last, Meter, Ending),
                     close_meter(Meter),
                     examples(Steps, Guard, Ending, Examples),
                     drew_nothing(Guard, Random),
                     won(Guard, Last, Won)
                   )),
    totals(Steps, [_, _, Units, _]).

choose(Temperature, Epsilon, Guard, State, Meter, Action, chosen(Leaf, Leaves)) :-
    new_meter(1.0Inf, Meter),
    action_leaves(Guard, State, Meter, Leaves),
    (   random_float < Epsilon
    ->  random_member(leaf(_, Leaf, Action), Leaves)
    ;   foldl(noisy_best(Temperature), Leaves, none, _-leaf(_, Leaf, Action))
    ),
    pay_for_action(Guard, Meter, Action).

% Adding Gumbel noise and taking the best samples from the softmax, with no exp to overflow.
noisy_best(Temperature, Leaf, Best0, Best) :-
    Leaf = leaf(Value, _, _),
    Noise is -log(-log(random_float)),
    Score is Value + Temperature * Noise,
    ( Best0 = Top-_, Top @> Score/Noise -> Best = Best0 ; Best = Score/Noise-Leaf ).

examples([], _, _, []).
examples([step(State, Action, chosen(Leaf, _), Meter, Reward)|Steps], Guard, Ending,
         [[Leaf, Gain, Answers, Next]|Examples]) :-
    net_reward(Action, Reward, Net),
    Gain is float(Net),
    candidates(Leaf, Queries),
    answers(Queries, Guard, State, Action, Meter, Answers),
    close_meter(Meter),
    ( Steps = [step(_, _, chosen(_, Leaves), _, _)|_] -> true ; Leaves = Ending ),
    maplist(arg(2), Leaves, Next),
    examples(Steps, Guard, Ending, Examples).

answers([], _, _, _, _, []).
answers([Query|Queries], Guard, State, Action, Meter, [Answer|Answers]) :-
    ( query(Query, Guard, State, Action, Meter, _) -> Answer = 1 ; Answer = 0 ),
    answers(Queries, Guard, State, Action, Meter, Answers).
