"""Of very many columns, keep those that earn their place on held-out cases.

Among thousands of queries some fit any classes by chance, and a wide table takes too much memory.
"""

from collections.abc import Iterator
from itertools import islice

import numpy as np
from numpy.typing import NDArray
from scipy.stats import rankdata

from csrl.common.statistics import Floats, standard_error
from csrl.domains.table.cases import Cases, Indices
from csrl.domains.table.tests import plain_tests
from csrl.learners.direct.config import Config
from csrl.learners.scores import OVERHEADS
from csrl.learners.tables import config as constants
from csrl.learners.tables.smoothing import addends

Inputs = NDArray[np.float32]


def narrowed(cases: Cases, config: Config, random: np.random.Generator) -> Cases:
    schema, counts = cases.schema, np.bincount(cases.truth)
    if not schema.of_examples and len(addends(schema)) <= constants.MOST_INPUTS:
        return cases
    # A rare class may matter most, so the sample keeps it.
    rates = constants.SELECTION_ROWS / (counts > 0).sum() / counts[cases.truth]
    sample = cases.take(drawn := (random.random(len(cases)) < rates) & (cases.weights > 0))
    if not (tests := list(plain_tests(schema, sample.values))):
        return cases.with_columns([])
    classes = np.eye(len(counts))[sample.truth]
    holds = np.array([test.holds(sample.filled) for test in tests])
    kept = np.sort(
        np.argsort(-_association(holds, classes), kind="stable")[: constants.SELECTION_TESTS]
    )
    places, inputs = np.array([tests[i].columns[0] for i in kept]), holds[kept].T.astype(np.float32)
    # A number also enters whole, by its ranks, or it would need several cuts to show its worth.
    numbers = [place for place in np.unique(places) if schema.columns[place].categories is None]
    ranks = rankdata(sample.filled[:, numbers], axis=0).astype(np.float32) / len(sample)
    places, inputs = np.append(places, numbers).astype(int), np.hstack([inputs, 2 * ranks])
    prices = np.array([sum(price for _, price in schema.keys([place])) for place in places])
    goals = np.array([schema.columns[place].name.count(", ") for place in places])
    appeal = (prices <= config.budget) / (
        1 + constants.LENGTH_CHARGE * goals * bool(schema.of_examples)
    )
    worth = max(
        float((cases.weights @ cases.penalties).min()) / len(cases),
        float(np.mean(schema.penalties)),
    )
    folds = random.permutation(cases.groups.max() + 1)[sample.groups] % (2 * constants.FOLDS)
    paths = []
    # A dear column may be worth reading, and a cheap one may stand in for it.
    for overhead in (*OVERHEADS, np.inf) if config.cost * np.ptp(prices) else (np.inf,):
        favour = appeal / (1 + config.cost * prices / (overhead * (worth or 1)))
        chosen, predicted = _confirmed(inputs, classes, favour, folds)
        answers = (predicted @ np.array(schema.penalties)[: len(counts)]).argmin(axis=1)
        lost = np.average(
            sample.penalties[np.arange(len(sample)), answers],
            weights=sample.weights / rates[drawn].clip(max=1),
        )
        bill = sum(price for _, price in schema.keys(places[chosen]))
        paths.append((lost + config.cost * bill, places[chosen].tolist()))
    # The later columns of a worse selection fit these cases partly by chance, and would look best.
    return cases.with_columns(sorted({*min(paths)[1], *(p for _, own in paths for p in own[:1])}))


def _association(holds: NDArray[np.bool_], classes: Floats) -> Floats:
    shares, centred = holds.mean(axis=1), classes - classes.mean(axis=0)
    covariances = np.array([centred[each].sum(axis=0) for each in holds])
    return (covariances**2).sum(axis=1) / (shares * (1 - shares) + 1e-12)


def _confirmed(
    inputs: Inputs, classes: Floats, favour: Floats, folds: Indices
) -> tuple[list[int], Floats]:
    """The fewest inputs of a forward selection that do within a standard error of the best.

    Also gives what so many predict for each case when it is held out.
    """
    predictions = np.zeros((constants.MOST_SELECTED + 1, *classes.shape), np.float32)
    for held in (folds == fold for fold in np.unique(folds) if np.ptp(folds)):
        for step, (_, predicted) in enumerate(_forward(inputs, classes, favour, ~held)):
            predictions[step:, held] = predicted[held]
    errors = np.array([((classes - each) ** 2).sum(axis=1) for each in predictions])
    excess = errors - errors[errors.mean(axis=1).argmin()]
    count = next(n for n, each in enumerate(excess) if each.mean() <= standard_error(each))
    steps = _forward(inputs, classes, favour, np.ones(len(classes), bool))
    return [chosen for chosen, _ in islice(steps, 1, count + 1)], predictions[count].astype(float)


def _forward(
    inputs: Inputs, classes: Floats, favour: Floats, fitted: NDArray[np.bool_]
) -> Iterator[tuple[int, Floats]]:
    """Least squares on the fitted rows. Gives each input that joins, and all rows' predictions."""
    own, basis = inputs[fitted], np.ones((len(inputs), 1)) / np.sqrt(fitted.sum())
    unexplained, best = (own**2).sum(axis=0, dtype=float), -1
    while True:
        predicted = basis @ (basis[fitted].T @ classes[fitted])
        yield best, predicted
        left = np.column_stack([basis[:, -1], classes - predicted])[fitted]
        products = own.T @ left.astype(np.float32)
        unexplained -= products[:, 0] ** 2
        # The 1 is a ridge, which stops an input from joining for a single case.
        gains = favour * (products[:, 1:] ** 2).sum(axis=1) / (unexplained.clip(0) + 1)
        best = int(gains.argmax())
        if basis.shape[1] > constants.MOST_SELECTED or gains[best] < 1e-3:
            return
        new = inputs[:, best] - basis @ (basis[fitted].T @ own[:, best])
        basis = np.column_stack([basis, new / np.linalg.norm(new[fitted])])
