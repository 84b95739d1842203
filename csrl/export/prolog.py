"""A policy as a program for plain swipl."""

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import partial

from msgspec.structs import replace

from csrl.common.errors import CsrlError
from csrl.common.files import read_text
from csrl.domains import library
from csrl.export import table
from csrl.logic.literals import LEGAL, Kind, Literal, map_simple, simple_literals, teachers_in
from csrl.logic.plan import needed_roots
from csrl.logic.reader import read_term
from csrl.logic.terms import ACTION, STATE, Term, Variable, joined
from csrl.logic.values import quote, term_text
from csrl.policies import words
from csrl.policies.model import Model
from csrl.policies.origin import Origin
from csrl.policies.rules import RuleList
from csrl.policies.spaces import Spaces
from csrl.policies.tree import Leaf, Tree

REVEAL = """\
% Tests and their helpers need not be exported.
:- forall(( current_predicate({module}:Name/Arity), \\+ current_predicate(user:Name/Arity) ),
          ( export({module}:Name/Arity), import({module}:Name/Arity) ))."""
SETTINGS = """\
% In plain swipl, directives that have already run saw the default settings.
:- forall(( policy_setting(Name, Value), current_setting(Module:Name) ),
          set_setting(Module:Name, Value))."""
MASKS = """\
%!  policy(+Observation, +Mask, -Action) is semidet.
%   Mask is a list with a 1 for each action that is allowed, and a 0 for the others.
policy(Observation, Mask, Action) :-
    findall(Each, ( b_setval(action_mask, Mask), once(policy(Observation, Each)) ), [Action]).

legal_action(Observation, Action) :-
    all_actions(All),
    (   action_mask(Observation, Mask)
    ->  ( same_length(Mask, All) -> true ; domain_error(one_entry_for_each_action, Mask) ),
        findall(Each, ( nth0(I, Mask, Entry), allows(Entry), nth0(I, All, Each) ), Allowed)
    ;   Allowed = []
    ),
    ( Allowed == [] -> member(Action, All) ; member(Action, Allowed) ).

allows(Entry) :- ( number(Entry) -> Entry =\\= 0 ; Entry == true ).

action_mask(_, Mask) :- nb_current(action_mask, Mask), Mask = [_|_].
action_mask(Observation, Mask) :- is_list(Observation), memberchk(action_mask=Mask, Observation)."""

NEEDS_MASK = """\
action_mask(_, _) :-
    throw(error(existence_error(argument, mask), context(_, 'call policy/3 with it')))."""

SENSING = """\
% Start with the memory []. policy(State, Memory, Action) decides, and
% remembered_step(State, Memory, Action, Next, NextMemory, Reward) takes the step."""
REMEMBERING = """\
%!  policy(+State, +Memory, -Action) is semidet.
policy(State, Memory, Action) :-
    with_memory(Memory),
    once(policy(State, Action)).

:- forall(( sensor(Mode, Options), compound(Mode), arg(_, Mode, +state) ),
          add_sensor(user, Mode, Options, constant))."""
EPISODE_BUDGET = ":- forall(policy_setting(episode_budget, Units), assertz(episode_budget(Units)))."
NO_SENSOR_BUDGET = """\
:- wrap_predicate(policy(_, _), budget, _,
                  throw(error(permission_error(keep, budget, sensors),
                              context(_, 'only csrl keeps a budget with sensors'))))."""

FINITE_SUM = """\
% A sum that is infinite, or not of numbers, passes no comparison.
finite_sum(Total is Sum) :-
    \\+ ( sub_term(Part, Sum), atom(Part) ),
    catch(Total is Sum, error(_, _), fail),
    abs(Total) < inf."""

TEACHER_GIVES = """\
% Only a teacher's first answer counts. It is kept, so that one call serves all the actions.
teacher_gives(Goal) :-
    Goal =.. [Name, State, Action],
    (   nb_current(Name, advice(Asked, Advised)), Asked == State
    ->  true
    ;   findall(Each, once(call(Name, State, Each)), Advised),
        nb_setval(Name, advice(State, Advised))
    ),
    memberchk(Action, Advised)."""

BEST_ACTION = """\
%!  policy(+State, -Action) is semidet.
%   A legal action of the highest value.
policy(State, Action) :-
    findall(Q-Each, ( legal_action(State, Each), policy_value(State, Each, Q) ), Pairs),
    sort(1, @>=, Pairs, [_-Action|_]).

%!  policy_value(+State, +Action, -Q) is det.
%   A clause for each leaf: the tests on the yes-edges above it."""


