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


@inlined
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
    starts, accounts, prices, per_action = tariff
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


@inlined
def clear(paid: Array, used: Array) -> None:
    for account in used:
        paid[account] = 0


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
        clear(paid, used)
        chosen[row], units[row], undecided, _ = follow(
            sets, situation, legal[situation], values, row, rules, tariff, budget, 0.0, paid
        )
        if undecided > 0:
            chosen[row] += undecided * mean_value(values, row, legal[situation])
    return chosen, units


@compiled
def scan(
    sets: Array,
    legal: Array,
    values: Array,
    weights: Array,
    current: Array,
    before: Array,
    stems: Array,
    after: Array,
    tariff: Tariff,
    cost: float,
    budget: float,
) -> Array:
    """Screen each stem plus each condition as a rule between the rules `before` and `after`.

    Gives the gain over `current`, its variance, and the gain where it is positive, each indexed
    by stem and condition. It ignores some of the sharing of bills that `outcomes` counts.
    """
    starts, accounts, prices, per_action = tariff
    found = np.zeros((3, len(stems), sets.shape[1]))
    common = np.zeros((3, len(stems)))
    used = np.concatenate((accounts_of(before, tariff), accounts_of(after, tariff)))
    paid_before, paid_ever = np.zeros((2, len(prices)), np.int64)
    stem_accounts, stem_asked = np.empty((2, 64 + len(prices)), np.int64)
    in_stem = np.zeros(len(prices), np.bool_)
    for row in range(len(sets)):
        clear(paid_before, used)
        settled, units, reach, spent = follow(
            sets, row, legal[row], values, row, before, tariff, budget, 0.0, paid_before
        )
        if reach == 0:
            continue
        for account in used:
            paid_ever[account] = paid_before[account]
        rest, rest_units, undecided, _ = follow(
            sets, row, legal[row], values, row, after, tariff, budget, spent, paid_ever
        )
        rest += undecided * mean_value(values, row, legal[row]) - cost * rest_units
        offset = settled - cost * units - current[row]
        weight, square = weights[row, 0], weights[row, 1]
        idle = offset + reach * rest  # the gain where the new rule neither decides nor pays
        for stem in range(len(stems)):
            common[0, stem] += weight * idle
            common[1, stem] += square * idle * idle
            common[2, stem] += weight * max(idle, 0.0)
            through, billed = legal[row], 0
            for place in range(stems.shape[1]):
                condition = stems[stem, place]
                if condition < 0 or not through:
                    break
                for entry in range(starts[condition], starts[condition + 1]):
                    if not in_stem[accounts[entry]]:
                        in_stem[accounts[entry]] = True
                        stem_accounts[billed], stem_asked[billed] = accounts[entry], through
                        billed += 1
                through &= sets[row, condition]
            whole = mean_value(values, row, through) if through else 0.0
            for condition in range(sets.shape[1] if through or billed else 0):
                passing = through & sets[row, condition]
                free = starts[condition] == starts[condition + 1]
                if free and not passing and not billed:
                    continue
                paid, bill = paid_before if passing else paid_ever, 0.0
                for entry in range(billed):
                    account = stem_accounts[entry]
                    new = (
                        stem_asked[entry] & ~paid[account] & (sets[row, condition] if free else -1)
                    )
                    if new:
                        calls = expected_calls(new, passing) if per_action[account] else 1.0
                        bill += prices[account] * calls
                for entry in range(starts[condition], starts[condition + 1]):
                    account = accounts[entry]
                    new = through & ~paid[account]
                    if new and not in_stem[account]:
                        calls = expected_calls(new, passing) if per_action[account] else 1.0
                        bill += prices[account] * calls
                value = rest
                if spent + bill > budget:
                    bill = budget - spent
                elif passing:
                    value = whole if passing == through else mean_value(values, row, passing)
                gain = offset + reach * (value - cost * bill)
                found[0, stem, condition] += weight * (gain - idle)
                found[1, stem, condition] += square * (gain * gain - idle * idle)
                found[2, stem, condition] += weight * (max(gain, 0.0) - max(idle, 0.0))
            for entry in range(billed):
                in_stem[stem_accounts[entry]] = False
    return found + common.reshape(3, -1, 1)
