"""A machine whose wear costs something to inspect. Action 1 replaces it before it runs."""

from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces

STEPS, WEAR_CHANCE, REPLACEMENT_COST, FAILURE_COST = 50, 0.25, 20, 100
INCOME = (10, 9, 7, 4)
"""By wear. One more is a failure."""
FAILED = len(INCOME)


class Maintenance(gymnasium.Env[Any, Any]):
    def __init__(self) -> None:
        self.observation_space = spaces.Dict(
            age=spaces.Box(0, STEPS, (), np.int64),
            failed=spaces.Discrete(2),
            wear=spaces.Discrete(FAILED + 1),
        )
        self.action_space = spaces.Discrete(2)

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, Any]:
        super().reset(seed=seed)
        self.age = self.wear = 0
        return self._observation(), {}

    def step(self, action: int) -> tuple[Any, float, bool, bool, Any]:
        reward = 0
        if action == 1:
            reward, self.age, self.wear = -REPLACEMENT_COST, 0, 0
        if self.wear < FAILED:
            reward += INCOME[self.wear]
            self.wear += int(self.np_random.random() < WEAR_CHANCE)
            reward -= FAILURE_COST * (self.wear == FAILED)
        self.age += 1
        return self._observation(), float(reward), False, False, {}

    def _observation(self) -> dict[str, Any]:
        return {"age": np.array(self.age), "failed": int(self.wear == FAILED), "wear": self.wear}


gymnasium.register("Maint-v0", f"{__name__}:Maintenance", max_episode_steps=STEPS)
