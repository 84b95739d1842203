"""The rows that a protocol is fitted to: the cases, and rows made up near them.

With a few hundred cases, noise would decide which test looks best. A smooth model, logistic
regression averaged with extra trees, gives each made-up row its class probabilities instead.

No row here shows which cases lacked a value, so the fit cannot learn from their outcomes. Their
gaps are filled with draws from the cases that have it, and made-up rows lose cells at random.
"""

import warnings
from typing import NamedTuple

import numpy as np
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.linear_model import LogisticRegression

from csrl.common.statistics import Floats
from csrl.domains.table.cases import Cases, Indices
from csrl.domains.table.tests import Addend, UserTests
from csrl.learners.tables import config
from csrl.policies.schema import Schema


class Rows(NamedTuple):
    cases: Cases
    chances: Floats
    """By row and class."""
    weights: Floats
    """They add up to 1."""
    squares: Floats
    """For standard errors. All the made-up rows together are only as sure as the real cases."""


def fitting_rows(cases: Cases, random: np.random.Generator, user: UserTests | None = None) -> Rows:
    # One row stands for all its copies, or they would pass for evidence of each other.
    _, first, copies = np.unique(cases.groups, return_index=True, return_counts=True)
    share = 1 / (1 + (config.EVEN_AT / len(first)) ** 4)
    cases, weights = _sample(cases.take(first), copies, random)
    whole = _without_gaps(cases, random)
    made = _near(cases, whole, weights, int(config.MADE_UP_ROWS * (1 - share)) + 1, random)
    chances = _smooth_chances(cases, whole, weights, made, random, user)
    made[random.random(made.shape) < np.isnan(cases.values).mean(axis=0)] = np.nan
    real, even = share * weights, np.full(len(made), (1 - share) / len(made))
    return Rows(
        Cases(cases.schema, np.vstack([whole, made])),
        np.vstack([np.eye(len(cases.schema.classes))[cases.truth], chances]),
        np.append(real, even),
        np.append(real**2, even * (1 - share) / len(cases)),
    )


def addends(schema: Schema) -> list[Addend]:
    """The inputs of a linear model: each number, and each category but the commonest of a few."""
    found = []
    for place, column in enumerate(schema.columns):
        if column.categories is None:
            found.append(Addend(place))
            continue
        is_few = len(column.categories) <= config.IMPLIED_AMONG
        codes = range(len(column.categories))
        found += [Addend(place, c) for c in codes if not (is_few and c == column.typical)]
    return found


def design(schema: Schema, values: Floats) -> Floats:
    inputs = [addend.of(values) for addend in addends(schema)]
    return np.column_stack(inputs or [np.zeros(len(values))])


def _sample(cases: Cases, copies: Indices, random: np.random.Generator) -> tuple[Cases, Floats]:
    counts = np.bincount(cases.truth)
    chances = np.ones(len(cases))
    if len(cases) > config.MOST_REAL_ROWS:
        chances = np.minimum(1, config.MOST_REAL_ROWS / (counts > 0).sum() / counts[cases.truth])
    drawn = random.random(len(cases)) < chances
    weights = (copies / chances)[drawn]
    return cases.take(drawn), weights / weights.sum()


def _without_gaps(cases: Cases, random: np.random.Generator) -> Floats:
    whole = cases.filled.copy()
    for column, blank in zip(whole.T, np.isnan(cases.values).T, strict=True):
        if not blank.all():
            column[blank] = random.choice(column[~blank], blank.sum())
    return whole


def _near(
    cases: Cases, whole: Floats, weights: Floats, size: int, random: np.random.Generator
) -> Floats:
    order, counts = np.argsort(cases.truth, kind="stable"), np.bincount(cases.truth)
    sources = random.choice(len(whole), size, p=weights)
    made, classes = whole[sources], cases.truth[sources]
    for column, own, known in zip(cases.schema.columns, made.T, whole.T, strict=True):
        # A cell from a case of the same class keeps what its column tells, and loses the chance
        # links between columns that a small table is full of.
        others = order[counts.cumsum()[classes] - 1 - random.integers(counts[classes])]
        own[:] = np.where(random.random(size) < config.SWAPPED, known[others], own)
        if column.categories is None:
            # Noise on the ranks suits a skewed column, and gives only values that occur.
            ordered = np.sort(known)
            low, high = (np.searchsorted(ordered, own, side) for side in ("left", "right"))
            ranks = random.uniform(low, high) / len(known)
            ranks += random.normal(0, config.NOISE / np.sqrt(12), size)
            ranks = 1 - np.abs(1 - np.abs(ranks))
            own[:] = ordered[np.clip(ranks * len(known), 0, len(known) - 1).astype(int)]
    return made


def _smooth_chances(
    cases: Cases,
    whole: Floats,
    weights: Floats,
    made: Floats,
    random: np.random.Generator,
    user: UserTests | None,
) -> Floats:
    schema, truth, weights = cases.schema, cases.truth, weights * len(weights)
    chances, seen = np.zeros((len(made), len(schema.classes))), np.unique(truth)
    if len(seen) == 1:
        chances[:, seen] = 1
        return chances
    # A linear model cannot single out the typical value, so it may see that in place of a blank.
    typical, drawn, new = (design(schema, values) for values in (cases.filled, whole, made))
    if user and (offers := user.offers(np.vstack([whole, made]))):
        # The made-up rows can show a test's worth only if the model that labels them sees it.
        real, invented = np.split(np.column_stack([truths for _, truths in offers]), [len(whole)])
        typical, drawn = np.hstack([typical, real]), np.hstack([drawn, real])
        new = np.hstack([new, invented])
    centre, spread = drawn.mean(axis=0), np.where(np.ptp(drawn, axis=0), drawn.std(axis=0), 1)
    typical, drawn, new = ((each - centre) / spread for each in (typical, drawn, new))
    linear = LogisticRegression(C=config.LINEAR_C)
    forest = ExtraTreesClassifier(
        config.TREES,
        min_samples_leaf=config.LEAF,
        max_features=0.5,
        bootstrap=True,
        oob_score=True,
        random_state=int(random.integers(1 << 31)),
    )
    with warnings.catch_warnings():  # of tiny tables and of slow convergence, which do no harm
        warnings.simplefilter("ignore", UserWarning)
        linear.fit(typical, truth, weights)
        forest.fit(drawn, truth, weights)
    # The trees weigh more, the better they do on the cases that they did not see.
    fitted = linear.predict_proba(typical)
    gap, error = forest.oob_decision_function_ - fitted, (truth[:, None] == seen) - fitted
    share = np.clip(
        weights @ (gap * error).sum(1) / (weights @ (gap**2).sum(1) + 1e-12), config.LEAST_TREES, 1
    )
    chances[:, seen] = share * forest.predict_proba(new) + (1 - share) * linear.predict_proba(new)
    return chances
