"""A PDDL domain and its problems as plain data. A variable keeps its question mark."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

Types = frozenset[str]
"""Alternative types, as in (either ...). An object fits if it has any one of them."""
OBJECT: Types = frozenset(["object"])
EQUALS = "="


class Atom(NamedTuple):
    name: str
    arguments: tuple[str, ...]
    holds: bool = True

    def substitute(self, values: Mapping[str, str]) -> "Atom":
        return Atom(self.name, tuple(values.get(each, each) for each in self.arguments), self.holds)


class Exists(NamedTuple):
    """Some values of the variables make all the parts true; or with `holds` false, none do.

    With no variables it is a conjunction. Negated, it also spells "or" and "for all".
    """

    variables: dict[str, Types]
    parts: list["Formula"]
    holds: bool = True


Formula = Atom | Exists


def negated(formula: Formula) -> Formula:
    return formula._replace(holds=not formula.holds)


class When(NamedTuple):
    """An effect that happens for each way to make a condition true."""

    condition: Exists
    effect: Atom


class Schema(NamedTuple):
    name: str
    parameters: dict[str, Types]
    conditions: list[Formula]
    effects: list[Atom]
    conditional: list[When]
    costs: list[float | Atom]
    """The amounts add up. An atom is a function whose values are in the problem."""

    @property
    def atoms(self) -> list[Atom]:
        """The preconditions that are plain."""
        return [each for each in self.conditions if isinstance(each, Atom)]

    @property
    def is_strips(self) -> bool:
        return not self.conditional and len(self.atoms) == len(self.conditions)

    def variable_types(self) -> Iterator[Types]:
        pending: list[Formula] = [Exists(self.parameters, self.conditions)]
        pending += (each.condition for each in self.conditional)
        for formula in pending:
            if isinstance(formula, Exists):
                yield from formula.variables.values()
                pending += formula.parts


@dataclass(frozen=True)
class ActionModel:
    """What a domain file says."""

    name: str
    parents: dict[str, Types]
    constants: dict[str, Types]
    predicates: dict[str, tuple[Types, ...]]
    functions: dict[str, int]
    """The arity of each function."""
    schemas: list[Schema]
    for_planner: list[Any]
    """The file as nested lists, in the usual order and without costs."""

    @cached_property
    def fluents(self) -> set[str]:
        effects = ([*s.effects, *(each.effect for each in s.conditional)] for s in self.schemas)
        return {atom.name for each in effects for atom in each}

    @cached_property
    def types(self) -> set[str]:
        return {"object", *self.parents, *(p for each in self.parents.values() for p in each)}

    def ancestors(self, *kinds: str) -> set[str]:
        """The types and all their supertypes."""
        found = ["object", *kinds]
        for kind in found:
            found += self.parents.get(kind, OBJECT).difference(found)
        return set(found)

    def fits(self, own: Types, wanted: Types) -> bool:
        """Whether an object that was declared with the types `own` may fill such a place."""
        return not wanted.isdisjoint(self.ancestors(*own))

    def implies(self, known: Types, wanted: Types) -> bool:
        """Whether all that may fill the one place may fill the other."""
        return all(self.fits(frozenset([each]), wanted) for each in known)


@dataclass(frozen=True)
class Problem:
    path: Path
    objects: dict[str, Types]
    """The types that each object is declared with, the domain's constants included."""
    facts: list[Atom]
    goals: list[Atom]
    other_goals: list[Exists]
    """Those that are no single fact. They hold no variable."""
    values: dict[Atom, float]
    has_metric: bool
    """With no metric, every step costs 1, so a plan costs its length."""
    initial_cost: float
    goal_text: Any
    """The goal as the file has it, in nested lists."""

    @property
    def size(self) -> tuple[int, int]:
        return len(self.objects) + len(self.goals), len(self.facts)

    def of_type(self, model: ActionModel, wanted: Types) -> list[str]:
        return of_type(self.objects, model, wanted)

    def cost_range(self, schemas: list[Schema]) -> tuple[float, float]:
        """A lower and an upper bound on what one step costs."""
        if not self.has_metric:
            return 1.0, 1.0

        def costs(value: float) -> list[float]:
            return [sum(value if isinstance(c, Atom) else c for c in s.costs) for s in schemas]

        return min(costs(0.0)), max(costs(max(self.values.values(), default=0.0)))

    def successors(self, relation: str) -> dict[str, set[str]]:
        """The objects that a binary relation leads to from each object, at the start."""
        after = defaultdict[str, set[str]](set)
        for first, second in (atom.arguments for atom in self.facts if atom.name == relation):
            after[first].add(second)
        return dict(after)


def of_type(objects: Mapping[str, Types], model: ActionModel, wanted: Types) -> list[str]:
    fitting = {own for own in set(objects.values()) if model.fits(own, wanted)}
    return [name for name, own in objects.items() if own in fitting]
