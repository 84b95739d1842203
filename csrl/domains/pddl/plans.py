"""Rules rewritten to find their actions quickly, and the plans that they lead to."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Any

from csrl.domains.pddl.ordering import Goal, Sizes, cheapest_first
from csrl.domains.pddl.task import EQUALS
from csrl.domains.pddl.vocabulary import Vocabulary
from csrl.logic.literals import LEGAL, TRUE, Body, Kind, Literal, negation, once, variables
from csrl.logic.terms import ACTION, STATE, Term, Variable, joined
from csrl.logic.values import functor, quote, unquote

LIMIT = 20_000
"""The steps that may be tried for one problem, those taken back included."""


@dataclass(frozen=True)
class Plan:
    problem: Path
    ending: str
    """`goal`, `limit`, or `exhausted` if every state that can be reached was tried."""
    actions: list[str]
    """As (action object ...). None are given unless they reach the goal."""
    cost: float
    backtracks: int
    unruled: int
    """The steps that no rule chose."""
    units: float
    tallies: Counter[tuple[str, Any]]

    @property
    def solved(self) -> bool:
        return self.ending == "goal"

    def figures(self) -> dict[str, Any]:
        found = {"length": len(self.actions), "cost": self.cost, "unruled": self.unruled}
        return {
            "problem": str(self.problem),
            "solved": self.solved,
            **(found if self.solved else dict.fromkeys(found)),
            "backtracks": self.backtracks,
            "units": self.units,
        }


class Rewriter:
    """Joins a rule's free tests with its action's preconditions, in the cheapest order."""

    def __init__(self, words: Vocabulary, sizes: Sizes) -> None:
        self.words, self.sizes = words, sizes
        self._relations = {test.name for test in words.tests.values()}
        self._schemas = {words.actions[each.name]: each for each in words.strips.schemas}

    def rewrite(self, body: Body) -> Body:
        shape = next((literal for literal in body if literal.shape), None)
        if shape is None or shape.shape is None:
            return body
        rest = [each for each in body if each.goal not in (shape.goal, LEGAL.goal, TRUE.goal)]
        # What is paid for, or asks about the whole action, keeps its order and comes last.
        first = next(
            (i for i, t in enumerate(rest) if t.units or ACTION in t.goal.variables), len(rest)
        )
        name = functor(shape.shape) or unquote(shape.shape)
        schema = self._schemas[name]
        given = dict(zip(schema.parameters, shape.shape.arguments, strict=True))
        needs = [
            joined(
                [STATE, *(given.get(x) or Term([quote(x)]) for x in arguments)],
                ",",
                f"{test}(",
                ")",
            )
            for test, arguments, holds in self.words.conditions(schema)
            if holds and test != EQUALS
        ]
        free = [*(Literal(goal, goal) for goal in needs), *rest[:first]]
        ordered, waiting = self._ordered(free, set(), [shape, *rest[first:]])
        return (shape, *ordered, LEGAL, *waiting, *rest[first:])

    def _ordered(
        self, literals: Sequence[Literal], bound: set[str], others: Sequence[Literal]
    ) -> tuple[list[Literal], list[Literal]]:
        """`others` need the variables too."""
        tests = [*others, *(each for each in literals if each.kind is not Kind.NEGATION)]
        shared = bound | {variable.text for variable in variables(tests)}
        goals = [self._goal(each, shared) for each in literals]
        ordered, waiting = cheapest_first(goals, bound, self.sizes)
        found, known = [], set(bound)
        for place, (literal, names, relation) in enumerate(ordered):
            later = chain(others, (goal.item for goal in [*ordered[place + 1 :], *waiting]))
            if literal.kind is Kind.NEGATION:
                parts = [each for each in literal.parts if each != TRUE]
                literal = negation([*chain(*self._ordered(parts, known, []))])
            elif relation and not {v.text for v in variables(later)} & ({*names} - known):
                literal = once([literal])  # another answer would change nothing
            found.append(literal)
            known |= {*names}
        return found, [goal.item for goal in waiting]

    def _goal(self, literal: Literal, shared: set[str]) -> Goal[Literal]:
        goal = literal.goal
        if literal.kind is Kind.TEST and functor(goal) in self._relations:
            names = (each.text if isinstance(each, Variable) else "" for each in goal.arguments[1:])
            return Goal(literal, tuple(names), functor(goal))
        own = (each.text for each in goal.variables if each != STATE)
        return Goal(literal, tuple(each for each in own if each in shared), None)
