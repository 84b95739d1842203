"""Draw decisions from a policy's episodes, and value their actions by rollouts."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from math import ceil, log
from sys import getsizeof

import numpy as np

from csrl.common.arguments import LARGEST
from csrl.common.seeds import derive
from csrl.common.statistics import Floats
from csrl.common.timing import phase
from csrl.learners.direct.feature_store import Decision, FeatureStore
from csrl.policies.model import Policy
from csrl.worlds.pool import pieces
from csrl.worlds.protocol import (
    DECISIONS,
    DISCOUNTED_UNITS,
    RETURN,
    Probe,
    Rollout,
    Simulator,
    State,
    Valued,
    Visit,
)

Row = tuple[tuple[State, tuple[float, ...]], tuple[float, float, float]]
"""A state with its actions' values, and the weight, square and number of its draws."""


@dataclass
class Batch:
    """One round's decisions."""

    episodes: int = 0
    decisions: list[Decision] = field(default_factory=list)
    short_sighted: bool = False
    """Episodes outlasted the rollouts, so a mistake with a late effect would not show."""

    def add(self, others: Sequence[Decision], share: float) -> None:
        """Add decisions from other play, which together weigh so much beside its own."""
        own, theirs = (sum(each.weight for each in side) for side in (self.decisions, others))
        scale = share * own / (theirs or 1)
        self.decisions += [
            each._replace(weight=each.weight * scale, square=each.square * scale**2)
            for each in others
        ]


class Sampler:
    def __init__(self, store: FeatureStore, length: float, groups_alike: bool = False) -> None:
        """`length` is a first guess at the decisions in an episode."""
        self.store, self.pool = store, store.pool
        self.config, self.effort = store.config, store.effort
        self.facts = self.pool.simulator.facts
        self.groups_alike = groups_alike
        """Actions that no feature tells apart share a rollout. Only if no features can be added."""
        self._rate = 1 / length
        self._longest, self._longest_episode = self.facts.horizon, 0

    @phase("rollouts")
    def sample(
        self,
        policy: Policy,
        steps: float,
        episodes: int,
        share: float,
        seed: int,
        guide: Policy | None = None,
    ) -> Batch:
        """Sample in growing waves until the steps, the episodes or a share of memory is used.

        The decisions come from the episodes of the `guide`, if any. The policy plays on from them.
        """
        start, played, wave, size = self.effort.steps, 0, 1, 0
        config, overhead = self.config, 24 * len(self.store.features) + 700
        sums: dict[tuple[State, tuple[float, ...]], Floats] = defaultdict(lambda: np.zeros(3))
        # A few long rollouts would tell less than many short ones.
        self._longest = max(int(steps / self.config.many_states), self.config.long_episode)
        while wave > 0:
            for key, amounts in self._wave(guide or policy, policy, wave, derive(seed, played)):
                # A row's state, its values, its conditions as words, and Python's overhead.
                size += (key not in sums) * (getsizeof(key[0]) + 50 * len(key[1]) + overhead)
                sums[key] += amounts
            played += wave
            room = size / config.most_bytes / share
            used = max((self.effort.steps - start) / steps, room, played / episodes)
            wave = min(int(played / used) - played, 7 * played)
        self.effort.episodes += played
        decisions = [Decision(*key, *amounts) for key, amounts in sums.items()]
        return Batch(played, decisions, self._longest_episode > self._longest + 1)

    def _wave(self, guide: Policy, policy: Policy, episodes: int, seed: int) -> list[Row]:
        start = self.effort.steps
        drawn = self._draw(guide, episodes, seed)
        playing = self.effort.steps - start
        probes = self.store.probe(state for state, _ in drawn)
        groups = [self._groups(probe) for probe in probes]
        asked = [
            Rollout(state, each, length, len(weights))
            for ((state, length), weights), each in zip(drawn.items(), groups, strict=True)
            if len(each) > 1  # a single group leaves nothing to choose
        ]
        valued = iter(self._roll_out(policy, asked, seed))
        rows: list[Row] = []
        for ((state, _), weights), each in zip(drawn.items(), groups, strict=True):
            repeats = next(valued) if len(each) > 1 else [[0.0]]
            whole = sum(weights), sum(weight**2 for weight in weights), len(weights)
            amounts = [(w, w * w, 1) for w in weights] if len(repeats) > 1 else [whole]
            group_of = sorted((action, i) for i, group in enumerate(each) for action in group)
            for values, amount in zip(repeats, amounts, strict=False):
                rows.append(((state, tuple(values[i] - values[0] for _, i in group_of)), amount))
        # Draw so many decisions an episode that playing it is a small part of the work.
        if rows and (valuing := self.effort.steps - start - playing):
            wanted = playing / valuing / self.config.playing_share
            self._rate = min(self._rate * np.clip(wanted, 0.1, 4), 1 / self._last_weight)
        return rows

    def _draw(
        self, policy: Policy, episodes: int, seed: int
    ) -> dict[tuple[State, int], list[float]]:
        """The weights of the draws, by state and length of rollout.

        Episodes that end unusually are drawn from more often, since that is where the rare and
        costly mistakes are. The weights undo it.
        """
        gamma, most = self.facts.discount, self.config.most_surprise

        def play(simulator: Simulator, piece: range) -> tuple[Floats, list[Visit]]:
            return simulator.sample(
                policy, derive(seed, piece.start), len(piece), most * self._rate
            )

        outcomes, visits = zip(*self.pool.map(play, pieces(episodes)), strict=True)
        played = np.concatenate(outcomes)
        self.effort.count(played)
        self._longest_episode = int(played[:, DECISIONS].max())
        net = played[:, RETURN] - self.config.cost * played[:, DISCOUNTED_UNITS]
        distance = np.abs(net - net.mean())
        surprise = (
            0.5 + 0.5 * distance / distance.mean() if np.ptp(net) else 1 + distance
        ).tolist()
        random, drawn = np.random.default_rng(seed), defaultdict(list)
        for piece, own in zip(pieces(episodes), visits, strict=True):
            for (state, episode, time, *_), uniform in zip(
                own, random.random(len(own)), strict=True
            ):
                weight, offered = gamma**time, min(1, most * self._rate * gamma**time)
                chance = min(offered, self._rate * weight * surprise[piece[episode]])
                if uniform * offered < chance:
                    drawn[state, self._length(time)].append(weight / chance)
        return drawn

    @property
    def _last_weight(self) -> float:
        return max(self.facts.discount ** self._length(0), 0.01)

    def _length(self, time: int) -> int:
        """A rollout stops at the horizon, or where the discount has left less than a hundredth."""
        gamma, left = self.facts.discount, min(self.facts.horizon - time - 1, self._longest)
        return left if gamma == 1 else min(left, ceil(log(0.01) / log(gamma)) if gamma else 0)

    def _groups(self, probe: Probe) -> Sequence[Sequence[int]]:
        if self.groups_alike or probe.actions > self.config.most_actions_apart:
            return _alike(probe.actions, probe.sets)
        return [[action] for action in range(probe.actions)]

    def _roll_out(self, policy: Policy, asked: list[Rollout], seed: int) -> list[list[list[float]]]:
        def roll_out(simulator: Simulator, piece: range) -> Valued:
            rollouts = asked[piece.start : piece.stop]
            own_seed = derive(seed, "rollouts", piece.start)
            return simulator.roll_out(policy, own_seed, rollouts, self.config.cost)

        found = []
        for values, steps, units in self.pool.map(roll_out, pieces(len(asked))):
            found += values
            self.effort.add(steps)
            self.effort.pay(units)
        return found


