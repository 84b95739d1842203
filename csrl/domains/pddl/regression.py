"""Goal regression, after Chen and others' MOOSE: read rules from plans for one goal at a time.

Walk a plan backwards, dropping what a step adds and adding what it needs. Each suffix gives a rule
for its first step. Moves are left out of the plan. Where a step needs a mover in some place, there
is a further rule that brings it nearer.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import count, permutations
from random import Random
from typing import NamedTuple

from csrl.domains.pddl import vocabulary as forms
from csrl.domains.pddl.grounding import Ground, Step, most_steps
from csrl.domains.pddl.moves import Movement
from csrl.domains.pddl.subsumption import Draft, general_ones
from csrl.domains.pddl.task import EQUALS, Atom, Problem, Schema, Types
from csrl.domains.pddl.vocabulary import Vocabulary

ORDERS = 2
"""The random orders in which a problem's goals are solved."""
MOST_STEPS, MOST_WORK, WORK_A_GOAL = 200_000, 40_000_000, 2_000_000
"""A problem's actions, and the tries of actions in all and for one goal (10 million a second)."""
LONGEST = 8
"""The most steps of a suffix. A rule from a longer one would be too narrow to be met again."""


class Need(NamedTuple):
    """A fact of the plan, and the same with variables."""

    fact: Atom
    lifted: Atom


def regressed(words: Vocabulary, problems: Sequence[Problem], seed: int) -> list[Draft]:
    """Rules with few steps left come first. There are none unless the domain is plain STRIPS."""
    model, draws, work = words.model, Random(seed), 0
    plans: list[tuple[Problem, Atom, list[Step]]] = []
    direct = set(words.movements)
    for problem in problems if all(each.is_strips for each in model.schemas) else ():
        if work > MOST_WORK or most_steps(model, problem) > MOST_STEPS:
            break
        ground = Ground(model, problem)
        direct = {name for name in direct if _is_direct(words.movements[name], ground)}
        goals = [each for each in problem.goals if each.name in model.fluents]
        for _ in range(ORDERS):
            state = ground.start
            for goal in draws.sample(goals, len(goals)):
                is_lacking = bool(state & ground.bits([goal])) != goal.holds
                if is_lacking and work + ground.work < MOST_WORK:
                    steps, state = ground.plan(state, goal, WORK_A_GOAL) or ([], state)
                    plans += [(problem, goal, steps)] * bool(steps)
        work += ground.work
    drafts = (d for each in plans for d in Regression(words, direct, *each[:2]).drafts(each[2]))
    return general_ones(drafts)


def _is_direct(movement: Movement, ground: Ground) -> bool:
    """One move leads from any place to any other where a step may need the mover."""
    edges = defaultdict[tuple[str, ...], set[tuple[str, ...]]](set)
    places = defaultdict[tuple[str, ...], set[str]](set)
    for step in ground.steps:
        for each in (a for a in step.schema.atoms if a.name == movement.predicate):
            position = each.substitute(step.values)
            places[movement.mover(position)].add(position.arguments[movement.place])
        for move in (each for each in movement.moves if each.schema is step.schema):
            ends = [each.substitute(step.values) for each in (move.before, move.after)]
            edges[movement.mover(ends[0])].add(tuple(e.arguments[movement.place] for e in ends))
    return all(own >= {*permutations(places[mover].union(*own), 2)} for mover, own in edges.items())


