:- module(csrl_contract,
          [ check_contract/1,           % -Facts
            discount/1,                 % -Gamma
            horizon/1,                  % -Steps
            provides/1,                 % ?Indicator
            start/2,                    % +Guard, -State
            has_action/2,               % +Guard, +State
            is_legal/3,                 % +Guard, +State, ?Action
            actions/3,                  % +Guard, +State, -Actions
            sorted_actions/3,           % +Guard, +State, -Actions
            shuffled_already/0,
            advance/5,                  % +Guard, +State, +Action, -Next, -Reward
            won/3,                      % +Guard, +State, -Flag
            typed_state/2,              % +Text, -State
            drawing/2,                  % +State, -Text
            domain_call/2,              % +Guard, +Goal
            domain_location/2,          % +Goal, -Location
            breach/3,                   % +Goal, +Format, +Args
            amount/1                    % @Term
          ]).
:- use_module(library(apply)).
:- use_module(library(lists)).
:- use_module(library(solution_sequences)).
:- use_module(declarations).
:- use_module(errors).
:- use_module(guard).
:- use_module(load).
:- use_module(sensors).
:- use_module(text).
:- set_prolog_flag(optimise, true).

/** <module> The only calls into a domain's predicates, each checked against the contract
*/

:- dynamic discount/1, horizon/1, provides/1.

%!  provides(?Indicator) is nondet.
%   The domain defines this optional predicate.

max_actions(100_000).

required(initial_state/1).
required(legal_action/2).
required(transition/4).

optional(success/1).
optional(discount/1).
optional(horizon/1).
optional(default_cost/1).
optional(parse_state/2).
optional(draw_state/1).
optional(duel_start/2).
optional(duel_turn/4).

%!  check_contract(-Facts:dict) is det.
%   Check what the loaded files define, and read the domain's constants.
check_contract(_{discount: Gamma, horizon: Horizon, default_cost: Cost,
                 provides: Provided, lacks: Lacking, defines: Defined}) :-
    findall(File-Module, source_module(File, Module), [DomainFile-Domain|Tests]),
    defined_names(Domain, Names),
    forall(( required(Indicator), \+ memberchk(Indicator, Names) ),
           complain_unknown(DomainFile, 'a domain must define ~q.', [Indicator], Indicator, Names)),
    forall(member(_-Module, Tests), leaves_domain_alone(Module)),
    forall(( optional(Indicator), memberchk(Indicator, Names) ), assertz(provides(Indicator))),
    constant(discount, 1, G, ( amount(G), G =< 1 ), 'a number from 0 to 1'),
    constant(horizon, 200, Horizon, ( integer(Horizon), Horizon > 0 ), 'a whole number above 0'),
    constant(default_cost, 1, C, amount(C), 'a number, 0 or more'),
    Gamma is float(G),
    Cost is float(C),
    assertz(discount(Gamma)),
    assertz(horizon(Horizon)),
    findall(Text, ( provides(Indicator), term_text(Indicator, Text) ), Provided),
    findall(Text, ( optional(Indicator), \+ provides(Indicator), term_text(Indicator, Text) ),
            Lacking),
    maplist(term_text, Names, Defined).

leaves_domain_alone(Module) :-
    forall(( required(Name/Arity),
             functor(Head, Name, Arity),
             predicate_property(Module:Head, implementation_module(Module)),
             predicate_location(Module:Head, Location)
           ),
           complain(Location, 'a tests file cannot redefine ~q. Change the domain instead.',
                    [Name/Arity])).

constant(Name, Default, Value, Valid, Expected) :-
    Goal =.. [Name, Value],
    (   \+ provides(Name/1)
    ->  Value = Default
    ;   domain_call(guarded, Goal),
        Valid
    ->  true
    ;   reserved(Name/1, Hint),
        breach(Goal, 'must give ~w. ~w', [Expected, Hint])
    ).

%!  amount(@Term) is semidet.
%   Term is a finite number, 0 or more.
amount(Term) :-
    finite(Term),
    Term >= 0.

finite(Term) :-
    number(Term),
    abs(Term) < 1.0e150.            % its square must be a float too

%!  domain_call(+Guard, +Goal) is semidet.
domain_call(unguarded, Goal) :-
    csrl_domain:Goal,
    !.
domain_call(guarded, Goal) :-
    functor(Goal, Name, Arity),
    guarded(csrl_domain:Goal, blame(defined(csrl_tests:Goal), Name/Arity, Goal)).

%!  breach(+Goal, +Format, +Args)
%   Complain that this call of a domain's predicate broke the contract.
breach(Goal, Format, Args) :-
    functor(Goal, Name, Arity),
    domain_location(Goal, Location),
    complain_of_call(Location, '~q ~@', [Name/Arity, format(Format, Args)], Goal).

