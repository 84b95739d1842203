"""A solver for dispatch.py, and cheap tests that may do in its place."""

import numpy as np
from scipy.optimize import linear_sum_assignment

import csrl


@csrl.teacher(cost=1)
def solver(seen):
    free = np.flatnonzero(seen["action_mask"])
    _, couriers = linear_sum_assignment(seen["rides"][: len(free), free])
    return free[couriers[0]]


@csrl.test
def ride(seen, courier):
    return seen["rides"][0, courier]


@csrl.test
def couriers_free(seen):
    return seen["action_mask"].sum()


@csrl.test
def lead_of_nearest(seen):
    """How much nearer the nearest free courier is than the next."""
    rides = np.sort(seen["rides"][0, seen["action_mask"] == 1])
    return rides[1] - rides[0] if len(rides) > 1 else 15
