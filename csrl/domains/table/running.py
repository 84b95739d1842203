"""Run a protocol by the Python runner, once for each group of cases that answer alike.

A protocol is a rule list in which each rule names one answer, or ends with a column that holds it.
The last names an answer, and has no condition.
"""

from collections.abc import Callable, Collection, Iterable
from dataclasses import replace
from functools import cache, cached_property
from typing import Any, NamedTuple

import numpy as np
from msgspec import Struct

from csrl.common.errors import CsrlError
from csrl.common.statistics import Floats
from csrl.domains.table.cases import Cases, Indices
from csrl.domains.table.relays import NO_ANSWER, read_relay
from csrl.domains.table.tests import Truths, UserTests, read_test
from csrl.logic.literals import LEGAL, TRUE, Kind, Literal, equality, negation, variables
from csrl.logic.reader import read_term
from csrl.logic.terms import ACTION, Term
from csrl.logic.values import quote
from csrl.policies.explanation import Step
from csrl.policies.meter import Meter
from csrl.policies.model import Policy
from csrl.policies.program import Writer, load
from csrl.policies.rules import Rule, RuleList
from csrl.policies.schema import Flow, Schema


class CaseSet(NamedTuple):
    """The labelled cases that a table gives to a learner, in place of a simulator."""

    cases: Cases
    user: UserTests | None
    unpriced: list[str]
    """The columns that no protocol may use."""


class Condition(NamedTuple):
    test: Literal
    negated: bool
    columns: tuple[int, ...]


class Run(NamedTuple):
    """The result of a protocol on many cases. Each array has an entry for each case."""

    answers: Indices
    prices: Floats
    bought: dict[str, Indices]
    """For each column or fee: 1 if it was paid for first, 2 if second, and so on, or 0 if never."""
    flows: list[Flow]
    rules: Indices
    """The index of the rule that decided."""


Fetch = Callable[[Collection[int], Indices], None]
"""Fills in some columns of some rows, for cases whose values take work to find."""


class Advice(Struct):
    """For one case: the answer, or else the column to read next."""

    answer: str | None
    next: str | None
    price: float
    """The price of the next column, including its fees that are still unpaid."""
    spent: float
    """The price of all that the protocol has read so far."""
    tests: list[str]
    missing: list[str]
    rule: int | None


class UnknownColumnError(Exception):
    pass


def answer_literal(answer: str) -> Literal:
    return equality(ACTION, Term([quote(answer)]))


def write_rule(answer: str, conditions: Iterable[Literal]) -> Rule:
    return Rule((answer_literal(answer), LEGAL, *conditions))


def write_relay(relay: Literal, conditions: Iterable[Literal]) -> Rule:
    return Rule((TRUE, LEGAL, *conditions, relay))


def condition(literal: Literal, schema: Schema) -> Condition:
    negated = literal.kind is Kind.NEGATION and len(literal.parts) == 1
    test = literal.parts[0] if negated else literal
    places = schema.places
    columns = tuple(places[key] for key, _ in test.keys if key in places)
    own, relay = read_test(test.goal, schema), read_relay(test.goal, schema)
    read = own.columns if own else [relay.column] if relay else None
    if test.kind is not Kind.TEST or test.cost or (read and test.keys != schema.keys(read)):
        raise CsrlError(f"{test.goal} is not a test of the table at the model's prices.")
    return Condition(test, negated, columns)


class _Tracing(Meter):
    """A meter that records each condition reached: its rule, its index, and the units paid."""

    def __init__(self, *terms: Any) -> None:
        super().__init__(*terms)
        self.trace: list[tuple[int, int, float]] = []

    def ask(self, name: str, rule: int, place: int, **price: Any) -> Any:  # type: ignore[override]
        before = self.units
        try:
            return super().ask(name, rule, place, **price)
        finally:
            self.trace.append((rule, place, self.units - before))


