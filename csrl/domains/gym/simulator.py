"""The learners' protocol for an environment. A state is a pickled `Moment`."""

import pickle
import secrets
import time
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from math import log
from random import Random
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from csrl.common.statistics import Floats
from csrl.domains.gym.asking import Asker, Moment, moment
from csrl.domains.gym.deciding import Choice, Decide, Legal, Tallies, decider
from csrl.domains.prolog.simulator import PrologSimulator
from csrl.domains.protocol import (
    Explored,
    Outcome,
    Played,
    Rollout,
    State,
    Trace,
    Valued,
    Visit,
)
from csrl.logic.literals import Body
from csrl.logic.values import term_text
from csrl.policies.explanation import Episode, Explanation
from csrl.policies.model import Policy
from csrl.policies.tree import Leaf, Tree

if TYPE_CHECKING:
    from csrl.domains.gym.domain import GymDomain


class GymSimulator(Asker):
    """Returns to a moment by a snapshot. See episodic.py for environments that have none."""

    def __init__(self, domain: "GymDomain", prolog: PrologSimulator) -> None:
        super().__init__(domain, prolog)
        self._draws = Random(0)
        self._candidates: dict[int, Sequence[Body]] = {}
        self._seed, self._taken = 0, list[int]()
        """Of the episode in play."""

    def twin(self) -> Self:
        return type(self)(self.domain, self.prolog.twin())

    def at_price(self, cost: float, budget: float | None) -> Self:
        return self

    def close(self) -> None:
        self.prolog.close()

    # Playing

    def play(self, policy: Policy, seed: int, episodes: int, tally: bool = False) -> Played:
        tallies: Tallies = Counter()
        decide = self._decider(policy, seed, tallies if tally and _pays(policy) else None)

        def counting(observation: Any, legal: Legal) -> Choice:
            reason = (choice := decide(observation, legal))[2]
            is_rule = isinstance(reason, int)
            tallies[("rule", reason) if is_rule else ("leaves", tuple(sorted({*reason})))] += 1
            return choice

        rows = [self._episode(counting if tally else decide) for _ in self._starts(seed, episodes)]
        return Played(np.array(rows, float), tallies)

    def sample(
        self, policy: Policy, seed: int, episodes: int, rate: float
    ) -> tuple[Floats, list[Visit]]:
        decide, draw = self._decider(policy, seed), Random(seed + 1).random
        visits: list[Visit] = []
        rows: list[Any] = []

        def drawing(observation: Any, legal: Legal) -> Choice:
            if draw() < rate:
                visits.append(Visit(self._state(), len(rows), len(self._taken)))
            return decide(observation, legal)

        for _ in self._starts(seed, episodes):
            rows.append(self._episode(drawing))
        return np.array(rows, float), visits

    def roll_out(
        self, policy: Policy, seed: int, rollouts: Sequence[Rollout], cost: float
    ) -> Valued:
        decide, seeds = self._decider(policy, seed), Random(seed)
        values: list[list[list[float]]] = []
        steps, units = 0, 0.0
        with self.world.in_use():
            for state, groups, length, repeats in rollouts:
                at = moment(state)
                values.append([[] for _ in range(repeats)])
                for repeat in values[-1]:
                    future = seeds.getrandbits(32)
                    for group in groups:
                        steps += self._return_to(at, future) + 1
                        first = self.world.step(at.legal[seeds.choice(group)])
                        earned, paid, decisions = self._play_on(decide, length)
                        repeat.append(first + earned - cost * paid)
                        steps, units = steps + decisions, units + paid
        return Valued(values, steps, units)

    def starts(self, seed: int, count: int) -> list[Outcome]:
        drawn = Counter(self._state() for _ in self._starts(seed, count))
        return [(state, times, 0.0) for state, times in drawn.items()]

    def successors(
        self, seed: int, draws: Sequence[tuple[State, int]]
    ) -> list[list[list[Outcome]]]:
        seeds = Random(seed)
        with self.world.in_use():
            return [
                [self._outcomes(at, action, count, future) for action in at.legal]
                for at, count, future in ((moment(s), n, seeds.getrandbits(32)) for s, n in draws)
            ]

    def simplified(self, states: Sequence[State], detail: int) -> list[State]:
        return list(states)

    def explore(
        self,
        tree: Tree,
        changed: Iterable[int],
        candidates: Mapping[int, Sequence[Body]],
        temperature: float,
        epsilon: float,
        seed: int | None,
    ) -> Explored:
        draws = self._draws = self._draws if seed is None else Random(seed)
        self._candidates |= candidates
        decide, world = self._decider(tree, draws.getrandbits(60)), self.world
        values = {i: node.value for i, node in enumerate(tree.nodes) if isinstance(node, Leaf)}
        steps, questions, units = [], [], 0.0
        for _ in self._starts(draws.getrandbits(60), 1):
            _, paid, leaves = decide(world.observation, world.legal)
            while not (world.ended or world.cut_off):
                # Adding Gumbel noise and taking the best samples from the softmax.
                noise = [-log(-log(draws.random() or 0.5)) for _ in leaves]
                scores = [
                    (values[n] + temperature * x, x) for n, x in zip(leaves, noise, strict=True)
                ]
                best = max(noise) if draws.random() < epsilon else max(scores)[1]
                action, leaf = world.legal[noise.index(best)], leaves[noise.index(best)]
                questions.append((term_text(world.observation), self._text(action), leaf))
                reward, units = world.step(action), units + paid
                _, paid, leaves = (
                    (0, 0, []) if world.ended else decide(world.observation, world.legal)
                )
                steps.append((leaf, reward, leaves))
            won = int(world.won)
        ids = {leaf: self.prolog.query_ids(self._candidates[leaf]) for *_, leaf in questions}
        replies = self.prolog.call("ask_observed", [(*q[:2], ids[q[2]]) for q in questions])
        examples = [(s[0], s[1], r[0], s[2]) for s, r in zip(steps, replies, strict=True)]
        totals = sum(step[1] for step in steps), units, units, len(steps)
        return Explored(examples, won, totals, units + sum(reply[1] for reply in replies))

    def record(self, policy: Policy, seed: int, most: int) -> Episode:
        world, decisions = self.world, list[Explanation]()
        self.prolog.use(policy)
        places = {self._text(action): action for action in world.everything}
        for _ in self._starts(seed, 1):
            while len(decisions) < most and not (world.ended or world.cut_off):
                decision = self._explain(world.observation, world.legal, seed + len(decisions))
                decision.reward = world.step(places[decision.action])
                decisions.append(decision)
            won = world.won if self.facts.has_success else None
            stop: Any = "end" if world.ended else "horizon" if world.cut_off else "recording"
            episode = Episode(decisions, self.domain.drawing(world.observation), won, stop)
        return episode

    def trace(self, policy: Policy, seed: int, episodes: int) -> list[Trace]:
        decide, world, traces = self._decider(policy, seed), self.world, list[Trace]()
        for _ in self._starts(seed, episodes):
            own, units = Trace([], [], [], []), 0.0
            while len(own.states) < self.facts.horizon and not (world.ended or world.cut_off):
                own.states.append(self._state())
                legal, (reward, paid, _) = world.legal, self._play_on(decide, 1)
                own.choices.append(legal.index(self._taken[-1]))
                own.rewards.append(reward)
                units += paid
            own.outcome.extend(
                [world.won, sum(own.rewards), units, units, len(own.states), not world.ended]
            )
            traces.append(own)
        return traces

    def choose(self, policy: Policy, observation: Any, legal: Legal) -> int:
        return self._decider(policy, secrets.randbits(48))(observation, legal)[0]

    def seconds_per_decision(self, policy: Policy, seed: int, episodes: int) -> float:
        seen = [moment(visit.state) for visit in self.sample(policy, seed, episodes, 0.2)[1]]
        decide, start = self._decider(policy, seed), time.perf_counter()
        for observation, legal, _ in seen:
            decide(observation, legal)
        return (time.perf_counter() - start) / max(len(seen), 1)

    def _decider(self, policy: Policy, seed: int, tallies: Tallies | None = None) -> Decide:
        return decider(self.domain, self.prolog, policy, Random(seed + 2), tallies)

    def _starts(self, seed: int, count: int) -> Iterator[None]:
        """Each time, the world stands at the start of an episode that has a seed of its own."""
        seeds = Random(seed)
        with self.world.in_use():
            for _ in range(count):
                self._seed, self._taken = seeds.getrandbits(32), []
                self.world.reset(self._seed)
                yield

    def _episode(self, decide: Decide) -> tuple[float, ...]:
        earned, paid, decisions = self._play_on(decide, self.facts.horizon)
        return self.world.won, earned, paid, paid, decisions, not self.world.ended

    def _play_on(self, decide: Decide, most: int) -> tuple[float, float, int]:
        """The rewards, the units and the decisions."""
        world, taken, earned, paid, decisions = self.world, self._taken, 0.0, 0.0, 0
        while decisions < most and not (world.ended or world.cut_off):
            action, units, _ = decide(world.observation, world.legal)
            taken.append(action)
            earned, paid, decisions = earned + world.step(action), paid + units, decisions + 1
        return earned, paid, decisions

    # Going back

    def _state(self) -> bytes:
        return pickle.dumps((self.world.observation, self.world.legal, self._way_back()))

    def _way_back(self) -> Any:
        assert self.domain.snapshots
        return self.domain.snapshots.save()

    def _return_to(self, at: Moment, future: int | None) -> int:
        """With new random numbers, or with None those that come next. Gives the steps it took."""
        assert self.domain.snapshots
        world, self._taken = self.world, []
        self.domain.snapshots.restore(at.way_back)
        if future is not None:
            world.reseed(future)
        world.observation, world.legal, world.ended, world.cut_off = *at[:2], False, False
        return 0

    def _outcomes(self, at: Moment, action: int, draws: int, future: int) -> list[Outcome]:
        world = self.world
        rewards: dict[State | None, list[float]] = defaultdict(list)
        for draw in range(draws):
            self._return_to(at, None if draw else future)
            before = None if draw or world.has_other_chance else _chance(world.env)
            reward = world.step(action)
            rewards[None if world.ended or world.cut_off else self._state()].append(reward)
            if before and before == _chance(world.env):
                break
        return [(state, len(each), sum(each)) for state, each in rewards.items()]


def _pays(policy: Policy) -> bool:
    return any(test.cost or test.keys for test in policy.tests())


def _chance(env: Any) -> Any:
    return env.np_random.bit_generator.state
