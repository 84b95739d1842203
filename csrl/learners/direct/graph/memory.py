"""A remembered graph of states: where each action has been seen to lead, and how often."""

from collections.abc import Iterable, Mapping
from sys import getsizeof
from typing import NamedTuple

import numpy as np

from csrl.common.seeds import derive
from csrl.common.statistics import Floats
from csrl.common.timing import phase
from csrl.learners.direct.answers import Answers, Integers, pack
from csrl.learners.direct.feature_store import FeatureStore
from csrl.worlds.pool import pieces
from csrl.worlds.protocol import Outcome, Simulator, State

END = -1
PAIR, TARGET, COUNT, REWARD = range(4)


class Mdp(NamedTuple):
    """The graph as a Markov decision process. A *node* is a state whose actions have been tried.

    A *pair* is a node and one of its actions. An *edge* leads from a pair to a node; what is left
    of its probability ends the episode, or leads to a state that is not yet a node.
    """

    answers: Answers
    observations: Integers
    starts: Floats
    """For each node, the probability that an episode starts there."""
    pairs: Integers
    """Node i has the pairs pairs[i]:pairs[i + 1]."""
    rewards: Floats
    unknown: Floats
    """For each pair, the probability of reaching a state that is not yet a node."""
    edges: Integers
    """Pair i has the edges edges[i]:edges[i + 1]."""
    targets: Integers
    chances: Floats
    discount: float
    horizon: int


