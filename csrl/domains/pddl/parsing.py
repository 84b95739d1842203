"""Read PDDL with the parser of Fast Downward's translator, a section at a time.

That parser takes sections in one order only, and costs as one whole number. So costs are taken out
here before it sees an effect.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from itertools import product
from math import isfinite
from pathlib import Path
from typing import Any

from fast_downward.translate import pddl
from fast_downward.translate.pddl_parser import parsing_functions as parser

from csrl.common.errors import CsrlError, did_you_mean
from csrl.domains.pddl.source import Source, is_domain
from csrl.domains.pddl.task import (
    EQUALS,
    OBJECT,
    ActionModel,
    Atom,
    Exists,
    Formula,
    Problem,
    Schema,
    Types,
    When,
    negated,
    of_type,
)

DOMAIN_SECTIONS = (":requirements", ":types", ":constants", ":predicates", ":functions", ":action")
PROBLEM_SECTIONS = (":domain", ":requirements", ":objects", ":init", ":goal", ":metric", ":length")
ACTION_PARTS = (":parameters", ":precondition", ":effect")
TOTAL_COST, NUMERIC = "total-cost", ":numeric-fluents"


def read_domain(path: Path) -> ActionModel:
    if not is_domain(path) and "problem" in path.read_text(errors="replace").lower():
        raise CsrlError(f"{path} is a problem. Give its domain here, and it with --problems.")
    source = Source(path, "domain", DOMAIN_SECTIONS)
    parents = _typed(source, source.entries(":types"), None)
    parents = {kind: own - {kind} or OBJECT for kind, own in parents.items() if kind != "object"}
    types = {"object", *parents, *(each for own in parents.values() for each in own)}
    predicates = {
        str(each.name): tuple(_types(source, a.type_name, types) for a in each.arguments)
        for each in parser.parse_predicates(source, source.entries(":predicates"))
    }
    declared = parser.parse_typed_list(
        source, source.entries(":functions"), False, False, parser.parse_function, "number"
    )
    functions = {str(f.name): len(f.arguments) for f in declared if f.name != TOTAL_COST}
    constants = _typed(source, source.entries(":constants"), types)
    usual = [[k, *source.entries(k)] for k in (":types", ":constants", ":predicates")]
    for_planner = ["define", ["domain", source.name], [":requirements", ":adl"], *usual]
    model = ActionModel(
        source.name,
        parents,
        constants,
        dict(sorted(predicates.items())),
        functions,
        [],
        for_planner,
    )
    for action in source.sections[":action"]:
        model.schemas.append(_schema(source, model, action))
    if not model.schemas:
        raise CsrlError(f"{path} has no action.")
    model.schemas.sort(key=lambda each: each.name)
    return model


def read_problem(path: Path, model: ActionModel) -> tuple[Problem, list[str]]:
    """Also gives the facts whose objects have the wrong types, each as a message."""
    if is_domain(path):
        raise CsrlError(f"{path} is a domain, and a problem is needed here.")
    source = Source(path, "problem", PROBLEM_SECTIONS)
    if (named := source.entries(":domain")) != [model.name]:
        raise CsrlError(
            f"{path} is for the domain {parser.lispify(named)[1:-1]}, not {model.name}."
        )
    if (metric := source.entries(":metric")) not in ([], ["minimize", [TOTAL_COST]]):
        source.refuse([":metric", *metric], NUMERIC)
    objects = _typed(source, source.entries(":objects"), model.types)
    objects = dict(sorted((model.constants | objects).items()))
    facts, values = _initial_state(source, model, objects)
    if len(goal := source.entries(":goal")) != 1:
        source.error("syntax error: a problem needs a :goal, with one condition or (and ...)")
    ground = _ground(_condition(source, model, goal[0], objects), objects, model, {})
    parts = list(_conjuncts(ground))
    goals = [each for each in parts if isinstance(each, Atom)]
    slips = list(_wrong_types(source, model, objects, [*facts, *goals]))
    initial = values.pop(Atom(TOTAL_COST, ()), 0.0)
    return Problem(
        path,
        objects,
        sorted(set(map(_plain, facts))),
        sorted(set(map(_plain, goals))),
        [each for each in parts if isinstance(each, Exists)],
        {_plain(function): value for function, value in values.items()},
        bool(metric),
        initial if metric else 0.0,
        goal[0],
    ), slips


def _typed(source: Source, entries: list[Any], known: set[str] | None) -> dict[str, Types]:
    """The types of each name in a list such as `a b - car c - van`. A name may recur."""
    found = defaultdict[str, Types](frozenset)
    for each in parser.parse_typed_list(source, entries, either_allowed=True):
        found[str(each.name)] |= _types(source, each.type_name, known)
    return dict(found)


def _types(source: Source, written: Any, known: set[str] | None) -> Types:
    names = [written] if isinstance(written, str) else written[1:]
    for name in names:
        if not isinstance(name, str) or (known and name not in known):
            source.complain(
                name, f"there is no type {name}." + did_you_mean(str(name), known or ())
            )
    return frozenset(map(str, names))


def _schema(source: Source, model: ActionModel, action: list[Any]) -> Schema:
    source.line, name = action[0].line, action[1] if action[1:] else []
    keys, given = action[2::2], action[3::2]
    if not isinstance(name, str) or len(keys) != len(given):
        source.complain(action, "syntax error: an action has a name, and a list after each key.")
    for key, value in zip(keys, given, strict=True):
        if key not in ACTION_PARTS or keys.count(key) > 1 or not isinstance(value, list):
            source.complain(key, f"syntax error at {key}." + did_you_mean(str(key), ACTION_PARTS))
    if any(each.name == name for each in model.schemas):
        source.complain(name, f"two actions are named {name}. Rename one.")
    listed, precondition, effect = (
        dict(zip(keys, given, strict=True)).get(k, []) for k in ACTION_PARTS
    )
    parameters = _typed(source, listed, model.types)
    names = model.constants | parameters
    conditions = list(_conjuncts(_condition(source, model, precondition, names)))
    increases = [each for each in _parts(effect) if each[:2] == ["increase", [TOTAL_COST]]]
    changes = ["and", *(each for each in _parts(effect) if each not in increases)]
    _refuse_unsupported(source, model, changes)
    parsed: list[Any] = []
    parser.parse_effects(source, changes, parsed, {}, _predicates(model), set(names))
    for each in (each for each in parsed if each.literal.predicate == EQUALS):
        source.complain(each.literal.args, "an effect cannot be an equality.")
    effects = [When(_when(source, model, each), _plain(_atom(each.literal))) for each in parsed]
    always = [each.effect for each in effects if each.condition == Exists({}, [])]
    conditional = [each for each in effects if each.condition != Exists({}, [])]
    costs = [_amount(source, model, each, names) for each in increases]
    usual = zip(ACTION_PARTS, (listed, precondition, changes), strict=True)
    model.for_planner.append([":action", name, *(each for pair in usual for each in pair)])
    return Schema(str(name), parameters, conditions, always, conditional, costs)


def _parts(effect: Any) -> list[Any]:
    if effect[:1] == ["and"]:
        return [part for each in effect[1:] for part in _parts(each)]
    return [effect] if effect else []


def _when(source: Source, model: ActionModel, effect: Any) -> Exists:
    variables = {str(p.name): _types(source, p.type_name, model.types) for p in effect.parameters}
    return Exists(variables, list(_conjuncts(_formula(source, model, effect.condition))))


def _amount(source: Source, model: ActionModel, increase: Any, names: Any) -> float | Atom:
    if len(increase) == 3 and isinstance(increase[2], str):
        return _number(source, increase[2])
    if len(increase) != 3 or not increase[2] or increase[2][0] in ("+", "-", "*", "/"):
        source.refuse(increase, NUMERIC)
    return _plain(_declared(source, increase[2], model.functions, names))


def _number(source: Source, word: Any) -> float:
    try:
        if isfinite(value := float(word)) and value >= 0:
            return value
    except (TypeError, ValueError):
        pass
    source.complain(word, f"a cost must be a number, 0 or more, not {parser.lispify(word)}.")


def _initial_state(
    source: Source, model: ActionModel, objects: Mapping[str, Types]
) -> tuple[list[Atom], dict[Atom, float]]:
    arities = {name: len(places) for name, places in model.predicates.items()}
    facts, values = list[Atom](), dict[Atom, float]()
    for entry in source.entries(":init"):
        match entry:
            case ["=", list(term), amount]:
                function = _declared(source, term, model.functions | {TOTAL_COST: 0}, objects)
                if values.setdefault(function, value := _number(source, amount)) != value:
                    source.complain(entry, f"{parser.lispify(term)} has two values. Keep one.")
            case ["not", list(fact)]:
                _declared(source, fact, arities, objects)
            case ["at", str(), list()]:
                source.refuse(entry, ":timed-initial-literals")
            case _:
                facts.append(_declared(source, entry, arities, objects))
    return facts, values


def _declared(source: Source, term: Any, arities: Mapping[str, int], names: Any) -> Atom:
    if not (isinstance(term, list) and term and all(isinstance(each, str) for each in term)):
        source.error("expected a name and its objects", term)
    for word in term:
        if word not in (known := arities if word is term[0] else names):
            source.complain(word, f"{word} is not declared." + did_you_mean(word, known))
    if arities[term[0]] != len(term) - 1:
        source.complain(term, f"{parser.lispify(term)} needs {arities[term[0]]} arguments.")
    return Atom(term[0], tuple(term[1:]))


def _wrong_types(
    source: Source, model: ActionModel, objects: Mapping[str, Types], atoms: list[Atom]
) -> Iterator[str]:
    places = {each for own in model.predicates.values() for each in own}
    fitting = {types: set(of_type(objects, model, types)) for types in places}
    for atom in atoms:
        for name, types in zip(atom.arguments, model.predicates[atom.name], strict=True):
            if name not in fitting[types]:
                own, wanted = (" or ".join(sorted(each)) for each in (objects[name], types))
                cause = f"{name} has the type {own}, and {atom.name} takes {wanted} there."
                yield source.located(name, cause)


def _condition(source: Source, model: ActionModel, written: Any, names: Any) -> Formula:
    _refuse_unsupported(source, model, written)
    source.known = [*names, *model.predicates]
    parser.check_list(source, written, "A condition")
    parsed = parser.parse_condition(source, written, {}, _predicates(model), set(names))
    return _formula(source, model, parsed)


def _predicates(model: ActionModel) -> dict[str, Any]:
    places = model.predicates | {EQUALS: (OBJECT, OBJECT)}
    return {name: pddl.Predicate(name, list(own)) for name, own in places.items()}


def _refuse_unsupported(source: Source, model: ActionModel, written: Any) -> None:
    if not isinstance(written, list) or not written:
        return
    if not isinstance(first := written[0], str):
        source.error("expected a name after the bracket", written)
    is_nested = any(isinstance(each, list) for each in written)
    if first not in model.predicates:
        source.refuse_keyword(first)
        if first == "increase" or (first == EQUALS and is_nested):
            source.refuse(written, NUMERIC)
    elif is_nested:
        source.error("expected a name and its objects", written)
    for each in written[2 if first in ("forall", "exists") else 1 :]:
        _refuse_unsupported(source, model, each)


def _formula(source: Source, model: ActionModel, parsed: Any) -> Formula:
    if isinstance(parsed, pddl.Literal):
        return _atom(parsed)
    parts = [_formula(source, model, each) for each in parsed.parts]
    declared = getattr(parsed, "parameters", ())
    variables = {str(each.name): _types(source, each.type_name, model.types) for each in declared}
    holds = not isinstance(parsed, pddl.Disjunction | pddl.UniversalCondition | pddl.Falsity)
    parts = parts if holds else list(map(negated, parts))
    return Exists(variables, [each for part in parts for each in _conjuncts(part)], holds)


def _conjuncts(formula: Formula) -> Iterator[Formula]:
    if isinstance(formula, Atom) or formula.variables:
        yield formula
    elif formula.holds:
        yield from (each for part in formula.parts for each in _conjuncts(part))
    elif len(formula.parts) == 1:
        yield from _conjuncts(negated(formula.parts[0]))
    else:
        yield formula


def _ground(
    formula: Formula, objects: Mapping[str, Types], model: ActionModel, values: dict[str, str]
) -> Formula:
    """A goal with its quantifiers written out, and its equalities settled."""
    if isinstance(formula, Atom):
        atom = formula.substitute(values)
        is_true = atom.name == EQUALS and (atom.arguments[0] == atom.arguments[1]) == atom.holds
        return Exists({}, [], is_true) if atom.name == EQUALS else atom
    ranges = (of_type(objects, model, each) for each in formula.variables.values())
    chosen = (values | dict(zip(formula.variables, each, strict=True)) for each in product(*ranges))
    ways = ([_ground(part, objects, model, each) for part in formula.parts] for each in chosen)
    return Exists({}, [Exists({}, each, False) for each in ways], not formula.holds)


def _atom(literal: Any) -> Atom:
    return Atom(literal.predicate, tuple(literal.args), not literal.negated)


def _plain(atom: Atom) -> Atom:
    """Without the lines of its words."""
    return Atom(str(atom.name), tuple(map(str, atom.arguments)), atom.holds)
