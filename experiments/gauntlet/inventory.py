"""Lost-sales inventory with a fixed charge for each order. Orders arrive at once."""

from typing import Any

import gymnasium
import numpy as np

CAPACITY, LARGEST_ORDER, PERIODS, MEAN_DEMAND = 30, 20, 40, 5
ORDER_COST, HOLDING_COST, LOST_SALE_COST = 20, 1, 10


class Inventory(gymnasium.Env[Any, Any]):
    def __init__(self) -> None:
        self.observation_space = gymnasium.spaces.Box(0, CAPACITY, (1,), np.int64)
        self.action_space = gymnasium.spaces.Discrete(LARGEST_ORDER + 1)

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, Any]:
        super().reset(seed=seed)
        self.stock = 0
        return np.array([self.stock]), {}

    def step(self, order: int) -> tuple[Any, float, bool, bool, Any]:
        on_hand = min(CAPACITY, self.stock + int(order))
        demand = int(self.np_random.poisson(MEAN_DEMAND))
        self.stock, lost = max(0, on_hand - demand), max(0, demand - on_hand)
        cost = ORDER_COST * (order > 0) + HOLDING_COST * self.stock + LOST_SALE_COST * lost
        return np.array([self.stock]), -float(cost), False, False, {}


gymnasium.register("Inventory-v0", f"{__name__}:Inventory", max_episode_steps=PERIODS)
