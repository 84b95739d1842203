:- module(csrl_python,
          [ python_clauses/2,           % +Declaration, -Clauses
            call_python/3               % +Name, +Arguments, -Answer
          ]).
:- use_module(library(apply)).
:- use_module(library(lists)).
:- use_module(library(random)).
:- use_module(library(solution_sequences)).
:- use_module(clock).
:- use_module(errors).
:- use_module(json_text).

/** <module> Tests that are Python functions

A call is sent to Python as a line that starts with `?`, so the function runs in
the user's own process. It has no time limit.
*/

:- public holds/2, number_of/3, action_of/3.

%!  python_clauses(+Declaration, -Clauses) is det.
%   The declaration and the definition of python_test(Name, Inputs, Kind, Options, File:Line).
%   Kind is `number` or `truth`, or `action` for a teacher. If it is unbound, some trial
%   calls show which.
python_clauses(python_test(Name, Inputs, Kind, Options, File:Line),
               [ '$source_location'(File, Line):Declaration,
                 '$source_location'(File, Line):(Head :- csrl_python:Body)
               ]) :-
    same_length(Inputs, Arguments),
    ( var(Kind) -> answer_kind(Name, Inputs, Kind) ; true ),
    (   Kind == number
    ->  append(Inputs, [-number], Marks),
        append(Arguments, [Number], All),
        Body = number_of(Name, Arguments, Number)
    ;   Kind == action
    ->  Marks = [+state, -action],
        append(Arguments, [Action], All),
        Body = action_of(Name, Arguments, Action)
    ;   Marks = Inputs,
        All = Arguments,
        Body = holds(Name, Arguments)
    ),
    Mode =.. [Name|Marks],
    ( Kind == action -> Declaration = teacher(Mode, Options) ; Declaration = test(Mode, Options) ),
    Head =.. [Name|All],
    functor(Head, _, Arity),
    (   predicate_property(system:Head, iso)
    ->  complain(nowhere, 'Prolog has a ~q of its own. Rename the test.', [Name/Arity])
    ;   true
    ).

% Call the function on states of random episodes, to see if it gives numbers or truth values.
% `survey` in csrl/domains/functions.py does the same without Prolog.
answer_kind(Name, Inputs, Kind) :-
    Default = default(number),
    (   limit(300, ( between(1, 100, _), once(csrl_domain:initial_state(Start)),
                     limit(30, random_move(Start, State, Action)) )),
        same_length(Inputs, Arguments),
        append(Arguments, _, [State, Action]),
        call_python(Name, Arguments, Answer),
        ( Answer == false -> nb_setarg(1, Default, truth), fail ; Answer \== null )
    ->  ( Answer == true -> Kind = truth ; Kind = number )
    ;   Default = default(Kind)
    ).

random_move(From, State, Action) :-
    findall(Each, csrl_domain:legal_action(From, Each), Actions),
    random_member(Taken, Actions),
    (   State-Action = From-Taken
    ;   once(csrl_domain:transition(From, Taken, Next, _)),
        random_move(Next, State, Action)
    ).

holds(Name, Arguments) :-
    call_python(Name, Arguments, Answer),
    \+ memberchk(Answer, [false, null, 0.0]).

number_of(Name, Arguments, Number) :-
    call_python(Name, Arguments, Answer),
    Answer \== null,
    ( memberchk(Answer-Truth, [true-1.0, false-0.0]) -> Value = Truth ; Value = Answer ),
    ( number(Number) -> Number =:= Value ; Number = Value ).

action_of(Name, Arguments, Action) :-
    call_python(Name, Arguments, Text),
    term_string(Action, Text, [module(csrl_python)]).

%!  call_python(+Name, +Arguments, -Answer) is det.
call_python(Name, Arguments, Answer) :-
    maplist(json_term, Arguments, Values),
    atom_string(Name, Text),
    off_the_clock(( put_char(csrl_replies, ?),
                    write_json(csrl_replies, _{call: Text, arguments: Values}),
                    read_term(csrl_requests, Answer, [module(csrl_python)])
                  )).

% A compound becomes {tuple: [Name|Arguments]}. A float goes as text, which keeps it exact.
json_term(Term, Values) :-
    is_list(Term),
    !,
    maplist(json_term, Term, Values).
json_term(Term, _{tuple: Values}) :-
    compound(Term),
    !,
    compound_name_arguments(Term, Name, Arguments),
    maplist(json_term, [Name|Arguments], Values).
json_term(Term, Term) :-
    integer(Term),
    !.
json_term(Term, _{float: Text}) :-
    number(Term),
    !,
    (   Term =\= Term -> Text = "nan"
    ;   abs(Term) =:= inf -> ( Term > 0 -> Text = "inf" ; Text = "-inf" )
    ;   Float is float(Term), number_string(Float, Text)
    ).
json_term(Term, Text) :-
    format(string(Text), '~w', [Term]).
