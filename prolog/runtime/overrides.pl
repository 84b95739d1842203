:- module(csrl_overrides,
          [ override_settings/2,        % +Given, +Stored
            episode_budget/1,           % -Units
            settings_in_force/1         % -Pairs
          ]).
:- use_module(library(apply)).
:- use_module(library(occurs)).
:- use_module(library(settings)).
:- use_module(errors).
:- use_module(text).

/** <module> Settings from the command line and from a model

A value is set straight after its setting's declaration, so directives see it.
*/

:- dynamic override/3, declared/2.

%!  override_settings(+Given, +Stored) is det.
%   Both are lists of [Name, Text]. The user's values win over a model's.
override_settings(Given, Stored) :-
    maplist(add_override(given), Given),
    maplist(add_override(stored), Stored).

add_override(Origin, [NameText, Text]) :-
    atom_string(Name, NameText),
    assertz(override(Name, Origin, Text)).

%!  settings_in_force(-Pairs) is det.
%   [Name, Text] for each setting of the loaded files.
settings_in_force(Pairs) :-
    findall(Name, ( declared(_, Name) ; episode_budget(_), Name = episode_budget ), Names),
    forall(( override(Name, given, _), \+ memberchk(Name, Names) ),
           complain_unknown(nowhere, 'there is no setting ~w; the settings are ~w.',
                            [Name, Names], Name, Names)),
    findall([NameText, Text],
            ( ( declared(Module, Name), setting(Module:Name, Value)
              ; episode_budget(Value), Name = episode_budget
              ),
              atom_string(Name, NameText),
              term_text(Value, Text)
            ),
            Pairs).

%!  episode_budget(-Units) is semidet.
%   The cap on what an episode's sensors cost. It is kept and given as a setting is.
episode_budget(Units) :-
    \+ declared(_, episode_budget),
    once(override(episode_budget, _, Text)),
    (   number_string(Units, Text),
        Units >= 0,
        Units < 1.0e150
    ->  true
    ;   complain(nowhere, 'the episode''s budget must be a number, 0 or more, not ~w.', [Text])
    ).

:- multifile user:term_expansion/2.
:- dynamic user:term_expansion/2.
:- public apply_override/2.

user:term_expansion((:- setting(Qualified, Type, Default, Comment)),
                    [ (:- setting(Qualified, Type, Default, Comment)),
                      (:- csrl_overrides:apply_override(Module, Name))
                    ]) :-
    prolog_load_context(module, Here),
    strip_module(Here:Qualified, Module, Name).

apply_override(Module, Name) :-
    assertz(declared(Module, Name)),
    (   override(Name, Origin, Text)
    ->  read_text(Text, Value, _),
        (   setting(Module:Name, Default), Default == Value
        ->  true                        % the domain's own default needs no check
        ;   check_value(Origin, Name, Text, Value)
        ),
        catch(set_setting(Module:Name, Value), error(_, _), wrong_type(Module:Name, Text))
    ;   true
    ).

check_value(_, Name, Text, Value) :-
    \+ ground(Value),
    !,
    complain(nowhere, 'the value ~w of setting ~w holds a variable. Quote it, as in \'~w\'.',
             [Text, Name, Text]).
% A domain may call a setting's value, and a model file must not be able to run code.
check_value(stored, Name, Text, Value) :-
    sub_term(Goal, Value),
    compound(Goal),
    \+ is_list(Goal),
    Goal \= (_, _),
    ( Goal = _:_ ; predicate_property(system:Goal, visible) ),
    !,
    complain(nowhere, 'the model sets ~w to ~w, which could run as a goal. \c
                       If you trust it, give it with --set.', [Name, Text]).
check_value(_, _, _, _).

wrong_type(Module:Name, Text) :-
    setting_property(Module:Name, type(Type)),
    (   Type = oneof(Values)
    ->  complain(nowhere, 'setting ~w cannot be ~w: it is one of ~q.', [Name, Text, Values])
    ;   complain(nowhere, 'setting ~w cannot be ~w: its type is ~q.', [Name, Text, Type])
    ).
