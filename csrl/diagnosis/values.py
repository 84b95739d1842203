"""The values of actions, and what the tests say about them."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain, islice

import numpy as np

from csrl.common.progress import silent
from csrl.common.seeds import derive
from csrl.common.statistics import Floats
from csrl.learners.direct.config import Config
from csrl.learners.direct.feature_store import Effort, FeatureStore
from csrl.learners.direct.features import distinct, single_tests
from csrl.learners.direct.graph import planning
from csrl.learners.direct.graph.growth import Growth
from csrl.learners.direct.validation import CandidateList, Validator
from csrl.logic.chains import longer_chains
from csrl.logic.cuts import reading_query, readings
from csrl.policies.model import Policy
from csrl.policies.rules import RuleList
from csrl.worlds.pool import WorkerPool
from csrl.worlds.protocol import Rollout, State

CHAINS = 600

Signatures = tuple[object, ...]
"""The signature of each action in a state: all the tests' answers about it, but not its name."""


def best_values(pool: WorkerPool, config: Config) -> dict[State, Floats]:
    """Each action's value under the best policy, if the states are few enough to know them all."""
    if not pool.simulator.facts.has_graph or pool.simulator.bias.detail:
        return {}
    store = FeatureStore(pool, single_tests(pool.simulator.bias)[:1], config, Effort())
    validator = Validator(store, CandidateList((), RuleList([])), silent)
    growth = Growth(validator, np.random.default_rng(config.seed))
    if not store.features or not growth.closes() or not growth.graph.nodes:
        return {}
    growth.sharpen(growth.graph.mdp(), np.ones(len(growth.graph.nodes)), config.steps / 4)
    mdp = growth.graph.mdp()
    values = np.split(planning.plan(mdp, 1).actions, mdp.pairs[1:-1])
    return dict(zip(growth.graph.node_states(), values, strict=True))


@dataclass
class Rollouts:
    """Estimates action values under the policy itself. Each call uses new random numbers."""

    pool: WorkerPool
    policy: Policy
    config: Config
    steps: float
    """The steps that one call may take."""
    length: float
    """The expected steps of one rollout."""
    _calls: int = 0

    def __call__(self, asked: Sequence[tuple[State, int, int]]) -> list[Floats]:
        """For each (state, time, number of actions), the actions' values, one row per repeat."""
        work = sum(actions for _, _, actions in asked) * self.length
        repeats = int(np.clip(self.steps / work, 1, 2000))
        horizon = self.pool.simulator.facts.horizon
        self._calls += 1
        rollouts = [
            Rollout(state, [[each] for each in range(actions)], horizon - time - 1, repeats)
            for state, time, actions in asked
        ]
        valued = self.pool.map(
            lambda simulator, place: simulator.roll_out(
                self.policy,
                derive(self.config.seed, "values", self._calls, place),
                [rollouts[place]],
                self.config.cost,
            ),
            range(len(rollouts)),
        )
        return [np.array(each.values[0]) for each in valued]


def signatures_of(
    pool: WorkerPool, config: Config, states: Sequence[State], paid: bool
) -> list[Signatures]:
    """Ask the single tests and the chains of two. Priced ones are asked only if `paid`."""
    bias = pool.simulator.bias
    singles = single_tests(bias)
    chains = distinct(bias, chain.from_iterable(longer_chains(bias, each) for each in singles))
    features = [each for each in [*singles, *islice(chains, CHAINS)] if paid or not each.paid]
    store = FeatureStore(pool, features, config, Effort())
    found = [[[each.tobytes()] for each in probe.holds] for probe in store.probe(states)]
    for reading in readings(bias, [each for each in features if len(each.literals) == 1]):
        numbers = iter(pool.simulator.numbers(states, reading_query(bias, reading), reading[1])[0])
        for action in chain.from_iterable(found):
            action.append(repr(sorted(next(numbers))).encode())
    return [tuple(map(tuple, actions)) for actions in found]
