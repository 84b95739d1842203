"""Short weighted sums that tell two kinds of row apart, from inputs worth their price."""

from collections.abc import Iterator, Mapping, Sequence
from math import inf
from typing import NamedTuple

import numpy as np

from csrl.common.statistics import Floats

MOST_INPUTS = 8
LEAST_EXPLAINED = 0.003
"""The share of the variance that an input must explain to join a score."""
OVERHEADS = (0.003, 0.1)
"""Added to each price in forward selection, as shares of the most that tests can save.
A small overhead favours cheap inputs, and a large one favours informative inputs."""

Fees = Sequence[Mapping[object, float]]
"""For each input, the prices of what it needs. What several inputs need is paid once."""


class Score(NamedTuple):
    """The log odds are the weighted sum less the cut."""

    weights: dict[int, float]
    cut: float


def scores(
    inputs: Floats,
    target: Floats,
    fees: Fees,
    worth: float = inf,
    budget: float = inf,
    least: float = LEAST_EXPLAINED,
) -> Iterator[Score]:
    """Logistic regressions on ever more inputs. `worth` is the most units that they could save."""
    mean, spread = inputs.mean(axis=0), np.where(np.ptp(inputs, axis=0), inputs.std(axis=0), inf)
    inputs = (inputs - mean) / spread
    paths = (
        _forward_selection(inputs, target, fees, min(worth, budget), worth * each, least)
        for each in OVERHEADS
    )
    for chosen in map(list, dict.fromkeys(each for path in paths for each in path)):
        *scaled, intercept = _logistic(inputs[:, chosen], target)
        weights = scaled / spread[chosen]
        cut = float(weights @ mean[chosen] - intercept)
        yield Score(dict(zip(chosen, weights.tolist(), strict=True)), cut)


def _forward_selection(
    inputs: Floats, target: Floats, fees: Fees, ceiling: float, overhead: float, share: float
) -> Iterator[tuple[int, ...]]:
    """By the variance that an input explains, over its price plus `overhead`."""
    inputs, left = inputs.copy(), target - target.mean()
    least, chosen, paid = share * (left @ left), list[int](), dict[object, float]()
    while len(chosen) < MOST_INPUTS:
        due = np.array([sum(p for key, p in own.items() if key not in paid) for own in fees])
        gains = (left @ inputs) ** 2 / ((inputs**2).sum(axis=0) + 1e-6)
        gains[(gains <= least) | (due + sum(paid.values()) > ceiling)] = 0
        if not gains.any():
            return
        chosen.append(best := int((gains / (1 + due / (overhead or 1))).argmax()))
        paid |= fees[best]
        unit = inputs[:, best] / np.linalg.norm(inputs[:, best])
        inputs, left = inputs - np.outer(unit, unit @ inputs), left - unit * (unit @ left)
        yield tuple(sorted(chosen))


def _logistic(inputs: Floats, probabilities: Floats) -> Floats:
    """Fit ridge logistic regression by Newton's method. scikit-learn's takes no soft labels.

    The intercept comes last.
    """
    inputs = np.column_stack([inputs, np.ones(len(inputs))])
    weights, ridge = np.zeros(inputs.shape[1]), np.eye(inputs.shape[1])
    for _ in range(8):
        fitted = (1 + np.tanh(inputs @ weights / 2)) / 2
        curvature = (inputs.T * (fitted * (1 - fitted))) @ inputs + ridge
        weights += np.linalg.solve(curvature, inputs.T @ (probabilities - fitted) - weights)
    return weights
