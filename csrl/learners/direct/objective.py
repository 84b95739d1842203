"""The net value of rule lists on a table of decisions, and when a change has earned its place."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from csrl.learners.direct import kernels, screening
from csrl.learners.direct.features import Conditions, Feature, size
from csrl.learners.direct.table import Integers, Merged, Table
from csrl.learners.direct.tariff import Tariff
from csrl.statistics import Floats

Rules = tuple[Conditions, ...]

# In standard errors. The gap between adding and keeping stops a literal from coming and going.
TO_ADD, TO_KEEP, TO_SWAP = 3.0, 1.5, 0.5
TO_TRY = 2.25
"""Enough to add a literal while later rounds are still to judge it on new decisions."""
TO_GUESS = 4.5
"""For a rule that is the best of thousands tried blindly, of which some pass 3 by chance."""
# In distinct states helped, for each literal.
STATES_TO_ADD, STATES_TO_KEEP = 4.0, 3.0
LEAST_SHARE = 1e-4
"""Of the whole stake, what a literal must earn however sure its gain is."""


@dataclass(frozen=True)
class Objective:
    table: Table
    features: Sequence[Feature]
    tariff: Tariff
    cost: float
    budget: float
    to_add: float = TO_ADD

    def at(self, cost: float) -> "Objective":
        return replace(self, cost=cost)

    def outcomes(self, rules: Rules) -> tuple[Floats, Floats]:
        """For each decision, the value of the chosen action and the units paid."""
        table = self.table
        return kernels.outcomes(
            table.sets, table.legal, table.situations, table.values, *self._terms(rules)
        )

    def net(self, rules: Rules) -> Floats:
        values, units = self.outcomes(rules)
        return values - self.cost * units

    def merged_net(self, rows: Merged, rules: Rules) -> Floats:
        own = np.arange(len(rows.legal))
        values, units = kernels.outcomes(
            rows.sets, rows.legal, own, rows.values, *self._terms(rules)
        )
        return values - self.cost * units

    def total(self, per_decision: Floats) -> float:
        return float((self.table.weights * per_decision).sum())

    def scan(
        self,
        rows: Merged,
        current: Floats,
        before: Rules,
        stems: Sequence[Conditions],
        after: Rules,
    ) -> Floats:
        parts = map(matrix, (before, stems, after))
        return screening.scan(*rows, current, *parts, self.tariff, self.cost, self.budget)

    def merit(self, gains: Floats, added: int) -> float:
        """Above 0 if a change that adds so many literals, or removes them, should be made."""
        gain, error = self.total(gains), self.table.error(gains)
        if added == 0:
            return gain - max(TO_SWAP * error, self.least / 100)
        if added > 0:
            merit = gain - max(self.to_add * error, added * self.least)
            rote = merit > 0 and self.table.states_helped(gains) < added * STATES_TO_ADD
            return 0.0 if rote else merit
        merit = gain + max(TO_KEEP * error, -added * self.least, np.finfo(float).tiny)
        rote = merit <= 0 and self.table.states_helped(-gains) < -added * STATES_TO_KEEP
        return self.least if rote else float(merit)

    @cached_property
    def least(self) -> float:
        return LEAST_SHARE * self.table.stake

    def size(self, rules: Rules) -> int:
        return size(self.features, rules)

    def tidy(self, rule: Sequence[int]) -> Conditions:
        """Free conditions first, and none twice."""
        paid = [c for c in dict.fromkeys(rule) if self.features[c // 2].paid]
        return (*sorted(set(rule) - set(paid)), *paid)

    def _terms(self, rules: Rules) -> tuple[Integers, Tariff, float]:
        return matrix(rules), self.tariff, self.budget


def matrix(rules: Sequence[Conditions]) -> Integers:
    padded = np.full((len(rules), max(map(len, rules), default=0) + 1), -1, np.int64)
    for row, rule in zip(padded, rules, strict=True):
        row[: len(rule)] = rule
    return padded
