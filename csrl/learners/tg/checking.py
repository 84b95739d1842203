"""Compare trees on fresh episodes, played without exploration."""

from collections.abc import Sequence
from itertools import count

import numpy as np

from csrl.common.seeds import derive
from csrl.common.statistics import standard_error
from csrl.common.timing import phase
from csrl.evaluation.episodes import Evaluation, play
from csrl.policies.meter import ROUNDING
from csrl.policies.model import Training
from csrl.policies.tree import Tree
from csrl.worlds.pool import WorkerPool

FEWEST_EPISODES, MOST_EPISODES = 10, 5000


class Checker:
    def __init__(self, pool: WorkerPool, cost: float, training: Training) -> None:
        self.pool, self.cost, self.training, self._checks = pool, cost, training, count()

    @phase("checking trees on fresh episodes")
    def leads(self, trees: Sequence[Tree], other: Tree, steps: float) -> list[tuple[float, float]]:
        """What each tree earns more than the other, and the same in standard errors.

        Each plays about so many steps, and all play the same episodes.
        """
        seed = derive(self.training.seed, "check", next(self._checks))
        length = self._play(other, FEWEST_EPISODES, derive(seed, "pilot")).lengths.mean()
        episodes = int(np.clip(steps / max(length, 1), FEWEST_EPISODES, MOST_EPISODES))
        theirs = self._play(other, episodes, seed).net_returns
        rounding = ROUNDING * float(np.abs(theirs).mean()) + float(np.finfo(float).tiny)
        gains = (self._play(tree, episodes, seed).net_returns - theirs for tree in trees)
        return [
            (float(g.mean()), float(g.mean()) / max(standard_error(g), rounding)) for g in gains
        ]

    def _play(self, tree: Tree, episodes: int, seed: int) -> Evaluation:
        seen = play(self.pool, tree, self.cost, episodes, seed)
        self.training.units += seen.units
        return seen
