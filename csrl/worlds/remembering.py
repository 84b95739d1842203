"""Any world, with its priced readings as sensors whose values are kept."""

from collections.abc import Sequence
from contextlib import AbstractContextManager
from math import isfinite
from typing import Any

from csrl.policies.explanation import Tracked
from csrl.policies.memory import OLDEST
from csrl.policies.spaces import Spaces
from csrl.policies.words import number
from csrl.worlds.world import Seen, World


class Remembering:
    """An observation is the world's own and then the memory. Readings follow the actions.

    It has no state beyond that observation, so the world's own snapshots serve it too.
    """

    def __init__(self, world: World, spaces: Spaces) -> None:
        self.world, self.spaces, self.sensors = world, spaces, spaces.sensors()
        self.action_names: Sequence[str] = list(spaces.for_rules().action_terms.values())
        self.first_reading = len(spaces.actions)
        self.observation: Any = None
        self.legal: tuple[int, ...] = ()
        self.ended = self.cut_off = self.won = False

    def in_use(self) -> AbstractContextManager[None]:
        return self.world.in_use()

    def reset(self, seed: int) -> None:
        self.world.reset(seed)
        self._see(self.sensors.blank)

    def step(self, action: int) -> float:
        own, memory = self.observation
        if action < self.first_reading:
            reward = self.world.step(action)
            self._see(self.sensors.after_step(memory, action))
            return reward
        memory = self.sensors.after_reading(memory, action - self.first_reading, own)
        self._offer(own, memory, [each for each in self.legal if each < self.first_reading])
        return 0.0

    def fees(self, action: int) -> dict[str, float]:
        return self.sensors.fees(self.observation[1], action - self.first_reading)

    def reseed(self, seed: int) -> None:
        self.world.reseed(seed)

    def chance_mark(self) -> object:
        return self.world.chance_mark()

    def tracked(self, observation: Any) -> list[Tracked]:
        own, (kept, ages, _, _) = observation
        return [
            Tracked(each.name, _finite(each.of(own)), _finite(value), age)
            for each, value, age in zip(self.spaces.remembered, kept, ages, strict=True)
        ]

    def drawing(self, observation: Any) -> str:
        kept = (
            f"{t.name} = {number(t.kept)}, age {t.age}{' or more' * (t.age == OLDEST)}"
            for t in self.tracked(observation)
        )
        left = [] if self.spaces.episode_budget is None else [f"{observation[1][3]:g} units left"]
        return f"{self.world.drawing(observation[0])}\nkept: {'; '.join([*kept, *left])}"

    def _see(self, memory: Any) -> None:
        world = self.world
        self.ended, self.cut_off, self.won = world.ended, world.cut_off, world.won
        self._offer(world.observation, memory, world.legal)

    def _offer(self, own: Any, memory: Any, actions: Sequence[int]) -> None:
        self.observation, first = (own, memory), self.first_reading
        self.legal = (*actions, *[first + each for each in self.sensors.readable(memory)])


def with_blank_memory(seen: Seen, spaces: Spaces) -> Seen:
    """As the rules would see it at the start of an episode."""
    sensors, first = spaces.sensors(), len(spaces.actions)
    readings = (first + each for each in sensors.readable(sensors.blank))
    return Seen((seen.observation, sensors.blank), [*seen.legal, *readings])


def _finite(value: Any) -> float | None:
    return float(value) if isfinite(value) else None
