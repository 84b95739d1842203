"""The two small things that a door gives, if Python is to play its episodes: a world and tests."""

from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from typing import Any, NamedTuple, Protocol, Self

from csrl.logic.bias import Bias
from csrl.logic.literals import Body
from csrl.logic.terms import Variable
from csrl.policies.explanation import Explanation, Tracked
from csrl.policies.model import Policy
from csrl.worlds.protocol import Probe

Legal = Sequence[int]
"""Actions, by their places among all the world's actions."""


class World(Protocol):
    """An environment that stands at one moment of one episode."""

    action_names: Sequence[str]
    observation: Any
    legal: tuple[int, ...]
    ended: bool
    cut_off: bool
    won: bool
    first_reading: int
    """The actions from this place on are readings, which have a price and take no step."""

    def in_use(self) -> AbstractContextManager[None]:
        """A lock that a job holds while it plays."""

    def reset(self, seed: int) -> None: ...

    def step(self, action: int) -> float:
        """Gives the reward."""

    def fees(self, action: int) -> dict[str, float]:
        """What a reading would now cost, by key."""

    def tracked(self, observation: Any) -> list[Tracked]: ...

    def reseed(self, seed: int) -> None:
        """Give the rest of the episode new random numbers, so that a rollout foresees nothing."""

    def chance_mark(self) -> object:
        """A value that changes whenever a random number is drawn. None if the world cannot tell."""

    def drawing(self, observation: Any) -> str: ...


class Snapshots(Protocol):
    """What a world has if it can be copied. Equal moments should give equal bytes."""

    def save(self) -> bytes: ...

    def restore(self, saved: bytes) -> None: ...


class Seen(NamedTuple):
    """All that a test may know."""

    observation: Any
    legal: Legal


Choice = tuple[int, float, Any]
"""The action, the units paid, and the rule's number or the leaf of each action in order."""

Decide = Callable[[Any, Legal], Choice]
"""Tries the actions in the order given, so a tie goes to the first."""

Tallies = Counter[tuple[str, Any]]


def reason_event(reason: Any) -> tuple[str, Any]:
    """How the tallies count the last part of a `Choice`."""
    return ("rule", reason) if isinstance(reason, int) else ("leaves", tuple(sorted({*reason})))


class Tests(Protocol):
    """The tests of a world's observations. `probe` and `numbers` are as in `Simulator`."""

    @property
    def bias(self) -> Bias: ...

    def clone(self) -> Self: ...

    def close(self) -> None: ...

    def probe(
        self, seen: Sequence[Seen], queries: Sequence[Body], billed: Sequence[int]
    ) -> tuple[list[Probe], float]: ...

    def numbers(
        self, seen: Sequence[Seen], query: Body, variable: Variable
    ) -> tuple[list[list[float]], float]: ...

    def runner(self, policy: Policy, tallies: Tallies | None = None) -> Decide:
        """`tallies` gains the paid tests and keys of each decision."""

    def explain(self, policy: Policy, seen: Seen) -> Explanation:
        """Explain one decision. The actions are tried in the order of `seen.legal`."""
