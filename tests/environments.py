"""Small environments whose best policies are known."""

import random
import threading

import gymnasium
import numpy as np
from gymnasium import spaces


class Doors(gymnasium.Env):
    """Three rounds. The sign says which door pays 1, and the noise says nothing."""

    observation_space = spaces.Dict(sign=spaces.Discrete(2), noise=spaces.Box(0, 1, (2,)))
    action_space = spaces.Discrete(2, start=5)

    def __init__(self, rounds=3):
        self.rounds = rounds

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.round = 0
        return self.look(), {}

    def look(self):
        self.sign = self.draw()
        return {"sign": self.sign, "noise": self.np_random.random(2).astype(np.float32)}

    def draw(self):
        return int(self.np_random.integers(2))

    def step(self, action):
        assert action in (5, 6)
        reward, self.round = float(action - 5 == self.sign), self.round + 1
        return self.look(), reward, self.round == self.rounds, False, {}


class LockedDoors(Doors):
    """copy.deepcopy refuses it, and it draws from Python's own generator."""

    def __init__(self):
        super().__init__()
        self.lock = threading.Lock()

    def draw(self):
        return random.randrange(2)


class StreamedDoors(Doors):
    """Its state is in a generator, which nothing can copy."""

    def reset(self, *, seed=None, options=None):
        self.signs = (int(self.np_random.integers(2)) for _ in range(99))
        return super().reset(seed=seed)

    def draw(self):
        return next(self.signs)


class RealDoors(Doors):
    """No seed repeats an episode, as with an instrument. The stream is seeded once a test."""

    outside = random.Random(0)

    def draw(self):
        return self.outside.randrange(2)


class Gamble(gymnasium.Env):
    """Calling a coin right pays 1, and passing 0.6. Only foresight would make calling best."""

    observation_space, action_space = spaces.Discrete(1), spaces.Discrete(3)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return 0, {}

    def step(self, action):
        coin = self.np_random.integers(2)
        return 0, 0.6 if action == 2 else float(action == coin), True, False, {}


class Endless(gymnasium.Env):
    """It has no time limit. Each step earns 1, and ends it if that is asked for."""

    def __init__(self, observations=None, actions=None, ends=False):
        self.observation_space = observations or spaces.Discrete(1)
        self.action_space, self.ends = actions or spaces.Discrete(2), ends

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.observation_space.seed(seed)
        return self.observation_space.sample(), {}

    def step(self, action):
        assert self.action_space.contains(action)
        return self.observation_space.sample(), 1, self.ends, False, {"is_success": self.ends}
