"""What a TG leaf remembers of its examples, and the paper's criterion."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from scipy.special import fdtrc

from csrl.statistics import Floats

NO, YES = 0, 1


class SplitStatistics:
    """The count, mean and spread of the targets on each side of each candidate."""

    def __init__(self, candidates: int) -> None:
        self._flat = np.zeros((3, 2 * candidates))
        self.count, self.mean, self.squares = self._flat.reshape(3, 2, candidates)
        self._candidates = candidates

    def add(self, asked: NDArray[np.intp], answers: Sequence[int], target: float) -> None:
        """Welford's update, for the candidates that were asked."""
        count, mean, squares = self._flat
        cells = asked + self._candidates * np.frombuffer(bytes(answers), np.uint8).astype(np.intp)
        seen, before = count[cells] + 1, mean[cells]
        after = before + (target - before) / seen
        count[cells], mean[cells] = seen, after
        squares[cells] += (target - before) * (target - after)

    def examples(self) -> Floats:
        return self.count[NO] + self.count[YES]

    def _between(self) -> Floats:
        """The sum of squares that the split explains."""
        weight = self.count[NO] * self.count[YES] / np.maximum(self.examples(), 1)
        return weight * (self.mean[YES] - self.mean[NO]) ** 2

    def deviation(self) -> Floats:
        """SD(leaf), over the examples that each candidate has seen."""
        return np.sqrt(
            (self.squares.sum(axis=0) + self._between()) / np.maximum(self.examples(), 1)
        )

    def gain(self) -> Floats:
        """SD(leaf) - (n_yes * SD(yes) + n_no * SD(no)) / n, where n * SD = sqrt(n * squares)."""
        sides = np.sqrt(self.count * self.squares).sum(axis=0)
        gain = self.deviation() - sides / np.maximum(self.examples(), 1)
        return np.where(self.count.min(axis=0) > 0, gain, 0.0)

    def p_value(self) -> Floats:
        """Of the F-test that the two sides have the same mean."""
        freedom = np.maximum(self.examples() - 2, 1)
        with np.errstate(divide="ignore", invalid="ignore"):
            f = self._between() * freedom / self.squares.sum(axis=0)
        return np.where(np.isnan(f), 1.0, fdtrc(1, freedom, f))
