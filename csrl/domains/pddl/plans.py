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
    """Each is written (action object ...). The list is empty unless the goal was reached."""
    cost: float
    backtracks: int
    skipped: int
    """The rules' choices that were passed over to avoid a loop, each once for its state."""
    unruled: int
    """The steps that no rule chose."""
    units: float
    tallies: Counter[tuple[str, Any]]
    cost_scale: float
    """The largest of 1, the problem's initial cost and the most that a step can cost."""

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
            "skipped": self.skipped,
            "units": self.units,
        }


def verdict(plans: Sequence[Plan]) -> str | None:
    """A sentence on where the search had to help the rules, or None if it never did."""
    helped = sum(any([plan.skipped, plan.backtracks, plan.unruled]) for plan in plans)
    if not helped:
        return None
    reasons = {
        "they go round a loop": any(plan.skipped for plan in plans),
        "some steps had to be taken back": any(plan.backtracks for plan in plans),
        "no rule chose some of the steps": any(plan.unruled for plan in plans),
    }
    where = f" in {helped:,} of {len(plans):,} problems" if len(plans) > 1 else ""
    why = ", and ".join(reason for reason, holds in reasons.items() if holds)
    # Outside the search, ties and gaps in the rules are settled at random, and may go well.
    return f"The rules alone would not reach the goal{where}, except by chance: {why}."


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
        # From the first test that is paid or takes the whole action, the order must not change.
        first = next(
            (i for i, t in enumerate(rest) if t.units or ACTION in t.goal.variables), len(rest)
        )
        name = functor(shape.shape) or unquote(shape.shape)
        schema = self._schemas[name]
        given = dict(zip(schema.parameters, shape.shape.arguments, strict=True))
        needs = []
        for test, arguments, holds in self.words.conditions(schema):
            if holds and test != EQUALS:
                terms = [given.get(each) or Term([quote(each)]) for each in arguments]
                goal = joined([STATE, *terms], ",", f"{test}(", ")")
                needs.append(Literal(goal, goal))
        ordered, waiting = self._ordered([*needs, *rest[:first]], set(), [shape, *rest[first:]])
        return (shape, *ordered, LEGAL, *waiting, *rest[first:])

    def _ordered(
        self, literals: Sequence[Literal], bound: set[str], others: Sequence[Literal]
    ) -> tuple[list[Literal], list[Literal]]:
        """The literals in order, and those that must wait. `others` are the rest of the rule."""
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
