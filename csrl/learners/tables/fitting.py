"""Search for a protocol with the direct learner's fit."""

from dataclasses import replace
from math import ceil

import numpy as np

from csrl.domains.table.cases import Cases
from csrl.domains.table.relays import predictors
from csrl.domains.table.running import Protocol
from csrl.domains.table.tests import UserTests, offers
from csrl.learners.direct.answers import Rules
from csrl.learners.direct.config import Config
from csrl.learners.direct.fit import fit, lean
from csrl.learners.direct.objective import Objective
from csrl.learners.direct.table import Table
from csrl.learners.tables import config as constants
from csrl.learners.tables.offers import score_tests, single_tests
from csrl.learners.tables.refusals import refusals
from csrl.learners.tables.selection import narrowed
from csrl.learners.tables.smoothing import Rows, fitting_rows, real_rows
from csrl.learners.tables.tabulating import by_action, deterministic, tabulate, written
from csrl.learners.tables.trees import best_tree
from csrl.policies.rules import RuleList
from csrl.worlds.protocol import WORD


def fit_protocol(cases: Cases, config: Config, user: UserTests | None = None) -> RuleList:
    """The protocol that costs least, whatever its sensitivity."""
    fitting = Fitting(cases, config, user)
    return fitting.protocol(fitting.search())


