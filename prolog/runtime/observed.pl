:- module(csrl_observed,
          [ allow/2,                    % +ActionsText, -Done
            choose_observed/4,          % +StateText, +ActionsText, +Tally, -Reply
            ask_observed/2              % +Questions, -Reply
          ]).
:- use_module(library(apply)).
:- use_module(library(lists)).
:- use_module(compile).
:- use_module(episodes).
:- use_module(guard).
:- use_module(meter).
:- use_module(policy).
:- use_module(text).

/** <module> Decide and ask about the observations of an environment that Python plays

See prolog/hosts/environment.pl. An action is known by its text.
*/

%!  allow(+ActionsText, -Done) is det.
%   These are the legal actions from now on.
allow(Text, true) :-
    packed(Actions, Text),
    nb_setval(csrl_allowed, Actions).

%!  choose_observed(+StateText, +ActionsText, +Tally, -Reply) is det.
%   Reply is [Place, Units, Reason, Events]. Place is the action's among those
%   given, and Reason is a rule's number or each action's leaf.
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

%!  ask_observed(+Questions, -Reply) is det.
%   Each question is [State, Action, Queries]. Reply has [Answers, Units] for each.
ask_observed(Questions, lists(Reply)) :-
    findall([Answers, Units],
            ( member([StateText, ActionText, Queries], Questions),
              packed(State, StateText),
              packed(Action, ActionText),
              attempt(Guard, ( new_meter(1.0Inf, Meter),
                               maplist(answer(Guard, State, Action, Meter), Queries, Answers)
                             )),
              meter_units(Meter, Units),
              close_meter(Meter)
            ),
            Reply).

answer(Guard, State, Action, Meter, Query, Answer) :-
    ( query(Query, Guard, State, Action, Meter, _) -> Answer = 1 ; Answer = 0 ).
