"""What each rule of a finished list earns, and why the other paid tests were left out."""

from csrl.learners.direct.objective import TO_ADD, Objective, Rules
from csrl.learners.direct.proposals import Proposal, Proposer
from csrl.policies.literal import Refusal
from csrl.policies.rules import RuleList

REFUSALS_KEPT = 10


def annotate(policy: RuleList, rules: Rules, objective: Objective) -> RuleList:
    net = objective.net(rules)
    for place, rule in enumerate(policy.rules):
        rule.gain = objective.total(net - objective.net(rules[:place] + rules[place + 1 :]))
    policy.refused = _refusals(rules, objective)
    return policy


def _refusals(rules: Rules, objective: Objective) -> list[Refusal]:
    """For each unused paid test, the one addition that would gain most if tests were free."""
    features = objective.features
    used = {features[condition // 2].family for rule in rules for condition in rule}
    unused = [
        c
        for c in range(2 * len(features))
        if features[c // 2].paid and features[c // 2].family not in used
    ]
    proposer = Proposer(objective.at(0.0), rules)
    best: dict[str, tuple[Proposal, int]] = {}
    for place, anchor in enumerate([*rules, None] if unused else []):
        kinds = [([(), *proposer.shapes], False), *([([anchor], True)] if anchor else [])]
        for stems, replaces in kinds:
            for stem, gains in zip(stems, proposer.screen(place, stems, replaces)[0], strict=True):
                for condition in unused:
                    family = features[condition // 2].family
                    if family not in best or gains[condition] > best[family][0].promise:
                        rule = objective.tidy((*stem, condition))
                        best[family] = Proposal(gains[condition], rule, anchor, replaces), condition
    values, units = objective.outcomes(rules)
    refusals = []
    for proposal, condition in sorted(best.values(), key=lambda p: -p[0].promise)[:REFUSALS_KEPT]:
        new_values, new_units = objective.outcomes(proposal.apply(rules) or rules)
        gain, extra = objective.total(new_values - values), objective.total(new_units - units)
        if gain <= objective.least:
            reason = "changes no choice for the better"
        elif gain <= TO_ADD * objective.table.error(new_values - values):
            reason = "not significant"
        else:
            reason = (
                "too dear" if gain <= objective.cost * extra else "not significant at this price"
            )
        label = ", ".join(test.label for test in features[condition // 2].tests)
        refusals.append(Refusal(label, max(gain, 0.0), max(extra, 0.0), reason))
    return refusals
