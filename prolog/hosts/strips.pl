:- module(strips, []).
:- use_module(library(apply)).
:- use_module(library(lists)).
:- use_module(library(ordsets)).
:- use_module(library(random)).
:- use_module(library(solution_sequences)).
:- set_prolog_flag(optimise, true).

/** <module> A PDDL domain and its problems

A state is state(Problem, Hash, Lacking, Facts). Facts is the ordered set of
those that actions can change, and Lacking counts the goals that are not met.

Tests look facts up in the database, where Prolog indexes them. So each first
calls focus/1, which brings the database in line with its state.

csrl writes the predicates that are declared multifile below, and the tests.
*/

:- multifile applicable/2, effects/5, now/2, lacking/2, now_in/4, unmet/2.
:- multifile horizon/1, step_costs/2.
:- dynamic start/3, goal/4, goal_about/3, has_metric/1.
:- nb_setval(strips_focus, none), nb_setval(strips_problem, none), nb_setval(strips_change, none).
:- trie_new(Fixed), nb_setval(strips_fixed, Fixed).
:- trie_new(Fluent), nb_setval(strips_fluent, Fluent).

%!  applicable(+State, ?Action) is nondet.
%!  effects(+Action, +State, -Adds, -Deletes, -Cost) is semidet.
%!  now(?Fact, ?Clause) is nondet.
%   Clause is in the database while Fact holds in the state that is in focus.
%!  lacking(?Fact, ?Clause) is nondet.
%   The same, while a goal wants Fact and it does not hold.
%!  unmet(+Problem, +State) is semidet.
%   A goal that is no single fact is not met.
%!  now_in(+Relation, +State, ?From, ?To) is nondet.
%!  step_costs(-Least, -Most) is det.
%   Bounds on what one step costs, in any of the problems.

%!  add_problem(+Problem, +Name, +Fixed, +Facts, +Goals, +Lacking) is det.
%   Fixed lists the clauses that never change. A goal is Fact-Truth.
add_problem(Problem, Name, Fixed, Unsorted, Goals, Lacking) :-
    maplist(assertz, Fixed),
    forall(member(Fact-Truth, Goals), add_goal(Problem, Fact, Truth)),
    sort(Unsorted, Facts),
    foldl(toggle, [Problem|Facts], 0, Hash),
    assertz(start(Problem, Name, state(Problem, Hash, Lacking, Facts))).

add_goal(Problem, Fact, Truth) :-
    term_hash(Problem-Fact, Key),
    assertz(goal(Key, Problem, Fact, Truth)),
    forall(( compound(Fact), arg(1, Fact, Object) ),
           assertz(goal_about(Object, Problem, Fact-Truth))).

% A state's hash is the xor of 60 bits for each fact, so a change to one fact is cheap.
toggle(Fact, Hash0, Hash) :-
    variant_sha1(Fact, Digest),
    sub_atom(Digest, 0, 15, _, Digits),
    atom_concat('0x', Digits, Hexadecimal),
    atom_number(Hexadecimal, Own),
    Hash is Hash0 xor Own.

initial_state(State) :-
    findall(Problem, start(Problem, _, _), Problems),
    random_member(Problem, Problems),
    start(Problem, _, State).

legal_action(State, Action) :-
    \+ success(State),
    applicable(State, Action).

success(State) :-
    State = state(Problem, _, 0, _),
    \+ unmet(Problem, State).

transition(State, Action, Next, Reward) :-
    successor(State, Action, Next, Cost),
    (   success(Next) -> rewards(Extra, _)
    ;   applicable(Next, _) -> Extra = 0
    ;   rewards(_, Extra)
    ),
    Reward is Extra - Cost.

%!  rewards(-ForGoal, -ForDeadEnd) is det.
%   The extra reward of an episode's last step. With these, the dearest episode
%   that reaches the goal scores no less than the cheapest one that does not.
rewards(ForGoal, ForDeadEnd) :-
    horizon(Horizon),
    step_costs(Least, Most),
    ForGoal is Horizon * (Most - Least),
    ForDeadEnd is -Horizon * Least.

