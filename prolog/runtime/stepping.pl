:- module(csrl_stepping,
          [ begin/2,                    % +Seed, -Reply
            act/3,                      % +StateText, +ActionText, -Reply
            observation/2               % +State, -Observation
          ]).
:- use_module(library(apply)).
:- use_module(contract).
:- use_module(errors).
:- use_module(text).

/** <module> Episodes whose actions Python chooses, as a rival's are
*/

%!  begin(+Seed, -Reply) is det.
%   Reply is an observation/2.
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

%!  observation(+State, -Observation) is det.
%   Observation is [State, LegalActions], as text.
observation(State, [Text, Texts]) :-
    packed(State, Text),
    actions(guarded, State, Actions),
    maplist(term_text, Actions, Texts).
