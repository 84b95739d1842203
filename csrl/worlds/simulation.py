"""Episodes, rollouts and exploration, for any `World` that Python steps.

A Prolog domain has these loops in its engine instead, since a step there takes less time than a
message through the pipe.
"""

import pickle
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from copy import copy
from functools import partial, wraps
from random import Random
from typing import Any, Concatenate, NamedTuple, ParamSpec, Self, TypeVar

import numpy as np

from csrl.common.statistics import Floats
from csrl.logic.literals import Body
from csrl.logic.terms import Variable
from csrl.policies.explanation import Episode, Explanation, Step
from csrl.policies.model import Policy
from csrl.policies.tree import Tree
from csrl.worlds.exploration import Explorer
from csrl.worlds.protocol import (
    Explored,
    Facts,
    Outcome,
    Played,
    Probe,
    Rollout,
    State,
    Valued,
    Visit,
)
from csrl.worlds.workers import Worker
from csrl.worlds.world import Choice, Decide, Legal, Seen, Snapshots, Tallies, Tests, World

Result = TypeVar("Result")
Terms = ParamSpec("Terms")


class Moment(NamedTuple):
    """A moment of an episode. A learner's `State` is one of these, pickled."""

    observation: Any
    legal: tuple[int, ...]
    way_back: Any
    """A snapshot, or else the seed and the actions that led here."""


def moment(state: State) -> Moment:
    assert isinstance(state, bytes)
    return Moment(*pickle.loads(state))


def shuffled(legal: Legal, draw: Callable[[], float]) -> list[int]:
    """The order in which a decision tries its actions. Every tie is broken by it."""
    return sorted(legal, key=lambda _: draw())


def delegated(
    method: Callable[Concatenate["Simulation", Terms], Result],
) -> Callable[Concatenate["Simulation", Terms], Result]:
    """Let the simulation's worker do it, if it has one."""

    @wraps(method)
    def run(self: "Simulation", /, *terms: Terms.args, **named: Terms.kwargs) -> Result:
        here = partial(method, self, *terms, **named)
        request = method.__name__, self._cost, terms, named
        return self.worker.run(request, here) if self.worker else here()

    return run


