:- module(csrl_audit, [audit/5]).
:- use_module(library(aggregate)).
:- use_module(library(apply)).
:- use_module(library(lists)).
:- use_module(library(pairs)).
:- use_module(library(random)).
:- use_module(library(terms)).
:- use_module(bias).
:- use_module(compile).
:- use_module(contract).
:- use_module(declarations).
:- use_module(episodes).
:- use_module(errors).
:- use_module(meter).
:- use_module(policy).
:- use_module(sensors).

/** <module> Try a domain and its tests on random episodes, for `csrl check`
*/

:- dynamic measured/3, warm/1, fault/2.

%!  audit(+Seed, +Episodes, +MostStates, +Queries, -Report:dict) is det.
%   Report has the outcome/3 of each episode; for each query, its answers on the
%   sampled states and actions as a string of 0 and 1; for each mode that was
%   called, [Id, Calls, Seconds, Inferences]; and the faults that were found.
audit(Seed, Count, Most, Queries,
      _{episodes: Rows, answers: Answers, costs: Costs, faults: Faults}) :-
    set_random(seed(Seed)),
    maplist(retractall, [measured(_, _, _), fault(_, _)]),
    set_rules([], null, _),
    findall(Row-States,
            ( between(1, Count, _), noting(random_episode(Row, States)) ),
            Episodes),
    pairs_keys_values(Episodes, Rows, Visited),
    append(Visited, All),
    sample_of(Most, All, Sample),
    convlist(situation, Sample, Situations),
    maplist(audit_query(Situations), Queries, Answers),
    findall([Id, Calls, Seconds, Inferences],
            aggregate(r(count, sum(S), sum(I)), measured(Id, S, I), r(Calls, Seconds, Inferences)),
            Costs),
    findall(Message, fault(_, Message), Faults).

% Run Goal. If it breaks the contract, note the first such fault at each location, and fail.
noting(Goal) :-
    catch(Goal, csrl_error(Message, _, _), ( note(Message), fail )).

note(Message) :-
    once(( sub_string(Message, Length, _, _, " The call was") ; string_length(Message, Length) )),
    sub_string(Message, 0, Length, _, Kind),
    ( fault(Kind, _) -> true ; assertz(fault(Kind, Message)) ).

random_episode(Outcome, States) :-
    \+ fault(_, _),                 % stop after a fault: a looping goal would slow every episode
    outcome(guarded, Steps, Outcome),
    maplist(arg(1), Steps, States),
    forall(States = [First|_], drawing(First, _)).

% Pair a state with up to eight of its legal actions.
situation(State, State-Actions) :-
    noting(checked_actions(State, Legal)),
    sample_of(8, Legal, Actions).

sample_of(Most, List, Sample) :-
    random_permutation(List, Shuffled),
    ( length(Sample, Most), append(Sample, _, Shuffled) -> true ; Sample = Shuffled ).

checked_actions(State, Actions) :-
    actions(guarded, State, Actions),
    (   actions(guarded, State, Actions)
    ->  true
    ;   breach(legal_action(State, _), 'changes its answer.', [])
    ),
    forall(( member(Action, Actions), \+ is_legal(guarded, State, Action) ),
           breach(legal_action(State, Action), 'lists an action, but fails when given it.', [])),
    reserved(action/1, Hint),
    forall(( member(Action, Actions), \+ action_shape(Action),
             action_types(Shape, Location), Shape \= sense(_)
           ),
           complain_of_call(Location, 'legal_action/2 gives an action that no action/1 \c
                                       declares. ~w', [Hint], legal_action(State, Action))).

audit_query(Situations, Query, Answers) :-
    (   noting(maplist(audit_state(Query), Situations, Nested))
    ->  append(Nested, Digits),
        string_codes(Answers, Digits)
    ;   Answers = null
    ).

audit_state(Query, State-Actions, Digits) :-
    new_meter(1.0Inf, Meter),
    maplist(answer(Query, State, Meter), Actions, Digits),
    meter_calls(Meter, Calls),
    visible(State, Own),
    maplist(repeat_call(Own), Calls).

answer(Query, State, Meter, Action, Digit) :-
    ( query(Query, guarded, State, Action, Meter, _) -> Digit = 0'1 ; Digit = 0'0 ).

% Call a test again. It must be pure, so it must give the same answer.
repeat_call(State, Key-call(Id, _, _, Before, Seconds-Inferences)) :-
    mapsubterms(with_state(State), Key, Goal),
    mode(_, Kind, _, Module, Id),
    term_variables(Goal, Outputs),
    solutions(guarded, Id, Module:Goal, Outputs, Now, _),
    mode_source(Id, Location, Name),
    (   maplist(msort, Now, Same),          % the outputs may be listed in another order
        maplist(msort, Before, Same)
    ->  % The first call is not timed, since it may have loaded a library.
        ( warm(Id) -> assertz(measured(Id, Seconds, Inferences)) ; assertz(warm(Id)) )
    ;   complain_of_call(Location, '~w ~w changes its answer when asked again. Keep all that \c
                                    changes in the state.', [Kind, Name], Goal)
    ).

with_state(State, '$state', State).
