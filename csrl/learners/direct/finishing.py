"""Write the best list out, with why other paid tests were left out."""

from csrl.common.timing import phase
from csrl.learners.direct.answers import Rules
from csrl.learners.direct.fit import lean
from csrl.learners.direct.neighbours import Cuts, with_round_cuts, without_a_test
from csrl.learners.direct.objective import Objective
from csrl.learners.direct.refusals import refusals
from csrl.learners.direct.table import Table
from csrl.learners.direct.validation import Validator
from csrl.logic.plan import binding_plan
from csrl.policies.rules import RuleList


@phase("finishing the list")
def finish(validator: Validator, table: Table | None, cuts: Cuts) -> RuleList:
    config, rules = validator.config, validator.best.rules
    if rules is None or table is None:
        return validator.best.policy
    objective, steps = Objective(table, config), config.task_steps / 10
    # These may reach states that the table lacks, so only play can judge them.
    for simpler in without_a_test(rules, table.features):
        validator.challenge(simpler, 2 * steps, config.clear)
    rules = validator.best.rules or ()
    # Rounding comes first, since a moved cut may make another condition needless.
    rounder = with_round_cuts(rules, objective, cuts)
    rules = rounder if _no_worse(validator, rounder, rules, steps) else rules
    leaner = _leanest(rules, table, validator, steps)
    if (rules := _completed(leaner, objective, validator, steps)) != leaner:
        rules = _leanest(rules, table, validator, steps)  # a new last rule may cover the one before
    validator.adopt(rules)
    policy = validator.best.policy
    if (bound := validator.store.policy(rules, binding_plan)) != policy:
        policy = (
            bound
            if validator.lead(*validator.compare([bound, policy], steps)) > -config.as_good
            else policy
        )
    policy.refused = refusals(rules, objective)
    return policy


def _leanest(rules: Rules, table: Table, validator: Validator, steps: float) -> Rules:
    config = validator.config
    if _no_worse(validator, leaner := lean(table, config, rules), rules, 3 * steps):
        return leaner
    leaner = lean(table, config, rules, lambda new, old: _no_worse(validator, new, old, steps))
    # Each of those checks is small, and their losses may add up.
    return leaner if _no_worse(validator, leaner, rules, 3 * steps) else rules


def _completed(rules: Rules, objective: Objective, validator: Validator, steps: float) -> Rules:
    """End in a fixed choice, where that is no worse than a random one."""
    features, config = objective.table.features, objective.config
    shapes = [(2 * i,) for i, feature in enumerate(features) if feature.is_shape]
    while len(rules) < config.max_rules and (options := [s for s in shapes if s not in rules]):
        now = objective.score(rules)
        if rules and (now.outcomes[2] < len(rules)).all():
            break
        best = max(options, key=lambda shape: objective.value((*rules, shape)))
        gains = objective.score((*rules, best)).net - now.net
        if objective.table.total(gains) < -config.to_keep * objective.table.error(gains):
            break
        if not _no_worse(validator, (*rules, best), rules, steps):
            break
        rules += (best,)
    return rules


def _no_worse(validator: Validator, new: Rules, old: Rules, steps: float) -> bool:
    policies = [validator.store.policy(new), validator.store.policy(old)]
    return (
        new == old
        or validator.lead(*validator.compare(policies, steps)) > -validator.config.as_good
    )
