:- module(csrl_inspect,
          [ explain_state/3,            % +Text, +Seed, -Explanation
            record_episode/3,           % +Seed, +Most, -Episode
            describe_state/2,           % +StateText, -Reply
            query_state/3,              % +Text, +Queries, -Answers
            explanation/2               % +State, -Explanation
          ]).
:- use_module(library(apply)).
:- use_module(library(lists)).
:- use_module(library(solution_sequences)).
:- use_module(compile).
:- use_module(contract).
:- use_module(episodes).
:- use_module(errors).
:- use_module(meter).
:- use_module(policy).
:- use_module(sensors).
:- use_module(text).

/** <module> Explain single decisions and states to the user
*/

%!  explain_state(+Text, +Seed, -Explanation:dict) is det.
explain_state(Text, Seed, Explanation) :-
    set_random(seed(Seed)),
    typed_state(Text, State),
    (   explanation(State, Explanation)
    ->  true
    ;   no_action(Text, State)
    ).

% A winning state is certainly terminal. Any other state with no action may be mistyped.
no_action(Text, State) :-
    won(guarded, State, 1),
    !,
    complain(nowhere, '~w has no legal action: it is a win.', [Text]).
no_action(Text, _) :-
    provides(parse_state/2),
    !,
    complain(nowhere, '~w has no legal action, so no decision is made there.', [Text]).
no_action(Text, _) :-
    start(guarded, Start),
    visible(Start, Example),
    brief(Example, Brief),
    complain(nowhere, '~w has no legal action. Unless it is a last state, it is mistyped: \c
                       a first state looks like ~w.', [Text, Brief]).

%!  explanation(+State, -Explanation:dict) is semidet.
%   The action that the policy takes, and an account of why.
explanation(State, Explanation) :-
    decide(guarded, State, Meter, Action, Reason),
    account(State, Action, Reason, Meter, Explanation).

%!  record_episode(+Seed, +Most, -Episode:dict) is det.
record_episode(Seed, Most, _{decisions: Decisions, ending: Ending, won: Won, stop: Stop}) :-
    set_random(seed(Seed)),
    horizon(Horizon),
    Length is min(Most, Horizon),
    start(guarded, State),
    trajectory(guarded, decide, State, Length, Steps, Last),
    maplist(step_account, Steps, Decisions),
    drawing(Last, Ending),
    won(guarded, Last, Won),
    (   \+ has_action(guarded, Last) -> Stop = "end"
    ;   length(Steps, Horizon) -> Stop = "horizon"
    ;   Stop = "recording"
    ).

%!  describe_state(+StateText, -Reply) is det.
%   Reply is [Drawing, Actions].
describe_state(Text, [Drawing, Names]) :-
    packed(State, Text),
    drawing(State, Drawing),
    actions(guarded, State, Actions),
    maplist(term_text, Actions, Names).

step_account(step(State, Action, Reason, Meter, Reward), Decision) :-
    account(State, Action, Reason, Meter, Explanation),
    Gain is float(Reward),
    put_dict(reward, Explanation, Gain, Decision).

account(State, Action, Reason, Meter, Explanation) :-
    meter_calls(Meter, Calls),
    maplist(call_step, Calls, Steps),
    meter_units(Meter, Units),
    term_text(Action, ActionText),
    drawing(State, Drawing),
    grounds(Reason, State, Meter, Grounds),
    close_meter(Meter),
    put_dict(Grounds, _{action: ActionText, units: Units, steps: Steps, drawing: Drawing},
             Explanation).

call_step(_-call(_, teacher(Name), Units, Solutions, _), Step) :-
    !,
    findall(Text, limit(5, ( member([Action], Solutions), term_text(Action, Text) )), Found),
    Plain = _{test: Name, action: null, holds: false, units: Units},
    ( Found == [] -> Step = Plain ; put_dict(_{holds: true, found: Found}, Plain, Step) ).
call_step(_-call(_, Label-About-Outputs, Units, Solutions, _), Step) :-
    term_text(Label, Test),
    ( About = [Term] -> term_text(Term, Action) ; Action = null ),
    ( Solutions == [] -> Holds = false ; Holds = true ),
    Plain = _{test: Test, action: Action, holds: Holds, units: Units},
    findall(Text, limit(5, ( Outputs \== [], member(Outputs, Solutions), term_text(Label, Text) )),
            Found),
    ( Found == [] -> Step = Plain ; put_dict(found, Plain, Found, Step) ).

grounds(rule(0), _, _, _{rule: null}) :- !.
grounds(rule(Number), _, _, _{rule: Number}).
grounds(leaves(Leaves), State, Meter, _{paths: Paths}) :-
    maplist(action_path(State, Meter), Leaves, Paths).

% The meter holds every answer by now, so retracing a path runs no test.
action_path(State, Meter, leaf(Value, Leaf, Action),
            _{action: Text, value: Value, leaf: Leaf, nodes: Nodes}) :-
    term_text(Action, Text),
    path(0, State, Action, Meter, Nodes).

path(Id, State, Action, Meter, [_{node: Id, holds: Holds, bindings: Bindings}|Nodes]) :-
    node(Id, split(Query, Yes, No)),
    !,
    (   query(Query, guarded, State, Action, Meter, Names)
    ->  Holds = true, Next = Yes
    ;   Holds = false, Next = No, Names = []
    ),
    convlist(binding_text, Names, Pairs),
    dict_pairs(Bindings, _, Pairs),
    path(Next, State, Action, Meter, Nodes).
path(_, _, _, _, []).

binding_text(Name=Value, Name-Text) :-
    nonvar(Value),
    term_text(Value, Text).

%!  query_state(+Text, +Queries, -Answers) is det.
%   [Action, Holding] for each legal action, with those of Queries that hold.
query_state(Text, Queries, Answers) :-
    typed_state(Text, State),
    actions(guarded, State, Actions),
    new_meter(1.0Inf, Meter),
    maplist(holding(Queries, State, Meter), Actions, Answers),
    close_meter(Meter).

holding(Queries, State, Meter, Action, [Text, Holding]) :-
    term_text(Action, Text),
    findall(Query, ( member(Query, Queries), once(query(Query, guarded, State, Action, Meter, _)) ),
            Holding).
