"""Make a given rule list cheaper, before the learner starts from it."""

from collections.abc import Iterator

from csrl.common.errors import CsrlError
from csrl.learners.direct.checking import Contender, Judge
from csrl.policies.rules import Rule, RuleList


def prune(judge: Judge) -> None:
    """Drop the paid tests and rules that do not pay at this price.

    This keeps what an expert wrote that the learner's own conditions cannot express.
    """
    config, best = judge.config, None
    end = judge.effort.steps + config.pruning * config.steps
    while best is not judge.best:
        best = judge.best
        for rules in _cheaper(best.policy.rules) if judge.effort.steps < end else ():
            cheaper = RuleList(rules, best.policy.budget)
            try:
                ours, theirs = judge.compare(
                    [cheaper, best.policy], config.pruning * config.steps / 40
                )
            except CsrlError:  # the dropped test bound a variable that a later one needs
                continue
            if ours.net_return >= theirs.net_return:
                judge.best, judge.seen = Contender(None, cheaper), ours
            if judge.best is not best or judge.effort.steps >= end:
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
