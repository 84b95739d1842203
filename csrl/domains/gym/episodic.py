"""Valuing actions from whole episodes, for environments that cannot be copied."""

import pickle
from collections.abc import Sequence
from random import Random
from typing import Any

import numpy as np

from csrl.common.statistics import Floats
from csrl.domains.gym.asking import Moment, moment
from csrl.domains.gym.deciding import Choice, Legal
from csrl.domains.gym.simulator import GymSimulator
from csrl.domains.protocol import DECISIONS, Rollout, Valued, Visit
from csrl.policies.model import Policy


class Replaying(GymSimulator):
    """Returns to a moment by playing its episode again, from the same seed."""

    def _way_back(self) -> Any:
        return self._seed, self._taken

    def _return_to(self, at: Moment, future: int | None) -> int:
        seed, taken = at.way_back
        self.world.reset(seed)
        for action in taken:
            self.world.step(action)
        if future is not None:
            self.world.reseed(future)
        self._taken = []
        return len(taken) + 1


class Experimenting(GymSimulator):
    """Never returns, since no episode can be had twice.

    A drawn decision takes a random action instead of the policy's. What follows, less the mean
    of what follows that time in other episodes, is an unbiased value of that action.
    """

    def sample(
        self, policy: Policy, seed: int, episodes: int, rate: float
    ) -> tuple[Floats, list[Visit]]:
        decide, draws = self._decider(policy, seed), Random(seed + 1)
        rows: list[Any] = []
        tried: list[tuple[int, int, Any, Legal, int]] = []
        to_come = np.zeros((episodes, 2, self.facts.horizon))
        """The rewards and the units, by episode and time."""

        def trying(observation: Any, legal: Legal) -> Choice:
            action, units, reason = decide(observation, legal)
            # With many random actions, the values would be those of another policy.
            if draws.random() < min(rate, 1 / (len(self._taken) + 1) + 0.02):
                action = draws.choice(legal)
                tried.append((len(rows), len(self._taken), observation, legal, action))
            return action, units, reason

        for _ in self._starts(seed, episodes):
            steps: list[tuple[float, float]] = []
            while len(steps) < self.facts.horizon and (step := self._play_on(trying, 1))[2]:
                steps.append(step[:2])
            earned, paid = np.cumsum(steps[::-1], axis=0)[::-1].T
            to_come[len(rows), :, : len(steps)] = earned, np.append(paid[1:], 0)
            rows.append(
                (self.world.won, earned[0], paid[0], paid[0], len(steps), not self.world.ended)
            )
        lengths, sums = np.array(rows)[:, DECISIONS], to_come.sum(axis=0)
        visits = []
        for episode, time, observation, legal, action in tried:
            own, others = to_come[episode, :, time], max((lengths > time).sum() - 1, 1)
            lead = len(legal) * (own - (sums[:, time] - own) / others)
            state = pickle.dumps((observation, legal, (action, *lead.tolist())))
            visits.append(Visit(state, episode, time))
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
