:- module(csrl_stepping,
          [ begin/2,                    % +Seed, -Reply
            act/3,                      % +StateText, +ActionText, -Reply
            duel_open/2,                % +Seed, -Reply
            duel_move/3,                % +StateText, +ActionText, -Reply
            duel_choice/2               % +StateText, -Explanation
          ]).
:- use_module(library(apply)).
:- use_module(contract).
:- use_module(errors).
:- use_module(inspect).
:- use_module(text).

/** <module> Episodes whose actions Python chooses, for a rival or for `csrl play`
*/

%!  begin(+Seed, -Reply) is det.
%   Reply is [State, LegalActions], as text.
begin(Seed, Reply) :-
    set_random(seed(Seed)),
    start(guarded, State),
    observation(State, Reply).

%!  act(+StateText, +ActionText, -Reply) is det.
%   Reply is [Next, LegalActions, Reward].
act(StateText, ActionText, [Text, Actions, Gain]) :-
    packed(State, StateText),
    read_text(ActionText, Action, _),
    (   is_legal(guarded, State, Action)
    ->  true
    ;   complain(nowhere, '~w is not legal.', [ActionText])
    ),
    advance(guarded, State, Action, Next, Reward),
    Gain is float(Reward),
    observation(Next, [Text, Actions]).

%!  duel_open(+Seed, -Reply) is det.
%   Start a game between a person and the policy. Reply is
%   [AgentStarts, Drawing, State, LegalActions].
duel_open(Seed, [AgentStarts, Drawing|Observation]) :-
    set_random(seed(Seed)),
    must(duel_start(State, Starter)),
    ( Starter == agent -> AgentStarts = true ; AgentStarts = false ),
    observation(State, Observation),
    drawing(State, Drawing).

%!  duel_move(+StateText, +ActionText, -Reply) is det.
%   Make a move for either side. Reply is [Won, Drawing, Next, LegalActions].
duel_move(StateText, ActionText, [Won, Drawing|Observation]) :-
    packed(State, StateText),
    read_text(ActionText, Action, _),
    must(duel_turn(State, Action, Next, Won)),
    observation(Next, Observation),
    drawing(Next, Drawing).

%!  duel_choice(+StateText, -Explanation:dict) is det.
duel_choice(StateText, Explanation) :-
    packed(State, StateText),
    explanation(State, Explanation).

must(Goal) :-
    (   domain_call(guarded, Goal)
    ->  true
    ;   brief(Goal, Text),
        complain(nowhere, '~w failed.', [Text])
    ).

observation(State, [Text, Texts]) :-
    packed(State, Text),
    actions(guarded, State, Actions),
    maplist(term_text, Actions, Texts).