class Graph:
    def __init__(self, store: FeatureStore, detail: int | None = None) -> None:
        """With a `detail`, its states are simplified ones."""
        self.detail = detail
        self.store, self.pool, self.effort = store, store.pool, store.effort
        self.numbers: dict[State, int] = {}
        """Every state that has been seen."""
        self.states: list[State] = []
        self.starts = np.empty((0, 4))
        self.nodes: dict[int, Floats] = {}
        """By state: a row for each action and outcome, with its target, count and total reward."""
        self.random_nodes: set[int] = set()
        """The nodes where some action has a random outcome."""
        self.edges = self.repeats = self.bytes = self._calls = 0
        discount, horizon = self.pool.simulator.facts.discount, self.pool.simulator.facts.horizon
        # The horizon ends where the discount has left less than a ten-thousandth.
        felt = np.log(1e-4) / np.log(max(discount, 1e-9)) + 1 if discount < 1 else horizon
        self.horizon = int(min(horizon, felt))

    def number(self, state: State | None) -> int:
        if state is None:
            return END
        if state not in self.numbers:
            self.numbers[state] = len(self.states)
            self.states.append(state)
            self.bytes += getsizeof(state)
        return self.numbers[state]

    def simplify(
        self, simulator: Simulator, states: Iterable[State | None]
    ) -> dict[State | None, State | None]:
        """For each state, the simplified one that stands for it in the graph."""
        known = [state for state in dict.fromkeys(states) if state is not None]
        simpler = known if self.detail is None else simulator.simplified(known, self.detail)
        return {None: None, **dict(zip(known, simpler, strict=True))}

    def missing_starts(self) -> list[int]:
        return [n for n in self.starts[:, TARGET].astype(int).tolist() if self._is_waiting(n)]

    @property
    def is_open(self) -> bool:
        """Some state has been seen whose actions have not been tried."""
        return len(self.nodes) < len(self.states)

    def _is_waiting(self, number: int) -> bool:
        return number != END and number not in self.nodes

    def draw_starts(self, count: int) -> None:
        drawn = self.pool.simulator.starts(self._seed(), count)
        self.starts = self._add(self.starts, [drawn])
        self.effort.add(count)

    @phase("growing the graph")
    def expand(self, draws: Mapping[int, int]) -> None:
        """Try each action of some states so many times more."""
        numbers, seed = list(draws), self._seed()

        def ask(simulator: Simulator, piece: range) -> list[list[list[Outcome]]]:
            requests = [(self.states[numbers[i]], draws[numbers[i]]) for i in piece]
            found = simulator.successors(derive(seed, piece.start), requests)
            simpler = self.simplify(simulator, (o[0] for each in found for a in each for o in a))
            return [[[(simpler[s], n, r) for s, n, r in a] for a in each] for each in found]

        replies = [each for piece in self.pool.map(ask, pieces(len(numbers))) for each in piece]
        for number, actions in zip(numbers, replies, strict=True):
            steps = sum(count for outcomes in actions for _, count, _ in outcomes)
            self.effort.add(steps + 2 * sum(map(len, actions)))
            before, known = self.nodes.get(number, np.empty((0, 4))), len(self.states)
            self.nodes[number] = self._add(before, actions)
            edges = (self.nodes[number][:, TARGET] != END).sum() - (before[:, TARGET] != END).sum()
            self.edges += edges
            self.repeats += edges - (len(self.states) - known)
            if steps > len(actions):
                self.random_nodes.add(number)
        self.effort.add(self.store.config.steps_a_request)
        self.store.probe(self.states[number] for number in numbers)

    def mdp(self) -> Mdp:
        facts, probes = self.pool.simulator.facts, self.store.probe(self.node_states())
        pairs = np.append(0, np.cumsum([probe.actions for probe in probes]))
        pair, target, count, reward = self._rows(pairs)
        draws, node_of = np.bincount(pair, count), self._node_of()
        chances, node = count / draws[pair], node_of[target]
        inner, unknown = node >= 0, (node < 0) & (target != END)
        started = node_of[self.starts[:, TARGET].astype(int)]
        starts = np.bincount(started + 1, self.starts[:, COUNT], len(probes) + 1)[1:]
        return Mdp(
            *pack(probes, self.store.columns),
            starts / self.starts[:, COUNT].sum(),
            pairs,
            np.bincount(pair, reward) / draws,
            np.bincount(pair, count * unknown) / draws,
            np.searchsorted(pair[inner], np.arange(pairs[-1] + 1)),
            node[inner],
            chances[inner],
            facts.discount,
            self.horizon,
        )

    def frontier(self, mdp: Mdp, flow: Floats) -> Floats:
        """For each state that is not yet a node, how much of a flow over the pairs reaches it."""
        pair, target, count, _ = self._rows(mdp.pairs)
        reaching = flow[pair] * count / np.bincount(pair, count)[pair]
        totals = np.bincount(target + 1, reaching, len(self.states) + 1)[1:].astype(float)
        totals[list(self.nodes)] = 0
        return totals

    def outcomes(self, number: int) -> list[tuple[int, float]]:
        """The states next to a node that are not yet nodes, each with its chance."""
        action, target, count, _ = self.nodes[number].T
        chances = count / np.bincount(action.astype(int), count)[action.astype(int)]
        found = zip(target.astype(int).tolist(), chances.tolist(), strict=True)
        return [(state, chance) for state, chance in found if self._is_waiting(state)]

    def node_states(self) -> list[State]:
        return [self.states[number] for number in self.nodes]

    def _rows(self, pairs: Integers) -> tuple[Integers, Integers, Floats, Floats]:
        action, target, count, reward = np.concatenate(list(self.nodes.values())).T
        first = np.repeat(pairs[:-1], list(map(len, self.nodes.values())))
        return first + action.astype(int), target.astype(int), count, reward

    def _node_of(self) -> Integers:
        """By state, with END last: its node, or -1."""
        nodes = np.full(len(self.states) + 1, -1)
        nodes[list(self.nodes)] = np.arange(len(self.nodes))
        return nodes

    def _add(self, rows: Floats, actions: Iterable[list[Outcome]]) -> Floats:
        sums = {
            (action, target): (count, reward) for action, target, count, reward in rows.tolist()
        }
        for action, outcomes in enumerate(actions):
            for state, count, reward in outcomes:
                before = sums.get(key := (action, self.number(state)), (0, 0))
                sums[key] = before[0] + count, before[1] + reward
        return np.array([key + amounts for key, amounts in sorted(sums.items())], float)

    def _seed(self) -> int:
        self._calls += 1
        return derive(self.store.config.seed, "draws", self._calls)
