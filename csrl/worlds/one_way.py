"""Values of actions in a world that cannot return to a moment, since no seed repeats an episode."""

import pickle
from collections.abc import Sequence
from random import Random
from typing import Any

import numpy as np

from csrl.common.statistics import Floats
from csrl.policies.model import Policy
from csrl.worlds.protocol import DECISIONS, Rollout, Valued, Visit
from csrl.worlds.simulation import Simulation, moment
from csrl.worlds.world import Choice, Legal

LEAST_TRYING = 0.02
"""The share of late decisions that may take a random action."""


class OneWaySimulation(Simulation):
    """A drawn decision takes a random action instead of the policy's.

    What follows, less the mean of what follows that time in other episodes, is an unbiased value
    of that action. The state holds it, for `roll_out` to give.
    """

    def sample(
        self, policy: Policy, seed: int, episodes: int, rate: float
    ) -> tuple[Floats, list[Visit]]:
        if rate == np.inf:  # every decision is wanted, so they must be the policy's own
            return super().sample(policy, seed, episodes, rate)
        decide, draws = self._runner(policy, seed), Random(seed + 1)
        rows: list[Any] = []
        tried: list[tuple[int, int, Any, Legal, int]] = []
        # By episode: the rewards and the units, at each time.
        gained = np.zeros((episodes, 2, self.facts.horizon * (1 + len(self.facts.sensors))))

        def trying(observation: Any, legal: Legal) -> Choice:
            action, units, reason = decide(observation, legal)
            # With many random actions, the values would be those of another policy.
            if draws.random() < min(rate, 1 / (len(self._taken) + 1) + LEAST_TRYING):
                action = draws.choice(legal)
                tried.append((len(rows), len(self._taken), observation, legal, action))
            gained[len(rows), 1, len(self._taken)] = units
            return action, units, reason

        def step(action: int) -> float:
            fees, reward = sum(self._fees(action).values()), self.world.step(action)
            gained[len(rows), 0, len(self._taken)] = reward - self._cost * fees
            return reward

        self._episodes(seed, episodes, lambda: rows.append(self._episode(trying, step)))
        to_come = np.cumsum(gained[:, :, ::-1], axis=2)[:, :, ::-1]
        to_come[:, 1] -= gained[:, 1]  # the fit bills the decision itself
        lengths, sums, visits = np.array(rows)[:, DECISIONS], to_come.sum(axis=0), []
        for episode, time, observation, legal, action in tried:
            own, others = to_come[episode, :, time], max((lengths > time).sum() - 1, 1)
            lead = len(legal) * (own - (sums[:, time] - own) / others)
            state = pickle.dumps((observation, legal, (action, *lead.tolist())))
            visits.append(
                Visit(state, episode, time, legal.index(action), gained[episode, 0, time])
            )
        return np.array(rows, float), visits

    def roll_out(
        self, policy: Policy, seed: int, rollouts: Sequence[Rollout], cost: float
    ) -> Valued:
        values = []
        for state, groups, _, _ in rollouts:
            _, legal, (action, earned, paid) = moment(state)
            net, place = earned - cost * paid, legal.index(action)
            values.append([[net * (place in group) / len(group) for group in groups]])
        return Valued(values, 0, 0.0)