def render(model: Model) -> str:
    if model.origin.table:
        return table.prolog(model)
    if model.origin.spaces and model.origin.spaces.remembers:
        raise CsrlError(
            "an environment's memory is only in the Python export. Use --format python."
        )
    policy = model.policy
    header = [f"% {words.heading(model)}", "% Load this after the domain and its tests files."]
    if model.origin.spaces:
        header[1] = (
            "% Load this with any tests files, and call policy(Observation, Action),\n"
            "% or policy(Observation, Mask, Action)."
        )
    elif model.origin.has_problems:
        editable = " Edit it if you like, and give it to csrl as a MODEL."
        header[1] = "% Its tests are csrl's own." + editable * isinstance(policy, RuleList)
    elif model.origin.has_sensors:
        header.append(SENSING)
    terms = [] if model.origin.spaces else [_terms(model)]
    parts = [":- encoding(utf8).", "\n".join(header), *terms, *_directives(model.origin)]
    parts += _tree(policy) if isinstance(policy, Tree) else _rules(policy)
    runtime = list(_environment(model.origin.spaces)) if model.origin.spaces else []
    if model.origin.has_sensors:
        parts = [part.replace("legal_action(", "legal_or_sense(") for part in parts]
        runtime += [_library("sensors.pl"), REMEMBERING]
        runtime += [EPISODE_BUDGET] * ("episode_budget" in model.origin.settings)
    if any(each.kind is Kind.SUM for each in simple_literals(policy.literals())):
        runtime.append(FINITE_SUM)
    if any(each.gives_action for each in teachers_in(policy.literals())):
        runtime.append(TEACHER_GIVES)
    if policy.budget is not None:
        runtime += [NO_SENSOR_BUDGET if model.origin.has_sensors else _library("budget.pl")]
    return "\n\n".join([*parts, *(["end_of_policy.", *runtime] if runtime else [])]) + "\n"


def _library(name: str) -> str:
    return read_text(library.PROLOG / "library" / name).rstrip()


def _terms(model: Model) -> str:
    lines = ["% These hold when csrl reads this file, unless --cost or --set gives others."]
    lines.append(f"policy_cost({float(model.cost)!r}).")
    for name, text in model.origin.settings.items():
        value = text if all(each.isalnum() or each in "_.-" for each in text) else f"({text})"
        lines.append(f"policy_setting({quote(name)}, {value}).")
    return "\n".join(lines)


def _directives(origin: Origin) -> Iterator[str]:
    """Directives that make plain swipl load a user's files as csrl does."""
    for module in (source.module for source in origin.sources if source.module):
        yield REVEAL.format(module=quote(module))
    if origin.settings and not origin.spaces:
        yield SETTINGS


def _environment(spaces: Spaces) -> Iterator[str]:
    yield _library("readings.pl")
    yield MASKS + f"\n{NEEDS_MASK}" * spaces.masked
    yield f"all_actions([{','.join(spaces.action_terms.values())}])."
    yield "\n".join(f"reading_path({quote(r.name)}, {term_text(r.path)})." for r in spaces.readings)


def _tree(tree: Tree) -> Iterator[str]:
    yield BEST_ACTION
    for index, path in tree.walk():
        if isinstance(leaf := tree.nodes[index], Leaf):
            tests = [split.test for split, yes in path if yes]
            tests = [_guarded(None, each) for each in tests]
            body = dict.fromkeys(each.goal for each in [*needed_roots(tree.roots, tests), *tests])
            head = f"policy_value({STATE}, {ACTION}, {leaf.value!r})"
            clause = _clause(head, [*body, read_term("!")])
            yield f"% Leaf {index}, {words.count(leaf.count, 'example')}\n{clause}"


def _rules(policy: RuleList) -> Iterator[str]:
    head = f"policy({STATE}, {ACTION})"
    if policy.budget is not None:
        yield f"% The most units for one decision.\nbudget({policy.budget!r})."
    yield "%!  policy(+State, -Action) is nondet.\n%   The first answer is the choice."
    for number, rule in enumerate(policy.rules, 1):
        goals = [map_simple(partial(_guarded, policy.budget), each).goal for each in rule.body]
        yield f"% Rule {number}: {words.rule_facts(rule)}\n" + _clause(head, goals)
    yield "% Otherwise, any legal action\n" + _clause(head, [LEGAL.goal])


def _guarded(budget: float | None, test: Literal) -> Literal:
    """Wrap a sum, a teacher, and a paid test if there is a budget, as the export's end defines."""
    goal, cost, keys = test.goal, test.cost, list(test.keys)
    if test.kind is Kind.SUM:
        goal = Term(["finite_sum(", ")"], [goal])
    if test.gives_action:  # as a key, its cost is paid once for all the actions
        goal, cost = Term(["teacher_gives(", ")"], [goal]), 0.0
        keys.append((f"teacher({test.label})", test.cost))
    if budget is not None and test.units:
        listed = ",".join(f"{key}-{price!r}" for key, price in keys)
        goal = Term([f"paid({cost!r},[{listed}],", ")"], [goal])
    return replace(test, goal=goal)


def _clause(head: str, goals: Sequence[Term]) -> str:
    clause = joined([read_term(head), joined(goals, ",\n    ")], " :-\n    ")
    counts = Counter(_occurrences(clause))
    singletons = [each for each, n in counts.items() if n == 1 and each.text[0] != "_"]
    text = clause.substitute({each: Variable(f"_{each}") for each in singletons}).text
    # The space keeps a goal that ends in a symbol apart from the full stop.
    return text + ("." if text[-1] in ")!'" or text[-1].isalnum() else " .")


def _occurrences(term: Term) -> Iterator[Variable]:
    if isinstance(term, Variable):
        yield term
    for argument in term.arguments:
        yield from _occurrences(argument)
