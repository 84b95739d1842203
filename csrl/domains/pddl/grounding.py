"""A small STRIPS problem with its actions written out, and short plans for one goal at a time."""

from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Iterator
from math import prod
from typing import NamedTuple

from csrl.domains.pddl.task import EQUALS, ActionModel, Atom, Problem, Schema


class Step(NamedTuple):
    """An action with its objects. The sets of facts are bits."""

    schema: Schema
    values: dict[str, str]
    needs: int
    forbids: int
    adds: int
    deletes: int


class Ground:
    def __init__(self, model: ActionModel, problem: Problem) -> None:
        self.model, self.problem = model, problem
        self._bits: dict[tuple[str, tuple[str, ...]], int] = {}
        self._fixed = {each for each in problem.facts if each.name not in model.fluents}
        self.work = 0
        """How many times an action has been tried."""
        self.start = self.bits(each for each in problem.facts if each.name in model.fluents)
        self.steps = [self._step(s, values) for s in model.schemas for values in self._ways(s)]

    def bits(self, atoms: Iterable[Atom]) -> int:
        return sum({self._bits.setdefault(each[:2], 1 << len(self._bits)) for each in atoms})

    def plan(self, state: int, goal: Atom, most_work: int) -> tuple[list[Step], int] | None:
        """A plan for one goal, and where it ends. None if the search finds none in time.

        It is breadth first. The first try drops a state unless two of its facts are new together.
        That is Lipovetzky and Geffner's IW(2), which quickly solves nearly every single goal.
        """
        target, steps, end = self.bits([goal]), self._relevant(goal), self.work + most_work
        for is_new in (_new_pairs(state), _new_states(state)):
            waiting = deque([(state, list[Step]())])
            while waiting and self.work < end:
                now, path = waiting.popleft()
                self.work += len(steps)
                for step in [s for s in steps if now & s.needs == s.needs and not now & s.forbids]:
                    after = now & ~step.deletes | step.adds
                    if bool(after & target) == goal.holds:
                        return [*path, step], after
                    if is_new(now, after):
                        waiting.append((after, [*path, step]))
        return None

    def _relevant(self, goal: Atom) -> list[Step]:
        """The steps that give the goal, or what such a step needs, and so on."""
        wanted, unwanted = (self.bits([goal]) * (goal.holds == side) for side in (True, False))
        found: list[Step] = []
        while True:
            steps = [s for s in self.steps if s.adds & wanted or s.deletes & unwanted]
            self.work += len(self.steps)
            if len(steps) == len(found):
                return found
            for step in (found := steps):
                wanted, unwanted = wanted | step.needs, unwanted | step.forbids

    def _ways(self, schema: Schema) -> Iterator[dict[str, str]]:
        """The values of the parameters that pass the conditions that never change."""
        fixed = [each for each in schema.atoms if each.name not in self.model.fluents]
        ways: list[dict[str, str]] = [{}]
        for name, types in schema.parameters.items():
            objects = self.problem.of_type(self.model, types)
            later = schema.parameters.keys() - {name, *ways[0]} if ways else set()
            due = [
                each
                for each in fixed
                if name in each.arguments and later.isdisjoint(each.arguments)
            ]
            self.work += len(ways) * len(objects)
            longer = (way | {name: each} for way in ways for each in objects)
            ways = [way for way in longer if all(self._holds(a.substitute(way)) for a in due)]
        return (way for way in ways if all(self._holds(a.substitute(way)) for a in fixed))

    def _holds(self, atom: Atom) -> bool:
        if atom.name == EQUALS:
            return (atom.arguments[0] == atom.arguments[1]) == atom.holds
        return (Atom(atom.name, atom.arguments) in self._fixed) == atom.holds

    def _step(self, schema: Schema, values: dict[str, str]) -> Step:
        changing = [each for each in schema.atoms if each.name in self.model.fluents]
        sets = (
            self.bits(each.substitute(values) for each in atoms if each.holds == holds)
            for atoms in (changing, schema.effects)
            for holds in (True, False)
        )
        return Step(schema, values, *sets)


def most_steps(model: ActionModel, problem: Problem) -> int:
    """A bound on the actions that a problem has."""
    ranges = (
        (len(problem.of_type(model, t)) for t in s.parameters.values()) for s in model.schemas
    )
    return sum(map(prod, ranges))


def _new_states(start: int) -> Callable[[int, int], bool]:
    seen = {start}

    def is_new(_: int, after: int) -> bool:
        before = len(seen)
        seen.add(after)
        return len(seen) > before

    return is_new


def _new_pairs(start: int) -> Callable[[int, int], bool]:
    seen_with = defaultdict[int, int](int, dict.fromkeys(_each_bit(start), start))

    def is_new(before: int, after: int) -> bool:
        added = list(_each_bit(after & ~before))
        if is_novel := any(after & ~seen_with[bit] for bit in added):
            for bit in added:
                seen_with[bit] |= after
        return is_novel

    return is_new


def _each_bit(bits: int) -> Iterator[int]:
    while bits:
        yield (lowest := bits & -bits)
        bits ^= lowest
