"""States that need different actions, although no test tells them apart."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from itertools import combinations, islice
from typing import NamedTuple

import numpy as np

from csrl.common.statistics import Floats, margin
from csrl.diagnosis.endings import move
from csrl.diagnosis.findings import SHOWN, Confusion
from csrl.diagnosis.values import Signatures
from csrl.worlds.protocol import Simulator, State

SUSPECTS, MOST_PAIRS = 8, 2000
SLIGHT = 0.02
"""A loss below this share of the median spread of action values is ignored as noise."""
TWO_STATES = "Add a test that tells these states apart, if the agent can know the difference."
TWO_ACTIONS = "Add a test of the action that tells these two apart."


class Valued(NamedTuple):
    state: State
    signatures: Signatures
    values: Floats
    """The value of each action, with a row for each repeat."""

    def actions_with(self, signature: object) -> list[int]:
        return [action for action, own in enumerate(self.signatures) if own == signature]

    def regrets(self) -> dict[object, float]:
        """For each signature, what a rule loses by choosing an action that has it."""
        means = self.values.mean(axis=0)
        worth = {each: means[self.actions_with(each)].mean() for each in self.signatures}
        return {each: float(max(worth.values()) - value) for each, value in worth.items()}

    @property
    def best(self) -> int:
        return int(self.values.mean(axis=0).argmax())

    @property
    def uncertainty(self) -> float:
        return max(map(margin, (self.values - self.values[:, [self.best]]).T))


def confusions(
    simulator: Simulator,
    valued: Sequence[Valued],
    revalue: Callable[[list[Valued]], list[Valued]],
) -> list[Confusion]:
    """The worst confusions. `revalue` values states again, to drop pairs found by chance."""
    stakes = [stake for each in valued if (stake := float(np.ptp(each.values.mean(axis=0))))]
    least = SLIGHT * float(np.median(stakes)) if stakes else np.inf
    suspects = sorted(_suspects(valued), key=lambda pair: -_loss(*pair))[:SUSPECTS]
    again = revalue([each for pair in suspects for each in pair]) if suspects else []
    found = []
    for one, other in zip(again[::2], again[1::2], strict=True):
        if (loss := _loss(one, other)) > max(least, 1.5 * one.uncertainty, 1.5 * other.uncertainty):
            same = one.state == other.state
            second = _worst_lookalike(one) if same else other.best
            moves = move(simulator, one.state, one.best), move(simulator, other.state, second)
            found.append(Confusion(moves, loss, TWO_ACTIONS if same else TWO_STATES, same))
    # Prefer pairs whose best actions have different names, since those are easier to understand.
    found = [each for each in found if each.moves[0].action != each.moves[1].action] or found
    return sorted(found, key=lambda each: (each.of_one_state, -each.loss))[:SHOWN]


def _suspects(valued: Sequence[Valued]) -> Iterator[tuple[Valued, Valued]]:
    """The worst pair in each group of states with the same signatures.

    Then the two states whose own actions are worst confused, each paired with itself.
    """
    groups = defaultdict[object, list[Valued]](list)
    for each in valued:
        groups[frozenset(each.signatures)].append(each)
    for group in groups.values():
        pairs = islice(combinations(group, 2), MOST_PAIRS)
        if len(group) > 1 and _loss(*(worst := max(pairs, key=lambda pair: _loss(*pair)))) > 0:
            yield worst
    yield from sorted(((each, each) for each in valued), key=lambda pair: -_loss(*pair))[:2]


def _loss(one: Valued, other: Valued) -> float:
    if one.state == other.state:
        means = one.values.mean(axis=0)
        return float(means.max() - means[one.actions_with(one.signatures[one.best])].mean())
    theirs = other.regrets()
    return min(max(regret, theirs[own]) for own, regret in one.regrets().items())


def _worst_lookalike(valued: Valued) -> int:
    lookalikes = valued.actions_with(valued.signatures[valued.best])
    return min(lookalikes, key=lambda action: valued.values[:, action].mean())
