"""Why TG did not split on a test."""

from collections.abc import Sequence

import numpy as np

from csrl.common.statistics import Floats
from csrl.logic.bias import Candidate
from csrl.policies.refusal import NOT_SIGNIFICANT, TOO_DEAR, TOO_FEW, Refusal


class DearTests(dict[str, Refusal]):
    """The paid tests that some check for a split would have chosen at a lower cost, by name."""

    def note(self, candidates: Sequence[Candidate], gains: Floats, units: Floats) -> None:
        """`gains` is 0 where a split is not significant."""
        cheaper = 0.0
        for level in np.unique(units).tolist():
            places = np.flatnonzero(units == level)
            place = int(places[gains[places].argmax()])
            gain, name = float(gains[place]), candidates[place].family[0]
            if level and gain > max(cheaper, self[name].gain if name in self else 0):
                self[name] = Refusal(name, gain, level, TOO_DEAR)
            cheaper = max(cheaper, gain)


def reason(gain: float, charge: float, significant: bool, enough_examples: bool) -> str:
    """`charge` is the reward that the test would cost."""
    if gain <= charge:
        return TOO_DEAR
    return NOT_SIGNIFICANT if enough_examples and not significant else TOO_FEW
