"""TG: grow a first-order regression tree one example at a time, minding the cost of tests."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray
from scipy.special import chdtri

from csrl.learners.options import TGOptions
from csrl.learners.tg.cuts import Cuts, with_cuts
from csrl.learners.tg.refusals import DearTests, reason
from csrl.learners.tg.split_statistics import NO, YES, SplitStatistics
from csrl.learners.tg.values import QValue
from csrl.logic.bias import MAX_CANDIDATES, Bias, Candidate, Scope
from csrl.logic.literals import Body
from csrl.logic.plan import query
from csrl.logic.terms import Term
from csrl.policies.refusal import Refusal
from csrl.policies.tree import Leaf, Split, Tree

CHECK_EVERY = 10
"""The examples between checks for a split, since a check costs as much as several examples."""
REFUSALS_KEPT = 5
NO_SPLIT = "not among the best at any leaf"
TIE = 1e-9
"""Scores within this share of the targets' size are tied, since they differ only by rounding."""


@dataclass(frozen=True)
class Context:
    """The variables bound, the tests asked and the keys paid for on the path to a leaf."""

    scope: Scope
    yes_tests: Body = ()
    asked: frozenset[Term] = frozenset()
    keys: frozenset[str] = frozenset()


def offers(bias: Bias, scope: Scope, cuts: Cuts) -> list[Candidate]:
    """The candidates at a leaf: the bias's tests, then cuts and linked tests up to the limit."""
    plain = bias.candidates(scope)
    linked = (each for offer in plain if offer.new for each in bias.linked(offer, scope))
    found: dict[Term, Candidate] = {}
    for candidate in chain(plain, bias.priced_teachers, with_cuts(bias, plain, cuts), linked):
        if len(found) == MAX_CANDIDATES:
            break
        found.setdefault(candidate.test.goal, candidate)
    return list(found.values())


class GrowingLeaf:
    """A leaf with the candidates that it may split on, and their statistics."""

    def __init__(self, bias: Bias, context: Context, leaf: Leaf, cuts: Cuts) -> None:
        self.context, self.leaf = context, leaf
        self.candidates = [
            candidate
            for candidate in offers(bias, context.scope, cuts)
            if candidate.test.goal not in context.asked
        ]
        self.units = np.array(
            [
                test.cost + sum(price for key, price in test.keys if key not in context.keys)
                for test in (candidate.test for candidate in self.candidates)
            ]
        )
        self.statistics = SplitStatistics(len(self.candidates))
        self.examples = self.checked_at = 0
        self.mean = self.squares = 0.0
        self.value = QValue(leaf.value)


