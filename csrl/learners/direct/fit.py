"""Local search for the rule list that does best on a table of decisions."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from itertools import chain, combinations, permutations
from typing import Any

import numpy as np

from csrl.common.timing import phase
from csrl.learners.direct.answers import FREE, Rule, Rules
from csrl.learners.direct.config import Config
from csrl.learners.direct.objective import Objective
from csrl.learners.direct.proposals import Proposal, Proposer
from csrl.learners.direct.table import Table
from csrl.policies.meter import ROUNDING

Map = Callable[..., Iterable[Any]]
"""The built-in `map`, or one that uses threads."""


@phase("fitting rules")
def fit(table: Table, config: Config, start: Rules = (), map: Map = map) -> list[Rules]:
    """Each list that the search reached from `start`. The last is the best.

    A caller may prefer an earlier one, as a shorter step from the policy that made the table.
    """
    search = LocalSearch(Objective(table, config), start, map)
    search.climb()
    return search.path


@phase("fitting rules")
def fit_by_detour(table: Table, config: Config, rules: Rules, detour: int, map: Map = map) -> Rules:
    """Leave a local optimum: search afresh, or by way of lower prices. Gives the better list."""
    objective, start = Objective(table, replace(config, blind_work=0) if rules else config), Rules()
    if detour % 2 and config.cost and table.units.any():
        start = fit(
            table, replace(objective.config, cost=config.cost * config.low_cost), rules, map
        )[-1]
    other = fit(table, objective.config, start, map)[-1]
    new, old = objective.score(other), objective.score(rules)
    # Two unlike lists differ by chance so much that being shorter is no evidence.
    is_ahead = table.total(new.net - old.net) > config.to_keep * table.error(new.net - old.net)
    return other if is_ahead and objective.merit(new, old) > 0 else rules


def lean(
    table: Table,
    config: Config,
    rules: Rules,
    is_safe: Callable[[Rules, Rules], bool] | None = None,
) -> Rules:
    """Without the rules and literals that change no choice in the table, and save nothing.

    `is_safe(leaner, rules)` can keep one that matters in states that the table lacks.
    """
    # With random values, two lists score alike only if they choose alike.
    tags = np.random.default_rng(config.seed).random(table.values.shape)
    objective, unsafe = Objective(table.with_values(tags), config), set[object]()
    while True:
        now = objective.score(rules)
        allowed = ROUNDING * table.total(now.outcomes[1])
        edits = (edit(rules, place) for place in range(len(rules)) for edit in (shorter, _hoisted))
        for leaner in chain.from_iterable(edits):
            choices, units, _ = objective.score(leaner, now).outcomes - now.outcomes
            change = frozenset(rules) ^ frozenset(leaner)
            if (
                np.abs(choices).max() < 1e-9
                and table.total(units) <= allowed
                and change not in unsafe
            ):
                if is_safe is None or is_safe(leaner, rules):
                    rules = leaner
                    break
                unsafe.add(change)
        else:
            return rules


def _hoisted(rules: Rules, place: int) -> Iterator[Rules]:
    """A condition takes the place of an earlier one, as age > 24 can that of age > 8."""
    before, rule, after = rules[:place], rules[place], rules[place + 1 :]
    for i, j in combinations(range(len(rule)), 2):
        if j > i + 1:
            yield (*before, (*rule[:i], rule[j], *rule[i + 1 : j], *rule[j + 1 :]), *after)


def shorter(rules: Rules, place: int) -> Iterator[Rules]:
    """The list without one rule, and without each of that rule's conditions."""
    before, rule, after = rules[:place], rules[place], rules[place + 1 :]
    yield before + after
    for i in reversed(range(len(rule) if len(rule) > 1 else 0)):
        yield tuple(dict.fromkeys((*before, rule[:i] + rule[i + 1 :], *after)))


