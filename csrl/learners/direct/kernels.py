"""What a rule list is worth on sampled decisions, compiled.

A set of actions is an integer. `sets[row, condition]` holds the actions that pass a condition,
and rules are the rows of a matrix, padded with -1. Actions are tried in random order, and the
mean over that order has a closed form: if k actions pass a rule, each of them is reached with
probability 1/k, and each of the others with probability 1/(k + 1).
"""

from typing import Any

import numpy as np
from numba import njit, types
from numba.cpython.unsafe.numbers import trailing_zeros
from numba.extending import intrinsic

from csrl.learners.direct.tariff import Tariff

Array = Any
compiled = njit(cache=True, nogil=True, error_model="numpy")
inlined = njit(cache=True, inline="always", error_model="numpy")
# Without numba's runtime, handling an array costs no atomic reference count.
uncounted = njit(cache=True, forceinline=True, error_model="numpy", _nrt=False)


@intrinsic
def popcount(typing_context: Any, value: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.ctpop(arguments[0])

    return types.int64(types.int64), generate


@inlined
def mean_value(values: Array, row: int, actions: int) -> float:
    total, left = 0.0, actions
    while left:
        total += values[row, trailing_zeros(left)]
        left &= left - 1
    return float(total / popcount(actions))


@inlined
def expected_calls(asked: int, passing: int) -> float:
    count = popcount(passing)
    return float(
        popcount(asked & ~passing) / (count + 1) + popcount(asked & passing) / max(count, 1)
    )


@inlined
def chance_in_time(passing: int, failing: int, affordable: float) -> float:
    """That a passing action comes up before more than `affordable` failing ones have."""
    missed, tried = 1.0, 0
    while tried <= affordable and missed > 0:
        missed *= (failing - tried) / (failing + passing - tried)
        tried += 1
    return 1.0 - missed


@uncounted
def follow(
    sets: Array,
    situation: int,
    legal: int,
    values: Array,
    row: int,
    rules: Array,
    tariff: Tariff,
    budget: float,
    spent: float,
    paid: Array,
) -> tuple[float, float, float, float]:
    """Apply rules to one decision, and note in `paid` the calls that are sure to be made.

    Gives the value and units that they yield, the chance that none decides, and what has been
    spent by then.
    """
    starts, accounts, prices, per_action, _ = tariff
    value, units, undecided = 0.0, 0.0, 1.0
    for rule in range(len(rules)):
        passing, priced = legal, False
        for place in range(rules.shape[1]):
            condition = rules[rule, place]
            if condition < 0 or not passing:
                break
            priced |= starts[condition + 1] > starts[condition]
            passing &= sets[situation, condition]
        decides, bill = 1.0 if passing else 0.0, 0.0
        if priced:
            asked, once, on_failing, on_passing, failing = legal, 0.0, 0.0, 0.0, 0
            for place in range(rules.shape[1]):
                condition = rules[rule, place]
                if condition < 0 or not asked:
                    break
                for entry in range(starts[condition], starts[condition + 1]):
                    account = accounts[entry]
                    new = asked & ~paid[account]
                    if per_action[account]:
                        bill += prices[account] * expected_calls(new, passing)
                        on_failing += prices[account] * popcount(new & ~passing)
                        on_passing += prices[account] * popcount(new & passing)
                        failing |= new & ~passing
                        paid[account] |= 0 if passing else asked
                    elif new:
                        once += prices[account]
                        paid[account] = -1
                asked &= sets[situation, condition]
            bill += once
            spare = budget - spent - once - on_passing / max(popcount(passing), 1)
            if on_failing > spare:
                each = on_failing / popcount(failing) if failing else 1.0
                decides *= chance_in_time(popcount(passing), popcount(failing), spare / each)
                bill = min(bill, budget - spent) if spare >= 0 or not passing else 0.0
                for place in range(rules.shape[1]):  # an abandoned rule may have bought nothing
                    condition = rules[rule, place]
                    if condition >= 0:
                        for entry in range(starts[condition], starts[condition + 1]):
                            paid[accounts[entry]] = 0
            units += undecided * bill
            spent += bill
        if decides > 0:
            value += undecided * decides * mean_value(values, row, passing)
            undecided *= 1.0 - decides
            if undecided == 0:
                break
    return value, units, undecided, spent


@compiled
def accounts_of(rules: Array, tariff: Tariff) -> Array:
    used = np.zeros(len(tariff.prices), np.bool_)
    for condition in rules.ravel():
        if condition >= 0:
            used[tariff.accounts[tariff.starts[condition] : tariff.starts[condition + 1]]] = True
    return np.flatnonzero(used)


@compiled
def outcomes(
    sets: Array,
    legal: Array,
    situations: Array,
    values: Array,
    rules: Array,
    tariff: Tariff,
    budget: float,
) -> tuple[Array, Array]:
    """The value of the action that the rules choose in each decision, and the units paid."""
    chosen, units = np.empty(len(values)), np.empty(len(values))
    paid, used = np.zeros(len(tariff.prices), np.int64), accounts_of(rules, tariff)
    for row, situation in enumerate(situations):
        for account in used:
            paid[account] = 0
        chosen[row], units[row], undecided, _ = follow(
            sets, situation, legal[situation], values, row, rules, tariff, budget, 0.0, paid
        )
        if undecided > 0:
            chosen[row] += undecided * mean_value(values, row, legal[situation])
    return chosen, units
