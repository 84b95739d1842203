:- module(csrl_errors,
          [ complain/3,                 % +Location, +Format, +Args
            complain_unknown/5,         % +Location, +Format, +Args, +Name, +Known
            complain_of_call/4,         % +Location, +Format, +Args, +Call
            location_text/2,            % +Location, -Text
            predicate_location/2,       % +Head, -Location
            describe_exception/2,       % +Exception, -Text
            lines_text/2,               % +Lines, -Text
            brief/2                     % +Term, -Text
          ]).
:- use_module(library(apply)).

/** <module> Errors that name the location, the cause and the cure

A location is `File:Line`, a file alone, or `nowhere`.
*/

%!  complain(+Location, +Format, +Args)
%   Throw an error that is meant for the user.
complain(Location, Format, Args) :-
    complain_unknown(Location, Format, Args, '', []).

%!  complain_unknown(+Location, +Format, +Args, +Name, +Known)
%   As complain/3. Python adds the member of Known that is nearest to Name.
complain_unknown(Location, Format, Args, Name, Known) :-
    format(string(Cause), Format, Args),
    (   Location == nowhere
    ->  Message = Cause
    ;   location_text(Location, Where),
        format(string(Message), '~w: ~w', [Where, Cause])
    ),
    maplist(plain_text, [Name|Known], [NameText|KnownTexts]),
    throw(csrl_error(Message, NameText, KnownTexts)).

%!  complain_of_call(+Location, +Format, +Args, +Call)
%   As complain/3, and show the call of the user's predicate that went wrong.
complain_of_call(Location, Format, Args, Call) :-
    brief(Call, Text),
    complain(Location, '~@ The call was ~w', [format(Format, Args), Text]).

plain_text(Term, Text) :-
    format(string(Text), '~w', [Term]).

%!  location_text(+Location, -Text) is det.
%   Files below the working directory are named relative to it.
location_text(Location, "the tests that csrl provides") :-
    ( Location = File:_ -> true ; File = Location ),
    sub_atom(File, _, _, _, '$generated'),
    !.
location_text(File:Line, Text) :-
    !,
    location_text(File, Short),
    format(string(Text), '~w:~w', [Short, Line]).
location_text(File, Text) :-
    working_directory(Here, Here),
    (   string_concat(Here, Relative, File)
    ->  Text = Relative
    ;   atom_string(File, Text)
    ).

%!  predicate_location(+Head, -Location) is det.
%   Where the first clause of the module-qualified Head stands.
predicate_location(Head, File:Line) :-
    predicate_property(Head, file(File)),
    predicate_property(Head, line_count(Line)),
    !.
predicate_location(_, nowhere).

%!  describe_exception(+Exception, -Text) is det.
%   One line that says what went wrong.
describe_exception(csrl_stop(Text), Text) :- !.
describe_exception(csrl_limit(Amount, Unit), Text) :-
    !,
    format(string(Text), 'did not finish within ~D ~w. Does it loop, or wait? \c
                          If not, raise --inference-limit.', [Amount, Unit]).
describe_exception(error(resource_error(Space), _),
                   "filled the table space in one call. Table less, or raise the flag \c
                    table_space.") :-
    memberchk(Space, [private_table_space, shared_table_space]),
    !.
describe_exception(error(permission_error(input, past_end_of_stream, Stream), _),
                   "asked for input, and csrl gives none. Use a setting instead.") :-
    is_stream(Stream),
    stream_property(Stream, file_no(0)),
    !.
describe_exception(error(resource_error(_), _),
                   "overflowed the stack. Does it recurse for ever?") :- !.
describe_exception(error(existence_error(procedure, Qualified), _), Text) :-
    !,
    strip_module(Qualified, _, Indicator),
    format(string(Text), 'called ~q, which is not defined.', [Indicator]).
describe_exception(Exception, Text) :-
    Exception = error(_, _),
    !,
    phrase(prolog:translate_message(Exception), Lines),
    lines_text(Lines, Line),
    format(string(Text), 'raised an error: ~w.', [Line]).
describe_exception(Exception, Text) :-
    brief(Exception, Ball),
    format(string(Text), 'threw ~w.', [Ball]).

%!  lines_text(+Lines, -Text) is det.
%   Join the lines of one of SWI-Prolog's messages into one line.
lines_text(Lines, Text) :-
    with_output_to(string(Message), print_message_lines(current_output, '', Lines)),
    normalize_space(string(Text), Message).

%!  brief(+Term, -Text) is det.
%   Term, cut short enough for a message.
brief(Term, Text) :-
    copy_term(Term, Copy, _),
    term_variables(Copy, Variables),
    maplist(=('$VAR'('_')), Variables),
    format(string(Text), '~W', [Copy, [quoted(true), numbervars(true), max_depth(12)]]).
