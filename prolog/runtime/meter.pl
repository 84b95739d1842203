:- module(csrl_meter,
          [ new_meter/2,                % +Budget, -Meter
            close_meter/1,              % +Meter
            meter_units/2,              % +Meter, -Units
            meter_calls/2,              % +Meter, -Calls
            meter_modes/2,              % +Meter, -Ids
            meter_keys/2,               % +Meter, -Keys
            meter_seed/2,               % +Meter, -Seed
            start_log/1,                % +Meter
            meter_log/2,                % +Meter, -Log
            ask/7,                      % +Guard, +Meter, +Id, +Key, +Shown, :Goal, ?Outputs
            ask_unguarded/6,            % +Meter, +Id, +Cost, +Keys, +Key, :Goal
            pay_for_action/3,           % +Guard, +Meter, +Action
            fits_budget/2,              % +Units, +Budget
            increase/3,                 % +Place, +Counters, +Amount
            solutions/6,                % +Guard, +Id, :Goal, ?Outputs, -Solutions, -Spent
            shuffled_actions/4          % +Guard, +State, +Meter, -Actions
          ]).
:- use_module(library(lists)).
:- use_module(library(pairs)).
:- use_module(bias).
:- use_module(contract).
:- use_module(errors).
:- use_module(guard).
:- set_prolog_flag(optimise, true).

/** <module> The bill of one decision

A meter remembers each call, so that none is run or charged twice. It survives
backtracking: meter(Units, Trie, CallCount, Budget, Seed, ShuffledActions, Log).
*/

%!  new_meter(+Budget, -Meter) is det.
%   Draws one random number, the Seed, whatever the policy is. So two policies
%   get the same random numbers for as long as they make the same choices.
%   A Seed of 0 leaves the actions in their order.
new_meter(Budget, meter(0.0, none, 0, Budget, Seed, none, off)) :-
    ( shuffled_already -> Seed = 0 ; Seed is random(0x40000000) ).

%!  close_meter(+Meter) is det.
%   Free the record of calls, and keep the units. The atom collector would free
%   it too, but only after ten thousand meters of any size had piled up.
close_meter(meter(_, Trie, _, _, _, _, _)) :-
    ( Trie == none -> true ; trie_destroy(Trie) ).

%!  meter_units(+Meter, -Units) is det.
meter_units(meter(Units, _, _, _, _, _, _), Units).

%!  meter_seed(+Meter, -Seed) is det.
meter_seed(meter(_, _, _, _, Seed, _, _), Seed).

%!  ask(+Guard, +Meter, +Id, +Key, +Shown, :Goal, ?Outputs) is nondet.
%   Prove Goal, an instance of mode Id. Key is Goal without the state, Shown
%   is what explain prints, and Outputs lists the unbound variables.
%
%   @throws csrl_unaffordable if the call would go over the budget.
ask(Guard, Meter, Id, Key, Shown, Goal, Outputs) :-
    meter_trie(Meter, Trie),
    (   trie_lookup(Trie, Key, call(_, _, _, _, Solutions, _))
    ->  true
    ;   mode_price(Id, Cost, Keys, _),
        charge(Meter, Trie, Cost, Keys, Units),
        solutions(Guard, Id, Goal, Outputs, Solutions, Spent),
        increase(3, Meter, 1),
        arg(3, Meter, Number),
        trie_insert(Trie, Key, call(Number, Id, Shown, Units, Solutions, Spent))
    ),
    log(Meter, Key, Id),
    member(Outputs, Solutions).

%!  ask_unguarded(+Meter, +Id, +Cost, +Keys, +Key, :Goal) is semidet.
%   As ask/7 for an unguarded call with no outputs. It records a single integer,
%   and is given the mode's price, which saves a look-up.
ask_unguarded(Meter, Id, Cost, Keys, Key, Goal) :-
    meter_trie(Meter, Trie),
    (   trie_lookup(Trie, Key, Entry)
    ->  true
    ;   charge(Meter, Trie, Cost, Keys, _),
        ( Goal -> Entry is (Id << 1) + 1 ; Entry is Id << 1 ),
        trie_insert(Trie, Key, Entry)
    ),
    ( arg(7, Meter, off) -> true ; log(Meter, Key, Id) ),
    Entry /\ 1 =:= 1.

%!  pay_for_action(+Guard, +Meter, +Action) is det.
%   If Action has a price, as using a sensor does, bill it like a test that succeeds.
%
%   @throws csrl_unaffordable if that would go over the budget.
pay_for_action(Guard, Meter, Action) :-
    (   action_price(Action, Id, _)
    ->  once(ask(Guard, Meter, Id, Action, Action-[Action]-[], system:true, []))
    ;   true
    ).

%!  increase(+Place, +Counters, +Amount) is det.
%   Add Amount to an argument of the term Counters. The sum survives backtracking.
increase(Place, Counters, Amount) :-
    arg(Place, Counters, Before),
    After is Before + Amount,
    nb_setarg(Place, Counters, After).

%!  start_log(+Meter) is det.
%!  meter_log(+Meter, -Log) is det.
%   Log is a difference list of the calls that were needed since start_log/1,
%   whether or not they had run before. A call is logged as Hash * 2**14 + ModeId.
start_log(Meter) :-
    nb_setarg(7, Meter, []).

meter_log(Meter, Log-Rest) :-
    arg(7, Meter, Latest),
    reverse(Latest, Calls),
    append(Calls, Rest, Log),
    nb_setarg(7, Meter, off).

