"""Ordinary environments with an oddity each. The right action earns 1, ten times an episode."""

import gymnasium
import numpy as np
from gymnasium import spaces


class Coin(gymnasium.Env):
    action_space = spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return self.toss(), {}

    def toss(self):
        self.side = int(self.np_random.integers(2))
        return self.observe()

    def step(self, action):
        reward = self.reward(action)
        return self.toss(), reward, False, False, {}

    def reward(self, action):
        return float(action == self.side)


class FloatBits(Coin):
    observation_space = spaces.MultiBinary(2)

    def observe(self):
        return np.eye(2)[self.side]


class IntBits(FloatBits):
    def observe(self):
        return super().observe().astype(np.int8)


class ArrayReward(IntBits):
    def reward(self, action):
        return np.array([super().reward(action)])


class InPlace(Coin):
    """It changes the action that it is given."""

    observation_space, action_space = spaces.Discrete(2), spaces.MultiDiscrete([2, 2])

    def observe(self):
        return self.side

    def reward(self, action):
        action -= 1
        return float(action[0] == self.side - 1)


class Doubles(InPlace):
    def reward(self, action):
        return float((action * 2)[0] == 2 * self.side)


class Negative(Coin):
    observation_space, action_space = spaces.Discrete(2, start=-5), spaces.Discrete(3, start=-1)

    def observe(self):
        return np.int64(self.side - 5)

    def reward(self, action):
        return float(action == 2 * self.side - 1)


class Alias(Coin):
    """It reuses one observation, which holds the mask."""

    observation_space = spaces.Dict(x=spaces.Box(0, 1, (1,)), action_mask=spaces.MultiBinary(3))
    action_space = spaces.Discrete(3, start=1)

    def __init__(self):
        self.seen = {"x": np.zeros(1, np.float32), "action_mask": np.ones(3, np.int8)}

    def observe(self):
        self.seen["x"][0], self.seen["action_mask"][2] = 0.1 + 0.2 * self.side, self.side
        return self.seen

    def reward(self, action):
        assert self.seen["action_mask"][action - 1]
        return np.float32(action == 1 + 2 * self.side)


class Inf(Coin):
    observation_space = spaces.Box(0, np.inf, (1,))

    def observe(self):
        return np.array([np.inf if self.side else 3.0], np.float32)


class Nan(Inf):
    def observe(self):
        return np.array([np.nan if self.side else self.np_random.random()], np.float32)


class Precise(Coin):
    """Its two observations are one number in single precision."""

    observation_space = spaces.Box(0, 2, (1,))

    def observe(self):
        return np.array([1 + 1e-9 * self.side])


class Wide(Coin):
    observation_space = spaces.MultiDiscrete([200] * 64)

    def observe(self):
        return np.append(100 * self.side, self.np_random.integers(200, size=63))


for kind in (
    FloatBits,
    IntBits,
    ArrayReward,
    InPlace,
    Doubles,
    Negative,
    Alias,
    Inf,
    Nan,
    Precise,
    Wide,
):
    gymnasium.register(f"{kind.__name__}-v0", kind, max_episode_steps=10)
