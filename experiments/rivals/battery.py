"""The exact optimum of prolog/domains/battery_rover.pl, by dynamic programming on beliefs."""

from functools import cache
from typing import Any

LEGS, CHARGE, HAZARD, DETOUR, PRIZE = 8, 6, 0.3, 1.5, 10
SENSORS = [(1, 1, 0.85), (3, 2, 1.0)]
"""The units, the charge and the accuracy of the sonar and the lidar."""


def optimum(cost: float) -> float:
    @cache
    def value(leg: int, charge: int, belief: float) -> float:
        onward = PRIZE if leg == LEGS else value(leg + 1, charge, HAZARD)
        best = onward - min(DETOUR, belief * leg)
        for units, needed, accuracy in SENSORS:
            sensed = -cost * units
            for likelihood in (accuracy, 1 - accuracy) if needed <= charge else ():
                if chance := belief * likelihood + (1 - belief) * (1 - likelihood):
                    sensed += chance * value(leg, charge - needed, belief * likelihood / chance)
            best = max(best, sensed) if needed <= charge else best
        return best

    return value(1, CHARGE, HAZARD)


def measure(cost: float, **_: Any) -> dict[str, float]:
    """As a rival in an experiment."""
    return {"net_return": optimum(cost)}
