% A ward treats five of its waiting patients. Pallor is free to see, and a scan gives the need.
:- use_module(library(settings)).
:- setting(patients, integer, 6, 'How many are waiting').

default_cost(0.3).

initial_state(ward(5, Waiting)) :-
    setting(patients, Count),
    findall(patient(Name, Need, Look), ( between(1, Count, Name), arrival(Need, Look) ), Waiting).

arrival(Need, Look) :-
    random_between(0, 20, Need),
    ( random(20) < Need -> Look = pale ; Look = rosy ).

legal_action(ward(Left, Waiting), treat(Name)) :-
    Left > 0,
    member(patient(Name, _, _), Waiting).

transition(ward(Left, Waiting), treat(Name), ward(Fewer, Rest), Need) :-
    selectchk(patient(Name, Need, _), Waiting, Rest),
    Fewer is Left - 1.

pale(ward(_, Waiting), Name) :- memberchk(patient(Name, _, pale), Waiting).
scan(ward(_, Waiting), Name, Need) :- memberchk(patient(Name, Need, _), Waiting).

action(treat(patient)).
test(pale(+state, +patient)).
test(scan(+state, +patient, -number), [cost(1)]).
