"""A STRIPS domain and its problems as plain data. A variable keeps its question mark."""

from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

Types = frozenset[str]
"""Alternative types, as in (either ...). An object fits if it has any one of them."""
OBJECT: Types = frozenset(["object"])
EQUALS = "="


class Atom(NamedTuple):
    name: str
    arguments: tuple[str, ...]
    holds: bool = True


class Schema(NamedTuple):
    name: str
    parameters: dict[str, Types]
    conditions: list[Atom]
    effects: list[Atom]
    costs: list[float | Atom]
    """The amounts add up. An atom is a function whose values are in the problem."""


@dataclass(frozen=True)
class Strips:
    name: str
    parents: dict[str, str]
    constants: dict[str, str]
    predicates: dict[str, tuple[Types, ...]]
    functions: dict[str, int]
    """The arity of each function."""
    schemas: list[Schema]

    @property
    def fluents(self) -> set[str]:
        return {atom.name for schema in self.schemas for atom in schema.effects}

    @property
    def types(self) -> set[str]:
        return {"object", *self.parents, *self.parents.values()}

    def ancestors(self, kind: str) -> set[str]:
        """The type and all its supertypes."""
        if kind == "object":
            return {kind}
        return {kind, *self.ancestors(self.parents.get(kind, "object"))}


@dataclass(frozen=True)
class Problem:
    path: Path
    objects: dict[str, str]
    """The type of each object, the domain's constants included."""
    facts: list[Atom]
    goals: list[Atom]
    values: dict[Atom, float]
    has_metric: bool
    """With no metric, every step costs 1, so a plan costs its length."""
    initial_cost: float

    @property
    def size(self) -> tuple[int, int]:
        return len(self.objects) + len(self.goals), len(self.facts)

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
