"""A STRIPS domain and its problems as plain data. A variable keeps its question mark."""

from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

Types = frozenset[str]
"""An object fits if it has any one of them."""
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
    """These add up. An atom is a function that the problem gives values."""


@dataclass(frozen=True)
class Strips:
    name: str
    parents: dict[str, str]
    constants: dict[str, str]
    predicates: dict[str, tuple[Types, ...]]
    functions: dict[str, int]
    """The arity of each."""
    schemas: list[Schema]

    @property
    def fluents(self) -> set[str]:
        return {atom.name for schema in self.schemas for atom in schema.effects}

    def ancestors(self, kind: str) -> set[str]:
        """With the type itself."""
        return (
            {kind}
            if kind == "object"
            else {kind, *self.ancestors(self.parents.get(kind, "object"))}
        )


@dataclass(frozen=True)
class Problem:
    path: Path
    objects: dict[str, str]
    """The type of each, the domain's constants included."""
    facts: list[Atom]
    goals: list[Atom]
    values: dict[Atom, float]

    @property
    def size(self) -> tuple[int, int]:
        return len(self.objects) + len(self.goals), len(self.facts)

    def successors(self, relation: str) -> dict[str, set[str]]:
        """At the start, by a binary relation."""
        after = defaultdict[str, set[str]](set)
        for first, second in (atom.arguments for atom in self.facts if atom.name == relation):
            after[first].add(second)
        return dict(after)
