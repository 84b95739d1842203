"""Local search for the rule list that does best on a table of decisions."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor
from dataclasses import replace
from itertools import chain, permutations

import numpy as np

from csrl.learners.direct.features import Conditions
from csrl.learners.direct.objective import TO_GUESS, Objective, Rules
from csrl.learners.direct.proposals import PAIR_ROWS, Proposal, Proposer

SWEEPS = 12


class Search:
    """`path` holds each list that was reached, so that a caller can take a shorter step."""

    def __init__(
        self, objective: Objective, start: Rules, max_rules: int, threads: Executor, seed: int
    ) -> None:
        self.objective, self.max_rules, self.threads = objective, max_rules, threads
        self.random = np.random.default_rng(seed)
        self.path = [start]
        self._net = objective.net(start)

    @property
    def rules(self) -> Rules:
        return self.path[-1]

    def run(self) -> Rules:
        self._simplify()
        for _ in range(SWEEPS):
            if not (self._sweep() or self._try_pairs() or self._try_long_rules()):
                break
            self._simplify()
        return self.rules

    def compress(self) -> None:
        """Drop a rule and mend others to do its work, which no step would pay for alone."""
        while self.offer(self._mended()):
            self._simplify()

    def _mended(self) -> Iterator[Rules | None]:
        for dropped in range(len(self.rules) + 1):
            rest = self.rules[:dropped] + self.rules[dropped + 1 :]
            trial = self._branch(self.objective, rest)
            changes = trial._changes()
            yield from (proposal.apply(rest) for proposal in changes)
            while len(trial.path) <= len(rest) and trial._adopt(changes):
                yield trial.rules
                changes = trial._changes()

    def offer(self, options: Iterable[Rules | None]) -> bool:
        """Move to the best of some lists, if it has earned that."""
        fresh = [
            rules
            for rules in dict.fromkeys(options)
            if rules is not None and rules not in self.path and len(rules) <= self.max_rules
        ]
        size = self.objective.size(self.rules)

        def judge(rules: Rules) -> float:
            gains = self.objective.net(rules) - self._net
            return self.objective.merit(gains, self.objective.size(rules) - size)

        merits = list((self.threads.map if len(fresh) > 1 else map)(judge, fresh))
        if not merits or max(merits) <= 0:
            return False
        self.path.append(fresh[int(np.argmax(merits))])
        self._net = self.objective.net(self.rules)
        return True

    def _branch(self, objective: Objective, start: Rules) -> "Search":
        return Search(objective, start, self.max_rules, self.threads, seed=0)

    def _changes(self) -> list[Proposal]:
        proposer = Proposer(self.objective, self.rules)
        return list(chain(*self.threads.map(proposer.changes, range(len(self.rules)))))

    def _sweep(self) -> bool:
        proposer, places = Proposer(self.objective, self.rules), len(self.rules)
        changes = self.threads.map(proposer.changes, range(places))
        new = self.threads.map(proposer.new_rules, range(places + 1))
        return self._adopt(list(chain(*changes, *new)))

    def _try_pairs(self) -> bool:
        proposer = Proposer(self.objective, self.rules, PAIR_ROWS)
        places = sorted({0, max(len(self.rules) - 1, 0), len(self.rules)})
        return self._adopt([proposer.pair(place, self.random) for place in places])

    def _try_long_rules(self) -> bool:
        if not (proposals := Proposer(self.objective, self.rules).long_rules(self.random)):
            return False
        trial = self._branch(replace(self.objective, to_add=TO_GUESS), self.rules)
        return trial._adopt(proposals) and self.offer([trial.rules])

    def _adopt(self, proposals: list[Proposal]) -> bool:
        """Best first. The weak ones wait, since the strong ones may make them needless."""
        taken = 0.0
        for proposal in sorted(proposals, key=lambda proposal: -proposal.promise):
            if proposal.promise <= taken / 3:
                break
            orders = (
                Proposal(0, rule, proposal.anchor, proposal.replaces).apply(self.rules)
                for rule in self._orders(proposal.rule)
            )
            if self.offer(map(self._within_limit, orders)):
                taken = max(taken, proposal.promise)
        return taken > 0

    def _within_limit(self, rules: Rules | None) -> Rules | None:
        """A new rule in a full list pushes out the one that earns least."""
        if rules is None or len(rules) <= self.max_rules:
            return rules
        shorter = (rules[:place] + rules[place + 1 :] for place in range(len(rules)))
        return max(shorter, key=lambda kept: self.objective.total(self.objective.net(kept)))

    def _orders(self, rule: Conditions) -> list[Conditions]:
        """The rule with its paid conditions in each order, or with the last in each place."""
        free = sum(not self.objective.features[condition // 2].paid for condition in rule)
        paid = rule[free:]
        if len(paid) <= 3:
            return [rule[:free] + order for order in permutations(paid)]
        return [(*rule[:i], rule[-1], *rule[i:-1]) for i in reversed(range(free, len(rule)))]

    def _simplify(self) -> None:
        """Drop and reorder, until nothing more comes of it."""
        edits: list[Callable[[int], Iterator[Rules]]] = [self._shorter, self._reordered]
        steps = 0
        while steps < len(self.path):
            steps = len(self.path)
            for edit in edits:
                for place in reversed(range(len(self.rules))):
                    if place < len(self.rules):
                        self.offer(edit(place))

    def _shorter(self, place: int) -> Iterator[Rules]:
        before, rule, after = self.rules[:place], self.rules[place], self.rules[place + 1 :]
        yield before + after
        for i in range(len(rule) if len(rule) > 1 else 0):
            yield tuple(dict.fromkeys((*before, rule[:i] + rule[i + 1 :], *after)))

    def _reordered(self, place: int) -> Iterator[Rules]:
        before, rule, after = self.rules[:place], self.rules[place], self.rules[place + 1 :]
        yield from ((*before, order, *after) for order in self._orders(rule))
        others = before + after
        for target in {0, place - 2, place - 1, place + 2, len(others)}:
            if 0 <= target <= len(others):
                yield (*others[:target], rule, *others[target:])