class Protocol:
    def __init__(self, policy: Policy, schema: Schema, user: UserTests | None = None) -> None:
        heads = [tuple(each.goal for each in write_rule(a, ()).body) for a in schema.answers]
        rules = policy.rules if isinstance(policy, RuleList) else []
        starts = [tuple(literal.goal for literal in rule.body[:2]) for rule in rules]
        self.relays = [read_relay(rule.body[-1].goal, schema) for rule in rules]
        """For each rule, the column that gives its answer. Reading it is its last condition."""
        is_whole = all(
            (start == (TRUE.goal, LEGAL.goal) if relay else start in heads)
            and ACTION not in variables(rule.body[2 : -1 if relay else None])
            for rule, start, relay in zip(rules, starts, self.relays, strict=True)
        )
        if not rules or not is_whole or rules[-1].body[2:]:
            raise CsrlError(
                "it is not a protocol for a table: each rule must give one of the table's "
                "answers, and the last must have no condition."
            )
        self.schema, self.user, self.budget = schema, user, policy.budget
        self.answers = [heads.index(start) if start in heads else NO_ANSWER for start in starts]
        self.conditions = [[condition(each, schema) for each in rule.body[2:]] for rule in rules]

    @property
    def columns(self) -> list[int]:
        """The indices of the columns that the protocol may read."""
        read = (place for rule in self.conditions for each in rule for place in each.columns)
        return list(dict.fromkeys(read))

    def run(self, cases: Cases, fetch: Fetch | None = None) -> Run:
        deciding, prices = np.zeros(len(cases), np.intp), np.zeros(len(cases))
        bought = {key: np.zeros_like(deciding) for key in self._program[1]}
        flows = [Flow([0] * (len(each) + 1), [0.0] * len(each), []) for each in self.conditions]
        holds = self._holds(cases)
        groups = [(np.arange(len(cases)), dict[Term, bool]())] * bool(len(cases))
        while groups:
            rows, known = groups.pop()

            def ask(condition: Condition, known: dict[Term, bool] = known) -> bool:
                """Answer for the group's first case. Cases that differ move to a new group."""
                nonlocal rows
                if (test := condition.test).goal not in known:
                    if fetch:
                        fetch(condition.columns, rows)
                    current = self._holds(replace(cases)) if fetch else holds
                    truths = current(test, rows)
                    if not (alike := truths == truths[0]).all():
                        groups.append((rows[~alike], known | {test.goal: not truths[0]}))
                    rows, known[test.goal] = rows[alike], bool(truths[0])
                return known[test.goal]

            meter = self._meter(ask)
            rule = self._decide(meter)
            deciding[rows], prices[rows] = rule, meter.units
            for turn, key in enumerate((each for each in meter.paid if each in bought), 1):
                bought[key][rows] = turn
            for asked, place, units in meter.trace:
                flows[asked].reached[place] += len(rows)
                flows[asked].paid[place] += units * len(rows)
            flows[rule].reached[-1] += len(rows)
        answers = self._answers(replace(cases) if fetch else cases, deciding)
        for rule, flow in enumerate(flows if len(cases.truth) else ()):
            truth, given = cases.truth[deciding == rule], answers[deciding == rule]
            outcomes = np.bincount(truth, minlength=len(self.schema.classes)).tolist()
            flows[rule] = Flow(flow.reached, flow.paid, outcomes, int((truth == given).sum()))
        return Run(answers, prices, bought, flows, deciding)

    def advise(self, case: Cases, known: Collection[int]) -> tuple[Advice, list[Step]]:
        """Run one case until it needs an unknown column. Also gives the tests that ran."""
        schema, steps, holds = self.schema, dict[Term, Step](), self._holds(case)
        paid: dict[str, float] = {}

        def ask(condition: Condition) -> bool:
            test, before = condition.test, sum(paid.values())
            for place in condition.columns:
                if place not in known:
                    raise UnknownColumnError(place)
                paid.update(schema.keys([place]))
            paid.update(test.keys)
            if test.goal not in steps:
                found = bool(holds(test, np.arange(1))[0])
                steps[test.goal] = Step(test.label.text, None, found, sum(paid.values()) - before)
            return steps[test.goal].holds

        answer = wanted = number = None
        due = 0.0
        try:
            rule = self._decide(self._meter(ask))
            answer, number = schema.answers[self._answers(case, np.array([rule]))[0]], rule + 1
        except UnknownColumnError as unknown:
            wanted = schema.columns[unknown.args[0]].name
            due = sum(price for key, price in schema.keys(unknown.args) if key not in paid)
        places, spent = schema.places, round(sum(paid.values()), 10)
        read = [key for key in paid if key in places]
        missing = [name for name in read if np.isnan(case.values[0, places[name]])]
        advice = Advice(answer, wanted, round(due, 10), spent, read, missing, number)
        return advice, list(steps.values())

    def _answers(self, cases: Cases, deciding: Indices) -> Indices:
        answers = np.array(self.answers)[deciding]
        for rule, relay in enumerate(self.relays):
            if relay:
                answers[deciding == rule] = relay.said(cases.filled[deciding == rule])
        return answers

    @cached_property
    def _program(self) -> tuple[Callable[..., Any], dict[str, float]]:
        """The compiled rules and their prices. Each condition is a call holds(rule, index)."""
        rules = []
        for number, conditions in enumerate(self.conditions):
            asked = []
            for place, (test, negated, _) in enumerate(conditions):
                goal = read_term(f"holds(State,{number},{place})")
                literal = Literal(goal, goal, keys=tuple((quote(k), p) for k, p in test.keys))
                asked.append(negation([literal]) if negated else literal)
            rules.append(Rule((LEGAL, *asked)))
        writer = Writer()
        return load(writer.source(RuleList(rules, self.budget)))["choose"], writer.prices

    def _meter(self, ask: Callable[[Condition], bool]) -> _Tracing:
        tests = {"holds": lambda _, rule, place: ask(self.conditions[rule][place])}
        return _Tracing(None, tests, self._program[1], self.budget)

    def _decide(self, meter: Meter) -> int:
        """The index of the rule that decides. Only that is needed, so the action is a dummy."""
        return self._program[0](None, [None], meter)[1] - 1

    def _holds(self, cases: Cases) -> Callable[[Literal, Indices], Truths]:
        """Built-in tests run once on all cases. A user's tests run only on the rows asked."""

        @cache
        def of_all(goal: Term) -> Truths | None:
            if relay := read_relay(goal, cases.schema):
                return relay.said(cases.filled) != NO_ANSWER
            own = read_test(goal, cases.schema)
            return own.holds(cases.filled) if own else None

        def holds(test: Literal, rows: Indices) -> Truths:
            if (truths := of_all(test.goal)) is not None:
                return truths[rows]
            if self.user is None:
                raise CsrlError(
                    f"{test.goal} is not a test of the table. Give its file with --tests."
                )
            return self.user.holds(test, cases.filled[rows])

        return holds
