"""Read back a protocol that was exported as Prolog, and perhaps edited. It is never run."""

import re
from contextlib import closing
from pathlib import Path

import msgspec
from msgspec import Struct, structs

from csrl.common.errors import CsrlError, did_you_mean
from csrl.common.files import read_text
from csrl.domains.prolog.engine import Engine
from csrl.domains.table.cells import day
from csrl.domains.table.relays import read_relay
from csrl.domains.table.running import Protocol, write_relay, write_rule
from csrl.domains.table.tests import Addend, Test, negated, read_test
from csrl.logic.literals import APART, Kind, Literal, term_from_text
from csrl.logic.reader import NOT, read_term
from csrl.logic.terms import ACTION, STATE, Term, Variable
from csrl.logic.values import constant, functor, number_term, unquote
from csrl.policies.model import Model, Training
from csrl.policies.origin import Origin
from csrl.policies.rules import Rule, RuleList
from csrl.policies.schema import Amount, Schema

FORMS = {
    "above": "above(State, 'column', Cut)",
    "equals": "equals(State, 'column', 'category')",
    "score_above": "score_above(State, [points('column', 2), points('other', 'category', 5)], Cut)",
}


class ProtocolTerms(Struct):
    """All of a model that the rules do not say."""

    cost: Amount
    origin: Origin
    tests: list[Literal]
    """The user's own tests, with their prices."""


def protocol_terms(model: Model) -> ProtocolTerms:
    schema = model.origin.table
    assert schema
    tests = (each.test for rule in Protocol(model.policy, schema).conditions for each in rule)
    own = [t for t in tests if not (read_test(t.goal, schema) or read_relay(t.goal, schema))]
    return ProtocolTerms(model.cost, model.origin, own)


def first_goal(goal: Term) -> Term:
    """A user's test without its cut."""
    return goal.arguments[0] if goal.frame[0].strip() == "(" else goal


def read_protocol(path: Path) -> Model:
    lines = read_text(path).splitlines()
    with closing(Engine()) as engine:
        read = engine.call("read_protocol", str(path))
    try:
        terms = msgspec.json.decode(read["terms"], type=ProtocolTerms, dec_hook=term_from_text)
    except msgspec.MsgspecError as error:
        raise CsrlError(
            f"{path}: protocol_terms/1 has been changed ({error}). Export it again."
        ) from None
    if not (read["rules"] and terms.origin.table):
        raise CsrlError(f"{path} has no rule. Add one, such as protocol_rule(State, 'yes').")
    rules, reader = [], _Reader(terms.origin.table, terms.tests)
    for number, (line, answer, goals) in enumerate(read["rules"], 1):
        try:
            if bool(goals) == (is_last := number == len(read["rules"])):
                raise CsrlError(
                    "the last rule must have no condition, so that each case gets an answer."
                    if is_last
                    else "this rule has no condition, so the rules after it would never be tried."
                )
            rules.append(reader.rule(read_term(answer), _regrouped(goals)))
        except CsrlError as error:
            # An export has each condition on a line of its own, after the rule's first.
            own = lines[line : line + len(goals)]
            is_spread = lines[line - 1].rstrip().endswith(":-") and all(map(_is_one_goal, own))
            raise CsrlError(f"{path}:{line + reader.place * is_spread}: {error}") from None
    policy = RuleList(rules, read["budget"]).without_figures()
    return Model(cost=terms.cost, origin=terms.origin, policy=policy, training=Training("hand"))


def _regrouped(goals: list[str]) -> list[str]:
    """Prolog does not keep the brackets round a user's test and its cut, if they end a rule."""
    return [*goals[:-3], f"({','.join(goals[-3:])})"] if goals[-3:][1:2] == ["true"] else goals


def _is_one_goal(line: str) -> bool:
    return bool(re.search(r"\)\s*[,.]\s*(%.*)?$", line))


