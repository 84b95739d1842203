:- module(csrl_horizon, [vet_horizon/1]).
:- use_module(library(random)).
:- use_module(contract).
:- use_module(episodes).
:- use_module(errors).
:- use_module(guard).
:- use_module(load).
:- use_module(streams).

/** <module> Refuse a domain whose episodes the default horizon would always cut short
*/

%!  vet_horizon(-Done) is det.
%   Complain if the domain has no horizon/1, and random play never ends within the default.
vet_horizon(true) :-
    horizon(Default),
    (   ( provides(horizon/1) ; with_seed(0, some_episode_ends(Default)) )
    ->  true
    ;   once(source_module(File, _)),
        with_seed(0, cure(Default, Cure)),
        complain(File, 'random play always outlasts the default horizon of ~D steps, so \c
                        episodes would be cut short. ~w', [Default, Cure])
    ).

some_episode_ends(Horizon) :-
    inferences_from_now(10_000_000, Deadline),
    between(1, 100, Number),
    ( Number =< 5 -> true ; before(Deadline) ),
    random_length(Horizon, inf, _),
    !.

cure(Default, Cure) :-
    inferences_from_now(3_000_000, Deadline),
    (   random_length(100_000, Deadline, Length)
    ->  Enough is max(Length, Default),
        format(string(Cure), 'One ended after ~D steps. Add the line horizon(~d). with the \c
                              most steps that an episode may take.', [Length, Enough])
    ;   format(string(Cure), 'Add the line horizon(~d). with the most steps that an episode \c
                              may take.', [Default])
    ).

% Fails if the episode has not ended after Most steps, or by the deadline.
random_length(Most, Deadline, Length) :-
    start(guarded, State),
    trajectory(guarded, random_action(Deadline), State, Most, Steps, Last),
    \+ has_action(guarded, Last),
    length(Steps, Length).

random_action(Deadline, Guard, State, _Meter, Action, _Reason) :-
    before(Deadline),
    actions(Guard, State, Actions),
    random_member(Action, Actions).