class Wanderer(Sampler):
    """Draws the decisions at which its guide, such as random play, met an unusual reward.

    A plan may need a rule for states that a list never meets until it has the rest of the plan.
    """

    def _draw(
        self, policy: Policy, episodes: int, seed: int
    ) -> dict[tuple[State, int], list[float]]:
        # With an infinite rate, a world that cannot return to a moment would value none of them.
        outcomes, visits = self.pool.simulator.sample(policy, seed, episodes, LARGEST)
        self.effort.count(outcomes)
        rewards = np.array([visit.reward for visit in visits] or [0.0])
        distance = np.abs(rewards - np.median(rewards))
        chances = distance / (distance.mean() or 1) / self.config.long_episode
        drawn = np.flatnonzero(np.random.default_rng(seed).random(len(rewards)) < chances)
        return {(visits[i].state, self._length(visits[i].time)): [1.0] for i in drawn}


def states_met(
    store: FeatureStore, policy: Policy, size: int, steps: int, seed: int
) -> list[State]:
    """At most `size` states, from about so many steps of play."""
    simulator, met, episodes, wave = store.pool.simulator, list[State](), 0, 1
    chances = list[float]()
    while wave > 0:
        outcomes, visits = simulator.sample(policy, derive(seed, episodes), wave, np.inf)
        store.effort.count(outcomes)
        chances += [1 / outcomes[each.episode, DECISIONS] for each in visits]
        met, episodes = met + [each.state for each in visits], episodes + wave
        wave = min(int(episodes * steps / max(len(met), episodes)) - episodes, 7 * episodes)
    store.effort.episodes += episodes
    # Each episode counts alike, or those in which the list is stuck would drown the rest.
    keys = np.random.default_rng(seed).exponential(size=len(met)) / chances
    return [met[i] for i in np.argsort(keys)[:size]]


@lru_cache(maxsize=4096)
def _alike(actions: int, sets: bytes) -> list[list[int]]:
    """The actions, grouped by their answers."""
    groups = defaultdict[bytes, list[int]](list)
    for action, row in enumerate(Probe(actions, sets, ()).holds):
        groups[row.tobytes()].append(action)
    return list(groups.values())
