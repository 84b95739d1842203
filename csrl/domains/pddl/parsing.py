"""Read PDDL with the pddl package, and refuse what goes beyond STRIPS with action costs."""

import re
import sys
from collections.abc import Iterable, Iterator
from functools import cache
from itertools import pairwise
from pathlib import Path
from typing import Any, NoReturn

from lark import UnexpectedInput
from pddl.logic import base, functions, predicates, terms
from pddl.parser.domain import DomainParser, DomainTransformer
from pddl.parser.problem import ProblemParser

from csrl.common.errors import CsrlError, did_you_mean
from csrl.common.files import read_text
from csrl.domains.pddl.task import EQUALS, OBJECT, Atom, Problem, Schema, Strips, Types

SUPPORTED = (":strips", ":typing", ":negative-preconditions", ":equality", ":action-costs")
NEEDS = {
    "or": ":disjunctive-preconditions",
    "imply": ":disjunctive-preconditions",
    "exists": ":existential-preconditions",
    "forall": ":universal-preconditions or :conditional-effects",
    "when": ":conditional-effects",
    "oneof": ":non-deterministic",
    ":derived": ":derived-predicates",
    ":durative-action": ":durative-actions",
}
"""The requirement behind each keyword, for a file that does not declare it."""
REQUIREMENTS = re.compile(r"\(\s*:requirements([^()]*)\)")
MOST_BYTES = 20_000_000
TOTAL_COST = "total-cost"

_parser = cache(lambda kind: kind())


class _Increase(functions.Increase):  # type: ignore[misc]
    """Equal only to itself. The package merges equal effects, but a repeated cost must add up."""

    __eq__, __hash__ = object.__eq__, object.__hash__


class _Transformer(DomainTransformer):  # type: ignore[misc]
    def num_effect(self, args: Any) -> Any:
        effect = super().num_effect(args)
        return _Increase(*effect.operands) if isinstance(effect, functions.Increase) else effect


class _DomainParser(DomainParser):  # type: ignore[misc]
    transformer_cls = _Transformer


def is_domain(path: Path) -> bool:
    return bool(re.search(r"\(\s*define\s*\(\s*domain\s", _text(path)))


def read_domain(path: Path) -> Strips:
    if not is_domain(path) and re.search(r"\(\s*problem\s", _text(path)):
        raise CsrlError(f"{path} is a problem. Give its domain here, and it with --problems.")
    parsed = _parse(path, _DomainParser())
    declared = {str(f.name): f.arity for f in parsed.functions if f.name != TOTAL_COST}
    strips = Strips(
        str(parsed.name),
        {str(kind): str(parent or "object") for kind, parent in parsed.types.items()},
        {str(each.name): str(each.type_tag or "object") for each in parsed.constants},
        dict(sorted((str(p.name), tuple(map(_types, p.terms))) for p in parsed.predicates)),
        declared,
        [_schema(path, each) for each in sorted(parsed.actions, key=lambda action: action.name)],
    )
    if not strips.schemas:
        raise CsrlError(f"{path} has no action.")
    for first, second in pairwise(each.name for each in strips.schemas):
        if first == second:
            _complain(path, first, f"two actions are named {first}. Rename one.")
    for schema in strips.schemas:
        atoms, known = schema.conditions + schema.effects, {*schema.parameters, *strips.constants}
        _check(path, atoms, {p: len(t) for p, t in strips.predicates.items()} | {EQUALS: 2}, known)
        _check(path, [c for c in schema.costs if isinstance(c, Atom)], declared, known)
    return strips


def read_problem(path: Path, strips: Strips) -> Problem:
    if is_domain(path):
        raise CsrlError(f"{path} is a domain, and a problem is needed here.")
    if re.search(r"\(\s*=\s", _text(path).partition(":goal")[2]):
        _complain(path, ":goal", "a goal cannot hold an equality. Remove it.")
    parsed = _parse(path, _parser(ProblemParser))
    if parsed.domain_name != strips.name:
        raise CsrlError(f"{path} is for the domain {parsed.domain_name}, not {strips.name}.")
    metric = parsed.metric
    if metric and (metric.optimization, _atom(metric.expression).name) != ("minimize", TOTAL_COST):
        _refuse(path, ":numeric-fluents, for a metric other than minimize (total-cost)", ":metric")
    objects = {str(each.name): str(each.type_tag or "object") for each in parsed.objects}
    for kind in set(objects.values()) - strips.types:
        _complain(path, kind, f"there is no type {kind}." + did_you_mean(kind, strips.types))
    facts, values = [], dict[Atom, float]()
    for each in parsed.init:
        if not isinstance(each, functions.EqualTo):
            facts += [atom for atom in _literals(path, each) if atom.holds]
            continue
        function, value = _atom(each.operands[0]), float(each.operands[1].value)
        if values.setdefault(function, value) != value:
            written = " ".join([function.name, *function.arguments])
            _complain(path, written, f"({written}) has two values. Keep one.")
    initial = values.pop(Atom(TOTAL_COST, ()), 0.0)
    goals, known = sorted(set(_literals(path, parsed.goal))), strips.constants | objects
    _check(path, facts + goals, {p: len(t) for p, t in strips.predicates.items()}, known)
    _check(path, values, strips.functions, known)
    return Problem(
        path,
        dict(sorted(known.items())),
        sorted(facts),
        goals,
        values,
        has_metric=bool(metric),
        initial_cost=initial if metric else 0.0,
    )


