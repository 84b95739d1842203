:- module(csrl_probe,
          [ probe/3,                    % +States, +Queries, -Reply
            read_numbers/4              % +States, +Query, +Variable, -Reply
          ]).
:- use_module(library(apply)).
:- use_module(library(lists)).
:- use_module(library(pairs)).
:- use_module(compile).
:- use_module(contract).
:- use_module(guard).
:- use_module(meter).
:- use_module(text).
:- set_prolog_flag(optimise, true).

/** <module> Ask many tests of every action in a state, and say what the meter charged
*/

%!  probe(+States, +Queries, -Reply) is det.
%   Each query is [Id, Billed], or [Id, Variable, Cuts] for one query for each
%   [Operator, Cut] on a number that it finds. Reply has [Actions, Units, Sets, Calls] for
%   each state. A query's set has bit I if it holds for action I. Calls lists,
%   for each billed query and each action, the paid calls that it needed, as
%   meter_log/2 gives them, and then 0.
probe(States, Queries, lists(Rows)) :-
    maplist(question, Queries, Questions),
    findall([Count, Units, Sets, Calls],
            ( member(Text, States),
              packed(State, Text),
              attempt(Guard, ( actions(Guard, State, Actions),
                               length(Actions, Count),
                               new_meter(1.0Inf, Meter),
                               All is (1 << Count) - 1,
                               random_property(state(Random)),
                               sets(Questions, at(Guard, State, Meter), Actions, All, Sets, Calls),
                               drew_nothing(Guard, Random)
                             )),
              close_meter(Meter),
              meter_units(Meter, Units)
            ),
            Rows).

question([Id, Billed], Question) :-
    !,
    (   Billed == true -> Question = billed(Id)
    ;   about_state(Id) -> Question = of_state(Id)
    ;   Question = of_action(Id)
    ).
question([Id, Variable, Texts], cuts(Id, Name, Cuts)) :-
    atom_string(Name, Variable),
    findall(Operator-Cut, ( member([Text, Cut], Texts), atom_string(Operator, Text) ), Cuts).

sets([], _, _, _, [], []).
sets([cuts(Id, Name, Cuts)|Questions], At, Actions, All, Sets, Calls) :-
    !,
    ( about_state(Id) -> Actions = [Any|_], Asked = [Any], Unit = All ; Asked = Actions, Unit = 1 ),
    maplist(found(Id, Name, At), Asked, Found),
    cut_sets(Cuts, Found, Unit, Sets, Later),
    sets(Questions, At, Actions, All, Later, Calls).
sets([Question|Questions], At, Actions, All, [Set|Sets], Calls) :-
    set(Question, At, Actions, All, Set, Calls, Later),
    sets(Questions, At, Actions, All, Sets, Later).

set(of_state(Id), at(Guard, State, Meter), [Any|_], All, Set, Calls, Calls) :-
    ( query(Id, Guard, State, Any, Meter, _) -> Set = All ; Set = 0 ).
set(of_action(Id), at(Guard, State, Meter), Actions, _, Set, Calls, Calls) :-
    action_set(Actions, Id, Guard, State, Meter, Set).
set(billed(Id), At, Actions, _, Set, Calls, Later) :-
    billed_set(Actions, Id, At, Set, Calls, Later).

found(Id, Name, at(Guard, State, Meter), Action, Numbers) :-
    findall(Value,
            ( query(Id, Guard, State, Action, Meter, Bindings),
              memberchk(Name=Value, Bindings),
              number(Value)
            ),
            Numbers).

cut_sets([], _, _, Sets, Sets).
cut_sets([Operator-Cut|Cuts], Found, Unit, [Set|Sets], Later) :-
    cut_set(Found, Operator, Cut, Unit, Set),
    cut_sets(Cuts, Found, Unit, Sets, Later).

cut_set([], _, _, _, 0).
cut_set([Numbers|Found], Operator, Cut, Unit, Set) :-
    cut_set(Found, Operator, Cut, Unit, Others),
    ( passes(Numbers, Operator, Cut) -> Set is 2 * Others + Unit ; Set is 2 * Others ).

passes([Number|Numbers], Operator, Cut) :-
    (   ( Operator == (>) -> Number > Cut ; Number =< Cut )
    ->  true
    ;   passes(Numbers, Operator, Cut)
    ).

action_set([], _, _, _, _, 0).
action_set([Action|Actions], Id, Guard, State, Meter, Set) :-
    action_set(Actions, Id, Guard, State, Meter, Others),
    ( query(Id, Guard, State, Action, Meter, _) -> Set is 2 * Others + 1 ; Set is 2 * Others ).

billed_set([], _, _, 0, Calls, Calls).
billed_set([Action|Actions], Id, At, Set, Calls, Later) :-
    At = at(Guard, State, Meter),
    start_log(Meter),
    ( query(Id, Guard, State, Action, Meter, _) -> Bit = 1 ; Bit = 0 ),
    meter_log(Meter, Calls-[0|Next]),
    billed_set(Actions, Id, At, Others, Next, Later),
    Set is 2 * Others + Bit.

%!  read_numbers(+States, +Query, +Variable, -Reply) is det.
%   Reply is [Lists, Units], with the numbers that Query finds for each state and action.
%   JSON has no infinity, so 1e150 stands for it. NaN becomes -1e150, which exceeds no threshold.
read_numbers(States, Id, Variable, lists([Lists, Total])) :-
    atom_string(Name, Variable),
    findall(Found-Units,
            ( member(Text, States),
              packed(State, Text),
              attempt(Guard, ( actions(Guard, State, Actions),
                               new_meter(1.0Inf, Meter),
                               each_number(Id, Name, at(Guard, State, Meter), Actions, Found)
                             )),
              close_meter(Meter),
              meter_units(Meter, Units)
            ),
            Pairs),
    pairs_keys_values(Pairs, Nested, Bills),
    append(Nested, Lists),
    sum_list(Bills, Total).

each_number(Id, Name, At, Actions, Found) :-
    (   about_state(Id),
        Actions = [Any|_]
    ->  numbers(Id, Name, At, Any, Numbers),
        same_length(Actions, Found),
        maplist(=(Numbers), Found)
    ;   maplist(numbers(Id, Name, At), Actions, Found)
    ).

numbers(Id, Name, At, Action, Numbers) :-
    found(Id, Name, At, Action, Values),
    maplist(as_json_number, Values, Numbers).

as_json_number(Value, Number) :-
    (   abs(Value) < 1.0e150 -> Number is float(Value)
    ;   Value > 0 -> Number = 1.0e150
    ;   Number = -1.0e150
    ).
