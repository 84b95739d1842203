"""Measure a protocol on a table. Each row is scored once."""

from collections import Counter
from dataclasses import dataclass
from typing import Any

import numpy as np
from msgspec import to_builtins

from csrl.common.statistics import Floats, margin
from csrl.domains.table.cases import Cases, Indices, read_cases
from csrl.domains.table.running import Protocol
from csrl.domains.table.sheet import Sheet
from csrl.evaluation.episodes import Evaluation
from csrl.policies.schema import Estimate, Schema


@dataclass(frozen=True, repr=False)
class TableEvaluation(Evaluation):
    schema: Schema
    estimate: Estimate
    confusion: Indices
    """How many cases of each class got each answer."""
    training_rows: bool

    def rates(self) -> dict[str, Any]:
        """Sensitivity and specificity, for two classes. An answer that is no class is a miss."""
        if (positive := self.schema.positive) is None:
            return {}
        right = [
            float(row[i] / row.sum()) if row.any() else None for i, row in enumerate(self.confusion)
        ]
        return {
            "positive": self.schema.classes[positive],
            "sensitivity": right[positive],
            "specificity": right[1 - positive],
        }

    def figures(self) -> dict[str, Any]:
        rows = (dict(zip(self.schema.answers, row, strict=True)) for row in self.confusion.tolist())
        return {
            **super().figures(),
            **to_builtins(self.estimate),
            "confusion": dict(zip(self.schema.classes, rows, strict=True)),
            **self.rates(),
            "training_rows": self.training_rows,
        }


def evaluate_table(sheet: Sheet, protocol: Protocol, cost: float) -> TableEvaluation:
    schema = protocol.schema
    present = [i for i, c in enumerate(schema.columns) if sheet.find(c.name) is not None]
    cases = read_cases(sheet, schema, {*protocol.columns, *present})
    run = protocol.run(cases)
    confusion = np.zeros((len(schema.classes), len(schema.answers)), np.intp)
    np.add.at(confusion, (cases.truth, run.answers), 1)
    penalties, ones = np.array(schema.penalties)[cases.truth, run.answers], np.ones(len(cases))
    columns = [cases.truth == run.answers, -penalties, run.prices, run.prices, ones, 0 * ones]
    tallies = Counter({("key", key): int((turns > 0).sum()) for key, turns in run.bought.items()})
    return TableEvaluation(
        cost,
        True,
        np.column_stack(columns),
        tallies,
        schema,
        estimate(cases, run.answers, run.prices, cost),
        confusion,
        cases.digest() == schema.rows_digest,
    )


def estimate(cases: Cases, answers: Indices, units: Floats, cost: float) -> Estimate:
    penalties, prices = np.array(cases.schema.penalties), cost * units
    mistakes, constants = penalties[cases.truth, answers], penalties[cases.truth].mean(axis=0)
    # A sample with few mistakes or none understates their spread. As in Agresti and Coull's
    # interval, imagined cases widen it: one that is right and one that is badly wrong.
    imagined = prices.mean() + np.array([penalties.min(), penalties.max()])
    # Duplicates of a case count as one observation, with their combined weight.
    costs, sizes = prices + mistakes, np.bincount(cases.groups)
    by_case = costs.mean() + np.bincount(cases.groups, costs - costs.mean()) / sizes.mean()
    return Estimate(
        len(cases),
        float(costs.mean()),
        margin(np.append(by_case, imagined)),
        float(units.mean()),
        float(prices.mean()),
        float(mistakes.mean()),
        float((answers == cases.truth).mean()),
        cases.schema.answers[int(constants.argmin())],
        float(constants.min()),
    )
