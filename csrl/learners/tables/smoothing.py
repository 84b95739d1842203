"""The rows that a protocol is fitted to: the real cases, and synthetic rows near them.

With a few hundred cases, noise would decide which test looks best. A smooth model, logistic
regression averaged with extra trees, gives each synthetic row its class probabilities instead.

No row here shows which cases lacked a value, so the fit cannot learn from their outcomes. Their
gaps are filled with draws from the cases that have it, and synthetic rows lose cells at random.
"""

from typing import NamedTuple

import numpy as np
from sklearn.ensemble import ExtraTreesClassifier, ExtraTreesRegressor
from sklearn.linear_model import LogisticRegression

from csrl.common.statistics import Floats
from csrl.domains.table.cases import Cases, Indices
from csrl.domains.table.tests import Addend, UserTests
from csrl.learners.tables import config
from csrl.policies.schema import Schema


class Rows(NamedTuple):
    cases: Cases
    probabilities: Floats
    """The probability of each class, by row."""
    losses: Floats
    """The expected penalty of each answer, by row."""
    weights: Floats
    """The weight of each row. The weights add up to 1."""
    squares: Floats
    """Squared weights, for standard errors. Synthetic rows are no surer than the real cases."""

    def take(self, rows: Indices) -> "Rows":
        scale, cases = (
            1 / self.weights[rows].sum(),
            Cases(self.cases.schema, self.cases.values[rows]),
        )
        weights, squares = self.weights[rows] * scale, self.squares[rows] * scale
        return Rows(cases, self.probabilities[rows], self.losses[rows], weights, squares)


def fitting_rows(cases: Cases, random: np.random.Generator, user: UserTests | None = None) -> Rows:
    plenty = 1 / (1 + (config.EVEN_AT / (cases.groups.max() + 1)) ** 4)
    real = real_rows(cases, random)
    cases, weights = real.cases, real.weights
    whole = _imputed(cases, random)
    synthetic = _synthetic_rows(cases, whole, weights, config.MADE_UP_ROWS, random)
    probabilities, of_trees = _soft_labels(cases, whole, weights, synthetic, random, user)
    # Where the trees earn half the weight or more, smoothing would blur a sharp boundary.
    share = plenty * min(2 * of_trees, 1) ** 2
    size = int(config.MADE_UP_ROWS * (1 - share)) + 1
    synthetic, probabilities = synthetic[:size], probabilities[:size]
    losses = _expected_losses(real, whole, synthetic, probabilities)
    synthetic[random.random(synthetic.shape) < np.isnan(cases.values).mean(axis=0)] = np.nan
    even = np.full(len(synthetic), (1 - share) / len(synthetic))
    return Rows(
        Cases(cases.schema, np.vstack([whole, synthetic])),
        np.vstack([real.probabilities, probabilities]),
        np.vstack([real.losses, losses]),
        np.append(share * weights, even),
        np.append(share**2 * real.squares, even * (1 - share) * real.squares.sum()),
    )


def real_rows(cases: Cases, random: np.random.Generator) -> Rows:
    """One weighted row for each set of duplicates. A large table is sampled."""
    _, first = np.unique(cases.copies, return_index=True)
    weights = np.bincount(cases.copies, cases.weights)
    losses = [np.bincount(cases.copies, cases.weights * each) for each in cases.penalties.T]
    counts, rates = np.bincount(truth := cases.truth[first]), np.ones(len(first))
    if len(first) > config.MOST_REAL_ROWS:
        rates = np.minimum(1, config.MOST_REAL_ROWS / (counts > 0).sum() / counts[truth])
    drawn = (random.random(len(first)) < rates) & (weights > 0)
    shares, groups = (weights / rates)[drawn], cases.groups[first][drawn]
    shares /= shares.sum()
    return Rows(
        cases.take(first[drawn]),
        np.eye(len(cases.schema.classes))[truth[drawn]],
        np.column_stack(losses)[drawn] / weights[drawn, None],
        shares,
        shares * np.bincount(groups, shares)[groups],  # the rows of a group err together
    )


