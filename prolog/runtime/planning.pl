:- module(csrl_planning,
          [ find_plan/6,                % +Problem, +Rules, +Budget, +Limit, +Strict, -Reply
            follow_plan/3               % +StateText, +Actions, -Reply
          ]).
:- use_module(library(apply)).
:- use_module(library(lists)).
:- use_module(episodes).
:- use_module(guard).
:- use_module(meter).
:- use_module(policy).
:- use_module(text).
:- set_prolog_flag(optimise, true).

/** <module> Follow rules to the goal of a PDDL problem, depth first

Each step is the policy's first choice that leads to a new state. Where there
is none, the search takes back its last step. See prolog/hosts/strips.pl.
*/

%!  find_plan(+Problem, +Rules, +Budget, +Limit, +Strict, -Reply:dict) is det.
%   Rules and Budget are as in set_rules/3. At most Limit steps are tried. If Strict is `true`,
%   the search stops where the rules' first choice is a loop, or they have none. Reply then has
%   that state, and the start.
find_plan(Problem, Rules, Budget, Limit, Strict,
          _{ending: Ending, steps: Steps, backtracks: Backtracks, skipped: Skipped, units: Units,
            tallies: Events, lacking: Lacking, states: States}) :-
    use_rules(lazy, Rules, Budget, Policy),
    strips:forget,
    strips:start(Problem, _, Start),
    trie_new(Seen),
    enter(Seen, Start),
    Work = work(0, 0.0, 0),
    search(Start, [], Limit, terms(Policy, Seen, Work, Strict), Found-Last, Path),
    arg(3, Last, Lacking),
    ( Strict == true, Found \== goal -> maplist(packed, [Start, Last], States) ; States = [] ),
    trie_destroy(Seen),
    Work = work(Backtracks, Units, Skipped),
    atom_string(Found, Ending),
    reverse(Path, Taken),
    maplist(describe_step, Taken, Steps, Nested),
    append(Nested, Events).

search(State, Path, _, _, goal-State, Path) :-
    strips:success(State),
    !.
search(State, Path, 0, _, limit-State, Path) :- !.
search(State, Path, Left, Terms, Ending, Final) :-
    Terms = terms(rules(_, Budget, _), Seen, Work, Strict),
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
        strips:way_back(State, Next, Back),
        search(Next, [taken(Back, Action, Rule, Cost, Events)|Path], Fewer, Terms, Ending, Final)
    ;   Strict == true
    ->  Ending = stuck-State, Final = Path
    ;   Path = [taken(Back, Undone, _, _, _)|Earlier]
    ->  increase(1, Work, 1),
        strips:step_back(Back, State, Before),
        rule_out(Seen, Before, Undone),
        search(Before, Earlier, Left, Terms, Ending, Final)
    ;   Ending = exhausted-State, Final = []
    ).

% A choice that leads to a new state. If a rule's choice leads to an old one, it counts as skipped.
new_step(Guard, State, Meter, terms(Policy, Seen, Work, Strict), step(Action, Rule, Cost, Next)) :-
    (   Strict == true
    ->  once(choice(Policy, Guard, State, Meter, Action, Rule)),
        Rule > 0
    ;   choice(Policy, Guard, State, Meter, Action, Rule)
    ),
    strips:successor(State, Action, Next, Cost),
    arg(2, Next, Hash),
    (   trie_lookup(Seen, Hash, _)
    ->  Rule > 0,
        Strict == false,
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

%!  follow_plan(+StateText, +ActionTexts, -Reply) is det.
%   Reply has [Hash, Cost] for each step, with the hash of the state in which it is taken.
%   It is `null` unless the actions are legal and reach the goal.
follow_plan(StateText, Texts, Reply) :-
    packed(State, StateText),
    maplist(packed, Actions, Texts),
    ( foldl(follow_step, Actions, Steps, State, Last), strips:success(Last) -> Reply = Steps
    ; Reply = null
    ).

follow_step(Action, [Hash, Cost], State, Next) :-
    once(strips:applicable(State, Action)),
    arg(2, State, Hash),
    strips:successor(State, Action, Next, Cost).
