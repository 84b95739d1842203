:- module(csrl_purity,
          [ note_database/0,
            vet_purity/1,               % -Journal
            replay_journal/2            % +Journal, -Done
          ]).
:- use_module(library(apply)).
:- use_module(library(lists)).
:- use_module(library(pairs)).
:- use_module(library(random)).
:- use_module(library(solution_sequences)).
:- use_module(bias).
:- use_module(contract).
:- use_module(errors).
:- use_module(guard).
:- use_module(load).
:- use_module(meter).
:- use_module(sensors).
:- use_module(streams).
:- use_module(text).

/** <module> Refuse a domain whose answers depend on the calls that came before

A few random episodes are played, and each call is noted in a _journal_, with
its random state and its answer. The calls are then made again in another
order. A domain that only caches answers passes. One that keeps state in the database fails.
*/

:- dynamic loaded/2, noted/4, spent/4.

% The most calls and inferences to spend, so that a slow predicate is called fewer times.
allowance(step, 300, 300_000).
allowance(test(_), 30, 30_000).

%!  vet_purity(-Journal) is det.
%   A cache that stores a wrong answer repeats it in this process, so only a fresh
%   process can detect it. If the user's code changed the database, Journal is text
%   for replay_journal/2 in such a process. Otherwise it is `null`.
vet_purity(Journal) :-
    maplist(retractall, [noted(_, _, _, _), spent(_, _, _, _)]),
    with_seed(0, keep_journal(Episodes)),
    raise_load_faults,
    refuse_fixed_seed(Episodes),
    append(Episodes, Entries),
    reverse(Entries, Backwards),
    with_seed(0, maplist(replay, Backwards)),
    ( database_changed -> packed(Episodes, Journal) ; Journal = null ).

