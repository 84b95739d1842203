"""Run a protocol: on one case by the interpreter, or on many at once by the same plan.

A protocol is a rule list in which each rule names one answer, and the last has no condition.
"""

from collections.abc import Collection, Iterable, Sequence
from math import inf
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from msgspec import Struct

from csrl.common.errors import CsrlError
from csrl.common.statistics import Floats
from csrl.domains.table.cases import Cases, Indices
from csrl.domains.table.tests import Truths, read_test
from csrl.logic.interpreter import ROUNDING, Actions, decide
from csrl.logic.literals import LEGAL, Kind, Literal, equality
from csrl.logic.terms import ACTION, Term
from csrl.logic.values import quote
from csrl.policies.explanation import Step
from csrl.policies.model import Policy
from csrl.policies.rules import Rule, RuleList
from csrl.policies.schema import Flow, Schema

if TYPE_CHECKING:
    from csrl.domains.table.user_tests import UserTests


class Condition(NamedTuple):
    test: Literal
    negated: bool
    columns: tuple[int, ...]


class Run(NamedTuple):
    """The arrays have an entry for each case."""

    answers: Indices
    prices: Floats
    bought: dict[str, Indices]
    """For each key, the turn at which it was paid for, from 1, or else 0."""
    flows: list[Flow]


class Advice(Struct):
    """For one case: the answer, or else the column to read next."""

    answer: str | None
    next: str | None
    price: float
    """Of the next column, with those of its fees that are still to be paid."""
    spent: float
    """On what the protocol has read so far."""
    tests: list[str]
    missing: list[str]
    rule: int | None


class UnknownColumnError(Exception):
    pass


def answer_literal(answer: str) -> Literal:
    return equality(ACTION, Term([quote(answer)]))


def write_rule(answer: str, conditions: Iterable[Literal]) -> Rule:
    return Rule((answer_literal(answer), LEGAL, *conditions))


def condition(literal: Literal, schema: Schema) -> Condition:
    negated = literal.kind is Kind.NEGATION and len(literal.parts) == 1
    test = literal.parts[0] if negated else literal
    places = schema.places
    columns = tuple(places[key] for key, _ in test.keys if key in places)
    own = read_test(test.goal, schema)
    if test.kind is not Kind.TEST or test.cost or (own and test.keys != schema.keys(own.columns)):
        raise CsrlError(f"{test.goal} is not a test of the table at the model's prices.")
    return Condition(test, negated, columns)


def holds(test: Literal, cases: Cases, rows: Indices, user: "UserTests | None") -> Truths:
    if own := read_test(test.goal, cases.schema):
        return own.holds(cases.filled)[rows]
    if user is None:
        raise CsrlError(f"{test.goal} is not a test of the table. Give its file with --tests.")
    return user.holds(test, cases.filled[rows])


class Protocol:
    def __init__(self, policy: Policy, schema: Schema, user: "UserTests | None" = None) -> None:
        heads = [tuple(each.goal for each in write_rule(a, ()).body) for a in schema.answers]
        rules = policy.rules if isinstance(policy, RuleList) else []
        starts = [tuple(literal.goal for literal in rule.body[:2]) for rule in rules]
        if not rules or not set(starts) <= set(heads) or rules[-1].body[2:]:
            raise CsrlError(
                "it is not a protocol for a table: each rule must give one of the table's "
                "answers, and the last must have no condition."
            )
        self.schema, self.user, self.rules = schema, user, rules
        self.budget = inf if policy.budget is None else policy.budget
        self.answers = [heads.index(start) for start in starts]
        self.conditions = [[condition(each, schema) for each in rule.body[2:]] for rule in rules]

    @property
    def columns(self) -> list[int]:
        """Those that it may read."""
        read = (place for rule in self.conditions for each in rule for place in each.columns)
        return list(dict.fromkeys(read))

    def run(self, cases: Cases) -> Run:
        answers, prices = np.full(len(cases), -1), np.zeros(len(cases))
        bought: dict[str, Indices] = {}
        flows, turn = [], 0
        for answer, conditions in zip(self.answers, self.conditions, strict=True):
            rows, reached, paid = np.flatnonzero(answers < 0), [], []
            for test, negated, _ in conditions:
                reached.append(len(rows))
                due = np.zeros(len(rows))
                for key, price in test.keys:
                    due += price * (bought.setdefault(key, np.zeros_like(answers))[rows] == 0)
                affordable = prices[rows] + due <= self.budget * (1 + ROUNDING)
                rows, due = rows[affordable], due[affordable]
                prices[rows] += due
                paid.append(float(due.sum()))
                for key, _ in test.keys:
                    turn += 1
                    bought[key][rows[bought[key][rows] == 0]] = turn
                rows = rows[holds(test, cases, rows, self.user) != negated]
            answers[rows] = answer
            truth = cases.truth[rows] if len(cases.truth) else cases.truth
            outcomes = np.bincount(truth, minlength=len(self.schema.classes)).tolist()
            flows.append(Flow([*reached, len(rows)], paid, outcomes))
        return Run(answers, prices, bought, flows)

    def advise(self, case: Cases, known: Collection[int]) -> tuple[Advice, list[Step]]:
        """Go as far as the known columns of one case allow. Also gives each test that ran."""
        schema, steps = self.schema, list[Step]()
        by_goal = {each.test.goal: each for rule in self.conditions for each in rule}
        paid: dict[str, float] = {}

        def solve(goal: Term) -> Sequence[Term]:
            test, _, columns = by_goal[goal]
            before = sum(paid.values())
            for place in columns:
                if place not in known:
                    raise UnknownColumnError(place)
                paid.update(schema.keys([place]))
            paid.update(test.keys)
            found = bool(holds(test, case, np.arange(1), self.user)[0])
            steps.append(Step(test.label.text, None, found, sum(paid.values()) - before))
            return [goal] * found

        actions = [Term([quote(answer)]) for answer in schema.answers]
        answer = wanted = rule = None
        due = 0.0
        try:
            bodies = [each.body for each in self.rules]
            action, spent, rule = decide(bodies, Actions(actions, actions), solve, self.budget)
            answer = schema.answers[actions.index(action)]
        except UnknownColumnError as unknown:
            wanted, spent = schema.columns[unknown.args[0]].name, sum(paid.values())
            due = sum(price for key, price in schema.keys(unknown.args) if key not in paid)
        places = schema.places
        read = [key for key in paid if key in places]
        missing = [name for name in read if np.isnan(case.values[0, places[name]])]
        return Advice(answer, wanted, round(due, 10), round(spent, 10), read, missing, rule), steps
