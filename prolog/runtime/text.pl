:- module(csrl_text,
          [ read_text/3,                % +Text, -Term, -Names
            file_terms/2,               % +File, -Terms
            term_text/2,                % +Term, -Text
            packed/2,                   % ?Term, ?Text
            name_variables/2,           % ?Term, +Names
            named_text/2,               % +Named, -Text
            shown/2                     % +NamedGoal, -Label
          ]).
:- use_module(library(apply)).
:- use_module(library(lists)).
:- use_module(library(varnumbers)).
:- use_module(errors).

/** <module> Terms as text, with the operators of the user's files

A _named_ term has '$VAR'(Name) in place of each variable, which makes it
ground and so safe to match against the modes.
*/

%!  read_text(+Text, -Term, -Names) is det.
%   Text holds one term, with or without a full stop. Reading runs nothing.
read_text(Text, Term, Names) :-
    split_string(Text, "", " \t\r\n", [Trimmed]),
    (   member(Ending, ["\n.", "\n"]),
        string_concat(Trimmed, Ending, Source),
        catch(read_only_term(Source, Term, Names), error(_, _), fail)
    ->  true
    ;   complain(nowhere, '~q is not a Prolog term.', [Trimmed])
    ).

read_only_term(Source, Term, Names) :-
    setup_call_cleanup(
        open_string(Source, In),
        ( read_term(In, Term, [module(csrl_tests), variable_names(Names), quasi_quotations([])]),
          Term \== end_of_file,
          read_term(In, end_of_file, [quasi_quotations([])])
        ),
        close(In)).

%!  file_terms(+File, -Terms) is det.
%   Line-Term for each term of a file, which is read and never run.
file_terms(File, Terms) :-
    setup_call_cleanup(open(File, read, In, [encoding(utf8), bom(true)]),
                       findall(Line-Term, stream_term(In, File, Line, Term), Terms),
                       close(In)).

stream_term(In, File, Line, Term) :-
    repeat,
    catch(read_term(In, Term, [module(csrl_tests), term_position(Position), quasi_quotations(_)]),
          error(syntax_error(What), Context),
          ( arg(2, Context, Faulty), complain(File:Faulty, 'syntax error: ~w.', [What]) )),
    ( Term == end_of_file -> !, fail ; stream_position_data(line_count, Position, Line) ).

%!  term_text(+Term, -Text) is det.
%   As writeq/1, with `_` for each variable.
term_text(Term, Text) :-
    term_variables(Term, Variables),
    maplist(anonymous, Variables, Names),
    format(string(Text), '~W', [Term, [quoted(true), module(csrl_tests), variable_names(Names)]]).

anonymous(Variable, '_'=Variable).

%!  packed(+Term, -Text) is det.
%!  packed(-Term, +Text) is det.
%   Text is the canonical form of a ground term, such as a state that Python stores.
packed(Term, Text) :-
    (   var(Text)
    ->  format(string(Text), '~k', [Term])
    ;   term_string(Term, Text, [module(csrl_text)])
    ).

%!  name_variables(?Term, +Names) is det.
%   Make Term a named term. Variables that Names lacks become _1, _2, ...
name_variables(Term, Names) :-
    maplist(bind_name, Names),
    term_variables(Term, Nameless),
    foldl(invent_name(Names), Nameless, 0, _).

bind_name(Name=Variable) :-
    ignore(Variable = '$VAR'(Name)).

invent_name(Taken, '$VAR'(Name), Last, Number) :-
    First is Last + 1,
    between(First, inf, Number),
    atom_concat('_', Number, Name),
    \+ memberchk(Name=_, Taken),
    !.

%!  named_text(+Named, -Text) is det.
%   Text can stand as one conjunct of a body.
named_text(Named, Text) :-
    varnumbers_names(Named, Term, Names),
    format(string(Text), '~W',
           [Term, [quoted(true), priority(999), module(csrl_tests), variable_names(Names)]]).

%!  shown(+NamedGoal, -Label) is det.
%   Label is NamedGoal without its state and action arguments.
shown(Goal, Label) :-
    compound(Goal),
    compound_name_arguments(Goal, Name, Arguments),
    !,
    (   memberchk(Name, [=, \=, ==, \==, '[|]'])
    ->  Kept = Arguments
    ;   exclude(implicit, Arguments, Kept)
    ),
    maplist(shown, Kept, Labels),
    Label =.. [Name|Labels].
shown(Atomic, Atomic).

implicit('$VAR'('State')).
implicit('$VAR'('Action')).
