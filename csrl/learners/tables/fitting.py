"""Search for a protocol with the direct learner's fit."""

from dataclasses import replace
from math import ceil

import numpy as np

from csrl.common.statistics import Floats
from csrl.domains.table.cases import Cases
from csrl.domains.table.relays import predictors
from csrl.domains.table.running import Protocol
from csrl.domains.table.tests import UserTests, offers
from csrl.learners.direct.answers import Rules
from csrl.learners.direct.config import Config
from csrl.learners.direct.fit import LocalSearch, fit, lean
from csrl.learners.direct.objective import Objective
from csrl.learners.direct.table import Table
from csrl.learners.tables import config as constants
from csrl.learners.tables.offers import score_tests, single_tests
from csrl.learners.tables.refusals import refusals
from csrl.learners.tables.selection import narrowed
from csrl.learners.tables.smoothing import fitting_rows, real_rows
from csrl.learners.tables.tabulating import by_action, deterministic, tabulate, written
from csrl.learners.tables.trees import trees
from csrl.policies.rules import RuleList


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
        self.cases = cases = cases if user else narrowed(cases, config, random)
        self.schema, self.relays, self.user = cases.schema, list(predictors(cases)), user
        self.actions = len(self.relays) + len(self.schema.answers)
        # The smooth model cannot express "this column is right when that one is high".
        is_cascade = bool(self.relays) and len(self.schema.classes) > 2
        self.rows = rows = (
            real_rows(cases, random) if is_cascade else fitting_rows(cases, random, user)
        )
        values, simple = rows.cases.filled, single_tests(rows)
        self.simple = offers(simple, self.schema, values) + (user.offers(values) if user else [])
        self.is_searched = len(self.schema.answers) <= constants.FEW_ANSWERS or bool(self.relays)
        charged = rows._replace(losses=self._losses(surcharge))
        scores = (
            score_tests(charged, config.cost, config.budget, random) if self.is_searched else []
        )
        self.plain = tabulate(rows, self.relays, self.simple)
        self.table = (
            tabulate(rows, self.relays, self.simple + offers(scores, self.schema, values))
            if scores
            else self.plain
        )
        self.config = replace(
            config,
            **constants.SEARCH | (constants.UNSMOOTHED if is_cascade else {}),
            seed=abs(config.seed),
            screened=int(np.clip(len(cases), *constants.SCREENED)),
            # The search starts from twice as many actions as the beam is wide.
            beam=min(max(2, ceil(self.actions / 2)), 2 * constants.FEW_ANSWERS),
        )

    def objective(self, surcharge: float = 0.0) -> Objective:
        losses = self._losses(surcharge)
        table = self.table.with_values(-by_action(self.rows, self.relays, losses))
        # The fit scales least_gain by the gain over random answers, which rare classes inflate.
        # Rescale it to the gain over the best constant answer.
        at_stake = table.total(table.best_values) + (table.weights @ losses).min()
        least_gain = constants.LEAST_GAIN * at_stake / (table.attainable or 1)
        return Objective(table, replace(self.config, least_gain=least_gain))

    def search(self, surcharge: float = 0.0) -> Rules:
        objective = self.objective(surcharge)
        table, config = objective.table, objective.config
        constant, tree = self._whole((), objective), self._best_tree(objective, surcharge)
        if not self.is_searched:
            brief = objective.but(
                least_gain=config.least_gain * constants.LEAF_GAINS[0] / 2, to_keep=0
            )
            (search := LocalSearch(brief, tree, map)).simplify()
            return self._whole(search.rules, objective)

        def merit(rules: Rules) -> float:
            return objective.value(rules) - objective.least * objective.size(rules)

        def best_from(own: Table, *starts: Rules) -> Rules:
            found = (fit(own, config, start)[-1] for start in dict.fromkeys(starts))
            return max((self._whole(each, objective) for each in found), key=merit)

        simple = self.plain.with_values(table.values)
        plain = best_from(simple, constant, tree)
        # At lower prices the search finds a dear test that only several rules repay.
        eager = fit(simple, replace(config, cost=config.cost * config.low_cost), constant)[-1]
        best = best_from(table, eager, tree)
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

    def _losses(self, surcharge: float) -> Floats:
        positive = self.schema.positive or 0
        misses = np.arange(len(self.schema.answers)) != positive
        return self.rows.losses + surcharge * np.outer(self.rows.probabilities[:, positive], misses)

    def _best_tree(self, objective: Objective, surcharge: float) -> Rules:
        holds = np.array([truths for _, truths in self.simple]).T
        keys, least = (
            [each.test.keys for each, _ in self.simple],
            objective.least * constants.LEAF_GAINS[self.is_searched],
        )
        rows, first = self.rows._replace(losses=self._losses(surcharge)), len(self.relays)
        found = [
            tuple(
                (2 * (first + answer), *(2 * (self.actions + test) + fails for test, fails in path))
                for path, answer in leaves
            )
            for leaves in trees(rows, holds, keys, self.config, least)
        ]
        return max(
            [self._whole((), objective), *found],
            key=lambda rules: objective.value(rules) - least * objective.size(rules),
        )

    def _whole(self, rules: Rules, objective: Objective) -> Rules:
        return deterministic(rules, objective, self.actions)
