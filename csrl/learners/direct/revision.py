"""Make a given rule list cheaper, before the learner starts from it."""

from collections.abc import Iterator

from csrl.common.errors import CsrlError
from csrl.learners.direct.validation import CandidateList, Validator
from csrl.policies.rules import Rule, RuleList


def prune(validator: Validator) -> None:
    """Drop the paid tests and rules that do not pay at this price.

    This keeps what an expert wrote that the learner's own conditions cannot express.
    """
    config, best = validator.config, None
    end = validator.effort.steps + config.exploring * config.steps
    while best is not validator.best:
        best = validator.best
        for rules in _cheaper(best.policy.rules) if validator.effort.steps < end else ():
            cheaper = RuleList(rules, best.policy.budget)
            try:
                ours, theirs = validator.compare([cheaper, best.policy], config.task_steps / 5)
            except CsrlError:  # the dropped test bound a variable that a later one needs
                continue
            if ours.net_return >= theirs.net_return:
                validator.best, validator.seen = CandidateList(None, cheaper), ours
            if validator.best is not best or validator.effort.steps >= end:
                break


def _cheaper(rules: list[Rule]) -> Iterator[list[Rule]]:
    """The list without one paid test, or without its rule, dearest first."""
    paid = [
        (-literal.units, number, place)
        for number, rule in enumerate(rules)
        for place, literal in enumerate(rule.body)
        if literal.units > 0
    ]
    for _, number, place in sorted(paid):
        before, body, after = rules[:number], rules[number].body, rules[number + 1 :]
        yield before + after
        if len(body) > 2:
            yield [*before, Rule(body[:place] + body[place + 1 :]), *after]