%!  successor(+State, +Action, -Next, -Cost) is det.
%   A fact that is both added and deleted holds afterwards.
successor(State, Action, state(Problem, Hash, Lacking, Facts), Cost) :-
    State = state(Problem, Hash0, Lacking0, Facts0),
    once(effects(Action, State, AddList, DeleteList, Declared)),
    ( has_metric(Problem) -> Cost = Declared ; Cost = 1 ),
    maplist(sort, [AddList, DeleteList], [Adds, Deletes]),
    exclude(among(Facts0), Adds, Added),
    ord_subtract(Deletes, Adds, Dropped),
    include(among(Facts0), Dropped, Deleted),
    ord_subtract(Facts0, Deleted, Kept),
    ord_union(Kept, Added, Facts),
    foldl(change(Problem, true), Added, Hash0-Lacking0, Between),
    foldl(change(Problem, false), Deleted, Between, Hash-Lacking),
    nb_setval(strips_change, change(Hash0, Hash, Added, Deleted)).

%!  way_back(+State, +Next, -Back) is det.
%!  step_back(+Back, +Next, -State) is det.
%   Back is the step that successor/4 last made. A long plan has no room for all its states.
way_back(state(_, Hash, Lacking, _), state(_, After, _, _), back(Hash, Lacking, Added, Deleted)) :-
    nb_getval(strips_change, change(Hash, After, Added, Deleted)).

step_back(back(Hash, Lacking, Added, Deleted), state(Problem, _, _, Later),
          state(Problem, Hash, Lacking, Facts)) :-
    ord_subtract(Later, Added, Kept),
    ord_union(Kept, Deleted, Facts).

among(Facts, Fact) :-
    memberchk(Fact, Facts).

change(Problem, Truth, Fact, Hash0-Lacking0, Hash-Lacking) :-
    toggle(Fact, Hash0, Hash),
    term_hash(Problem-Fact, Key),
    (   goal(Key, Problem, Fact, Wanted)
    ->  ( Wanted == Truth -> Lacking is Lacking0 - 1 ; Lacking is Lacking0 + 1 )
    ;   Lacking = Lacking0
    ).

%!  heuristic(+State, -Value) is det.
%   Look-ahead's guess at the return: two dear steps for each goal that is not met.
heuristic(state(_, _, Lacking, _), Value) :-
    rewards(ForGoal, _),
    step_costs(_, Most),
    Value is ForGoal - 2 * Lacking * Most.

parse_state(Name, State) :-
    ( atom_concat(Stem, '.pddl', Name) -> true ; Stem = Name ),
    file_base_name(Stem, Base),
    start(_, Base, State).

draw_state(state(Problem, _, Lacking, Facts)) :-
    start(Problem, Name, _),
    format('~w, with ~d of its goals to meet:~n', [Name, Lacking]),
    forall(member(Fact, Facts), format('~w ', [Fact])).

                /*  The database  */

%!  focus(+State) is det.
%   Make the database hold the facts of State.
focus(state(Problem, Hash, _, Facts)) :-
    nb_getval(strips_focus, Current),
    ( Current == Hash -> true ; refocus(Problem, Current, Hash, Facts) ).

refocus(Problem, Current, Hash, Facts) :-
    (   nb_getval(strips_change, change(Current, Hash, Added, Deleted))
    ->  true
    ;   findall(Fact, ( now(Fact, Clause), stored(Clause) ), Unsorted),
        sort(Unsorted, Old),
        ord_subtract(Facts, Old, Added),
        ord_subtract(Old, Facts, Deleted)
    ),
    nb_getval(strips_problem, Before),
    nb_setval(strips_focus, none),      % in case a limit stops this half way
    nb_setval(strips_problem, none),
    forall(( member(Gone, Deleted), now(Gone, Stale) ), once(retract(Stale))),
    forall(( member(New, Added), now(New, Fresh) ), assertz(Fresh)),
    (   Before == Problem
    ->  forall(( member(Lost, Deleted), wanted(Problem, Lost, Lack) ), assertz(Lack)),
        forall(( member(Won, Added), wanted(Problem, Won, Lack) ), once(retract(Lack)))
    ;   forall(lacking(_, Lack), retractall(Lack)),
        forall(( goal(_, Problem, Goal, true), now(Goal, Met), \+ stored(Met),
                 lacking(Goal, Lack)
               ),
               assertz(Lack))
    ),
    nb_setval(strips_problem, Problem),
    nb_getval(strips_fluent, Distances),
    (   trie_gen(Distances, _)
    ->  trie_new(Empty), nb_setval(strips_fluent, Empty), trie_destroy(Distances)
    ;   true
    ),
    nb_setval(strips_focus, Hash).

