"""The account of a decision. Terms are text, as writeq/1 writes them."""

from typing import Literal

from msgspec import UNSET, Struct, UnsetType


class Step(Struct):
    """A test that was run."""

    test: str
    action: str | None
    holds: bool
    units: float
    found: list[str] | UnsetType = UNSET
    """Its first few answers, if it has outputs."""


class Visit(Struct):
    node: int
    holds: bool
    bindings: dict[str, str]


class ActionPath(Struct):
    """The way of one action down a tree."""

    action: str
    value: float
    leaf: int
    nodes: list[Visit]


class Tracked(Struct, frozen=True, array_like=True):
    """A remembered reading, at the start of a decision."""

    name: str
    true: float | None
    """None where only the domain knows it, or where it is no finite number."""
    kept: float | None
    age: int


class Explanation(Struct, omit_defaults=True):
    action: str
    units: float
    steps: list[Step]
    drawing: str
    paths: list[ActionPath] = []
    rule: int | None = None
    """The rule that decided, from 1. None for a tree, and where no rule applied."""
    reward: float | None = None
    """In an episode, what the action earned."""
    tracked: list[Tracked] = []


class Episode(Struct):
    decisions: list[Explanation]
    ending: str
    won: bool | None
    stop: Literal["end", "horizon", "recording"] | UnsetType = UNSET
    """Why there is no further decision."""
