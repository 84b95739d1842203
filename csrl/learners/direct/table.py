"""Sampled decisions: what each action is worth, and what the tests say of it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from csrl.common.statistics import Floats
from csrl.learners.direct.answers import Answers, Integers
from csrl.logic.bias import Candidate


class Merged(NamedTuple):
    """One row for all the decisions that the tests cannot tell apart."""

    observations: Integers
    values: Floats
    weights: Floats
    squares: Floats

    def sample(self, size: float, seed: int, current: Floats) -> "Merged":
        """About so many rows, weighted to stand for all.

        Those come first in which the `current` values fall most short of the best.
        """
        if len(self.weights) <= size:
            return self
        regrets = self.weights * np.maximum(self.values.max(axis=1) - current, 0)
        shares = regrets / (regrets.sum() or 1) + self.weights / self.weights.sum()
        chances = np.minimum(1, size * shares / shares.sum())
        for _ in range(3):  # the rows that are sure to be drawn leave room for more
            chances = np.minimum(1, chances * size / chances.sum())
        drawn = np.random.default_rng(seed).random(len(chances)) < chances
        weights, squares = self.weights / chances, self.squares / chances
        return Merged(self.observations[drawn], self.values[drawn], weights[drawn], squares[drawn])


@dataclass(frozen=True)
class Table:
    """The arrays have a row for each decision. Rows with one observation should be adjacent."""

    features: Sequence[Candidate]
    answers: Answers
    observations: Integers
    states: Integers
    values: Floats
    """Q(s, a) for each action, up to a constant for the row."""
    weights: Floats
    """Such that a weighted sum over decisions is an amount for each episode."""
    squares: Floats
    """The sum of the squared weights of the draws that share a row. 0 if there is no noise."""
    draws: int
    noise: float = 0.0
    """The standard deviation of an episode's return, or 0 if every gain counts."""

    @cached_property
    def merged(self) -> Merged:
        observations, groups = np.unique(self.observations, return_inverse=True)
        weights, squares = np.array([np.bincount(groups, w) for w in (self.weights, self.squares)])
        sums = np.column_stack([np.bincount(groups, self.weights * each) for each in self.values.T])
        return Merged(observations, sums / weights[:, None], weights, squares)

    @cached_property
    def families(self) -> list[object]:
        return [feature.family for feature in self.features]

    @cached_property
    def units(self) -> Floats:
        """For each condition, what one call of each of its tests costs."""
        return np.repeat([float(feature.test.units) for feature in self.features], 2)

    @cached_property
    def legal(self) -> NDArray[np.bool_]:
        """Which of the values are those of an action, and not padding."""
        return np.arange(self.values.shape[1]) < self.answers.widths[self.observations, None]

    @cached_property
    def best_values(self) -> Floats:
        return self.values.max(axis=1, where=self.legal, initial=-np.inf)

    @cached_property
    def attainable(self) -> float:
        """The most that choosing by the tests gains over random choices: the problem's scale."""
        observations, values, weights, _ = self.merged
        legal = np.arange(values.shape[1]) < self.answers.widths[observations, None]
        best = values.max(axis=1, where=legal, initial=-np.inf)
        return float((weights * (best - values.mean(axis=1, where=legal))).sum())

    @property
    def scale(self) -> float:
        """What small gains are measured by: the noise, unless choices matter less than that."""
        return min(self.noise, self.attainable)

    def with_values(self, values: Floats) -> "Table":
        return replace(self, values=values)

    def total(self, per_decision: Floats) -> float:
        return float((self.weights * per_decision).sum())

    def error(self, gains: Floats) -> float:
        """The standard error of the total of the decisions' gains."""
        variance = (self.squares * gains**2).sum() - self.total(gains) ** 2 / self.draws
        return float(np.sqrt(max(variance, 0.0)))

    def one_mistake(self, rows: NDArray[np.bool_]) -> float:
        """What the worst action would lose in one more draw like those of some rows."""
        weights = self.weights[rows].sum()
        return float(self._stakes[rows].sum() / weights) if weights else 0.0

    @cached_property
    def _stakes(self) -> Floats:
        return self.squares * np.ptp(self.values, axis=1)

    def states_helped(self, gains: Floats) -> float:
        """The total gain, counted in typical distinct states that gain.

        A row of a table that is drawn a hundred times is still one case, and a rule that
        serves only that row has learned it by heart.
        """
        by_state = np.bincount(self.states, self.weights * gains)
        helped = np.maximum(by_state, 0)
        if not helped.any():
            return 0.0
        return float(by_state.sum() * helped.sum() / (helped**2 / self.copies).sum())

    @cached_property
    def copies(self) -> Floats:
        """How many typical states each distinct state stands for."""
        weights = np.bincount(self.states, self.weights)
        return np.maximum(1.0, weights / np.median(weights))