class _Reader:
    def __init__(self, schema: Schema, own_tests: list[Literal]) -> None:
        self.schema, self.own_tests = schema, own_tests
        self.place = 0
        """Of the condition that is being read, from 1."""

    def rule(self, answer: Term, goals: list[str]) -> Rule:
        schema, conditions = self.schema, list[Literal]()
        for self.place, goal in enumerate(map(read_term, goals), 1):
            if answer == ACTION and self.place == len(goals):
                if relay := len(goal.arguments) == 3 and read_relay(goal, schema):
                    self.place = 0
                    return write_relay(relay.literal(schema), conditions)
                break
            conditions.append(self._condition(goal))
        self.place = 0
        if unquote(answer) not in schema.answers or answer.variables:
            listed = ", ".join(map(repr, schema.answers[:20]))
            raise CsrlError(f"a rule's answer is one of {listed}, in quotes.")
        return write_rule(unquote(answer), conditions)

    def _condition(self, goal: Term) -> Literal:
        if goal.frame[0] == NOT:
            if (
                inner := self._condition(read_term(goal.arguments[0].text.strip()))
            ).kind is Kind.NEGATION:
                return inner.parts[0]
            return negated(inner, self.schema)
        if (name := functor(goal) or "") not in FORMS:
            return self._own_test(goal)
        if len(goal.arguments) != 3 or goal.variables != (STATE,) or goal.arguments[0] != STATE:
            raise CsrlError(f"write {FORMS[name]}, with names in quotes.")
        _, subject, value = goal.arguments
        if name == "equals":
            return Test((self._addend(subject, value),)).literal(self.schema)
        if name == "above":
            addend = self._addend(subject)
            is_date = self.schema.columns[addend.column].date
            if (cut := day(unquote(value)) if is_date else _number(value)) is None:
                raise CsrlError(f"{value} is no date. Write it like '2021-03-25', in quotes.")
            return Test((addend,), cut).literal(self.schema)
        terms = [each.arguments if functor(each) == "points" else () for each in subject.arguments]
        if len(terms) < 2 or any(len(each) not in (2, 3) for each in terms):
            raise CsrlError(f"write {FORMS[name]}, with two terms or more.")
        addends = (self._addend(*each[:-1])._replace(points=_number(each[-1])) for each in terms)
        return Test(tuple(addends), _number(value)).literal(self.schema)

    def _addend(self, name: Term, category: Term | None = None) -> Addend:
        title, places = unquote(name), self.schema.places
        if title not in places:
            raise CsrlError(f"there is no priced column {title}." + did_you_mean(title, places))
        categories = self.schema.columns[places[title]].categories
        if (categories is None) != (category is None):
            kind, test = ("numbers", "above") if categories is None else ("categories", "equals")
            raise CsrlError(f"{title} holds {kind}, so write {FORMS[test]}.")
        if categories is None or category is None:
            return Addend(places[title])
        if not isinstance(constant(category), str) or unquote(category) not in categories:
            listed = ", ".join(map(repr, categories))
            raise CsrlError(f"{category} is no category of {title}. Write one of {listed}.")
        return Addend(places[title], categories.index(unquote(category)))

    def _own_test(self, goal: Term) -> Literal:
        """Only a test that the protocol had can be priced. Its cut may have been changed."""
        for test in self.own_tests:
            if _pattern(test.goal) == _pattern(goal):
                if first_goal(goal) is goal:
                    return test
                first, _, comparison = test.goal.arguments
                cut = number_term(_number(goal.arguments[-1].arguments[-1]))
                own = f"({first}{APART}{comparison.arguments[0]}> {cut})"
                label = Term([f"{test.label.text.rpartition(' > ')[0]} > {cut}"])
                return structs.replace(test, goal=read_term(own), label=label)
        name, known = (
            functor(first_goal(goal)) or goal.text,
            [functor(first_goal(t.goal)) or "" for t in self.own_tests],
        )
        raise CsrlError(
            f"{goal} is no condition of this protocol." + did_you_mean(name, [*FORMS, *known])
        )


def _pattern(goal: Term) -> str:
    """The goal, whatever its variables are called, its atoms are quoted, and its cut is."""
    is_cut = first_goal(goal) is not goal and goal.arguments[-1].frame == ("", ">", "")
    parts = [*goal.arguments[:-1], goal.arguments[-1].arguments[0]] if is_cut else [goal]
    names = {each: Variable(f"_{n}") for n, each in enumerate(goal.variables) if each != STATE}
    return repr([constant(each.substitute(names)) for each in parts])


def _number(term: Term) -> float:
    if isinstance(value := constant(term), int | float) and abs(value) < 1e150:
        return float(value)
    raise CsrlError(f"{term} is not a number. Write it like 26.5, with a point and no quotes.")
