"""All that a learner may ask of a domain.

Each call takes a batch, and any chance in it comes from its seed. A door need not implement
`Simulator` itself: simulation.py does that for any small `World`.
"""

from array import array
from collections import Counter
from collections.abc import Hashable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple, Protocol, Self

import numpy as np
from numpy.typing import NDArray

from csrl.common.statistics import Floats
from csrl.logic.bias import Bias
from csrl.logic.literals import Body
from csrl.logic.terms import Variable
from csrl.policies.explanation import Episode
from csrl.policies.model import Policy
from csrl.policies.tree import Tree

State = Hashable
"""Only the domain looks inside one. Its legal actions are known by their place in a fixed order."""
WORD = 63
"""The actions in one word of a bit set."""


class Sensor(NamedTuple):
    """A reading that is remembered and takes no step: its action, and the names of its numbers."""

    action: str
    kept: str
    age: str
    since: tuple[str, ...]


class Facts(NamedTuple):
    discount: float
    horizon: int
    default_cost: float
    has_success: bool
    has_graph: bool = True
    """`starts` and `successors` can be asked, and equal states are known to be equal."""
    steps_a_unit: float = 0.0
    """Where tests simulate, the steps that take as long as one of their units."""
    grows: bool = False
    """`starts` gives problems from small to large, and the policy is meant for larger ones."""
    sensors: tuple[Sensor, ...] = ()


WON, RETURN, DISCOUNTED_UNITS, UNITS, DECISIONS, CUT_OFF = range(6)
"""The columns of an episode's outcome."""


class Played(NamedTuple):
    outcomes: Floats
    """A row an episode."""
    tallies: Counter[tuple[str, Any]]
    """How many decisions ran each `test`, bought each `key`, used each `rule`, and so on."""


class Visit(NamedTuple):
    """One decision of an episode."""

    state: State
    episode: int
    time: int
    choice: int
    reward: float


class Rollout(NamedTuple):
    """Try one action from each group, drawn at random, and play on for so many steps."""

    state: State
    groups: Sequence[Sequence[int]]
    steps: int
    repeats: int


class Valued(NamedTuple):
    values: list[list[list[float]]]
    """By rollout, repeat and group, up to a constant.

    A rollout that drew no random number has one repeat."""
    steps: int
    units: float


class Call(NamedTuple):
    """A paid call of a test."""

    identity: Hashable
    """Within a state, it is the same for the same call, whichever request made it."""
    cost: float
    keys: tuple[tuple[str, float], ...]


class Line(NamedTuple):
    """The paid calls that lead to one query's answer, for each action, in order.

    It is packed, since a query that compares actions makes a call for each pair of them.
    """

    calls: tuple[Call, ...]
    """Each once, in the order in which they first come."""
    log: bytes
    """32-bit numbers: a place in `calls`, counted from 1, or a 0 that ends an action's calls."""

    @classmethod
    def of(cls, by_action: Iterable[Iterable[Call]]) -> "Line":
        places, log = dict[Call, int](), array("i")
        for calls in by_action:
            log.extend([*(places.setdefault(each, len(places) + 1) for each in calls), 0])
        return cls(tuple(places), log.tobytes())


Bill = tuple[Line, ...]
"""A line for each billed query."""


class Probe(NamedTuple):
    """What some queries say in one state."""

    actions: int
    sets: bytes
    """The actions for which each query holds: 64-bit words, by query and then by word."""
    bill: Bill

    @property
    def queries(self) -> int:
        return len(self.sets) // 8 // -(-self.actions // WORD)

    @property
    def words(self) -> NDArray[np.int64]:
        """By query and word."""
        return np.frombuffer(self.sets, np.int64).reshape(-1, -(-self.actions // WORD))

    @property
    def holds(self) -> NDArray[np.bool_]:
        """By action and query."""
        actions = np.arange(self.actions)
        return (self.words[:, actions // WORD] >> actions % WORD & 1).T.astype(np.bool_)

    def followed_by(self, more: "Probe") -> "Probe":
        """The answers of both requests."""
        return Probe(self.actions, self.sets + more.sets, self.bill + more.bill)


def packed_sets(actions: int, sets: Sequence[int]) -> bytes:
    """`Probe.sets`, from an integer for each query whose bit i is for action i."""
    if actions > WORD:
        sets = [each >> i & (1 << WORD) - 1 for each in sets for i in range(0, actions, WORD)]
    return array("q", sets).tobytes()


Outcome = tuple[State | None, int, float]
"""A state, or None for an ending; how often it was drawn; and the sum of those draws' rewards."""


class Explored(NamedTuple):
    examples: list[tuple[int, float, list[int], list[int]]]
    """A step's leaf, reward and answers, and the next state's leaves: none if it is an ending."""
    won: int
    totals: tuple[float, float, float, int]
    """Of the decisions alone: return, discounted units, units, decisions."""
    units: float
    """The units paid, including those of the candidate tests."""


class Simulator(Protocol):
    """A domain in the hands of one job. One thread at a time may use it."""

    @property
    def bias(self) -> Bias: ...

    @property
    def facts(self) -> Facts: ...

    def clone(self) -> Self:
        """The same domain, for another thread."""

    def at_price(self, cost: float, budget: float | None) -> Self:
        """The same domain for a learner, where an action may cost units itself.

        Its reward in `roll_out`, `successors` and `explore` is then net of those, and it is not
        legal if it is over the budget.
        """

    def close(self) -> None:
        """Stop what it is doing. It can still be used afterwards."""

    def play(self, policy: Policy, seed: int, episodes: int, tally: bool = False) -> Played:
        """One seed gives two policies the same episodes, until their choices differ."""

    def sample(
        self, policy: Policy, seed: int, episodes: int, rate: float
    ) -> tuple[Floats, list[Visit]]:
        """Play, and draw the decision at time t with probability rate * discount ** t."""

    def roll_out(
        self, policy: Policy, seed: int, rollouts: Sequence[Rollout], cost: float
    ) -> Valued:
        """The net returns of actions. In one repeat, all meet the same random numbers."""

    def probe(
        self, states: Sequence[State], queries: Sequence[Body], billed: Sequence[int]
    ) -> tuple[list[Probe], float]:
        """Ask queries of every legal action, and note the calls of some. Also gives the units."""

    def numbers(
        self, states: Sequence[State], query: Body, variable: Variable
    ) -> tuple[list[list[float]], float]:
        """For each state and action, the numbers that a query finds. Also gives the units."""

    def starts(self, seed: int, count: int) -> list[Outcome]:
        """Where so many episodes start."""

    def successors(
        self, seed: int, draws: Sequence[tuple[State, int]]
    ) -> list[list[list[Outcome]]]:
        """For each state and action, the outcomes of so many draws, or of one if all are alike."""

    def simplified(self, states: Sequence[State], detail: int) -> list[State]:
        """The states, with only the memory that tests of up to that detail need."""

    def explore(
        self,
        tree: Tree,
        changed: Iterable[int],
        candidates: Mapping[int, Sequence[Body]],
        temperature: float,
        epsilon: float,
        seed: int | None,
    ) -> Explored:
        """One episode of Boltzmann exploration, asking each step the candidates of its leaf.

        A share `epsilon` of the actions is drawn uniformly instead.
        With no seed it goes on from the last call, and is told only of what has changed since.
        """

    def record(self, policy: Policy, seed: int, most: int) -> Episode:
        """The first decisions of an episode, each explained."""

    def describe(self, state: State) -> tuple[str, list[str]]:
        """A drawing of a state, and its legal actions."""

    def seconds_per_decision(self, policy: Policy, seed: int, episodes: int) -> float: ...
