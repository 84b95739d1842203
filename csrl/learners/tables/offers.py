"""The tests that the fit may choose from: categories, cuts, and weighted scores."""

from collections.abc import Iterator
from itertools import combinations
from typing import Any

import numpy as np
from sklearn.tree import DecisionTreeRegressor

from csrl.common.statistics import Floats
from csrl.domains.table.tests import Addend, Test, plain_tests
from csrl.learners.scores import Fees, scores
from csrl.learners.tables import config
from csrl.learners.tables.smoothing import Rows, addends, design_matrix
from csrl.logic.cuts import choose_cuts
from csrl.policies.schema import Schema


def single_tests(rows: Rows) -> list[Test]:
    tests = list(
        dict.fromkeys([*plain_tests(rows.cases.schema, rows.cases.values), *_tree_cuts(rows)])
    )
    if len(tests) > config.MOST_TESTS:
        tests = sorted(tests, key=lambda test: -_association(test, rows))[: config.MOST_TESTS]
    return tests


def score_tests(rows: Rows, cost: float, budget: float, random: np.random.Generator) -> list[Test]:
    """Scores that tell one class from the rest, or from one other."""
    schema, tests = rows.cases.schema, list[Test]()
    losses = rows.losses
    # No test can save more than the best constant answer loses.
    worth = float((rows.weights @ losses).min()) / cost if cost else np.inf
    shares = rows.weights @ rows.probabilities
    common = [each for each in np.argsort(-shares)[: config.MOST_SCORED_CLASSES] if shares[each]]
    contrasts: list[tuple[int, Any]] = [(a, [a, b]) for a, b in combinations(common[:3], 2)]
    contrasts += [(each, slice(None)) for each in common if len(common) > 2]
    for one, among in contrasts if len(addends(schema)) > 1 else ():
        involved = rows.probabilities[:, among].sum(axis=1)
        weights = rows.weights * involved
        drawn = random.choice(len(weights), config.SCORED_ROWS, p=weights / weights.sum())
        values, target = rows.cases.filled[drawn], rows.probabilities[drawn, one] / involved[drawn]
        # A score that concerns only some of the cases may spend more on each of them.
        for score in _scores(schema, values, target, worth / weights.sum(), budget):
            # Round, so that no cut falls between totals that differ only by floating-point error.
            totals = score.total(values).round(6)
            if len(score.columns) > 1 and np.ptp(totals):
                # A required sensitivity is met closely only with finer cuts.
                count = config.SCORE_CUTS * (3 if schema.sensitivity else 1)
                cuts = choose_cuts(totals.tolist(), count // min(len(contrasts), 2))
                tests += [score._replace(cut=c) for c in (*cuts, _best_cut(totals, losses[drawn]))]
    return list(dict.fromkeys(tests))


def _association(test: Test, rows: Rows) -> float:
    holds = test.holds(rows.cases.filled)
    share = rows.weights @ holds
    covariance = (rows.weights * (holds - share)) @ rows.probabilities
    return float(covariance @ covariance / (share * (1 - share) + 1e-12))


def _tree_cuts(rows: Rows) -> Iterator[Test]:
    values, columns = rows.cases.filled, rows.cases.schema.columns
    if not columns:
        return
    # The tree works in single precision, so it is given ranks.
    distinct, ranks = zip(*(np.unique(each, return_inverse=True) for each in values.T), strict=True)
    leaves = max(config.TREE_LEAVES, 2 * len(rows.cases.schema.classes))
    tree = DecisionTreeRegressor(max_leaf_nodes=leaves, random_state=0)
    tree.fit(np.column_stack(ranks), rows.probabilities, rows.weights)
    for place, rank in zip(tree.tree_.feature.tolist(), tree.tree_.threshold, strict=True):
        if place >= 0 and columns[place].categories is None:
            neighbours = distinct[place][int(rank) : int(rank) + 2].tolist()
            yield Test((Addend(place),), *choose_cuts(neighbours, 1))


def _scores(
    schema: Schema, values: Floats, target: Floats, worth: float, budget: float
) -> Iterator[Test]:
    """Logistic regression scores, in tenths of the log odds, on nested sets of columns."""
    terms, inputs = addends(schema), design_matrix(schema, values)
    # Points for each day since 1970 would mean nothing to a reader, so a date joins no score.
    inputs = inputs * [not schema.columns[term.column].date for term in terms]
    fees: Fees = [{**dict(schema.keys([term.column]))} for term in terms]
    for weights, _ in scores(inputs, target, fees, worth, budget):
        sign = np.sign(np.sign([*weights.values()]).sum() + 0.5)  # positive points read better
        pairs = ((i, float(f"{10 * sign * weight:.2g}")) for i, weight in weights.items())
        if len(weights) > 1:
            yield Test(tuple(terms[i]._replace(points=points) for i, points in pairs if points))


def _best_cut(totals: Floats, losses: Floats) -> float:
    """Where the score would best be cut if it were the only test."""
    distinct, groups = np.unique(totals, return_inverse=True)
    below = np.cumsum([np.bincount(groups, each) for each in losses.T], axis=1)
    best = int((below.min(axis=0) + (below[:, -1:] - below).min(axis=0))[:-1].argmin())
    return choose_cuts(distinct[best : best + 2].tolist(), 1)[0]
