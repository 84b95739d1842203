"""Gymnasium's own heuristic for LunarLander-v3, as a teacher."""

from types import SimpleNamespace
from typing import Any

from gymnasium.envs.box2d.lunar_lander import heuristic

import csrl

DISCRETE = SimpleNamespace(unwrapped=SimpleNamespace(continuous=False))


@csrl.teacher(cost=1)
def expert(observation: Any) -> Any:
    return heuristic(DISCRETE, observation)