% With call/1 here, any test might reach a priced one, and all would be watched as they run.
stored(Clause) :-
    clause(Clause, true).

wanted(Problem, Fact, Lack) :-
    term_hash(Problem-Fact, Key),
    goal(Key, Problem, Fact, true),
    lacking(Fact, Lack).

%!  forget is det.
%   Empty the database, so that the order of its facts owes nothing to earlier states.
forget :-
    forall(now(_, Clause), retractall(Clause)),
    nb_setval(strips_problem, none),
    nb_setval(strips_focus, none).

                /*  Tests that follow a relation  */

%!  reaches(+Relation, +State, ?From, ?To) is nondet.
%   One step of Relation or more leads from From to To.
reaches(Relation, State, From, To) :-
    (   nonvar(From)
    ->  distances(State, forwards(Relation), From, To, Steps)
    ;   ( var(To) -> setof(End, Start^now_in(Relation, State, Start, End), Ends), member(To, Ends)
        ; true
        ),
        distances(State, backwards(Relation), To, From, Steps)
    ),
    Steps > 0.

%!  way(+Relation, +State, ?From, ?To) is nondet.
%   As reaches/4, but no step is needed from a place to itself.
way(Relation, State, From, To) :-
    (   nonvar(To)
    ->  distances(State, backwards(Relation), To, From, _)
    ;   ( var(From) -> distinct(From, now_in(Relation, State, From, _)) ; true ),
        distances(State, forwards(Relation), From, To, _)
    ).

%!  movers(?Relation, +State) is nondet.
%   Fill in the mover of a movement, if it is not known.
movers(Relation, State) :-
    ( ground(Relation) -> true ; distinct(Relation, now_in(Relation, State, _, _)) ).

%!  nearer(+Relation, +State, ?From, ?To, ?Target) is nondet.
%   The step from From to To is on a shortest way to Target.
nearer(Relation, State, From, To, Target) :-
    now_in(Relation, State, From, To),
    (   nonvar(Target)
    ->  distances(State, backwards(Relation), Target, To, After),
        distances(State, backwards(Relation), Target, From, Before)
    ;   distances(State, forwards(Relation), To, Target, After),
        distances(State, forwards(Relation), From, Target, Before)
    ),
    After < Before.

% Distances are cached: for the whole problem if the relation never changes, and
% otherwise for the state that is in focus.
distances(State, Way, Source, Object, Steps) :-
    (   arg(1, Way, fixed(_))
    ->  nb_getval(strips_fixed, Known)
    ;   focus(State), nb_getval(strips_fluent, Known)
    ),
    arg(1, State, Problem),
    (   trie_lookup(Known, from(Problem, Way, Source), Found)
    ->  true
    ;   trie_new(Found),
        trie_insert(Found, Source, 0),
        spread([Source], 1, State, Way, Found),
        trie_insert(Known, from(Problem, Way, Source), Found)
    ),
    (   nonvar(Object)
    ->  trie_lookup(Found, Object, Steps)
    ;   findall(Length-Each, trie_gen(Found, Each, Length), Pairs),
        msort(Pairs, Nearest),
        member(Steps-Object, Nearest)
    ).

spread([], _, _, _, _) :- !.
spread(Layer, Steps, State, Way, Found) :-
    findall(Next,
            ( member(Object, Layer),
              (   Way = forwards(Relation) -> now_in(Relation, State, Object, Next)
              ;   Way = backwards(Relation), now_in(Relation, State, Next, Object)
              ),
              \+ trie_lookup(Found, Next, _),
              trie_insert(Found, Next, Steps)
            ),
            Further),
    More is Steps + 1,
    spread(Further, More, State, Way, Found).

%!  unsettled(+State, +Object) is semidet.
%   A goal about Object is not met, or names another object that is unsettled.
unsettled(State, Object) :-
    focus(State),
    arg(1, State, Problem),
    unsettled([Object], [Object], Problem).

unsettled([Object|Queue], Seen, Problem) :-
    (   goal_about(Object, Problem, Fact-Truth),
        now(Fact, Clause),
        ( stored(Clause) -> Truth == false ; Truth == true )
    ->  true
    ;   findall(Other,
                ( goal_about(Object, Problem, Fact-true),
                  arg(_, Fact, Other),
                  \+ memberchk(Other, Seen)
                ),
                Others),
        append(Others, Queue, Longer),
        append(Others, Seen, More),
        unsettled(Longer, More, Problem)
    ).
