:- module(csrl_teachers,
          [ advises/6,                  % +Guard, +Meter, +Id, +Name, +State, +Action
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

:- public advice/4.

advice(Guard, Id, State, Action) :-
    sorted_actions(Guard, State, Legal),
    maplist(packed, [State, Legal], Texts),
    call_python('$teach', [Id|Texts], Answers),
    member(Answer, Answers),
    packed(Action, Answer).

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
