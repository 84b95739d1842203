:- module(csrl_json_text, [write_json/2]).
:- if(exists_source(library(json))).
:- use_module(library(json)).
:- else.
:- use_module(library(http/json)).
:- endif.

/** <module> Lines of JSON for Python
*/

%!  write_json(+Stream, +Term) is det.
%   lists(Lists) is for nested lists of numbers, `null` and the strings of packed/2.
%   Those are JSON as writeq/2 prints them, which is far faster.
write_json(Out, Term) :-
    (   Term = lists(Lists)
    ->  write_term(Out, Lists, [quoted(true), module(csrl_json_text)])
    ;   json_write_dict(Out, Term, [width(0)])
    ),
    nl(Out),
    flush_output(Out).