class Fitting:
    """Of `config`, only the cost, budget, max_rules and seed are used.

    A `surcharge` is added to the penalty for missing a case of the positive class.
    """

    def __init__(
        self, cases: Cases, config: Config, user: UserTests | None = None, surcharge: float = 0.0
    ) -> None:
        random = np.random.default_rng(abs(config.seed))
        # The order of the rows must not change the protocol.
        cases = cases.take(np.lexsort([cases.truth, *cases.values.T]))
        whole, cases = cases, cases if user else narrowed(cases, config, random)
        self.cases, self._least_gain = cases, constants.LEAST_GAIN
        # Columns that were chosen for these cases flatter them, which smoothing cannot undo.
        if cases is not whole:
            others = len(cases) - np.bincount(cases.truth).max()
            self._least_gain = max(constants.LEAST_GAIN, constants.LEAST_CASES / max(others, 20))
        self.schema, self.relays, self.user = cases.schema, list(predictors(cases)), user
        self.actions = len(self.relays) + len(self.schema.answers)
        # The smooth model cannot express "this column is right when that one is high".
        is_cascade = any(each.halves_the_mistakes(cases) for each in self.relays)
        self.rows = rows = (
            real_rows(cases, random) if is_cascade else fitting_rows(cases, random, user)
        )
        values, single = rows.cases.filled, single_tests(rows)
        self.simple = offers(single, self.schema, values) + (user.offers(values) if user else [])
        self.is_searched = len(self.schema.answers) <= constants.MOST_SEARCHED or bool(self.relays)
        self._for_trees = rows, np.array([truths for _, truths in self.simple]).T
        # The fit's table has a word for each row, condition and 63 answers.
        words = 2 * (len(self.simple) + self.actions) * ceil(self.actions / WORD)
        self.is_whole = len(values) * words <= config.most_cells or self.is_searched
        if not self.is_whole:
            kept = random.permutation(len(values))[: config.most_cells // words]
            self.rows = rows = rows.take(kept)
            self.simple, values = [(each, holds[kept]) for each, holds in self.simple], values[kept]
        self.plain = self.table = tabulate(rows, self.relays, self.simple)
        charged = self._charged(rows, surcharge)
        if self.is_searched and (
            scores := score_tests(charged, config.cost, config.budget, random)
        ):
            tests = self.simple + offers(scores, self.schema, values)
            self.table = tabulate(rows, self.relays, tests)
        self.config = replace(
            config,
            **constants.SEARCH | (constants.UNSMOOTHED if is_cascade else {}),
            seed=abs(config.seed),
            screened=int(np.clip(len(cases), *constants.SCREENED)),
            # The search starts from twice as many actions as the beam is wide.
            beam=min(max(2, ceil(self.actions / 2)), 2 * constants.FEW_ANSWERS),
        )

    def objective(self, surcharge: float = 0.0) -> Objective:
        losses = self._charged(self.rows, surcharge).losses
        table = self.table.with_values(-by_action(self.rows, self.relays, losses))
        # The fit scales least_gain by the gain over random answers, which rare classes inflate.
        # Rescale it to the gain over the best constant answer.
        at_stake = table.total(table.best_values) + (table.weights @ losses).min()
        least_gain = self._least_gain * at_stake / (table.attainable or 1)
        return Objective(table, replace(self.config, least_gain=least_gain))

    def search(self, surcharge: float = 0.0) -> Rules:
        objective = self.objective(surcharge)
        table, config = objective.table, objective.config
        constant, tree = self._whole((), objective), self._best_tree(objective, surcharge)
        if not self.is_searched:
            return lean(table, config, tree) if self.is_whole else tree

        def merit(rules: Rules) -> float:
            return objective.value(rules) - objective.least * objective.size(rules)

        def best_from(own: Table, *starts: Rules) -> Rules:
            found = (fit(own, config, start)[-1] for start in dict.fromkeys(starts))
            return max((self._whole(each, objective) for each in found), key=merit)

        simple = self.plain.with_values(table.values)
        # At lower prices the search finds a dear test that only several rules repay.
        eager = fit(simple, replace(config, cost=config.cost * config.low_cost), constant)[-1]
        if self.actions > constants.FEW_ANSWERS and not self.relays:
            return max(lean(table, config, tree), best_from(table, eager), key=merit)
        plain, best = best_from(simple, constant, tree), best_from(table, eager, tree)
        # A score has many weights to get wrong and is harder to read, so it must be clearly better.
        gains = objective.score(best).net - objective.score(plain).net
        rules = best if table.total(gains) > constants.TO_SCORE * table.error(gains) else plain
        return self._whole(lean(table, config, rules), objective)

    def adapt(self, rules: Rules, surcharge: float) -> Rules:
        """A quicker search, from a list that was found at a surcharge nearby."""
        objective = self.objective(surcharge)
        if not self.is_searched:
            return self.search(surcharge)
        table, config = objective.table, replace(objective.config, passes=2, depth=2)
        return self._whole(lean(table, config, fit(table, config, rules)[-1]), objective)

    def protocol(self, rules: Rules) -> RuleList:
        return written(rules, self.table.features, self.relays, self.schema, self.config.budget)

    def with_reasons(self, rules: Rules, surcharge: float = 0.0) -> RuleList:
        """The protocol, with what each rule earns and why other columns are not read."""
        policy, objective = self.protocol(rules), self.objective(surcharge)
        whole = objective.value(rules)
        for place, rule in enumerate(policy.rules[:-1]):
            rule.gain = whole - objective.value(rules[:place] + rules[place + 1 :])
        read = {self.schema.columns[place].name for place in Protocol(policy, self.schema).columns}
        policy.refused = refusals(rules, objective, self.schema, read)
        return policy

    def _charged(self, rows: Rows, surcharge: float) -> Rows:
        positive = self.schema.positive or 0
        misses = np.arange(len(self.schema.answers)) != positive
        extra = surcharge * np.outer(rows.probabilities[:, positive], misses)
        return rows._replace(losses=rows.losses + extra) if surcharge else rows

    def _best_tree(self, objective: Objective, surcharge: float) -> Rules:
        (rows, holds), keys = self._for_trees, [each.test.keys for each, _ in self.simple]
        is_start = self.actions <= constants.FEW_ANSWERS or self.relays
        # With many classes, each has only a small share of what is at stake.
        worth = constants.LEAF_GAIN if is_start else constants.FEW_ANSWERS / self.actions / 2
        leaves = best_tree(
            self._charged(rows, surcharge), holds, keys, self.config, worth * objective.least
        )
        return tuple(
            (
                2 * (len(self.relays) + answer),
                *(2 * (self.actions + test) + fails for test, fails in path),
            )
            for path, answer in leaves
        )

    def _whole(self, rules: Rules, objective: Objective) -> Rules:
        return deterministic(rules, objective, self.actions)
