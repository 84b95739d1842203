"""Measure a protocol on a table. Each row is scored once."""

from collections import Counter
from dataclasses import dataclass
from typing import Any

import numpy as np
from msgspec import to_builtins
from numpy.typing import NDArray

from csrl.common.statistics import Floats, margin, share_interval
from csrl.domains.table.cases import Cases, Indices
from csrl.domains.table.running import Protocol
from csrl.evaluation.episodes import Evaluation
from csrl.policies.schema import Estimate, Schema


@dataclass(frozen=True, repr=False)
class TableEvaluation(Evaluation):
    schema: Schema
    estimate: Estimate
    confusion: Indices
    """How many cases of each class got each answer."""
    training_rows: bool

    def figures(self) -> dict[str, Any]:
        rows = (dict(zip(self.schema.answers, row, strict=True)) for row in self.confusion.tolist())
        return {
            **super().figures(),
            **to_builtins(self.estimate),
            "confusion": dict(zip(self.schema.classes, rows, strict=True)),
            "training_rows": self.training_rows,
        }


def evaluate_cases(cases: Cases, protocol: Protocol, cost: float) -> TableEvaluation:
    schema = protocol.schema
    run = protocol.run(cases)
    confusion = np.zeros((len(schema.classes), len(schema.answers)), np.intp)
    np.add.at(confusion, (cases.truth, run.answers), 1)
    penalties, ones = cases.penalties[np.arange(len(cases)), run.answers], np.ones(len(cases))
    amounts = [cases.truth == run.answers, -penalties, run.prices, run.prices]
    columns = [*(cases.weights * each for each in amounts), ones, 0 * ones]
    tallies = Counter({("key", key): int((turns > 0).sum()) for key, turns in run.bought.items()})
    return TableEvaluation(
        cost,
        True,
        np.column_stack(columns),
        tallies,
        schema,
        estimate(cases, run.answers, run.prices, cost),
        confusion,
        schema.rows_digest in (cases.digest(), cases.digest(distinct=True)),
    )


def estimate(cases: Cases, answers: Indices, units: Floats, cost: float) -> Estimate:
    schema, weights, prices = cases.schema, cases.weights, cost * units

    def mean(values: NDArray[Any]) -> float:
        return float((weights * values).mean())

    mistakes = cases.penalties[np.arange(len(cases)), answers]
    constants = weights @ cases.penalties / len(cases)
    # Of the constant answers, only the positive class finds any of it.
    constant = int(schema.positive or 0 if schema.sensitivity else constants.argmin())
    # A sample with few mistakes or none understates their spread. As in Agresti and Coull's
    # interval, imagined cases widen it: one that is right and one that is badly wrong.
    imagined = mean(prices) + np.array([np.min(schema.penalties), np.max(schema.penalties)])
    # The rows of a group count as one observation, with their combined weight.
    costs, sizes = prices + mistakes, np.bincount(cases.groups)
    deviations = np.bincount(cases.groups, weights * (costs - mean(costs)))
    return Estimate(
        len(cases),
        mean(costs),
        margin(np.append(mean(costs) + deviations / sizes.mean(), imagined)),
        mean(units),
        mean(prices),
        mean(mistakes),
        mean(answers == cases.truth),
        schema.answers[constant],
        float(constants[constant]),
        **_rates(cases, answers),
    )


def _rates(cases: Cases, answers: Indices) -> dict[str, Any]:
    """Sensitivity and specificity. An answer that is no class counts for neither."""
    classes, positive = cases.schema.classes, cases.schema.positive
    if positive is None:
        return {}
    rates: dict[str, Any] = {"positive": classes[positive]}
    is_right = ((answers == positive) == (cases.truth == positive)) & (answers < len(classes))
    for name, among in ("sensitivity", True), ("specificity", False):
        weights = cases.weights * ((cases.truth == positive) == among)
        rates[name] = share = (
            min(float(weights @ is_right / weights.sum()), 1.0) if weights.any() else None
        )
        if share is not None:
            # Kish's effective number of cases
            trials = weights.sum() ** 2 / (np.bincount(cases.groups, weights) ** 2).sum()
            rates[f"{name}_interval"] = share_interval(share, trials)
    return rates