%!  domain_location(+Goal, -Location) is det.
%   Where the domain's own file defines Goal, even if sensors.pl has wrapped it.
domain_location(Goal, Location) :-
    once(source_module(_, Domain)),
    predicate_location(Domain:Goal, Location).

%!  start(+Guard, -State) is det.
start(Guard, State) :-
    Goal = initial_state(State),
    ( domain_call(Guard, Goal) -> true ; breach(Goal, 'failed.', []) ),
    ( ground(State) -> true ; breach(Goal, 'gave a state that is not ground.', []) ).

%!  has_action(+Guard, +State) is semidet.
has_action(Guard, State) :-
    is_legal(Guard, State, _).

%!  is_legal(+Guard, +State, ?Action) is semidet.
is_legal(Guard, State, Action) :-
    (   Guard == unguarded
    ->  csrl_domain:legal_action(State, Action), !
    ;   domain_call(Guard, legal_action(State, Action))
    ).

%!  shuffled_already is semidet.
%   legal_action/2 lists the actions in the order in which a decision is to try them.
:- dynamic shuffled_already/0.

%!  actions(+Guard, +State, -Actions) is det.
%   The legal actions in standard order, each once, unless they are shuffled already.
actions(Guard, State, Actions) :-
    Goal = legal_action(State, Action),
    max_actions(Max),
    (   Guard == unguarded
    ->  findall(Action, csrl_domain:legal_action(State, Action), Found)
    ;   Enough is Max + 1,
        guarded(findall(Action, limit(Enough, csrl_domain:Goal), Found),
                blame(defined(csrl_tests:Goal), legal_action/2, Goal))
    ),
    length(Found, Count),
    ( Count =< Max -> true ; breach(Goal, 'gave more than ~D actions. Is it endless?', [Max]) ),
    ( ground(Found) -> true ; breach(Goal, 'gave an action that is not ground.', []) ),
    ( shuffled_already -> Actions = Found ; sort(Found, Actions) ).

%!  sorted_actions(+Guard, +State, -Actions) is det.
%   As actions/3, but always in standard order.
sorted_actions(Guard, State, Sorted) :-
    actions(Guard, State, Actions),
    ( shuffled_already -> sort(Actions, Sorted) ; Sorted = Actions ).

%!  advance(+Guard, +State, +Action, -Next, -Reward) is det.
advance(Guard, State, Action, Next, Reward) :-
    Goal = transition(State, Action, Next, Reward),
    ( domain_call(Guard, Goal) -> true ; breach(Goal, 'failed for a legal action.', []) ),
    ( ground(Next) -> true ; breach(Goal, 'gave a state that is not ground.', []) ),
    ( finite(Reward) -> true ; breach(Goal, 'gave a reward that is not a finite number.', []) ).

%!  won(+Guard, +State, -Flag) is det.
%   Flag is 1 if State counts as a win, and otherwise 0.
won(Guard, State, Flag) :-
    (   provides(success/1),
        domain_call(Guard, success(State))
    ->  Flag = 1
    ;   Flag = 0
    ).

%!  typed_state(+Text, -State) is det.
%   With sensors, the readings may follow, as in `left after growl=left`.
typed_state(Text, State-Memory) :-
    has_sensors,
    !,
    (   sub_string(Text, Before, _, After, " after ")
    ->  sub_string(Text, 0, Before, _, Own),
        sub_string(Text, _, After, 0, Readings),
        typed_memory(Readings, Memory)
    ;   Own = Text, Memory = []
    ),
    own_state(Own, State).
typed_state(Text, State) :-
    own_state(Text, State).

own_state(Text, State) :-
    (   \+ provides(parse_state/2)
    ->  read_text(Text, State, _)
    ;   atom_string(Atom, Text),
        domain_call(guarded, parse_state(Atom, State))
    ->  true
    ;   complain(nowhere, '~q is not a state of this domain.', [Text])
    ),
    ( ground(State) -> true ; complain(nowhere, 'the state ~w holds a variable.', [Text]) ).

%!  drawing(+State, -Text) is det.
drawing(Whole, Text) :-
    visible(Whole, State),
    (   provides(draw_state/1),
        with_output_to(string(Own), domain_call(guarded, draw_state(State)))
    ->  true
    ;   term_text(State, Own)
    ),
    (   has_sensors
    ->  memory_text(Whole, Readings),
        split_string(Own, "", "\n", [Trimmed]),
        format(string(Text), '~w~n~w', [Trimmed, Readings])
    ;   Text = Own
    ).
