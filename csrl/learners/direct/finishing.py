"""Write the best list out, with what each rule earns and why other paid tests were left out."""

from collections.abc import Callable

from csrl.learners.direct.answers import Rules
from csrl.learners.direct.checking import Judge
from csrl.learners.direct.fit import lean
from csrl.learners.direct.objective import Objective
from csrl.learners.direct.proposals import Proposal, Proposer
from csrl.learners.direct.table import Table
from csrl.logic.plan import binding_plan
from csrl.policies.refusal import Refusal
from csrl.policies.rules import RuleList

REFUSALS_KEPT = 10


def finish(judge: Judge, table: Table | None, value: Callable[[Rules], float]) -> RuleList:
    """`value` is the best estimate of a list's net return that the search has, up to a constant."""
    config, rules = judge.config, judge.best.rules
    if rules is None or table is None:
        return judge.best.policy
    objective, steps = Objective(table, config), config.checking * config.steps / 10
    leaner = lean(table, config, rules)
    rules = leaner if _no_worse(judge, leaner, rules, 3 * steps) else rules
    rules = _completed(rules, objective, judge, steps)
    policy = judge.prober.policy(rules)
    if (bound := judge.prober.policy(rules, binding_plan)) != policy:
        policy = (
            bound
            if judge.lead(*judge.compare([bound, policy], steps)) > -config.as_good
            else policy
        )
    whole = value(rules)
    for place, rule in enumerate(policy.rules):
        rule.gain = whole - value(rules[:place] + rules[place + 1 :])
    policy.refused = _refusals(rules, objective)
    return policy


def _completed(rules: Rules, objective: Objective, judge: Judge, steps: float) -> Rules:
    """End in a fixed choice, where that is no worse than a random one."""
    features, config = objective.table.features, objective.config
    shapes = [(2 * i,) for i, feature in enumerate(features) if feature.is_shape]
    while len(rules) < config.max_rules and (options := [s for s in shapes if s not in rules]):
        now = objective.score(rules)
        if rules and rules[-1] in shapes and (now.outcomes[2] < len(rules)).all():
            break
        best = max(options, key=lambda shape: objective.value((*rules, shape)))
        gains = objective.score((*rules, best)).net - now.net
        if objective.table.total(gains) < -config.to_keep * objective.table.error(gains):
            break
        if not _no_worse(judge, (*rules, best), rules, steps):
            break
        rules += (best,)
    return rules


def _no_worse(judge: Judge, new: Rules, old: Rules, steps: float) -> bool:
    policies = [judge.prober.policy(new), judge.prober.policy(old)]
    return new == old or judge.lead(*judge.compare(policies, steps)) > -judge.config.as_good


def _refusals(rules: Rules, objective: Objective) -> list[Refusal]:
    """For each unused paid test, the one addition that would gain most if tests were free."""
    table, config, features = objective.table, objective.config, objective.table.features
    used = {features[condition // 2].family for rule in rules for condition in rule}
    unused = {feature.family for feature in features if feature.paid} - used
    additions = Proposer(objective.but(cost=0.0), rules).additions() if unused else []
    best: dict[object, tuple[Proposal, str]] = {}
    for condition, proposal in sorted(enumerate(additions), key=lambda each: -each[1].promise):
        if (feature := features[condition // 2]).family in unused:
            best.setdefault(feature.family, (proposal, feature.test.label.text))
    before, refusals = objective.score(rules), []
    for proposal, label in list(best.values())[:REFUSALS_KEPT]:
        gains, units, _ = objective.score(proposal.apply(rules) or rules).outcomes - before.outcomes
        gain, extra = table.total(gains), table.total(units)
        if gain <= objective.least:
            reason = "changes no choice for the better"
        elif gain <= config.to_add * table.error(gains):
            reason = "not significant"
        else:
            reason = "too dear" if gain <= config.cost * extra else "not significant at this price"
        refusals.append(Refusal(label, max(gain, 0.0), max(extra, 0.0), reason))
    return refusals
