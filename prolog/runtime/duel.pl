:- module(csrl_duel,
          [ duel_open/2,                % +Seed, -Position
            duel_person/3,              % +StateText, +ActionText, -Position
            duel_agent/2                % +StateText, -Position
          ]).
:- use_module(contract).
:- use_module(errors).
:- use_module(inspect).
:- use_module(stepping).
:- use_module(text).

/** <module> A game between a person and the policy, for `csrl play`
*/

%!  duel_open(+Seed, -Position:dict) is det.
duel_open(Seed, Position) :-
    set_random(seed(Seed)),
    must(duel_start(State, Starter)),
    ( Starter == agent -> AgentStarts = true ; AgentStarts = false ),
    position(State, _{agent_starts: AgentStarts}, Position).

%!  duel_person(+StateText, +ActionText, -Position:dict) is det.
duel_person(StateText, ActionText, Position) :-
    packed(State, StateText),
    read_text(ActionText, Action, _),
    turn(State, Action, _{}, Position).

%!  duel_agent(+StateText, -Position:dict) is det.
duel_agent(StateText, Position) :-
    packed(State, StateText),
    explanation(State, Action-Explanation),
    turn(State, Action, _{explanation: Explanation}, Position).

turn(State, Action, Extra, Position) :-
    must(duel_turn(State, Action, Next, Won)),
    put_dict(won, Extra, Won, Fields),
    position(Next, Fields, Position).

must(Goal) :-
    (   domain_call(guarded, Goal)
    ->  true
    ;   brief(Goal, Text),
        complain(nowhere, '~w failed.', [Text])
    ).

position(State, Fields, Position) :-
    observation(State, [Text, Texts]),
    drawing(State, Drawing),
    put_dict(Fields, _{state: Text, drawing: Drawing, actions: Texts}, Position).
