"""A live environment, whose every source of chance follows csrl's seeds."""

import random
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from math import isfinite
from typing import Any

import numpy as np
from gymnasium import Space

from csrl.common.errors import CsrlError
from csrl.domains.functions import describe_error
from csrl.domains.gym import making
from csrl.domains.gym.readings import MASK, actions, to_plain

GENERATORS = (np.random.Generator, np.random.RandomState, random.Random)

_turn = threading.RLock()


class World:
    """An action is known by its place in `actions`."""

    def __init__(self, env: making.Env, name: str) -> None:
        self.env, self.name, self.layers = env, name, making.layers(env)
        self.horizon, self.actions = making.horizon(env), actions(env.action_space)
        self._given = [
            each if isinstance(each, int) else np.array(each, env.action_space.dtype)
            for each in self.actions
        ]
        self.everything = tuple(range(len(self.actions)))
        self.observation: Any = None
        self.legal = self.everything
        self.ended = self.cut_off = self.won = False
        self.has_masks = self.has_success = False
        self.has_other_chance = True
        """It may draw from more than its `np_random`: from Python's generator, say."""

    @contextmanager
    def in_use(self) -> Iterator[None]:
        """One job at a time. The caller's own random numbers go on afterwards as they were."""
        with _turn, redirect_stdout(sys.stderr):
            states = random.getstate(), np.random.get_state()
            try:
                yield
            finally:
                random.setstate(states[0])
                np.random.set_state(states[1])

    def reset(self, seed: int) -> None:
        if self.has_other_chance:
            self._seed_others(seed)
        try:
            self._see(*self.env.reset(seed=seed))
        except Exception as error:
            raise self._fault("reset(seed=...)", error) from error
        self.ended = self.cut_off = False

    def step(self, action: int) -> float:
        try:
            observation, reward, self.ended, cut_off, info = self.env.step(self._given[action])
            if not isfinite(reward := float(reward)):
                raise ValueError(f"the reward is {reward}")
            self._see(observation, info)
        except Exception as error:
            call = f"step({self.actions[action]}) after the observation {self.observation}"
            raise self._fault(call, error) from error
        self.cut_off = cut_off and not self.ended
        return reward

    def reseed(self, seed: int) -> None:
        """Give the rest of the episode new random numbers, so that a rollout foresees nothing."""
        _seed(self.env.np_random, seed)
        if self.has_other_chance:
            self._seed_others(seed)

    def other_generators(self) -> list[Any]:
        held = (value for layer in self.layers for value in vars(layer).values())
        found = (each._np_random if isinstance(each, Space) else each for each in held)
        own = self.env.np_random
        return [each for each in found if isinstance(each, GENERATORS) and each is not own]

    def _seed_others(self, seed: int) -> None:
        for number, each in enumerate([random, np.random, *self.other_generators()], 1):
            _seed(each, (seed + number * 0x9E3779B1) % 2**32)

    def _see(self, observation: Any, info: dict[str, Any]) -> None:
        self.observation = to_plain(observation)
        mask = info.get(MASK, observation.get(MASK) if isinstance(observation, dict) else None)
        self.legal, self.won = self.everything, bool(info.get("is_success"))
        self.has_success |= "is_success" in info
        if mask is not None:
            self.has_masks, allowed = True, np.asarray(mask)
            if allowed.shape != (len(self.actions),) or not isinstance(self.actions[0], int):
                raise ValueError("an action_mask needs Discrete actions, and an entry for each")
            self.legal = tuple(np.flatnonzero(allowed).tolist()) or self.everything

    def _fault(self, call: str, error: Exception) -> CsrlError:
        return CsrlError(f"{self.name} failed in {call}: {describe_error(error)}")


def _seed(generator: Any, seed: int) -> None:
    """In place, since the environment may hold it under several names."""
    if isinstance(generator, np.random.Generator):
        generator.bit_generator.state = type(generator.bit_generator)(seed).state
    else:
        generator.seed(seed)
