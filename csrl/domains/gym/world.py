"""A running environment, with all its random generators seeded by csrl."""

import random
import sys
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, redirect_stdout
from functools import reduce
from itertools import islice
from math import isfinite
from types import FunctionType, ModuleType
from typing import Any

import numpy as np

from csrl.common.errors import CsrlError
from csrl.domains.functions import describe_error
from csrl.domains.gym import actions, making
from csrl.domains.gym.observations import copier
from csrl.domains.gym.readings import MASK, parts
from csrl.policies.explanation import Tracked
from csrl.policies.spaces import Reading

GENERATORS = (np.random.Generator, np.random.RandomState, random.Random)

MOST_SEARCHED, MOST_IN_ONE = 5000, 200

ObjectPath = tuple[Any, ...]
"""The attribute names, keys and indices that lead to an object."""

_lock = threading.RLock()


class GymWorld:
    """A Gymnasium environment as a `World`. An action is an index into `actions`."""

    def __init__(self, env: making.Env, name: str, levels: Any = None) -> None:
        self.env, self.name, self.layers = env, name, making.layers(env)
        self.horizon, self.grid = making.horizon(env), actions.grid_of(env.action_space, levels)
        self.actions = actions.listed(env.action_space, self.grid)
        self.action_names: Sequence[str] = list(map(str, self.actions))
        self.unread: list[str] = []
        """The parts of an observation that give no reading, and why."""
        self.parts = list(parts(env.observation_space, self.unread))
        self.reading_names: Sequence[str] = [part.name for part in self.parts]
        self._copy = copier(env.observation_space)
        self.everything = tuple(range(len(self.actions)))
        self.first_reading = len(self.actions)
        self.observation: Any = None
        self.legal = self.everything
        self.ended = self.cut_off = self.won = False
        self.always_masked, self.has_success = True, False
        self.has_other_generators = True
        """True if the environment may use generators other than `np_random`, such as Python's."""
        self.generators: dict[ObjectPath, None] = {}

    @contextmanager
    def in_use(self) -> Iterator[None]:
        """Lock out other jobs, and afterwards restore the caller's global random state."""
        with _lock, redirect_stdout(sys.stderr):
            states = random.getstate(), np.random.get_state()
            try:
                yield
            finally:
                random.setstate(states[0])
                np.random.set_state(states[1])

    def reset(self, seed: int) -> None:
        if self.has_other_generators:
            self._seed_others(seed)
        self.ended = self.cut_off = False
        try:
            self._see(*self.env.reset(seed=seed))
        except Exception as error:
            raise self._fault("reset(seed=...)", error) from error

    def step(self, action: int) -> float:
        given: Any = self.actions[action]
        if not isinstance(given, int):
            given = actions.as_taken(given, self.env.action_space)
        try:
            observation, reward, self.ended, cut_off, info = self.env.step(given)
            if type(reward) is not float:
                reward = float(np.asarray(reward).item())
            if not isfinite(reward):
                raise ValueError(f"the reward is {reward}")
            self._see(observation, info)
        except Exception as error:
            call = f"step({self.actions[action]}) after the observation {self.observation}"
            raise self._fault(call, error) from error
        self.cut_off = cut_off and not self.ended
        return reward

    def fees(self, action: int) -> dict[str, float]:
        return {}

    def tracked(self, observation: Any) -> list[Tracked]:
        return []

    def reseed(self, seed: int) -> None:
        """Reseed in mid-episode, so that a rollout cannot foresee the real episode's draws."""
        _seed(self.env.np_random, seed)
        if self.has_other_generators:
            self._seed_others(seed)

    def chance_mark(self) -> object:
        return None if self.has_other_generators else self.env.np_random.bit_generator.state

    def drawing(self, observation: Any) -> str:
        pairs = zip(self.reading_names, self.parts, strict=True)
        return ", ".join(
            f"{name} = {Reading(name, p.path).of(observation):.6g}" for name, p in pairs
        )

    def find_generators(self) -> None:
        """Search the environment's attributes for generators other than `np_random`."""
        pending: list[tuple[Any, ObjectPath]] = [(self.env, ())]
        seen = {id(self.env.np_random)}
        for holder, path in islice(pending, MOST_SEARCHED):
            if isinstance(holder, GENERATORS):
                self.generators[path] = None
                continue
            for key, value in islice(_contents(holder).items(), MOST_IN_ONE):
                if id(value) not in seen and not isinstance(value, int | float | str | None):
                    seen.add(id(value))
                    pending.append((value, (*path, key)))

    def _seed_others(self, seed: int) -> None:
        held = (reduce(_inside, path, self.env) for path in self.generators)
        found = [each for each in held if isinstance(each, GENERATORS)]
        for number, each in enumerate([random, np.random, *found], 1):
            _seed(each, (seed + number * 0x9E3779B1) % 2**32)

    def _see(self, observation: Any, info: dict[str, Any]) -> None:
        self.observation = self._copy(observation)
        mask = info.get(MASK, observation.get(MASK) if isinstance(observation, dict) else None)
        self.legal, self.won = self.everything, bool(info.get("is_success"))
        self.has_success |= "is_success" in info
        if mask is None:
            self.always_masked &= bool(self.ended)
        else:
            allowed = np.asarray(mask)
            if allowed.shape != (len(self.actions),) or not isinstance(self.actions[0], int):
                raise ValueError("an action_mask needs Discrete actions, and an entry for each")
            self.legal = tuple(np.flatnonzero(allowed).tolist()) or self.everything

    def _fault(self, call: str, error: Exception) -> CsrlError:
        return CsrlError(f"{self.name} failed in {call}: {describe_error(error)}")


def _inside(holder: Any, key: Any) -> Any:
    return _contents(holder).get(key)


def _contents(holder: Any) -> dict[Any, Any]:
    if isinstance(holder, dict):
        return holder
    if isinstance(holder, list | tuple):
        return dict(enumerate(holder[:MOST_IN_ONE]))
    if isinstance(holder, type | FunctionType | ModuleType):
        return {}
    return getattr(holder, "__dict__", {})


def _seed(generator: Any, seed: int) -> None:
    """Reseed a generator in place, since the environment may hold several references to it."""
    if isinstance(generator, np.random.Generator):
        generator.bit_generator.state = type(generator.bit_generator)(seed).state
    else:
        generator.seed(seed)
