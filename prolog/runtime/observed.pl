:- module(csrl_observed,
          [ allow/2,                    % +ActionsText, -Done
            choose_observed/4,          % +StateText, +ActionsText, +Tally, -Reply
            guard_readings/0,
            reading/3,                  % +Observation, +Name, ?Number
            reading_is/3                % +Observation, +Name, +Value
          ]).
:- use_module(library(apply)).
:- use_module(library(lists)).
:- use_module(bias).
:- use_module(contract).
:- use_module(episodes).
:- use_module(errors).
:- use_module(guard).
:- use_module(meter).
:- use_module(policy).
:- use_module(text).
:- use_module(unpriced).

/** <module> Decide and ask about the observations of an environment that Python plays

See prolog/hosts/environment.pl. An action is known by its text.
csrl adds the facts that are declared multifile below.
*/

:- multifile reading_path/2, priced_reading/3.

:- include('../library/readings').

%!  allow(+ActionsText, -Done) is det.
%   These are the legal actions from now on, in the order in which a decision tries them.
allow(Text, true) :-
    packed(Actions, Text),
    nb_setval(csrl_allowed, Actions),
    ( shuffled_already -> true ; assertz(csrl_contract:shuffled_already) ).

%!  choose_observed(+StateText, +ActionsText, +Tally, -Reply) is det.
%   Reply is [Place, Units, Reason, Events]. Place is the index of the chosen action
%   in ActionsText, and Reason is a rule's number or each action's leaf.
choose_observed(StateText, ActionsText, Tally, Reply) :-
    allow(ActionsText, _),
    nb_getval(csrl_allowed, Actions),
    packed(State, StateText),
    attempt(Guard, decide(Guard, State, Meter, Action, Reason)),
    once(nth0(Place, Actions, Action)),
    meter_units(Meter, Units),
    grounds(Reason, Actions, Grounds),
    (   Tally == true
    ->  findall([Kind, Name], event(step(State, Action, none, Meter, 0), Kind-Name), Events),
        Reply = [Place, Units, Grounds, Events]
    ;   Reply = lists([Place, Units, Grounds, []])
    ),
    close_meter(Meter).

grounds(rule(Number), _, Number).
grounds(leaves(Leaves), Actions, Ids) :-
    findall(Id, ( member(Action, Actions), memberchk(leaf(_, Id, Action), Leaves) ), Ids).

%!  priced_reading(?Name, ?StandIn, ?Keys) is nondet.
%   StandIn is a value that the reading may have, and Keys must be paid for it.

%!  guard_readings is det.
%   Refuse, when it runs, any test whose answer depends on a reading that it does not pay for.
guard_readings :-
    forall(( mode(Goal, Kind, Places, Module, Id),
             memberchk(state(_), Places),
             \+ ( predicate_property(Module:Goal, implementation_module(Home)),
                  memberchk(Home, [csrl_observed, written])     % csrl's own tests need no check
                ),
             Kind \== sensor,
             \+ ( teacher_form(Id, _), no_cost(Id), \+ is_paid(Id) ),   % no policy asks it
             once(unpaid_reading(Id, _))
           ),
           intercept(Id, csrl_observed:paying)).

unpaid_reading(Id, Name) :-
    mode_price(Id, _, Keys, _),
    priced_reading(Name, _, Needed),
    \+ subset(Needed, Keys).

:- public paying/3.

% Goal must give the same answers when stand-ins replace the readings that it has not paid for.
paying(Id, State, Goal) :-
    term_variables(Goal, Outputs),
    findall(Outputs, Goal, Answers),
    findall(Name, unpaid_reading(Id, Name), Unpaid),
    (   answers_alike(Goal, State, Outputs-Answers, Unpaid)
    ->  member(Outputs, Answers)
    ;   (   member(Name, Unpaid), \+ answers_alike(Goal, State, Outputs-Answers, [Name])
        ->  true
        ;   Unpaid = [Name|_]
        ),
        mode_source(Id, Location, Test),
        complain(Location, 'test ~w depends on the priced reading ~w. Add uses([~q]) to its \c
                            options.', [Test, Name, Name])
    ).

answers_alike(Module:Goal, State, Outputs-Answers, Hidden) :-
    (   State = at(Position)
    ->  Goal =.. [Name|Arguments],
        nth1(Position, Arguments, Observation, Others),
        foldl(hide, Hidden, Observation, Blind),
        nth1(Position, Changed, Blind, Others),
        Trial =.. [Name|Changed],
        findall(Outputs, catch(Module:Trial, error(_, _), fail), Found),
        Found =@= Answers
    ;   true
    ).

hide(Name, Observation, Blind) :-
    reading_path(Name, Steps),
    priced_reading(Name, StandIn, _),
    replaced(Steps, StandIn, Observation, Blind).

replaced([], Value, _, Value).
replaced([Step|Steps], Value, Whole, Changed) :-
    (   Whole = [_=_|_]
    ->  once(select(Step=Part, Whole, Step=New, Changed))
    ;   nth0(Step, Whole, Part, Others),
        nth0(Step, Changed, New, Others)
    ),
    replaced(Steps, Value, Part, New).
