"""Why paid tests were left out of a list, and at what cost they would be taken."""

from dataclasses import replace
from functools import cache
from itertools import chain
from math import sqrt

from msgspec import UNSET

from csrl.common.timing import phase
from csrl.learners.direct.answers import Rules
from csrl.learners.direct.fit import fit
from csrl.learners.direct.objective import Objective
from csrl.learners.direct.proposals import Proposal, Proposer
from csrl.logic.literals import Literal, simple_literals
from csrl.logic.terms import STATE, Term
from csrl.policies.refusal import NO_BETTER, NOT_SIGNIFICANT, TOO_DEAR, Refusal

KEPT, PRICED, HALVINGS = 10, 4, 4
"""The most tests that are listed, the most that get a cost, and the fits that find one."""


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

    @cache
    def taken_at(cost: float) -> set[str]:
        quick = replace(config, cost=cost, blind_work=0)
        return used(fit(table, quick, rules)[-1])

    def highest_cost(name: str, even: float) -> float:
        """At `even` the one addition breaks even. A list that is made for the test does better."""
        low, high, seen = even / 2, config.cost, 0.0
        for _ in range(HALVINGS):
            middle = float(f"{sqrt(low * high):.2g}")
            if name in taken_at(middle):
                low = seen = middle
            else:
                high = middle
        return seen

    unused = {name for name, each in zip(names, features, strict=True) if each.paid} - used(rules)
    additions = Proposer(objective.but(cost=0.0), rules).additions() if unused else []
    best: dict[str, tuple[Proposal, str]] = {}
    for condition, proposal in sorted(enumerate(additions), key=lambda each: -each[1].promise):
        if (name := names[condition // 2]) in unused and features[condition // 2].paid:
            best.setdefault(name, (proposal, features[condition // 2].test.label.text))
    before, found = objective.score(rules), list[Refusal]()
    for name, (proposal, label) in list(best.items())[:KEPT]:
        gains, units, _ = objective.score(proposal.apply(rules) or rules).outcomes - before.outcomes
        gain, extra, cost = table.total(gains), max(table.total(units), 0.0), 0.0
        if gain <= objective.least:
            gain, reason = 0.0, NO_BETTER
        elif gain <= config.clear * table.error(gains):
            reason = NOT_SIGNIFICANT
        else:
            reason = TOO_DEAR if gain <= config.cost * extra else f"{NOT_SIGNIFICANT} at this cost"
            priced = sum(bool(each.taken_at) for each in found)
            if config.taken_at and extra and config.cost and priced < PRICED:
                cost = highest_cost(name, min(gain / extra, config.cost))
        found.append(Refusal(label, gain, extra, reason, cost or UNSET))
    return found
