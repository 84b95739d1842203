"""States that need different actions, although no test tells them apart."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from itertools import combinations, islice
from typing import NamedTuple

import numpy as np

from csrl.common.statistics import Floats, margin
from csrl.diagnosis.endings import move
from csrl.diagnosis.findings import SHOWN, Confusion
from csrl.diagnosis.values import Look
from csrl.worlds.protocol import Simulator, State

SUSPECTS, MOST_PAIRS = 8, 2000
SLIGHT = 0.02
"""A loss below this share of what is usually at stake may be an error of the values."""
TWO_STATES = "Add a test that tells these states apart, if the agent can know the difference."
TWO_ACTIONS = "Add a test of the action that tells these two apart."


class Valued(NamedTuple):
    state: State
    look: Look
    values: Floats
    """By repeat and action."""

    def regrets(self) -> dict[object, float]:
        """For each way that an action can look, what a rule loses by choosing it."""
        means = self.values.mean(axis=0)
        worth = {each: means[[own == each for own in self.look]].mean() for each in self.look}
        return {each: float(max(worth.values()) - value) for each, value in worth.items()}

    @property
    def best(self) -> int:
        return int(self.values.mean(axis=0).argmax())

    @property
    def doubt(self) -> float:
        return max(map(margin, (self.values - self.values[:, [self.best]]).T))


def confusions(
    simulator: Simulator,
    valued: Sequence[Valued],
    afresh: Callable[[list[Valued]], list[Valued]],
) -> list[Confusion]:
    """`afresh` gives new values, so that a pair which stood out by chance is dropped."""
    stakes = [stake for each in valued if (stake := float(np.ptp(each.values.mean(axis=0))))]
    least = SLIGHT * float(np.median(stakes)) if stakes else np.inf
    suspects = sorted(_suspects(valued), key=lambda pair: -_loss(*pair))[:SUSPECTS]
    again = afresh([each for pair in suspects for each in pair]) if suspects else []
    found = []
    for one, other in zip(again[::2], again[1::2], strict=True):
        if (loss := _loss(one, other)) > max(least, 1.5 * one.doubt, 1.5 * other.doubt):
            same = one.state == other.state
            second = _worst_twin(one) if same else other.best
            moves = move(simulator, one.state, one.best), move(simulator, other.state, second)
            found.append(Confusion(moves, loss, TWO_ACTIONS if same else TWO_STATES, same))
    # One action can look different in two such states. Pairs of two actions are plainer.
    found = [each for each in found if each.moves[0].action != each.moves[1].action] or found
    return sorted(found, key=lambda each: (each.of_one_state, -each.loss))[:SHOWN]


def _suspects(valued: Sequence[Valued]) -> Iterator[tuple[Valued, Valued]]:
    """From each group of states that look alike, the worst pair. Then the one worst state."""
    groups = defaultdict[object, list[Valued]](list)
    for each in valued:
        groups[frozenset(each.look)].append(each)
    for group in groups.values():
        pairs = islice(combinations(group, 2), MOST_PAIRS)
        if len(group) > 1 and _loss(*(worst := max(pairs, key=lambda pair: _loss(*pair)))) > 0:
            yield worst
    yield from sorted(((each, each) for each in valued), key=lambda pair: -_loss(*pair))[:2]


def _loss(one: Valued, other: Valued) -> float:
    if one.state == other.state:
        means = one.values.mean(axis=0)
        return float(means.max() - means[[own == one.look[one.best] for own in one.look]].mean())
    theirs = other.regrets()
    return min(max(regret, theirs[look]) for look, regret in one.regrets().items())


def _worst_twin(valued: Valued) -> int:
    twins = [i for i, look in enumerate(valued.look) if look == valued.look[valued.best]]
    return min(twins, key=lambda action: valued.values[:, action].mean())
