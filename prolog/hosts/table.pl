/** <module> What a user's tests know of a table

A state is a case: a list of Column=Value. csrl adds the facts that are declared multifile below.
*/

:- use_module(library(lists)).

:- multifile initial_state/1, table_price/2.

legal_action(_, read).
transition(_, _, [], 0).
hidden_state.                       % nothing here can be simulated
horizon(1).

%!  value(+Case, +Column, -Value) is det.
%   A test is given only the columns that it pays for.
value(Case, Column, Value) :-
    (   memberchk(Column=Found, Case)
    ->  Value = Found
    ;   format(atom(Why), 'it reads ~q, so list that column in its uses([...])', [Column]),
        throw(error(existence_error(paid_column, Column), context(_, Why)))
    ).

price(Key, Price) :- atom(Key), table_price(Key, Price).
