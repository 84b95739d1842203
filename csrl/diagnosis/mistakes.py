"""The decisions that lose most.

Decisions with the same free test answers and the same choice are judged together.
Otherwise a policy would be blamed for bad luck, or for not knowing what it did not pay to see.
"""

from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from csrl.common.statistics import Floats, margin
from csrl.diagnosis.findings import SHOWN, Mistake
from csrl.diagnosis.values import Signatures
from csrl.worlds.protocol import Simulator, State

SUSPECTS, CASES = 8, 60
"""How many groups are measured a second time, and the most decisions measured in a group."""
UNSEEN = "No free test tells the two actions apart here. Add one that does, or lower --cost."
SEEN = (
    "Train again with more --steps or --max-rules, and with such states among the starts or "
    "problems. The tests can tell the two actions apart."
)


class Choice(NamedTuple):
    state: State
    time: int
    action: int
    signatures: Signatures
    weight: float
    """How many decisions of an episode it stands for."""

    @property
    def order(self) -> list[int]:
        """The actions sorted by signature, so that they line up across the states of a group."""
        return sorted(range(len(self.signatures)), key=lambda action: repr(self.signatures[action]))


Valuer = Callable[[Sequence[Choice]], list[Floats]]


def mistakes(simulator: Simulator, choices: Sequence[Choice], value: Valuer) -> list[Mistake]:
    """The worst groups. Each is picked on half of its decisions, and measured on the rest."""
    groups = defaultdict[object, list[Choice]](list)
    for each in choices:
        if len(each.signatures) > 1:
            key = tuple(sorted(map(repr, each.signatures))), each.order.index(each.action)
            groups[key].append(each)
    if not groups:
        return []
    first = [group[: min(CASES, -(-len(group) // 2))] for group in groups.values()]
    suspects = []
    for group, gaps in zip(groups.values(), _gaps(first, value), strict=True):
        means = np.mean([each.mean(axis=0) for each in gaps], axis=0)
        times = sum(each.weight for each in group)
        suspects.append((times * means.max(), int(means.argmax()), times, group))
    suspects = [each for each in sorted(suspects, key=lambda s: -s[0])[:SUSPECTS] if each[0] > 0]
    second = [group[len(group) // 2 :][-CASES:] for *_, group in suspects]
    found = []
    second_gaps = _gaps(second, value)
    for (_, place, times, _), cases, gaps in zip(suspects, second, second_gaps, strict=True):
        by_case = np.array([each[:, place].mean() for each in gaps])
        loss = float(by_case.mean())
        noise = float(np.sqrt(sum(margin(each[:, place]) ** 2 for each in gaps))) / len(gaps)
        error = max(noise, margin(by_case))
        if loss > 1.5 * error + 1e-9 * np.abs(gaps[0]).max() and loss > 1e-9:
            typical = cases[int(np.abs(by_case - loss).argmin())]
            drawing, names = simulator.describe(typical.state)
            taken, better = typical.action, typical.order[place]
            advice = UNSEEN if typical.signatures[taken] == typical.signatures[better] else SEEN
            found.append(
                Mistake(drawing.rstrip(), names[taken], names[better], loss, error, times, advice)
            )
    return sorted(found, key=lambda each: -each.loss * each.times)[:SHOWN]


def _gaps(groups: Sequence[Sequence[Choice]], value: Valuer) -> list[list[Floats]]:
    """The advantage of each action over the one taken, by group, decision, repeat and action."""
    values = iter(value([each for group in groups for each in group]) if groups else ())
    return [
        [(rows := next(values))[:, each.order] - rows[:, [each.action]] for each in group]
        for group in groups
    ]