class Simulation:
    """Returns to a moment by a snapshot, or else by playing its episode again from its seed."""

    def __init__(self, world: World, snapshots: Snapshots | None, tests: Tests, facts: Facts):
        self.world, self.snapshots, self.tests = world, snapshots, tests
        self.bias, self.facts = tests.bias, facts
        self._seed, self._taken = 0, list[int]()
        """Of the episode in play."""
        self._time, self._cost = 0, 0.0
        """The steps of that episode, and the reward that a reading's unit costs a learner."""
        self._explorer: Explorer | None = None
        self.worker: Worker | None = None
        self._batch: tuple[list[State], list[Seen]] = [], []

    def clone(self) -> Self:
        twin = type(self)(self.world, self.snapshots, self.tests.clone(), self.facts)
        twin._cost, twin.worker = self._cost, self.worker and self.worker.another()
        return twin

    def at_price(self, cost: float, budget: float | None) -> Self:
        (priced := copy(self))._cost = cost
        return priced

    def close(self) -> None:
        self.tests.close()
        if self.worker:
            self.worker.close()

    def simplified(self, states: Sequence[State], detail: int) -> list[State]:
        return list(states)

    def describe(self, state: State) -> tuple[str, list[str]]:
        observation, legal, _ = moment(state)
        return self.world.drawing(observation), [self.world.action_names[each] for each in legal]

    def probe(
        self, states: Sequence[State], queries: Sequence[Body], billed: Sequence[int]
    ) -> tuple[list[Probe], float]:
        return self.tests.probe(self._seen(states), queries, billed)

    def numbers(
        self, states: Sequence[State], query: Body, variable: Variable
    ) -> tuple[list[list[float]], float]:
        return self.tests.numbers(self._seen(states), query, variable)

    @delegated
    def play(self, policy: Policy, seed: int, episodes: int, tally: bool = False) -> Played:
        tallies: Tallies = Counter()
        decide = self._runner(policy, seed, tallies if tally else None)

        def step(action: int) -> float:
            tallies.update(("key", key) for key in self._fees(action))
            return self.world.step(action)

        rows = self._episodes(
            seed, episodes, lambda: self._episode(decide, step if tally else None)
        )
        return Played(np.array(rows, float), tallies)

    @delegated
    def sample(
        self, policy: Policy, seed: int, episodes: int, rate: float
    ) -> tuple[Floats, list[Visit]]:
        decide, draw, world = self._runner(policy, seed), Random(seed + 1).random, self.world
        visits, rows = list[Visit](), list[tuple[float, ...]]()

        def step(action: int) -> float:
            if draw() >= rate:
                return world.step(action)
            before = self._state(), len(rows), self._time, world.legal.index(action)
            visits.append(Visit(*before, world.step(action)))
            return visits[-1].reward

        self._episodes(seed, episodes, lambda: rows.append(self._episode(decide, step)))
        return np.array(rows, float), visits

    @delegated
    def roll_out(
        self, policy: Policy, seed: int, rollouts: Sequence[Rollout], cost: float
    ) -> Valued:
        decide, seeds = self._runner(policy, seed), Random(seed)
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
                        fees = self._fees(action := at.legal[seeds.choice(group)])
                        first = self.world.step(action) - cost * sum(fees.values())
                        # After a reading, the step itself is still to come.
                        is_reading = action >= self.world.first_reading
                        earned, paid, decisions = self._play_on(decide, length + is_reading)
                        repeat.append(first + earned - cost * paid)
                        steps, units = steps + decisions, units + paid
        return Valued(values, steps, units)

    def starts(self, seed: int, count: int) -> list[Outcome]:
        drawn = Counter(self._episodes(seed, count, self._state))
        return [(state, times, 0.0) for state, times in drawn.items()]

    @delegated
    def successors(
        self, seed: int, draws: Sequence[tuple[State, int]]
    ) -> list[list[list[Outcome]]]:
        seeds = Random(seed)
        with self.world.in_use():
            return [
                [self._outcomes(at, action, count, future) for action in at.legal]
                for at, count, future in ((moment(s), n, seeds.getrandbits(32)) for s, n in draws)
            ]

    def explore(
        self,
        tree: Tree,
        changed: Iterable[int],
        candidates: Mapping[int, Sequence[Body]],
        temperature: float,
        epsilon: float,
        seed: int | None,
    ) -> Explored:
        if seed is not None or self._explorer is None:
            self._explorer = Explorer(self.world, self.tests, Random(seed), self._cost)
        explorer = self._explorer
        explorer.update(tree, candidates)
        playing = partial(explorer.episode, temperature, epsilon)
        return self._episodes(explorer.draws.getrandbits(60), 1, playing)[0]

    def record(self, policy: Policy, seed: int, most: int) -> Episode:
        world, decisions, draw = self.world, list[Explanation](), Random(seed + 2).random

        def play() -> Episode:
            while self._time < most and not (world.ended or world.cut_off):
                seen = Seen(world.observation, shuffled(world.legal, draw))
                decisions.append(decision := self.tests.explain(policy, seen))
                decision.drawing = world.drawing(world.observation)
                decision.tracked = world.tracked(world.observation)
                action = world.action_names.index(decision.action)
                if fees := self._fees(action):
                    decision.steps.append(Step(decision.action, None, True, sum(fees.values())))
                    decision.units += decision.steps[-1].units
                decision.reward = world.step(action)
                self._time += action < world.first_reading
            won = world.won if self.facts.has_success else None
            stop: Any = "end" if world.ended else "horizon" if world.cut_off else "recording"
            return Episode(decisions, world.drawing(world.observation), won, stop)

        return self._episodes(seed, 1, play)[0]

    def seconds_per_decision(self, policy: Policy, seed: int, episodes: int) -> float:
        seen = [moment(visit.state) for visit in self.sample(policy, seed, episodes, 0.2)[1]]
        decide, start = self._runner(policy, seed), time.perf_counter()
        for observation, legal, _ in seen:
            decide(observation, legal)
        return (time.perf_counter() - start) / max(len(seen), 1)

    def _seen(self, states: Sequence[State]) -> list[Seen]:
        """A learner asks many questions of one batch, and unpacking takes longer than most."""
        if list(states) != self._batch[0]:
            self._batch = list(states), [Seen(*moment(each)[:2]) for each in states]
        return self._batch[1]

    def _runner(self, policy: Policy, seed: int, tallies: Tallies | None = None) -> Decide:
        """A runner that first puts the legal actions in random order."""
        in_order, draw = self.tests.runner(policy, tallies), Random(seed + 2).random

        def decide(observation: Any, legal: Legal) -> Choice:
            return in_order(observation, shuffled(legal, draw))

        return decide

    def _episodes(self, seed: int, count: int, play: Callable[[], Result]) -> list[Result]:
        """Call `play` at the start of each of some episodes, which have seeds of their own."""
        seeds, results = Random(seed), []
        with self.world.in_use():
            for _ in range(count):
                self._seed, self._taken, self._time = seeds.getrandbits(32), [], 0
                self.world.reset(self._seed)
                results.append(play())
        return results

    def _episode(
        self, decide: Decide, step: Callable[[int], float] | None = None
    ) -> tuple[float, ...]:
        earned, paid, decisions = self._play_on(decide, self.facts.horizon, step)
        return self.world.won, earned, paid, paid, decisions, not self.world.ended

    def _play_on(
        self, decide: Decide, most: int, step: Callable[[int], float] | None = None
    ) -> tuple[float, float, int]:
        """The rewards, the units and the decisions. `step` stands in for the world's own."""
        world, taken, earned, paid, decisions = self.world, self._taken, 0.0, 0.0, 0
        step, first_reading = step or world.step, world.first_reading
        while decisions < most and not (world.ended or world.cut_off):
            action, units, _ = decide(world.observation, world.legal)
            if action >= first_reading:
                units += sum(world.fees(action).values())
            earned, paid = earned + step(action), paid + units
            self._time = decisions = decisions + (action < first_reading)
            taken.append(action)
        return earned, paid, decisions

    def _fees(self, action: int) -> dict[str, float]:
        return self.world.fees(action) if action >= self.world.first_reading else {}

    def _state(self) -> bytes:
        way_back = self.snapshots.save() if self.snapshots else (self._seed, self._taken)
        return pickle.dumps((self.world.observation, self.world.legal, way_back))

    def _return_to(self, at: Moment, future: int | None) -> int:
        """Return to a moment, and reseed unless the seed is None. Gives the steps that it took."""
        world, self._taken, steps = self.world, [], 0
        if self.snapshots:
            self.snapshots.restore(at.way_back)
            world.observation, world.legal, world.ended, world.cut_off = *at[:2], False, False
        else:
            seed, taken = at.way_back
            world.reset(seed)
            for action in taken:
                world.step(action)
            steps = len(taken) + 1
        if future is not None:
            world.reseed(future)
        return steps

    def _outcomes(self, at: Moment, action: int, draws: int, future: int) -> list[Outcome]:
        world = self.world
        rewards: dict[State | None, list[float]] = defaultdict(list)
        for draw in range(draws):
            self._return_to(at, None if draw else future)
            before = None if draw else world.chance_mark()
            reward = world.step(action)
            rewards[None if world.ended or world.cut_off else self._state()].append(reward)
            if before and before == world.chance_mark():
                break
        return [(state, len(each), sum(each)) for state, each in rewards.items()]
