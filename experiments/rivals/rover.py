"""The rover's exact optimum, by dynamic programming over all sensing plans.

The figures restate prolog/domains/rover.pl, and nothing here is shared with the learners. Hazards
are independent from leg to leg, so the best plan for a leg depends only on what follows it.
"""

from collections.abc import Callable, Iterator
from itertools import product
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

LEGS = 12
PRIZE = 10.0
HAZARD = 0.2
ALARM = {"camera": (0.25, 0.7), "sonar": (0.1, 0.9)}
"""The chance of an alarm without a hazard, and with one."""
PRICES = {"sonar": 1.0, "lidar": 5.0}
TIME = {"fast": 0.1, "creep": 0.4, "go_round": 1.0}
DAMAGE = {"fast": (1.0, 4.0, 0.0), "creep": (0.3, 1.2, 3.0), "go_round": (0.0, 0.0, 0.0)}
"""On the plain, the slope and the ridge."""

# An outlook is a vector of expected amounts from here to the end of the trip.
REWARD, UNITS, ARRIVAL, DECISIONS, SONAR, LIDAR = np.eye(6)
Outlook = NDArray[np.float64]


class World(NamedTuple):
    """What one leg may hold. The lidar reads the truth."""

    chance: float
    lidar: bool
    camera: bool
    sonar: bool


def worlds() -> Iterator[World]:
    for hazard, camera, sonar in product([False, True], repeat=3):
        chance = HAZARD if hazard else 1 - HAZARD
        for sensor, alarm in (("camera", camera), ("sonar", sonar)):
            chance *= ALARM[sensor][hazard] if alarm else 1 - ALARM[sensor][hazard]
        yield World(chance, hazard, camera, sonar)


def after(leg: int, hazard: bool, action: str, onward: Outlook) -> Outlook:
    terrain = (leg - 1) // 4
    now = DECISIONS - REWARD * (TIME[action] + hazard * DAMAGE[action][terrain])
    wrecked = hazard and action == "fast" and terrain == 2
    return np.asarray(now if wrecked else now + onward)


def net(outlook: Outlook, cost: float) -> float:
    return float(outlook @ (REWARD - cost * UNITS))


def best_plan(
    leg: int, possible: list[World], may: set[str], must: list[str], onward: Outlook, cost: float
) -> Outlook:
    """Read the sensors in `must`, then act or read any of `may`. Weighted by the worlds' chance."""

    def read(sensor: str) -> Outlook:
        bill = UNITS * PRICES.get(sensor, 0) + {"sonar": SONAR, "lidar": LIDAR}.get(sensor, 0)
        groups = ([w for w in possible if getattr(w, sensor) == alarm] for alarm in (False, True))
        rest = [
            best_plan(leg, group, may - {sensor}, must[1:], onward, cost)
            for group in groups
            if group
        ]
        return np.asarray(sum(rest) + bill * sum(world.chance for world in possible))

    if must:
        return read(must[0])
    acts = [
        sum(w.chance * after(leg, w.lidar, action, onward) for w in possible) for action in TIME
    ]
    plans = [*map(np.asarray, acts), *map(read, sorted(may))]
    return max(plans, key=lambda plan: round(net(plan, cost), 12))


def solve(sensing: str, cost: float) -> Outlook:
    """The best policy that senses `never`, `always` (with the lidar), or `optimally`."""
    may = set(PRICES) if sensing == "optimally" else set()
    must = ["camera", "lidar"] if sensing == "always" else ["camera"]
    outlook = PRIZE * REWARD + ARRIVAL
    for leg in range(LEGS, 0, -1):
        outlook = best_plan(leg, list(worlds()), may, must, outlook, cost)
    return np.asarray(outlook)


def exact_net_return(decide: Callable[[str], tuple[list[str], float]], cost: float) -> float:
    """Of a policy that gives, for a state as typed, its equally likely actions and its units."""
    outlook = PRIZE * REWARD + ARRIVAL
    for leg in range(LEGS, 0, -1):
        total = 0 * outlook
        for world in worlds():
            actions, units = decide(
                f"leg({leg},{world.lidar},{world.camera},{world.sonar})".lower()
            )
            ends = [after(leg, world.lidar, action, outlook) for action in actions]
            total += world.chance * (np.mean(ends, axis=0) + units * UNITS)
        outlook = total
    return net(outlook, cost)


def measure(cost: float, sensing: str, **_: object) -> dict[str, Any]:
    reward, units, arrival, decisions, sonar, lidar = map(float, solve(sensing, cost))
    return {
        "success_rate": arrival,
        "return": reward,
        "net_return": reward - cost * units,
        "net_return_se": 0.0,
        "units_per_decision": units / decisions,
        "use:lidar": lidar / decisions,
        "use:sonar": sonar / decisions,
    }