class Regression:
    """Each step gets fresh variables. Two are tied only where the plan shows a reason."""

    def __init__(self, words: Vocabulary, direct: set[str], problem: Problem, goal: Atom) -> None:
        self.words, self.direct, self.problem = words, direct, problem
        self._numbers, self._ties = count(), dict[str, str]()
        self._types: list[tuple[str, Types]] = []
        self.needs = [
            Need(goal, goal._replace(arguments=tuple(self._fresh() for _ in goal.arguments)))
        ]
        form = forms.LACKS if goal.holds else forms.UNWANTED
        self.lacking = Atom(words.name(goal.name, form), self.needs[0].lifted.arguments)
        self.ways: list[Atom] = []
        """That a mover can get from where one step needs it to where a later one does."""

    def drafts(self, plan: Sequence[Step]) -> Iterator[Draft]:
        moves = [m.schema for each in self.words.movements.values() for m in each.moves]
        yield from self._approaches(self.needs, [], 0)
        steps = [each for each in reversed(plan) if not any(each.schema is m for m in moves)]
        if plan[-1] not in steps[:1] and not self._movement(self.needs[0].fact):
            steps.insert(0, plan[-1])  # the goal is a mark that this move leaves
        for left, step in enumerate(steps[:LONGEST]):
            names = {name: self._fresh(types) for name, types in step.schema.parameters.items()}
            effects, own = (
                [Need(each.substitute(step.values), each.substitute(names)) for each in atoms]
                for atoms in (step.schema.effects, step.schema.atoms)
            )
            if not self._absorb(effects):
                continue
            self._absorb([each for each in own if each.fact.name in self.words.model.fluents])
            self._join_positions(own)
            yield self._draft(step.schema, names, self.needs, [], 2 * left + 1)
            yield from self._approaches(own, self.needs, 2 * left + 2)
            self.needs += own

    def _absorb(self, given: Sequence[Need]) -> bool:
        """Drop the needs that are among these facts, and tie their variables. True if any."""
        lifted, before = {each.fact: each.lifted for each in given}, self.needs
        self.needs = [each for each in before if each.fact not in lifted]
        for each in before:
            if each.fact in lifted:
                self._tie(each.lifted.arguments, lifted[each.fact].arguments)
        return len(self.needs) < len(before)

    def _join_positions(self, own: Sequence[Need]) -> None:
        for now in own:
            for later in list(self.needs) if (movement := self._movement(now.fact)) else ():
                is_same = movement and movement.mover(later.fact) == movement.mover(now.fact)
                if movement and is_same and self._movement(later.fact) is movement:
                    self._tie(movement.mover(later.lifted), movement.mover(now.lifted))
                    self.ways += self._way(movement, now.lifted, later.lifted)
                    self.needs.remove(later)

    def _approaches(self, own: list[Need], later: list[Need], left: int) -> Iterator[Draft]:
        """For each position that a step needs, the rules that move towards it."""
        for need in own:
            others = [*later, *(each for each in own if each != need)]
            for schema, before, after in m.moves if (m := self._movement(need.fact)) else ():
                assert m
                names = {name: self._fresh() for name in schema.parameters}
                mover, target = m.mover(need.lifted), need.lifted.arguments[m.place]
                names |= zip(m.mover(before), mover, strict=True)
                ends = [each.arguments[m.place] for each in (before, after)]
                if m.name in self.direct:
                    names[ends[1]], nearer = target, []
                else:
                    test = self.words.name(m.name, forms.NEARER_BY)
                    nearer = [Atom(test, (*mover, *(names[each] for each in ends), target))]
                yield self._draft(schema, names, others, nearer, left)

    def _draft(
        self, schema: Schema, names: dict[str, str], needs: list[Need], more: list[Atom], left: int
    ) -> Draft:
        atoms = [self.lacking]
        for fact, lifted in reversed(needs):
            if not (movement := self._movement(fact)):
                atoms.append(lifted if fact.name == EQUALS else self._named(lifted))
            elif movement.name not in self.direct:
                now = movement.at(lifted, self._fresh())
                atoms += [self._named(now), *self._way(movement, now, lifted)]
        tied = [self._tied(each) for each in (*atoms, *self.ways, *more)]
        action = self._tied(Atom(schema.name, tuple(names.values())))
        types = [(self._root(name), own) for name, own in self._types]
        return Draft.of(self.words, left, schema, action.arguments, tied, types)

    def _way(self, movement: Movement, start: Atom, end: Atom) -> list[Atom]:
        ends = (each.arguments[movement.place] for each in (start, end))
        way = Atom(self.words.name(movement.name, forms.WAY), (*movement.mover(start), *ends))
        return [way] * (movement.name not in self.direct)

    def _movement(self, fact: Atom) -> Movement | None:
        """The movement that this fact is a position of."""
        for movement in self.words.movements.values():
            schema, before, _ = movement.moves[0]
            if fact.holds and fact.name == movement.predicate:
                pairs = zip(movement.mover(fact), movement.mover(before), strict=True)
                objects, model = self.problem.objects, self.words.model
                if all(model.fits(objects[own], schema.parameters[name]) for own, name in pairs):
                    return movement
        return None

    def _named(self, atom: Atom) -> Atom:
        return atom._replace(name=self.words.name(atom.name))

    def _fresh(self, types: Types | None = None) -> str:
        name = f"?{next(self._numbers)}"
        self._types += [(name, types)] if types else []
        return name

    def _tie(self, ones: Sequence[str], others: Sequence[str]) -> None:
        for pair in zip(ones, others, strict=True):
            # A constant sorts last, and so stands for the variables that are tied to it.
            one, other = sorted(map(self._root, pair), key=lambda each: not each.startswith("?"))
            if one != other:
                self._ties[one] = other

    def _root(self, name: str) -> str:
        return self._root(self._ties[name]) if name in self._ties else name

    def _tied(self, atom: Atom) -> Atom:
        return atom._replace(arguments=tuple(map(self._root, atom.arguments)))
