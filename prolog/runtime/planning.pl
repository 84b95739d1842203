:- module(csrl_planning, [find_plan/5]).
:- use_module(library(apply)).
:- use_module(library(lists)).
:- use_module(episodes).
:- use_module(guard).
:- use_module(meter).
:- use_module(policy).
:- set_prolog_flag(optimise, true).

/** <module> Follow rules to the goal of a PDDL problem, depth first

Each step is the policy's first choice that leads to a new state. Where there
is none, the search takes back its last step. See prolog/hosts/strips.pl.
*/

%!  find_plan(+Problem, +Rules, +Budget, +Limit, -Reply:dict) is det.
%   Rules and Budget are as in set_rules/3. At most Limit steps are tried.
find_plan(Problem, Rules, Budget, Limit,
          _{ending: Ending, steps: Steps, backtracks: Backtracks, skipped: Skipped, units: Units,
            tallies: Events}) :-
    use_rules(lazy, Rules, Budget, Policy),
    strips:forget,
    strips:start(Problem, _, Start),
    trie_new(Seen),
    enter(Seen, Start),
    Work = work(0, 0.0, 0),
    search(Start, [], Limit, terms(Policy, Seen, Work), Found, Path),
    trie_destroy(Seen),
    Work = work(Backtracks, Units, Skipped),
    atom_string(Found, Ending),
    reverse(Path, Taken),
    maplist(describe_step, Taken, Steps, Nested),
    append(Nested, Events).

search(State, Path, _, _, goal, Path) :-
    strips:success(State),
    !.
search(_, Path, 0, _, limit, Path) :- !.
search(State, Path, Left, Terms, Ending, Final) :-
    Terms = terms(rules(_, Budget, _), Seen, Work),
    attempt(Guard, ( new_meter(Budget, Meter),
                     ( new_step(Guard, State, Meter, Terms, Step) -> true ; Step = none )
                   )),
    meter_units(Meter, Units),
    findall([Kind, Name], ( Units > 0, event(step(_, _, none, Meter, _), Kind-Name) ), Events),
    close_meter(Meter),
    increase(2, Work, Units),
    (   Step = step(Action, Rule, Cost, Next)
    ->  enter(Seen, Next),
        Fewer is Left - 1,
        search(Next, [taken(State, Action, Rule, Cost, Events)|Path], Fewer, Terms, Ending, Final)
    ;   Path = [taken(Before, Undone, _, _, _)|Earlier]
    ->  increase(1, Work, 1),
        rule_out(Seen, Before, Undone),
        search(Before, Earlier, Left, Terms, Ending, Final)
    ;   Ending = exhausted, Final = []
    ).

% A choice that leads to a new state. If a rule's choice leads to an old one, it counts as skipped.
new_step(Guard, State, Meter, terms(Policy, Seen, Work), step(Action, Rule, Cost, Next)) :-
    choice(Policy, Guard, State, Meter, Action, Rule),
    strips:successor(State, Action, Next, Cost),
    arg(2, Next, Hash),
    (   trie_lookup(Seen, Hash, _)
    ->  Rule > 0,
        rule_out(Seen, State, Action),
        increase(3, Work, 1),
        fail
    ;   true
    ).

% Fails if Action was ruled out in State before, so that no choice is counted twice.
rule_out(Seen, State, Action) :-
    arg(2, State, Hash),
    trie_insert(Seen, Hash-Action, true).

enter(Seen, State) :-
    arg(2, State, Hash),
    trie_insert(Seen, Hash, true).

describe_step(taken(_, Action, Rule, Cost, Events), [Words, Rule, Cost], Events) :-
    Action =.. Parts,
    maplist(atom_string, Parts, Words).
