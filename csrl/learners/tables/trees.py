"""Decision trees that mind prices, as lists for the fit to start from.

With many classes, the first questions should part the classes into halves. No single rule gains
from such a question, so a search that adds a rule at a time never asks it.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import xlogy

from csrl.common.statistics import Floats
from csrl.domains.table.cases import Indices
from csrl.domains.table.tests import Truths
from csrl.learners.direct.config import Config
from csrl.learners.tables import config as constants
from csrl.learners.tables.smoothing import Rows
from csrl.policies.schema import Keys

Leaves = list[tuple[tuple[tuple[int, bool], ...], int]]
"""As ordered rules: tests by number, each with whether it is negated, and then the answer."""


class Node(NamedTuple):
    answer: int
    loss: float
    """If it is a leaf."""
    test: int = 0
    bill: float = 0.0
    sides: tuple["Node", ...] = ()
    """Where the test holds, and where it fails."""


def best_tree(
    rows: Rows, holds: Truths, keys: Sequence[Keys], config: Config, least: float
) -> Leaves:
    """`holds` is by row and test, and `least` is what a leaf must earn."""
    names = list(dict.fromkeys(key for own in keys for key, _ in own))
    prices = np.array([[own.get(name, 0.0) for name in names] for own in map(dict, keys)])
    shares, losses = (rows.weights[:, None] * each for each in (rows.probabilities, rows.losses))
    worth, answers = losses.sum(axis=0).min(), holds.astype(np.float32)

    def grown(own: Indices, unpaid: Truths, spent: float, overhead: float, depth: int) -> Node:
        lost = losses[own].sum(axis=0)
        leaf = Node(int(lost.argmin()), lost.min())
        if not depth or leaf.loss - losses[own].min(axis=1).sum() <= least:
            return leaf
        whole = shares[own].sum(axis=0)
        yes = (answers[own].T @ shares[own].astype(np.float32)).astype(float)
        gains, due = _entropy(whole) - _entropy(yes) - _entropy(whole - yes), prices @ unpaid
        gains[spent + due > config.budget] = 0
        test = int((gains / (config.cost * due + overhead)).argmax())
        passing = holds[own, test]
        if gains[test] <= 0 or passing.all() or not passing.any():
            return leaf
        terms = unpaid & (prices[test] == 0), spent + due[test], overhead, depth - 1
        sides = tuple(grown(own[side], *terms) for side in (passing, ~passing))
        return leaf._replace(test=test, bill=config.cost * due[test] * whole.sum(), sides=sides)

    found = [_pruned(Node(int(losses.sum(axis=0).argmin()), worth), least)]
    for share in constants.TREE_OVERHEADS if keys and least > 0 else ():
        everything = np.arange(len(holds)), np.ones(len(names), bool)
        top, charge = grown(*everything, 0.0, share * worth, min(config.max_rules, 200)), least
        while len((pruned := _pruned(top, charge))[1]) > config.max_rules:
            charge *= 1.1
        found.append((pruned[0] - (charge - least) * len(pruned[1]), pruned[1]))
    return min(found)[1]


def _pruned(node: Node, charge: float) -> tuple[float, Leaves]:
    """The subtree that costs least, with a charge for each leaf, and that cost."""
    leaf: tuple[float, Leaves] = node.loss + charge, [((), node.answer)]
    if not node.sides:
        return leaf
    costs, sides = zip(*(_pruned(side, charge) for side in node.sides), strict=True)
    if (cost := node.bill + sum(costs)) >= leaf[0]:
        return leaf
    # The side that comes last needs no condition, so it should be the larger.
    fails = len(sides[1]) < len(sides[0])
    guarded = [(((node.test, fails), *path), answer) for path, answer in sides[fails]]
    return cost, guarded + sides[not fails]


def _entropy(shares: Floats) -> Floats:
    """Of the classes, times their total share."""
    shares = np.maximum(shares, 0, dtype=float)
    total = shares.sum(axis=-1)
    return xlogy(total, total) - xlogy(shares, shares).sum(axis=-1)
