:- module(csrl_planning, [find_plan/5]).
:- use_module(library(apply)).
:- use_module(library(lists)).
:- use_module(compile).
:- use_module(episodes).
:- use_module(guard).
:- use_module(meter).
:- set_prolog_flag(optimise, true).

/** <module> Follow rules to the goal of a PDDL problem, depth first

A state is never entered twice. Where every action leads to one that was, the
search takes back its last step. See prolog/hosts/strips.pl.
*/

:- dynamic rule/5.

%!  find_plan(+Problem, +Rules, +Budget, +Limit, -Reply:dict) is det.
%   Rules and Budget are as in set_rules/3. At most Limit steps are tried.
find_plan(Problem, Rules, Budget, Limit,
          _{ending: Ending, steps: Steps, backtracks: Backtracks, skipped: Skipped, units: Units,
            tallies: Events}) :-
    retractall(rule(_, _, _, _, _)),
    forall(nth1(Number, Rules, Texts),
           ( read_goals(Texts, Goals), lazy_rule_clause(Goals, Number, Clause), assertz(Clause) )),
    length(Rules, Count),
    ( Budget == null -> Most = 1.0Inf ; Most = Budget ),
    strips:forget,
    strips:start(Problem, _, Start),
    trie_new(Seen),
    enter(Seen, Start),
    Work = work(0, 0.0, 0),
    search(Start, [], Limit, terms(Count, Most, Seen, Work), Found, Path),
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
    Terms = terms(_, Budget, Seen, Work),
    attempt(Guard, ( new_meter(Budget, Meter),
                     ( new_step(Guard, State, Meter, Terms, Step) -> true ; Step = none )
                   )),
    meter_units(Meter, Units),
    findall([Kind, Name], ( Units > 0, event(step(_, _, none, Meter, _), Kind-Name) ), Events),
    close_meter(Meter),
    add(2, Work, Units),
    (   Step = step(Action, Rule, Cost, Next)
    ->  enter(Seen, Next),
        Fewer is Left - 1,
        search(Next, [taken(State, Action, Rule, Cost, Events)|Path], Fewer, Terms, Ending, Final)
    ;   Path = [taken(Before, Undone, _, _, _)|Earlier]
    ->  add(1, Work, 1),
        rule_out(Seen, Before, Undone),
        search(Before, Earlier, Left, Terms, Ending, Final)
    ;   Ending = exhausted, Final = []
    ).

% The first action that leads somewhere new: by the rules in order, and then any.
new_step(Guard, State, Meter, terms(Count, _, Seen, Work), step(Action, Rule, Cost, Next)) :-
    (   between(1, Count, Rule),
        catch(rule(Rule, Guard, State, Meter, Action), csrl_unaffordable, fail)
    ;   Rule = 0,
        strips:applicable(State, Action)
    ),
    strips:successor(State, Action, Next, Cost),
    arg(2, Next, Hash),
    (   trie_lookup(Seen, Hash, _)
    ->  Rule > 0,
        rule_out(Seen, State, Action),
        add(3, Work, 1),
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

add(Place, Work, Amount) :-
    arg(Place, Work, Before),
    After is Before + Amount,
    nb_setarg(Place, Work, After).

describe_step(taken(_, Action, Rule, Cost, Events), [Words, Rule, Cost], Events) :-
    Action =.. Parts,
    maplist(atom_string, Parts, Words).
