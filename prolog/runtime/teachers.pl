:- module(csrl_teachers,
          [ advises/6,                  % +Guard, +Meter, +Id, +Name, +State, +Action
            keep_advice/1,              % +Keep
            teach/4                     % +Id, +StateText, +LegalText, -ActionTexts
          ]).
:- use_module(library(apply)).
:- use_module(library(lists)).
:- use_module(bias).
:- use_module(contract).
:- use_module(errors).
:- use_module(guard).
:- use_module(meter).
:- use_module(python).
:- use_module(sensors).
:- use_module(streams).
:- use_module(text).

/** <module> Ask a teacher

The engine that decides asks Python, which counts the calls and remembers the answers.
Python then has the teacher run by teach/4, in another engine.
*/

%!  advises(+Guard, +Meter, +Id, +Name, +State, +Action) is semidet.
%   Teacher Id would take Action. It is asked and paid once, for all the actions.
advises(Guard, Meter, Id, Name, State, Action) :-
    ask(unguarded, Meter, Id, '$teacher'(Id), teacher(Name),
        csrl_teachers:advice(Guard, Id, State, Advised), [Advised]),
    Advised == Action,
    !.

%!  keep_advice(+Keep:boolean) is det.
%   Forget all answers. With `true`, keep those to come, which spares asking Python again.
keep_advice(Keep) :-
    ( nb_current(csrl_advice, Old), Old \== none -> trie_destroy(Old) ; true ),
    ( Keep == true -> trie_new(Known) ; Known = none ),
    nb_setval(csrl_advice, Known).

:- public advice/4.

advice(Guard, Id, State, Action) :-
    (   nb_current(csrl_advice, Known),
        Known \== none,
        \+ shuffled_already                % an environment's mask is not in its state
    ->  (   trie_lookup(Known, Id-State, Actions)
        ->  true
        ;   asked(Guard, Id, State, Actions),
            trie_insert(Known, Id-State, Actions),
            ( trie_property(Known, value_count(50_000)) -> keep_advice(true) ; true )
        )
    ;   asked(Guard, Id, State, Actions)
    ),
    member(Action, Actions).

asked(Guard, Id, State, Actions) :-
    sorted_actions(Guard, State, Legal),
    maplist(packed, [State, Legal], Texts),
    call_python('$teach', [Id|Texts], Answers),
    maplist(packed, Actions, Answers).

%!  teach(+Id, +StateText, +LegalText, -ActionTexts) is det.
%   There are none if the teacher fails.
teach(Id, StateText, LegalText, Texts) :-
    maplist(packed, [State, Legal], [StateText, LegalText]),
    mode(Goal, _, Places, Module, Id),
    visible(State, Own),
    memberchk(state(Own), Places),
    memberchk(action(Action), Places),
    mode_source(Id, Location, Name),
    string_concat("teacher ", Name, Subject),
    (   teacher_form(Id, gives)
    ->  Asking = once(Module:Goal)
    ;   Asking = ( member(Action, Legal), once(Module:Goal) )
    ),
    use_stream_of(StateText),
    guarded(findall(Action, Asking, Actions), blame(Location, Subject, Goal)),
    (   member(Action, Actions),
        \+ ( ground(Action), memberchk(Action, Legal) )
    ->  brief(Action, Brief),
        complain_of_call(Location, '~w gave ~w, which is no legal action.', [Subject, Brief], Goal)
    ;   maplist(packed, Actions, Texts)
    ).
