"""What the fit maximises, and when a change has earned its place.

    J(rules) = sum over decisions s of  w(s) * ( E[Q(s, chosen action)] - cost * E[units paid] )

The means are over the random order of the actions. Q is an action's net return when the current
policy plays on after it, and w(s) is how often an episode meets s, discounted.
"""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from difflib import SequenceMatcher
from functools import cached_property
from typing import Any

import numpy as np

from csrl.common.statistics import Floats
from csrl.learners.direct import billing
from csrl.learners.direct.answers import Rule, Rules, matrix, tidy
from csrl.learners.direct.config import Config
from csrl.learners.direct.table import Table


@dataclass(frozen=True)
class Score:
    """A rule list on each decision of a table."""

    rules: Rules
    outcomes: Floats
    """The rows are E[Q], E[units], and the last rule that is reached."""
    net: Floats


@dataclass(frozen=True)
class Objective:
    table: Table
    config: Config

    def but(self, **changes: Any) -> "Objective":
        return Objective(self.table, replace(self.config, **changes))

    def score(self, rules: Rules, like: Score | None = None) -> Score:
        """The terms of J. It is quicker with a list `like` it, but can then not serve as one."""
        table, config = self.table, self.config
        assert all(c < len(table.units) for rule in rules for c in rule), "numba checks no bounds"
        outcomes, same_start, changed = np.zeros((3, len(table.values))), -1, list[Rule]()
        if like:
            edits = SequenceMatcher(None, like.rules, rules).get_opcodes()
            spans = [span for kind, *span in edits if kind != "equal"]
            changed = [rule for a, b, c, d in spans for rule in like.rules[a:b] + rules[c:d]]
            outcomes, same_start = like.outcomes.copy(), spans[0][0] if spans else 0
        terms = matrix(rules), config.budget, config.orders, outcomes, same_start, matrix(changed)
        ledger = billing.new_ledger(table.answers)
        billing.outcomes(table.answers, table.observations, table.values, *terms, ledger)
        return Score(rules, outcomes, outcomes[0] - config.cost * outcomes[1])

    def value(self, rules: Rules) -> float:
        """J."""
        return self.table.total(self.score(rules).net)

    def merit(self, new: Score, old: Score) -> float:
        """Above 0 if the change should be made. More literals need more evidence."""
        table, config = self.table, self.config
        gains, added = new.net - old.net, self.size(new.rules) - self.size(old.rules)
        gain, error = table.total(gains), table.error(gains)
        if added and config.doubts_skipping:
            # A longer list may skip a test that merely happened not to matter in these decisions.
            skipping = (old.outcomes[1] - new.outcomes[1]) * added > 0
            error = float(np.hypot(error, table.one_mistake(skipping)))
        of_cases = len(table.copies) >= config.many_states and table.squares.any()
        if added == 0:
            return gain - max(config.to_swap * error, self.least / 100)
        if added > 0:
            merit = gain - max(config.to_add * error, added * self.least)
            if merit > 0 and of_cases and table.states_helped(gains) < added * config.states_to_add:
                return 0.0
            return merit
        merit = gain + max(config.to_keep * error, -added * self.least, float(np.finfo(float).tiny))
        to_keep = config.states_to_add - 1  # one state's gap stops it from coming and going
        if merit <= 0 and of_cases and table.states_helped(-gains) < -added * to_keep:
            return self.least
        return merit

    @cached_property
    def least(self) -> float:
        """What a literal must earn."""
        config, table = self.config, self.table
        return max(config.least_gain * table.attainable, config.literal_worth * table.scale)

    @cached_property
    def sizes(self) -> Floats:
        """For each condition, the literals that a reader has to take in. A shape counts half."""
        features = self.table.features
        return np.repeat([0.5 if each.is_shape else len(each.literals) for each in features], 2)

    def size(self, rules: Iterable[Rule]) -> float:
        return float(self.sizes[[condition for rule in rules for condition in rule]].sum())

    def tidy(self, rule: Iterable[int]) -> Rule:
        return tidy(rule, self.table.answers)
