"""Write the best list out, with what each rule earns and why other paid tests were left out."""

from csrl.learners.direct.answers import Rules
from csrl.learners.direct.checking import Judge, lead
from csrl.learners.direct.objective import Objective
from csrl.learners.direct.proposals import Proposal, Proposer
from csrl.learners.direct.table import Table
from csrl.logic.plan import binding_plan
from csrl.policies.refusal import Refusal
from csrl.policies.rules import RuleList

REFUSALS_KEPT = 10


def finish(judge: Judge, table: Table | None) -> RuleList:
    config, rules, policy = judge.config, judge.best.rules, judge.best.policy
    if rules is None or table is None:
        return policy
    if (bound := judge.prober.policy(rules, binding_plan)) != policy:
        ahead = lead(*judge.compare([bound, policy], config.checking * config.steps / 10))
        policy = bound if ahead > -config.level else policy
    objective = Objective(table, config)
    value = objective.value(rules)
    for place, rule in enumerate(policy.rules):
        rule.gain = value - objective.value(rules[:place] + rules[place + 1 :])
    policy.refused = _refusals(rules, objective)
    return policy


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
