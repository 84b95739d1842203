"""Why paid tests were left out of a list."""

from itertools import chain

from csrl.common.timing import phase
from csrl.learners.direct.answers import Rules
from csrl.learners.direct.objective import Objective
from csrl.learners.direct.proposals import Proposal, Proposer
from csrl.logic.literals import Literal, simple_literals
from csrl.logic.terms import STATE, Term
from csrl.policies.refusal import NO_BETTER, NOT_SIGNIFICANT, TOO_DEAR, Refusal

KEPT = 10
"""The most tests that are listed."""


@phase("why tests were left out")
def refusals(rules: Rules, objective: Objective) -> list[Refusal]:
    """For each unused paid test, the one addition that would gain most if tests were free."""
    table, config, features = objective.table, objective.config, objective.table.features
    names = [feature.family[0] for feature in features]

    def call(test: Literal) -> Term:
        return test.goal.substitute(dict.fromkeys(test.goal.variables, STATE))

    def used(by: Rules) -> set[str]:
        """A chain or a sum is named for one of its tests, and uses the others too."""
        chosen = [condition // 2 for rule in by for condition in rule]
        called = {call(test) for n in chosen for test in simple_literals(features[n].literals)}
        singles = (n for n, each in enumerate(features) if len(each.literals) == 1)
        return {
            names[n]
            for n in chain(chosen, (n for n in singles if call(features[n].test) in called))
        }

    unused = {name for name, each in zip(names, features, strict=True) if each.paid} - used(rules)
    additions = Proposer(objective.but(cost=0.0), rules).additions() if unused else []
    best: dict[str, tuple[Proposal, str]] = {}
    for condition, proposal in sorted(enumerate(additions), key=lambda each: -each[1].promise):
        if (name := names[condition // 2]) in unused and features[condition // 2].paid:
            best.setdefault(name, (proposal, features[condition // 2].test.label.text))
    before, found = objective.score(rules), list[Refusal]()
    for name, (proposal, label) in list(best.items())[:KEPT]:
        gains, units, _ = objective.score(proposal.apply(rules) or rules).outcomes - before.outcomes
        gain, extra = table.total(gains), max(table.total(units), 0.0)
        if gain <= objective.least:
            gain, reason = 0.0, NO_BETTER
        elif gain <= config.clear * table.error(gains):
            reason = NOT_SIGNIFICANT
        else:
            reason = TOO_DEAR if gain <= config.cost * extra else f"{NOT_SIGNIFICANT} at this cost"
        found.append(Refusal(label, gain, extra, reason, family=name))
    return found
