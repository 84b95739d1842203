"""Sampled decisions as arrays, and the evidence that they give for a change."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from csrl.statistics import Floats

Integers = NDArray[np.int64]
MANY_STATES = 200
"""With this many distinct states, a domain may be a table of cases that stand for others."""


class Merged(NamedTuple):
    """One row for all the decisions that the tests cannot tell apart."""

    sets: Integers
    legal: Integers
    values: Floats
    weights: Floats
    """Two columns: the sum of the weights, and of their squares."""

    def every(self, step: int) -> "Merged":
        weights = self.weights[::step] * np.array([step, step**2], float)
        sets, legal, values = self.sets[::step], self.legal[::step], self.values[::step]
        return Merged(sets.copy(), legal.copy(), values.copy(), weights)


@dataclass(frozen=True)
class Table:
    sets: Integers
    """For each distinct state and each condition, the actions that pass."""
    legal: Integers
    situations: Integers
    """For each decision, its row of `sets`."""
    values: Floats
    weights: Floats
    """Such that a weighted sum over decisions is an amount for each episode."""
    squares: Floats
    """The sum of the squared weights of the draws that share a row."""
    draws: int

    @cached_property
    def merged(self) -> Merged:
        numbers: dict[tuple[int, bytes], int] = {}
        rows = zip(self.legal.tolist(), self.sets, strict=True)
        kinds = np.array([numbers.setdefault((n, row.tobytes()), len(numbers)) for n, row in rows])
        first = np.unique(kinds, return_index=True)[1]
        groups = kinds[self.situations]
        weights, squares = np.bincount(groups, self.weights), np.bincount(groups, self.squares)
        sums = [np.bincount(groups, self.weights * column) for column in self.values.T]
        return Merged(
            self.sets[first],
            self.legal[first],
            np.column_stack(sums) / weights[:, None],
            np.column_stack([weights, squares]),
        )

    @cached_property
    def stake(self) -> float:
        """What the best actions would gain over random ones: the scale of the problem."""
        _, legal, values, weights = self.merged
        present = (legal[:, None] >> np.arange(values.shape[1]) & 1).astype(bool)
        best = values.max(axis=1, where=present, initial=-np.inf)
        return float((weights[:, 0] * (best - values.mean(axis=1, where=present))).sum())

    def error(self, gains: Floats) -> float:
        """The standard error of the weighted sum of the decisions' gains."""
        variance = (self.squares * gains**2).sum() - (self.weights * gains).sum() ** 2 / self.draws
        return float(np.sqrt(max(variance, 0.0)))

    def states_helped(self, gains: Floats) -> float:
        """The total gain, counted in typical distinct states that gain.

        A row of a table that is drawn a hundred times is still one case, and a rule that
        serves only that row has learned it by heart.
        """
        if len(self.legal) < MANY_STATES:
            return np.inf
        by_state = np.bincount(self.situations, self.weights * gains)
        helped = np.maximum(by_state, 0)
        if not helped.any():
            return 0.0
        return float(by_state.sum() * helped.sum() / (helped**2 / self._copies).sum())

    @cached_property
    def _copies(self) -> Floats:
        """How many typical states each distinct state stands for."""
        weights = np.bincount(self.situations, self.weights)
        return np.maximum(1.0, weights / np.median(weights))
