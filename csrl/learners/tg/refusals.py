"""Why TG did not split on a test, and at what cost it would have."""

from collections.abc import Sequence
from math import floor, log10

import numpy as np
from msgspec import UNSET, structs

from csrl.common.statistics import Floats
from csrl.logic.bias import Candidate
from csrl.policies.refusal import NOT_SIGNIFICANT, TOO_DEAR, TOO_FEW, Refusal


class BreakEvenCosts:
    """For each paid test, the highest cost at which some check for a split would choose it.

    Training at that cost runs identically up to that check, unless it takes another test sooner.
    """

    def __init__(self) -> None:
        self._best: dict[str, Refusal] = {}

    def note(self, candidates: Sequence[Candidate], gains: Floats, units: Floats) -> None:
        """`gains` is 0 where a split is not significant."""
        rivals = [(0.0, 0.0)]
        for level in np.unique(units).tolist():
            places = np.flatnonzero((units == level) & (gains > 0))
            if not len(places):
                continue
            place = int(places[gains[places].argmax()])
            gain, name = float(gains[place]), candidates[place].family[0]
            cost = min((gain - other) / (level - fewer) for fewer, other in rivals) if level else 0
            if cost > ((name in self._best and self._best[name].taken_at) or 0):
                self._best[name] = Refusal(name, gain, level, TOO_DEAR, cost)
            rivals.append((level, gain))

    def refusal(self, name: str) -> Refusal | None:
        if (best := self._best.get(name)) is None or not best.taken_at:
            return None
        step = 10.0 ** (floor(log10(best.taken_at)) - 1)  # two digits, and never rounded up
        rounded = floor(best.taken_at / step * (1 - 1e-9)) * step
        return structs.replace(best, taken_at=float(f"{rounded:.2g}") or UNSET)


def reason(gain: float, charge: float, significant: bool, enough_examples: bool) -> str:
    """`charge` is the reward that the test would cost."""
    if gain <= charge:
        return TOO_DEAR
    return NOT_SIGNIFICANT if enough_examples and not significant else TOO_FEW
