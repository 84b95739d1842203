"""TG: grow a first-order regression tree one example at a time, minding the cost of tests."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.special import chdtri

from csrl.bias import Bias, Scope
from csrl.learners.split_statistics import NO, YES, SplitStatistics
from csrl.options import TGOptions
from csrl.policies.literal import Literal, Refusal
from csrl.policies.tree import Leaf, Split, Tree, conjunction

CHECK_EVERY = 10
"""Examples between looks for a split, since a look costs as much as several examples."""
REFUSALS_KEPT = 5
TIE = 1e-9
"""Scores this close, for the size of the targets, differ only by rounding."""


@dataclass(frozen=True)
class Context:
    """What the path to a leaf has settled."""

    scope: Scope
    yes_tests: tuple[Literal, ...] = ()
    asked: frozenset[str] = frozenset()
    keys: frozenset[str] = frozenset()


class Bud:
    """A leaf that is still growing."""

    def __init__(self, bias: Bias, context: Context, leaf: Leaf) -> None:
        self.context, self.leaf = context, leaf
        self.candidates = [
            candidate
            for candidate in bias.candidates(context.scope)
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


class TG:
    def __init__(self, bias: Bias, cost: float, options: TGOptions) -> None:
        self.bias, self.cost, self.options = bias, cost, options
        self.tree = Tree(bias.roots, [first := Leaf(0.0, 0)])
        self.buds = {0: Bud(bias, Context(bias.scope), first)}
        self.least_critical = float(chdtri(1, options.significance))
        """The F that a split needs with endless examples. With fewer it needs more."""

    def queries(self, index: int) -> list[tuple[str, ...]]:
        """The conjunctions whose answers `add` takes at a leaf."""
        bud = self.buds[index]
        return [self.query(bud, position) for position in bud.statistics.asked.tolist()]

    def query(self, bud: Bud, position: int) -> tuple[str, ...]:
        return conjunction(self.bias.roots, bud.context.yes_tests, bud.candidates[position].test)

    def add(self, index: int, answers: Sequence[int], target: float) -> None:
        bud = self.buds[index]
        bud.statistics.add(answers, target)
        bud.examples += 1
        surprise = target - bud.mean
        bud.mean += surprise / bud.examples
        bud.squares += surprise * (target - bud.mean)
        bud.leaf.count += 1
        bud.leaf.value += (target - bud.leaf.value) / bud.leaf.count

    def grow(self, index: int) -> list[int]:
        """Split a leaf if a test has earned it. Gives the leaves whose queries have changed."""
        bud = self.buds[index]
        if bud.examples < max(self.options.min_examples, bud.checked_at + CHECK_EVERY):
            return []
        bud.checked_at = bud.examples
        deviation = (bud.squares / bud.examples) ** 0.5
        best = self._best(bud, TIE * (deviation + abs(bud.mean)))
        if best is not None:
            return self._split(index, best)
        affordable = self.affordable(bud, deviation)
        if np.count_nonzero(affordable) == len(bud.statistics.asked):
            return []
        bud.statistics.ask_only(np.flatnonzero(affordable))
        return [index]

    def affordable(self, bud: Bud, deviation: float) -> NDArray[np.bool_]:
        """No test can gain more than the whole deviation, so a dearer one need not be run."""
        return self.cost * bud.units <= deviation

    def _best(self, bud: Bud, tie: float) -> int | None:
        sides = bud.statistics.sides()
        if not sides.may_pass(self.least_critical):
            return None
        score = sides.gain() - self.cost * bud.units
        fit = score > tie
        if fit.any():
            fit &= sides.p_value() < self.options.significance
        if not fit.any():
            return None
        level = np.flatnonzero(fit & (score >= score[fit].max() - tie))
        return int(level[bud.units[level].argmin()])

    def _split(self, index: int, position: int) -> list[int]:
        bud = self.buds.pop(index)
        chosen, above, sides = bud.candidates[position], bud.context, bud.statistics.sides()
        asked = above.asked | {chosen.test.goal}
        keys = above.keys | {key for key, _ in chosen.test.keys}
        contexts = {
            YES: Context(above.scope + chosen.new, (*above.yes_tests, chosen.test), asked, keys),
            NO: Context(above.scope, above.yes_tests, asked, keys),
        }
        yes = len(self.tree.nodes)
        for side, context in contexts.items():
            leaf = Leaf(float(sides.means[side, position]), int(sides.counts[side, position]))
            self.buds[len(self.tree.nodes)] = Bud(self.bias, context, leaf)
            self.tree.nodes.append(leaf)
        gain, units = float(sides.gain()[position]), float(bud.units[position])
        self.tree.nodes[index] = Split(chosen.test, yes, yes + 1, gain, units)
        return [yes, yes + 1]

    def finish(self) -> Tree:
        """The tree, with each leaf's best refused candidates."""
        for bud in self.buds.values():
            sides = bud.statistics.sides()
            gains, p_values = sides.gain(), sides.p_value()
            best = [p for p in np.argsort(-gains, kind="stable")[:REFUSALS_KEPT] if gains[p] > 0]
            bud.leaf.refused = [
                Refusal(
                    bud.candidates[position].test.label,
                    float(gains[position]),
                    float(bud.units[position]),
                    self._reason(bud, gains[position], bud.units[position], p_values[position]),
                )
                for position in best
            ]
        return self.tree

    def _reason(self, bud: Bud, gain: float, units: float, p_value: float) -> str:
        if bud.examples >= self.options.min_examples:
            if p_value >= self.options.significance:
                return "not significant"
            if gain <= self.cost * units:
                return "too dear"
        return "too few examples"