% Two hashes of 24 bits, since one would sometimes confuse two of a state's calls.
log(Meter, Key, Id) :-
    arg(7, Meter, Log),
    (   Log == off
    ->  true
    ;   variant_hash(Key, High),
        variant_hash(low(Key), Low),
        Call is (((High << 24) + Low + 1) << 14) + Id,
        nb_linkarg(7, Meter, [Call|Log])        % nb_setarg/3 would copy the whole log
    ).

meter_trie(Meter, Trie) :-
    arg(2, Meter, Made),
    (   Made == none
    ->  trie_new(Trie),
        nb_setarg(2, Meter, Trie)
    ;   Trie = Made
    ).

charge(Meter, Trie, Cost, Keys, Units) :-
    ( Keys == [] -> Units = Cost ; unpaid(Keys, Trie, Unpaid, Cost, Units) ),
    Meter = meter(Before, _, _, Budget, _, _, _),
    Sum is Before + Units,
    (   Sum =< Budget -> After = Sum
    ;   fits_budget(Sum, Budget) -> After is float(Budget)
    ;   throw(csrl_unaffordable)
    ),
    nb_setarg(1, Meter, After),
    ( Keys == [] -> true ; mark_paid(Unpaid, Trie) ).

%!  fits_budget(+Units, +Budget) is semidet.
%   Rounding is allowed for, so that 0.1 + 0.2 fits in 0.3.
fits_budget(Units, Budget) :-
    Units =< Budget * (1 + 1.0e-12).

unpaid([], _, [], Units, Units).
unpaid([Key|Keys], Trie, Unpaid, Units0, Units) :-
    (   trie_lookup(Trie, '$key'(Key), _)
    ->  unpaid(Keys, Trie, Unpaid, Units0, Units)
    ;   key_price(Key, Price),
        Units1 is Units0 + Price,
        Unpaid = [Key|Others],
        unpaid(Keys, Trie, Others, Units1, Units)
    ).

mark_paid([], _).
mark_paid([Key|Keys], Trie) :-
    trie_insert(Trie, '$key'(Key), paid),
    mark_paid(Keys, Trie).

%!  solutions(+Guard, +Id, :Goal, ?Outputs, -Solutions, -Spent) is det.
%   Every value of Outputs for which Goal holds. If Guard is `guarded`, Spent
%   is Seconds-Inferences, and a goal that draws a random number is refused.
solutions(unguarded, _, Goal, Outputs, Solutions, unmeasured) :-
    (   Outputs == []
    ->  ( Goal -> Solutions = [[]] ; Solutions = [] )
    ;   findall(Outputs, Goal, Solutions)
    ).
solutions(guarded, Id, Goal, Outputs, Solutions, Spent) :-
    mode_source(Id, Declared, Name),
    Goal = _:Call,
    ( Call \= (_, _), predicate_location(Goal, File:Line) -> Where = File:Line ; Where = Declared ),
    string_concat("test ", Name, Subject),
    random_property(state(Random)),
    guarded(measured(solutions(unguarded, Id, Goal, Outputs, Solutions, _), Spent),
            blame(Where, Subject, Call)),
    (   random_property(state(Random))
    ->  true
    ;   complain_of_call(Declared, '~w changes its answer, or draws random numbers. Declare it \c
                                    as a sensor, or draw its reading in transition/4 and keep \c
                                    it in the state.',
                         [Subject], Call)
    ).

%!  meter_calls(+Meter, -Calls) is det.
%   Key-call(Id, Shown, Units, Solutions, Spent) for each call of a guarded
%   decision, in the order run.
meter_calls(meter(_, none, _, _, _, _, _), []) :- !.
meter_calls(meter(_, Trie, _, _, _, _, _), Calls) :-
    findall(Number-(Key-call(Id, Shown, Units, Solutions, Spent)),
            trie_gen(Trie, Key, call(Number, Id, Shown, Units, Solutions, Spent)),
            Numbered),
    keysort(Numbered, Sorted),
    pairs_values(Sorted, Calls).

%!  meter_modes(+Meter, -Ids) is det.
%   The mode of each call. An unguarded decision does not record its free tests.
meter_modes(meter(_, Trie, _, _, _, _, _), Ids) :-
    findall(Id, ( Trie \== none, trie_gen(Trie, _, Entry), entry_mode(Entry, Id) ), Ids).

entry_mode(call(_, Id, _, _, _, _), Id).
entry_mode(Entry, Id) :-
    integer(Entry),
    Id is Entry >> 1.

%!  meter_keys(+Meter, -Keys) is det.
%   The keys whose price was paid.
meter_keys(meter(_, Trie, _, _, _, _, _), Keys) :-
    findall(Key, ( Trie \== none, trie_gen(Trie, '$key'(Key), _) ), Keys).

%!  shuffled_actions(+Guard, +State, +Meter, -Actions) is det.
%   The legal actions, in one random order for the whole decision.
shuffled_actions(Guard, State, Meter, Actions) :-
    Meter = meter(_, _, _, _, Seed, Known, _),
    (   Known == none
    ->  actions(Guard, State, Legal),
        (   Seed == 0
        ->  Actions = Legal
        ;   ranked(Legal, Seed, Ranked),
            keysort(Ranked, Sorted),
            pairs_values(Sorted, Actions)
        ),
        nb_setarg(6, Meter, Actions)
    ;   Actions = Known
    ).

ranked([], _, []).
ranked([Action|Actions], Seed, [Rank-Action|Ranked]) :-
    term_hash(Seed-Action, Rank),
    ranked(Actions, Seed, Ranked).
