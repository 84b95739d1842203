"""All that a learner may ask of a domain. A new kind of domain implements `Simulator`.

Each call takes a batch, and any chance in it comes from its seed.
"""

from collections import Counter
from collections.abc import Hashable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple, Protocol, Self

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


class Facts(NamedTuple):
    discount: float
    horizon: int
    default_cost: float
    has_success: bool
    has_graph: bool = True
    """`starts` and `successors` can be asked, and equal states are known to be equal."""
    steps_a_unit: float = 0.0
    """Where tests simulate, the steps that take as long as one of their units."""
    is_graded: bool = False
    """Its starts are problems, and `starts` gives them from small to large."""


WON, RETURN, DISCOUNTED_UNITS, UNITS, DECISIONS, CUT_OFF = range(6)
"""The columns of an episode's outcome."""


class Played(NamedTuple):
    outcomes: Floats
    """A row an episode."""
    tallies: Counter[tuple[str, Any]]
    """How many decisions ran each `test`, bought each `key`, used each `rule`, and so on."""


class Visit(NamedTuple):
    state: State
    episode: int
    time: int


class Trace(NamedTuple):
    """One episode, decision by decision."""

    outcome: list[float]
    states: list[State]
    choices: list[int]
    rewards: list[float]


class Rollout(NamedTuple):
    """Try one action from each group, drawn at random, and play on for so many steps."""

    state: State
    groups: Sequence[Sequence[int]]
    steps: int
    repeats: int


class Valued(NamedTuple):
    values: list[list[list[float]]]
    """By rollout, repeat and group, up to a constant. What took no chance is not repeated."""
    steps: int
    units: float


class Call(NamedTuple):
    """A paid call of a test. Within a state, the same call has the same number."""

    number: int
    cost: float
    keys: tuple[tuple[str, float], ...]


Bill = tuple[tuple[tuple[Call, ...], ...], ...]
"""For each billed query and each action, the paid calls that lead to the answer, in order."""


class Probe(NamedTuple):
    actions: int
    sets: bytes
    """The actions for which each query holds: 64-bit integers, by word and then by query."""
    bill: Bill


Outcome = tuple[State | None, int, float]
"""A state, or None for an ending; how often it was drawn; and the sum of those draws' rewards."""


class Explored(NamedTuple):
    examples: list[tuple[int, float, list[int], list[int]]]
    """A step's leaf, reward and answers, and the next state's leaves: none if it is an ending."""
    won: int
    totals: tuple[float, float, float, int]
    """Of the decisions alone: return, discounted units, units, decisions."""
    units: float
    """With those of the candidates."""


class Simulator(Protocol):
    """A domain in the hands of one job. One thread at a time may use it."""

    @property
    def bias(self) -> Bias: ...

    @property
    def facts(self) -> Facts: ...

    def twin(self) -> Self:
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
        """With only what the tests up to that detail need. Asked only if some test needs more."""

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
