:- module(csrl_python, [python_clauses/2]).
:- use_module(library(apply)).
:- use_module(library(lists)).
:- if(exists_source(library(json))).
:- use_module(library(json)).
:- else.
:- use_module(library(http/json)).
:- endif.
:- use_module(clock).
:- use_module(errors).

/** <module> Tests that are Python functions

A call goes back up the pipe as a line that starts with `?`, so the function runs in
the user's own process. It has no time limit.
*/

:- public holds/2, number_of/3.

%!  python_clauses(+Declaration, -Clauses) is det.
%   The declaration and the definition of python_test(Name, Inputs, Options, File:Line).
%   One call shows whether it gives a truth value or a number.
python_clauses(python_test(Name, Inputs, Options, File:Line),
               [ '$source_location'(File, Line):test(Mode, Options),
                 '$source_location'(File, Line):(Head :- csrl_python:Body)
               ]) :-
    same_length(Inputs, Arguments),
    (   gives_number(Name, Arguments)
    ->  append(Inputs, [-number], Marks),
        append(Arguments, [Number], All),
        Body = number_of(Name, Arguments, Number)
    ;   Marks = Inputs,
        All = Arguments,
        Body = holds(Name, Arguments)
    ),
    Mode =.. [Name|Marks],
    Head =.. [Name|All],
    functor(Head, _, Arity),
    (   predicate_property(system:Head, iso)
    ->  complain(nowhere, 'Prolog has a ~q of its own. Rename the test.', [Name/Arity])
    ;   true
    ).

gives_number(Name, Arguments) :-
    \+ \+ ( once(( between(1, 20, _),
                   once(csrl_domain:initial_state(State)),
                   once(csrl_domain:legal_action(State, Action)),
                   append(Arguments, _, [State, Action]),
                   call_python(Name, Arguments, Answer),
                   Answer \== null
                 )),
            number(Answer)
          ).

holds(Name, Arguments) :-
    call_python(Name, Arguments, Answer),
    \+ memberchk(Answer, [false, null, 0.0]).

% Anything but a number passes no comparison.
number_of(Name, Arguments, Number) :-
    call_python(Name, Arguments, Answer),
    ( memberchk(Answer-Value, [true-1.0, false-0.0]) -> Number = Value ; Number = Answer ).

call_python(Name, Arguments, Answer) :-
    maplist(json_term, Arguments, Values),
    atom_string(Name, Text),
    with_patience(1.0Inf,
                  sig_atomic(( put_char(csrl_replies, ?),
                               json_write_dict(csrl_replies, _{call: Text, arguments: Values},
                                               [width(0)]),
                               nl(csrl_replies),
                               flush_output(csrl_replies),
                               read_term(csrl_requests, Answer, [module(csrl_python)])
                             ))).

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