def _expected_losses(real: Rows, whole: Floats, synthetic: Floats, chances: Floats) -> Floats:
    """A penalty that a column holds is predicted from the cases of its class."""
    schema, truth = real.cases.schema, real.cases.truth
    losses = chances @ np.array(schema.penalties)
    for own, answer, _ in schema.own_roles.penalties if whole.size else ():
        if (truth == own).any():
            forest = ExtraTreesRegressor(
                config.TREES, min_samples_leaf=config.PENALTY_LEAF, random_state=0
            )
            forest.fit(
                *(each[truth == own] for each in (whole, real.losses[:, answer], real.weights))
            )
            excess = forest.predict(synthetic) - schema.penalties[own][answer]
            losses[:, answer] += chances[:, own] * excess
    return losses


def addends(schema: Schema) -> list[Addend]:
    """The inputs of a linear model: each numeric column, and each category one-hot encoded."""
    found = []
    for place, column in enumerate(schema.columns):
        if column.categories is None:
            found.append(Addend(place))
            continue
        is_few = len(column.categories) <= config.IMPLIED_AMONG
        codes = range(len(column.categories))
        found += [Addend(place, c) for c in codes if not (is_few and c == column.typical)]
    return found


def design_matrix(schema: Schema, values: Floats) -> Floats:
    inputs = [addend.of(values) for addend in addends(schema)]
    return np.column_stack(inputs or [np.zeros(len(values))])


def _imputed(cases: Cases, random: np.random.Generator) -> Floats:
    whole = cases.filled.copy()
    for column, blank in zip(whole.T, np.isnan(cases.values).T, strict=True):
        if not blank.all():
            column[blank] = random.choice(column[~blank], blank.sum())
    return whole


def _synthetic_rows(
    cases: Cases, whole: Floats, weights: Floats, size: int, random: np.random.Generator
) -> Floats:
    order, counts = np.argsort(cases.truth, kind="stable"), np.bincount(cases.truth)
    sources = random.choice(len(whole), size, p=weights)
    synthetic, classes = whole[sources], cases.truth[sources]
    for column, own, known in zip(cases.schema.columns, synthetic.T, whole.T, strict=True):
        # Swapping cells within a class keeps each column's link to the class, and breaks the
        # spurious correlations between columns that a small table is full of.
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
    return synthetic


def _soft_labels(
    cases: Cases,
    whole: Floats,
    weights: Floats,
    synthetic: Floats,
    random: np.random.Generator,
    user: UserTests | None,
) -> tuple[Floats, float]:
    """The class probabilities of the synthetic rows, and the weight of the trees in them."""
    schema, truth, weights = cases.schema, cases.truth, weights * len(weights)
    labels, seen = np.zeros((len(synthetic), len(schema.classes))), np.unique(truth)
    if len(seen) == 1:
        labels[:, seen] = 1
        return labels, 1.0
    # The linear model cannot isolate the typical value, so it is safe to fill its blanks with it.
    typical, drawn, new = (design_matrix(schema, v) for v in (cases.filled, whole, synthetic))
    if user and (offers := user.offers(np.vstack([whole, synthetic]))):
        # The model that labels the synthetic rows must see a user's tests, or they look useless.
        real, invented = np.split(np.column_stack([truths for _, truths in offers]), [len(whole)])
        typical, drawn = np.hstack([typical, real]), np.hstack([drawn, real])
        new = np.hstack([new, invented])
    typical, drawn, new = _unskewed(drawn, typical, drawn, new)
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
    linear.fit(typical, truth, weights)
    forest.fit(drawn, truth, weights)
    # Weigh the trees against the linear model by least squares on out-of-bag predictions.
    fitted = linear.predict_proba(typical)
    gap, error = forest.oob_decision_function_ - fitted, (truth[:, None] == seen) - fitted
    share = np.clip(
        weights @ (gap * error).sum(1) / (weights @ (gap**2).sum(1) + 1e-12), config.LEAST_TREES, 1
    )
    labels[:, seen] = share * forest.predict_proba(new) + (1 - share) * linear.predict_proba(new)
    return labels, float(share)


def _unskewed(sample: Floats, *matrices: Floats) -> list[Floats]:
    """Long tails are drawn in, or a few far values would set a column's weight.

    The inverse hyperbolic sine is straight near the median, and like a logarithm far from it.
    """
    low, median, high = np.quantile(sample, [0.1, 0.5, 0.9], axis=0)
    scale = config.STRAIGHT * np.where(high > low, high - low, np.ptp(sample, axis=0))
    return [np.arcsinh((each - median) / np.where(scale > 0, scale, 1)) for each in matrices]
