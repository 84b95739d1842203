"""Why a protocol does not read a column."""

from csrl.learners.direct.answers import Rules
from csrl.learners.direct.objective import Objective
from csrl.learners.direct.proposals import Proposer
from csrl.learners.tables import config as constants
from csrl.policies.refusal import Refusal
from csrl.policies.schema import Schema


def refusals(rules: Rules, objective: Objective, schema: Schema, read: set[str]) -> list[Refusal]:
    """For each column that is never read, the one addition that would gain most if it were free."""
    table, before, found = objective.table, objective.score(rules), []
    unread = [column for column in schema.columns if column.name not in read]
    if not unread:
        return []
    # Each answer is tried at each place, so a long list of many answers is screened on fewer rows.
    rows = min(len(table.weights), constants.REFUSAL_WORK // (len(rules) * len(schema.answers)) + 1)
    additions = Proposer(objective.but(cost=0.0, screened=rows), rules).additions()
    for column in unread:
        keys = schema.keys([schema.places[column.name]])
        own = [c for c in range(len(additions)) if table.features[c // 2].test.keys == keys]
        gain = extra = 0.0
        if own:
            longer = max((additions[c] for c in own), key=lambda each: each.promise).apply(rules)
            gains, units, _ = objective.score(longer or rules).outcomes - before.outcomes
            gain, extra = max(table.total(gains), 0.0), max(table.total(units), 0.0)
        if sum(price for _, price in keys) > objective.config.budget:
            reason = "over the budget"
        elif gain <= objective.least:
            reason = "changes too few answers for the better"
        else:
            reason = "too dear" if gain <= objective.config.cost * extra else "too small a gain"
        found.append(Refusal(column.title, gain, extra, reason, family=column.name))
    return sorted(found, key=lambda refusal: -refusal.gain)