refuse_fixed_seed(Episodes) :-
    findall(After, member([entry(start, _, _, After)|_], Episodes), Draws),
    (   sort(Draws, [_])
    ->  domain_location(initial_state(_), Location),
        complain(Location, 'initial_state/1 sets a fixed random seed, so all episodes would be \c
                            alike. Remove the call of set_random/1, and use --seed.', [])
    ;   true
    ).

%!  note_database is det.
%   Note the generation that each dynamic predicate has after loading.
note_database :-
    forall(generation(Predicate, Generation), assertz(loaded(Predicate, Generation))).

database_changed :-
    generation(Predicate, Generation),
    \+ loaded(Predicate, Generation),
    !.

generation(Module:Name/Arity, Generation) :-
    user_module(Module),
    current_predicate(Module:Name/Arity),
    functor(Head, Name, Arity),
    predicate_property(Module:Head, dynamic),
    \+ predicate_property(Module:Head, multifile),      % hooks, which libraries add to
    predicate_property(Module:Head, last_modified_generation(Generation)).

%!  replay_journal(+Journal, -Done) is det.
%   Replay the calls, beginning with the episodes whose start differs from the first episode's.
replay_journal(Journal, true) :-
    % A state that holds a handle, such as a stream, means nothing to another engine.
    catch(packed(Episodes, Journal), error(syntax_error(_), _), Episodes = []),
    ignore(Episodes = [[entry(start, _, First, _)|_]|_]),
    reverse(Episodes, Backwards),
    partition(starts_in(First), Backwards, Alike, Others),
    maplist(maplist(replay), Others),
    maplist(maplist(replay), Alike).

starts_in(State, [entry(start, _, State, _)|_]).

                /*  Keeping the journal  */

keep_journal(Episodes) :-
    findall(Name-Id, ( mode(_, test, _, _, Id), \+ teacher_form(Id, _), mode_source(Id, _, Name) ),
            Named),
    keysort(Named, Sorted),
    group_pairs_by_key(Sorted, Tests),
    findall(Entries,
            ( between(1, 30, Number),
              ( Number =< 3 -> true ; affordable(step) ),
              note(step, start, State),
              play(State, 0, Tests),
              findall(entry(Call, Random, Answer, After),
                      retract(noted(Call, Random, Answer, After)), Entries)
            ),
            Episodes).

play(State, Steps, Tests) :-
    horizon(Horizon),
    note(step, actions(State), Actions),
    (   Steps < min(Horizon, 100),
        ( Steps =:= 0 -> true ; affordable(step) ),
        random_member(Action, Actions)
    ->  % Try tests in only a quarter of the later states, so that the allowance lasts.
        ( ( Steps =:= 0 ; maybe(0.25) ) -> try_tests(Tests, State, Action) ; true ),
        note(step, advance(State, Action), Next-_),
        More is Steps + 1,
        play(Next, More, Tests)
    ;   ( Actions == [] ; Steps =:= Horizon )
    ->  note(step, won(State), _)
    ;   true
    ).

% Call the root goals and up to ten tests. Each may supply Type-Value inputs to the later ones.
try_tests(Tests, State, Action) :-
    findall(Id, mode(_, root, _, _, Id), Roots),
    random_permutation(Tests, Shuffled),
    findall(Id, limit(10, affordable_test(Shuffled, Id)), Chosen),
    append(Roots, Chosen, Ids),
    findall(Value, action_argument(Action, Value), Values),
    foldl(try_mode(State, Action), Ids, [action-Action|Values], _).

affordable_test(Tests, Id) :-
    member(Name-Ids, Tests),
    affordable(test(Name)),
    random_member(Id, Ids).

action_argument(Action, Type-Value) :-
    action_types(Shape, _),
    shape_pattern(Shape, Types, Pattern),
    term_variables(Pattern, Arguments),
    Pattern = Action,
    pairs_keys_values(Pairs, Types, Arguments),
    member(Type-Value, Pairs).

try_mode(State, Action, Id, Values0, Values) :-
    mode(Goal, _, Places, _, Id),
    mode_source(Id, _, Name),
    (   affordable(test(Name)),
        visible(State, Own),
        maplist(fill(Own, Action, Values0, Places), Places),
        note(test(Name), test(Id, Goal, State), [Goal|_])
    ->  findall(Type-Value, ( member(out(Value, Type, _), Places), ground(Value) ), New),
        append(New, Values0, Values)
    ;   Values = Values0
    ).

fill(State, _, _, _, state(State)).
fill(_, Action, _, _, action(Action)).
fill(_, _, _, _, out(_, _, _)).
fill(_, _, Values, Places, in(Value, Type, Part)) :-
    (   member(out(Value, Type, Earlier), Places),
        Earlier < Part
    ->  true
    ;   findall(Each, member(Type-Each, Values), Options),
        random_member(Value, Options)
    ).

note(Account, Call, Answer) :-
    random_property(state(Random)),
    measured(answer(Call, Found, After), Seconds-Inferences),
    spend(Account, Inferences, Seconds),
    assertz(noted(Call, Random, Found, After)),
    Answer = Found.

% The first call's time and inferences do not count, as it may load data.
spend(Account, Inferences, Seconds) :-
    (   retract(spent(Account, Calls0, Inferences0, Seconds0))
    ->  Calls1 is Calls0 + 1,
        Inferences1 is Inferences0 + Inferences,
        Seconds1 is Seconds0 + Seconds,
        assertz(spent(Account, Calls1, Inferences1, Seconds1))
    ;   assertz(spent(Account, 1, 0, 0))
    ).

% The limit on seconds is for calls that wait or work outside Prolog, and so take few inferences.
affordable(Account) :-
    allowance(Account, MostCalls, MostInferences),
    forall(spent(Account, Calls, Inferences, Seconds),
           ( Calls < MostCalls, Inferences < MostInferences, Seconds < 2 )).

                /*  Making a call  */

% After is a random number drawn after the call. It shows if a replay drew more or fewer numbers.
answer(Call, Answer, After) :-
    answer(Call, Answer),
    After is random(1 << 32).

answer(start, State) :-
    start(guarded, State).
answer(actions(State), Actions) :-
    actions(guarded, State, Actions).
answer(advance(State, Action), Next-Reward) :-
    advance(guarded, State, Action, Next, Reward).
answer(won(State), Flag) :-
    won(guarded, State, Flag).
answer(test(Id, Goal, State), Instances) :-
    visible(State, _),
    mode(_, _, _, Module, Id),
    term_variables(Goal, Outputs),
    solutions(guarded, Id, Module:Goal, Outputs, Solutions, _),
    findall(Plain, ( member(Outputs, Solutions), copy_term(Goal, Plain, _) ), Instances).

replay(entry(Call, Random, Before, After)) :-
    set_random(state(Random)),
    (   answer(Call, Now, After),
        same_answer(Call, Before, Now)
    ->  true
    ;   culprit(Call, Location, Subject, Goal),
        complain_of_call(Location, '~w changes its answer after other calls. Keep all that \c
                                    changes in the state, not in the database or a global \c
                                    variable.', [Subject], Goal)
    ).

% A cache or a table may list a test's solutions in another order.
same_answer(test(_, _, _), Before, Now) :-
    !,
    maplist(solution_set, [Before, Now], [Set, Set]).
same_answer(_, Answer, Answer).

solution_set(Solutions, Set) :-
    maplist(variant_sha1, Solutions, Hashes),
    sort(Hashes, Set).

culprit(test(Id, Goal, _), Location, Subject, Goal) :-
    !,
    mode(_, Kind, _, _, Id),
    mode_source(Id, Location, Name),
    format(string(Subject), '~w ~w', [Kind, Name]).
culprit(Call, Location, Name/Arity, Goal) :-
    memberchk(Call-Goal, [ start-initial_state(_),
                           actions(State)-legal_action(State, _),
                           advance(State, Action)-transition(State, Action, _, _),
                           won(State)-success(State)
                         ]),
    functor(Goal, Name, Arity),
    domain_location(Goal, Location).
