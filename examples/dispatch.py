"""Five couriers take five jobs, one job at a time. Each ride costs its length."""

import gymnasium
import numpy as np
from gymnasium import spaces

COURIERS = 5


class Dispatch(gymnasium.Env):
    """`rides` has a row for each job that is left, the next one first, and a column a courier."""

    observation_space = spaces.Dict(
        rides=spaces.Box(0, 15, (COURIERS, COURIERS), float),
        action_mask=spaces.MultiBinary(COURIERS),
    )
    action_space = spaces.Discrete(COURIERS)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        jobs, couriers = self.np_random.uniform(0, 10, (2, COURIERS, 2))
        self.rides = np.linalg.norm(jobs[:, None] - couriers, axis=2)
        self.free = np.ones(COURIERS, np.int8)
        return {"rides": self.rides, "action_mask": self.free}, {}

    def step(self, courier):
        reward = -self.rides[0, courier]
        self.free[courier] = 0
        self.rides = np.vstack([self.rides[1:], np.zeros(COURIERS)])
        seen = {"rides": self.rides, "action_mask": self.free}
        return seen, reward, not self.free.any(), False, {}


gymnasium.register("Dispatch-v0", Dispatch, max_episode_steps=COURIERS)