class TG:
    def __init__(
        self, bias: Bias, cost: float, options: TGOptions, cuts: Cuts | None = None
    ) -> None:
        self.bias, self.cost, self.options, self.cuts = bias, cost, options, cuts or {}
        self.settings = options.settings
        self.tree = Tree(bias.roots, [first := Leaf(0.0, 0)])
        self.growing = {0: GrowingLeaf(bias, Context(bias.scope), first, self.cuts)}
        self._dear, self._used = DearTests(), set[str]()
        self.least_critical = float(chdtri(1, options.significance))
        """The critical F value for infinitely many examples, a lower bound for any real leaf."""

    def queries(self, index: int) -> list[Body]:
        """The conjunctions whose answers `add` takes at a leaf."""
        growing = self.growing[index]
        tests = (growing.candidates[each].test for each in growing.statistics.asked.tolist())
        return [query(self.bias.roots, growing.context.yes_tests, test) for test in tests]

    def add(
        self, index: int, answers: Sequence[int], target: float, correction: float = 0.0
    ) -> None:
        """`correction` is the λ-return less the one-step target. Splits do not look at it."""
        growing = self.growing[index]
        growing.statistics.add(answers, target)
        growing.examples += 1
        surprise = target - growing.mean
        growing.mean += surprise / growing.examples
        growing.squares += surprise * (target - growing.mean)
        growing.leaf.count += 1
        growing.leaf.value = growing.value.update(target, correction, growing.leaf.count)

    def grow(self, index: int) -> list[int]:
        """Split a leaf if a test is worth its cost. Gives the leaves whose queries changed."""
        growing = self.growing[index]
        if growing.examples < max(self.options.min_examples, growing.checked_at + CHECK_EVERY):
            return []
        growing.checked_at = growing.examples
        deviation = (growing.squares / growing.examples) ** 0.5
        best = self._best(growing, TIE * (deviation + abs(growing.mean)))
        if best is not None:
            return self._split(index, best)
        affordable = self.affordable(growing, deviation)
        if np.count_nonzero(affordable) == len(growing.statistics.asked):
            return []
        growing.statistics.ask_only(np.flatnonzero(affordable))
        return [index]

    def affordable(self, growing: GrowingLeaf, deviation: float) -> NDArray[np.bool_]:
        """The candidates worth running. No test can gain more than the standard deviation."""
        return self.cost * growing.units <= deviation

    def _best(self, growing: GrowingLeaf, tie: float) -> int | None:
        sides = growing.statistics.sides()
        if not sides.may_pass(self.least_critical):
            return None
        gains = sides.gain()
        score = gains - self.cost * growing.units
        fit, dear = score > tie, self.cost > 0 and (gains > tie) & (growing.units > 0)
        if fit.any() or np.any(dear):
            significant = (sides.p_value() < self.options.significance) & (gains > tie)
            fit &= significant
            if np.any(dear & significant):
                self._dear.note(growing.candidates, gains * significant, growing.units)
        if not fit.any():
            return None
        level = np.flatnonzero(fit & (score >= score[fit].max() - tie))
        return int(level[growing.units[level].argmin()])

    def _split(self, index: int, position: int) -> list[int]:
        growing = self.growing.pop(index)
        chosen, above = growing.candidates[position], growing.context
        sides = growing.statistics.sides()
        self._used.add(chosen.family[0])
        asked = above.asked | {chosen.test.goal}
        keys = above.keys | {key for key, _ in chosen.test.keys}
        contexts = {
            YES: Context(above.scope + chosen.new, (*above.yes_tests, chosen.test), asked, keys),
            NO: Context(above.scope, above.yes_tests, asked, keys),
        }
        nodes, yes = list(self.tree.nodes), len(self.tree.nodes)
        for side, context in contexts.items():
            leaf = Leaf(float(sides.means[side, position]), int(sides.counts[side, position]))
            self.growing[len(nodes)] = GrowingLeaf(self.bias, context, leaf, self.cuts)
            nodes.append(leaf)
        gain, units = float(sides.gain()[position]), float(growing.units[position])
        nodes[index] = Split(chosen.test, yes, yes + 1, gain, units)
        self.tree.nodes = nodes  # in one step, so that Ctrl-C leaves a whole tree
        return [yes, yes + 1]

    def finish(self) -> Tree:
        """The tree, with each leaf's best refused candidates, and a reason for each unused test."""
        options = self.options
        for growing in self.growing.values():
            sides = growing.statistics.sides()
            gains, significant = sides.gain(), sides.p_value() < options.significance
            enough, growing.leaf.refused = growing.examples >= options.min_examples, []
            for place in np.argsort(-gains, kind="stable")[:REFUSALS_KEPT].tolist():
                gain, units = float(gains[place]), float(growing.units[place])
                if gain > TIE * abs(growing.mean):
                    why = reason(gain, self.cost * units, significant[place], enough)
                    test = growing.candidates[place]
                    refusal = Refusal(test.test.label.text, gain, units, why, family=test.family[0])
                    growing.leaf.refused.append(refusal)
        by_test, unused = self.tree.by_test(), {}
        modes = [*self.bias.modes, *(each.mode for each in self.bias.priced_teachers if each.mode)]
        for mode in (mode for mode in modes if mode.name not in self._used):
            units = self.bias.literal(mode).units
            seen = [refusal for _, refusal in by_test.get(mode.name, [])]
            best = seen[0] if seen else Refusal(mode.name, 0.0, units, NO_SPLIT)
            unused[mode.name] = self._dear.get(mode.name) or replace(best, test=mode.name)
        self.tree.refused = sorted(
            unused.values(), key=lambda each: (each.test not in self._dear, -each.gain)
        )
        return self.tree
