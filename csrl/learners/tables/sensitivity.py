"""The cheapest protocol that finds a given share of the positive class.

It is the best protocol at some surcharge on a miss, so the search tries a ladder of those.
"""

from collections.abc import Sequence
from math import sqrt
from typing import NamedTuple

import numpy as np

from csrl.domains.table.cases import Cases
from csrl.domains.table.running import Protocol
from csrl.domains.table.tests import UserTests
from csrl.learners.direct.answers import Rules
from csrl.learners.direct.config import Config
from csrl.learners.direct.objective import Objective
from csrl.learners.tables import config as constants
from csrl.learners.tables.fitting import Fitting, fit_protocol
from csrl.learners.tables.tabulating import by_action
from csrl.policies.rules import RuleList


class Rung(NamedTuple):
    cost: float
    """Without the surcharge."""
    sensitivity: float
    surcharge: float
    rules: Rules


class Ladder:
    def __init__(self, cases: Cases, config: Config, user: UserTests | None) -> None:
        schema, weights = cases.schema, cases.weights
        self.positive, self.required = schema.positive or 0, schema.sensitivity or 0.0
        # At this first guess, the misses of "never" cost a few times the alarms of "always".
        alarms = weights @ cases.penalties[:, self.positive] or len(cases)
        odds = self.required / max(1 - self.required, 0.01)
        first = float(alarms / (weights @ (cases.truth == self.positive) or 1)) * sqrt(odds)
        self.fitting = fitting = Fitting(cases, config, user, first)
        self._plain = fitting.objective()
        always = ((2 * (len(fitting.relays) + self.positive),),)
        self.rungs = [self._rung(always, first * 2**constants.DOUBLINGS)]
        self._climb(first)

    def cheapest(self, sensitivity: float) -> Rung:
        return min(each for each in self.rungs if each.sensitivity >= sensitivity - 1e-9)

    def _climb(self, first: float) -> None:
        fitting, rungs = self.fitting, self.rungs
        rungs += [self._rung(fitting.search(each), each) for each in (0.0, first)]
        middle = rungs[-1]
        for factor in (0.5, 2):
            last = middle
            for _ in range(constants.DOUBLINGS):
                last = self._step(last, last.surcharge * factor)
        while last.sensitivity < self.required and last.surcharge < 1e6 * first:
            last = self._step(last, last.surcharge * 4)
        for _ in range(constants.HALVINGS):
            high = self.cheapest(self.required)
            short = (
                r for r in rungs if r.sensitivity < self.required and r.surcharge < high.surcharge
            )
            if low := max(short, key=lambda each: each.surcharge, default=None):
                for start in (low, high):
                    self._step(start, (low.surcharge + high.surcharge) / 2)

    def _step(self, start: Rung, surcharge: float) -> Rung:
        self.rungs.append(self._rung(self.fitting.adapt(start.rules, surcharge), surcharge))
        return self.rungs[-1]

    def _rung(self, rules: Rules, surcharge: float) -> Rung:
        """Its sensitivity is what new cases can expect, and no more than the real cases show."""
        fitting, cases, rows = self.fitting, self.fitting.cases, self.fitting.rows
        answers = Protocol(fitting.protocol(rules), cases.schema, fitting.user).run(cases).answers
        weights, chances = (
            cases.weights * (cases.truth == self.positive),
            rows.probabilities[:, self.positive],
        )
        finds = np.outer(chances, np.arange(len(cases.schema.answers)) == self.positive)
        table = fitting.table.with_values(by_action(rows, fitting.relays, finds))
        found = table.total(Objective(table, fitting.config).score(rules).outcomes[0])
        shares = (
            1 - float(weights @ (answers != self.positive)) / (weights.sum() or 1),
            1 - (table.total(chances) - found) / (table.total(chances) or 1),
        )
        mixed = shares[0] * (1 - constants.SMOOTHED_SHARE) + shares[1] * constants.SMOOTHED_SHARE
        return Rung(-self._plain.value(rules), min(shares[0], mixed), surcharge, rules)


def protocols(
    cases: Cases, config: Config, user: UserTests | None, sensitivities: Sequence[float]
) -> list[RuleList]:
    """One for each sensitivity, if the schema requires any."""
    if not cases.schema.sensitivity:
        return [fit_protocol(cases, config, user)]
    ladder = Ladder(cases, config, user)
    return [ladder.fitting.protocol(ladder.cheapest(each).rules) for each in sensitivities]