class LocalSearch:
    def __init__(self, objective: Objective, start: Rules, map: Map) -> None:
        self.objective, self.config, self.map = objective, objective.config, map
        self.random = np.random.default_rng(self.config.seed)
        self.path, self.score = [start], objective.score(start)

    @property
    def rules(self) -> Rules:
        return self.path[-1]

    def climb(self) -> None:
        self.simplify()
        for _ in range(self.config.passes):
            proposer = self._proposer()
            new = self.map(proposer.new_rules, range(len(self.rules) + 1))
            if not (
                self._adopt([*self._changes(proposer), *chain(*new)])
                or self._adopt(proposer.guesses(1, self.random))
                or self._adopt_long_guesses(proposer)
            ):
                break
            self.simplify()

    def offer(self, options: Iterable[Rules | None]) -> bool:
        """Move to the best of some lists, if the evidence for its gain is enough."""
        fresh = [
            rules
            for rules in dict.fromkeys(options)
            if rules is not None and rules not in self.path and len(rules) <= self.config.max_rules
        ]

        def merit(rules: Rules) -> float:
            return self.objective.merit(self.objective.score(rules, self.score), self.score)

        merits = list((self.map if len(fresh) > 1 else map)(merit, fresh))
        if not merits or max(merits) <= 0:
            return False
        self.path.append(fresh[int(np.argmax(merits))])
        self.score = self.objective.score(self.rules)
        return True

    def simplify(self) -> None:
        """Drop and reorder, until nothing more comes of it."""
        steps = 0
        while steps < len(self.path):
            steps = len(self.path)
            for edit in (shorter, self._reordered):
                for place in reversed(range(len(self.rules))):
                    if place < len(self.rules):
                        self.offer(edit(self.rules, place))

    def _proposer(self) -> Proposer:
        return Proposer(self.objective, self.rules, int(self.random.integers(1 << 32)))

    def _changes(self, proposer: Proposer) -> list[Proposal]:
        return list(chain(*self.map(proposer.changes, range(len(self.rules)))))

    def _adopt_long_guesses(self, proposer: Proposer) -> bool:
        # The best of thousands of blind guesses passes the usual bar by chance.
        to_add = float(np.hypot(self.config.to_add, self.config.clear))
        strict = LocalSearch(self.objective.but(to_add=to_add), self.rules, self.map)
        guesses = proposer.guesses(self.config.depth, self.random)
        return strict._adopt(guesses) and self.offer([strict.rules])

    def _adopt(self, proposals: list[Proposal]) -> bool:
        """Take the best proposals first. Weak ones wait, as a strong one may make them needless."""
        taken = 0.0
        for proposal in sorted(proposals, key=lambda proposal: -proposal.promise):
            if proposal.promise <= taken / 3:
                break
            orders = (replace(proposal, rule=rule) for rule in self._orders(proposal.rule))
            if self.offer(self._within_limit(each.apply(self.rules)) for each in orders):
                taken = max(taken, proposal.promise)
        return taken > 0

    def _within_limit(self, rules: Rules | None) -> Rules | None:
        """A new rule in a full list pushes out the one that earns least."""
        if rules is None or len(rules) <= self.config.max_rules:
            return rules
        whole = self.objective.score(rules)
        options = [rules[:place] + rules[place + 1 :] for place in range(len(rules))]
        scores = self.map(lambda kept: self.objective.score(kept, whole).net, options)
        return options[int(np.argmax(list(map(self.objective.table.total, scores))))]

    def _orders(self, rule: Rule) -> list[Rule]:
        """The rule with its paid conditions in each order, or with the last in each place."""
        free = sum(self.objective.table.answers.billed[condition] == FREE for condition in rule)
        if len(rule) - free <= 3:
            return [rule[:free] + order for order in permutations(rule[free:])]
        return [(*rule[:i], rule[-1], *rule[i:-1]) for i in reversed(range(free, len(rule)))]

    def _reordered(self, rules: Rules, place: int) -> Iterator[Rules]:
        before, rule, after = rules[:place], rules[place], rules[place + 1 :]
        yield from ((*before, order, *after) for order in self._orders(rule))
        others = before + after
        for target in sorted({0, place - 2, place - 1, place + 2, len(others)}):
            if 0 <= target <= len(others):
                yield (*others[:target], rule, *others[target:])
