"""What a TG leaf remembers of its examples, and the paper's criterion."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import fdtrc

from csrl.common.statistics import Floats

NO, YES = 0, 1
BATCH = 64
"""Examples are summed this many at a time, since each numpy call costs more than its work."""


class Sides(NamedTuple):
    """The count, mean and spread of the targets, by side and candidate."""

    counts: Floats
    means: Floats
    squares: Floats
    """The sum of the squared distances from the mean."""

    @property
    def examples(self) -> Floats:
        return np.maximum(self.counts[NO] + self.counts[YES], 1)

    @property
    def within(self) -> Floats:
        return self.squares[NO] + self.squares[YES]

    @property
    def between(self) -> Floats:
        """The sum of squares that the split explains."""
        weight = self.counts[NO] * self.counts[YES] / self.examples
        return weight * (self.means[YES] - self.means[NO]) ** 2

    def gain(self) -> Floats:
        """SD(leaf) - (n_yes * SD(yes) + n_no * SD(no)) / n, where n * SD = sqrt(n * squares)."""
        examples, spread = self.examples, np.sqrt(self.counts * self.squares)
        gain = np.sqrt((self.within + self.between) / examples)
        gain -= (spread[NO] + spread[YES]) / examples
        return np.where(self.counts[NO] * self.counts[YES] > 0, gain, 0.0)

    def p_value(self) -> Floats:
        """The p-value of the F-test that the two sides have the same mean."""
        freedom = np.maximum(self.examples - 2, 1)
        with np.errstate(divide="ignore", invalid="ignore"):
            f = self.between * freedom / self.within
        return np.where(np.isnan(f), 1.0, fdtrc(1, freedom, f))

    def may_pass(self, critical: float) -> bool:
        """False only if every F is at most `critical`. Far quicker than the p-values."""
        return bool((self.between * self.examples > critical * self.within).any())


class SplitStatistics:
    def __init__(self, candidates: int) -> None:
        self.asked = np.arange(candidates)
        """The candidates that training still runs, and so whose answers `add` takes."""
        self._sums = np.zeros((3, 2, candidates))
        self._pending: list[tuple[bytes, float]] = []

    def add(self, answers: Sequence[int], target: float) -> None:
        self._pending.append((bytes(answers), target))
        if len(self._pending) == BATCH:
            self._absorb()

    def ask_only(self, candidates: NDArray[np.intp]) -> None:
        self._absorb()
        self.asked = candidates

    def sides(self) -> Sides:
        self._absorb()
        return Sides(*self._sums)

    def _absorb(self) -> None:
        """Chan's pairwise update, which stays accurate however far the targets lie from 0."""
        if not self._pending:
            return
        rows, values = zip(*self._pending, strict=True)
        self._pending = []
        targets = np.array(values)[:, None, None]
        answers = np.frombuffer(b"".join(rows), np.uint8).reshape(len(rows), 1, len(self.asked))
        member = np.zeros((len(targets), *self._sums.shape[1:]))
        member[:, :, self.asked] = answers == [[NO], [YES]]
        counts, means, squares = self._sums
        added = member.sum(axis=0)
        mean = (member * targets).sum(axis=0) / np.maximum(added, 1)
        shift, share = mean - means, added / np.maximum(counts + added, 1)
        squares += (member * (targets - mean) ** 2).sum(axis=0) + shift**2 * counts * share
        means += shift * share
        counts += added
