:- module(csrl_protocol_text, [read_protocol/2]).
:- use_module(library(apply)).
:- use_module(library(lists)).
:- use_module(errors).
:- use_module(modes).
:- use_module(text).

/** <module> Read an exported protocol of a table as data, after a person may have edited it
*/

%!  read_protocol(+Path, -Protocol:dict) is det.
%   Each rule is [Line, Answer, Goals], as text.
read_protocol(Path, _{rules: Rules, budget: Budget, terms: Stated}) :-
    atom_string(File, Path),
    file_terms(File, Terms),
    (   once(append(Editable, [_-protocol_terms(Json)|Fixed], Terms)),
        atom(Json)
    ->  atom_string(Json, Stated)
    ;   complain(File, 'only the protocol of a table can be read back, with the protocol_terms/1 \c
                        that it was exported with. Export it again, or give the JSON model.', [])
    ),
    forall(( member(Line-Term, Fixed), ( is_rule(Term) ; subsumes_term(budget(_), Term) ) ),
           complain(File:Line, 'this belongs above protocol_terms/1, with the rules.', [])),
    maplist(check_term(File), Editable),
    convlist(described_rule(File), Editable, Rules),
    ( memberchk(_-budget(Amount), Editable) -> Budget is float(Amount) ; Budget = null ).

is_rule(Term) :-
    ( subsumes_term(protocol_rule(_, _), Term) ; subsumes_term((protocol_rule(_, _) :- _), Term) ),
    !.

check_term(File, Line-Term) :-
    (   ( is_rule(Term) ; subsumes_term((:- _), Term) )
    ->  true
    ;   subsumes_term(budget(_), Term)
    ->  (   Term = budget(Amount), number(Amount), Amount >= 0, Amount < 1.0e150
        ->  true
        ;   complain(File:Line, 'the budget must be a number, 0 or more.', [])
        )
    ;   brief(Term, Text),
        complain(File:Line, '~w is no rule. Is there a full stop above it, where a comma \c
                             belongs?', [Text])
    ).

described_rule(File, Line-Term, [Line, AnswerText, GoalTexts]) :-
    is_rule(Term),
    ( Term = (Head :- Body) -> conjuncts(Body, Goals) ; Head = Term, Goals = [] ),
    Head = protocol_rule(State, Answer),
    (   var(State)
    ->  State = '$VAR'('State')
    ;   complain(File:Line, 'a rule starts with protocol_rule(State, ...).', [])
    ),
    ignore(Answer = '$VAR'('Action')),
    name_variables(Goals, []),
    maplist(named_text, [Answer|Goals], [AnswerText|GoalTexts]).