def _text(path: Path) -> str:
    """The file in lower case and without comments. Line numbers stay the same."""
    if path.is_file() and path.stat().st_size > MOST_BYTES:
        raise CsrlError(f"{path} is over the limit of {MOST_BYTES // 10**6} MB.")
    return re.sub(r";.*", "", read_text(path).lower())


def _parse(path: Path, parser: Any) -> Any:
    text = _text(path)
    for needed in (word for found in REQUIREMENTS.findall(text) for word in found.split()):
        if needed not in SUPPORTED:
            _refuse(path, needed, needed)
    for keyword in re.findall(rf"\(\s*({'|'.join(NEEDS)})[\s()]", text):
        _refuse(path, NEEDS[keyword], keyword)
    # Many files use a requirement that they do not declare, which the parser would refuse.
    text = REQUIREMENTS.sub(lambda found: "\n" * found[0].count("\n"), text)
    declared = " ".join([*SUPPORTED, ":numeric-fluents"])  # needed for a function as a cost
    text = re.sub(r"\(\s*domain\s[^()]*\)", rf"\g<0>(:requirements {declared})", text)
    try:
        return parser(text)
    except UnexpectedInput as error:
        found = getattr(error, "token", None) or getattr(error, "char", "the end of the file")
        line = error.line if error.line > 0 else text.count("\n") + 1
        raise CsrlError(f"{path}:{line}: syntax error at {found}.") from None
    except Exception as error:  # the parser checks much else, and has no one class for that
        raise CsrlError(f"{path}: {' '.join(str(error).split()).rstrip('.')}.") from None
    finally:
        vars(sys).pop("tracebacklimit", None)  # the parser sets this and leaves it set


def _schema(path: Path, action: Any) -> Schema:
    changes, costs = list[Atom](), list[float | Atom]()
    for effect in _conjuncts(action.effect):
        if isinstance(effect, functions.Increase) and effect.operands[0].name == TOTAL_COST:
            amount = effect.operands[1]
            is_number = isinstance(amount, functions.NumericValue)
            if not is_number and not isinstance(amount, functions.NumericFunction):
                _refuse(path, ":numeric-fluents, for arithmetic in a cost", str(action.name))
            costs.append(float(amount.value) if is_number else _atom(amount))
        else:
            changes += _literals(path, effect)
    parameters = {f"?{each.name}": _types(each) for each in action.parameters}
    return Schema(
        str(action.name), parameters, list(_literals(path, action.precondition)), changes, costs
    )


def _conjuncts(formula: Any) -> Iterator[Any]:
    if isinstance(formula, base.And | base.Or):  # the parser reads () as an empty Or
        for each in formula.operands:
            yield from _conjuncts(each)
    elif formula is not None:
        yield formula


def _literals(path: Path, formula: Any) -> Iterator[Atom]:
    for each in _conjuncts(formula):
        inner = each.argument if (negated := isinstance(each, base.Not)) else each
        if isinstance(inner, predicates.Predicate):
            yield _atom(inner)._replace(holds=not negated)
        elif isinstance(inner, predicates.EqualTo):
            yield Atom(EQUALS, (_term(inner.left), _term(inner.right)), not negated)
        else:
            numeric = isinstance(inner, functions.FunctionExpression)
            _refuse(path, f"{':numeric-fluents' if numeric else NEEDS['or']}, for {each}", "")


def _atom(formula: Any) -> Atom:
    return Atom(str(getattr(formula, "name", "")), tuple(map(_term, getattr(formula, "terms", ()))))


def _term(term: Any) -> str:
    return f"?{term.name}" if isinstance(term, terms.Variable) else str(term.name)


def _types(term: Any) -> Types:
    return frozenset(map(str, term.type_tags)) or OBJECT


def _check(path: Path, atoms: Iterable[Atom], arities: dict[str, int], known: Any) -> None:
    for name, arguments, _ in atoms:
        if name not in arities:
            _complain(path, name, f"{name} is not declared." + did_you_mean(name, arities))
        if arities[name] != len(arguments):
            written = " ".join([name, *arguments])
            _complain(path, written, f"({written}) needs {arities[name]} arguments.")
        for each in arguments:
            if each not in known:
                _complain(path, each, f"{each} is not declared." + did_you_mean(each, known))


def _complain(path: Path, words: str, cause: str) -> NoReturn:
    """Raise an error that names the file, and the first line in it that holds the words."""
    text = _text(path)
    found = words and re.search(rf"(?<![\w-]){re.escape(words)}(?![\w-])", text)
    where = f"{path}:{text.count(chr(10), 0, found.start()) + 1}" if found else path
    raise CsrlError(f"{where}: {cause}")


def _refuse(path: Path, needed: str, words: str) -> NoReturn:
    _complain(path, words, f"this needs {needed}, and csrl reads only {' '.join(SUPPORTED)}.")
