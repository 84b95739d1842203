"""Order the goals of a conjunction so that few bindings are tried, as a database would."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from math import prod
from typing import Generic, NamedTuple, TypeVar

from csrl.domains.pddl import vocabulary as forms
from csrl.domains.pddl.task import Problem
from csrl.domains.pddl.vocabulary import Vocabulary

Item = TypeVar("Item")


class Goal(NamedTuple, Generic[Item]):
    item: Item
    variables: tuple[str, ...]
    """The variable in each argument, or "" for a constant."""
    relation: str | None
    """The test that can bind its variables. With None, the goal waits until they are bound."""
    is_late: bool = False
    """It binds variables only once no other goal can."""


class Sizes:
    """How many answers to expect of each test, going by the start of one problem."""

    def __init__(self, words: Vocabulary, problem: Problem | None) -> None:
        rows = defaultdict[str, list[tuple[str, ...]]](list)
        self._objects = len(problem.objects) if problem else 10
        for atom in problem.facts if problem else ():
            rows[words.name(atom.name)].append(atom.arguments)
        for atom in problem.goals if problem else ():
            for form in (forms.GOAL, forms.LACKS) if (forms.GOAL, atom.name) in words.tests else ():
                rows[words.name(atom.name, form)].append(atom.arguments)
        self._counts = {name: len(each) for name, each in rows.items()}
        self._distinct = {
            n: [len(set(c)) for c in zip(*each, strict=True)] for n, each in rows.items()
        }
        for test in words.tests.values():
            if test.form == forms.TYPE and problem:
                self._counts[test.name] = len(problem.of_type(words.model, words.kinds[test.about]))
                self._distinct[test.name] = [max(self._counts[test.name], 1)]
            elif test.form in (forms.TYPE, forms.REACHES, forms.NEARER):
                self._counts[test.name] = self._objects ** len(test.sorts)

    def answers(self, goal: Goal[Item], bound: set[str]) -> float:
        assert goal.relation
        distinct = self._distinct.get(goal.relation) or [self._objects] * len(goal.variables)
        places = zip(goal.variables, distinct, strict=True)
        known = prod(values for variable, values in places if not variable or variable in bound)
        return self._counts.get(goal.relation, 1) / known


def cheapest_first(
    goals: Sequence[Goal[Item]], bound: Iterable[str], sizes: Sizes
) -> tuple[list[Goal[Item]], list[Goal[Item]]]:
    """The goals in order, and those whose variables nothing binds. Fully bound goals go first."""
    waiting, known, ordered = list(goals), {"", *bound}, list[Goal[Item]]()
    while True:
        checks = [goal for goal in waiting if known.issuperset(goal.variables)]
        finders = [goal for goal in waiting if goal.relation]
        if checks:
            best = min(checks, key=lambda goal: goal.relation is None)
        elif finders:
            best = min(finders, key=lambda goal: (goal.is_late, sizes.answers(goal, known)))
        else:
            return ordered, waiting
        waiting.remove(best)
        ordered.append(best)
        known.update(best.variables)


def independent(goals: Sequence[Goal[Item]], bound: set[str]) -> list[list[Goal[Item]]]:
    """The goals in groups that share no unbound variable, each group in the order given."""
    groups: list[tuple[set[str], list[int]]] = []
    for place, goal in enumerate(goals):
        own = set(goal.variables) - bound - {""}
        linked = [each for each in groups if each[0] & own]
        groups = [each for each in groups if each not in linked]
        places = sorted([place, *(i for _, each in linked for i in each)])
        groups.append((own.union(*(names for names, _ in linked)), places))
    return [[goals[i] for i in places] for places in sorted(each for _, each in groups)]
