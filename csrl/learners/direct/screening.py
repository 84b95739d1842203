"""Screen many new rules in one pass over the decisions. See kernels.py for the arrays."""

import numpy as np

from csrl.learners.direct.kernels import (
    Array,
    accounts_of,
    compiled,
    expected_calls,
    follow,
    inlined,
    mean_value,
)
from csrl.learners.direct.tariff import Tariff

FAILS, DECIDES = 0, 1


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
    starts, accounts, prices, per_action, kinds = tariff
    found = np.zeros((len(stems), sets.shape[1], 3))
    common = np.zeros((len(stems), 1, 3))
    used = np.concatenate((accounts_of(before, tariff), accounts_of(after, tariff)))
    # What is paid anyway: where the new rule fails, the rules after it run too.
    paid = np.zeros((2, len(prices)), np.int64)
    paid_if_fails, paid_if_decides = paid[FAILS], paid[DECIDES]
    stem_accounts, stem_asked = np.empty((2, len(prices)), np.int64)
    in_stem = np.zeros(len(prices), np.bool_)
    last_kind, last_passing = np.empty((2, 2), np.int64)
    last_gain = np.empty(2)
    for row in range(len(sets)):
        for account in used:
            paid_if_decides[account] = 0
        settled, units, reach, spent = follow(
            sets, row, legal[row], values, row, before, tariff, budget, 0.0, paid_if_decides
        )
        if reach == 0:
            continue
        for account in used:
            paid_if_fails[account] = paid_if_decides[account]
        rest, rest_units, undecided, _ = follow(
            sets, row, legal[row], values, row, after, tariff, budget, spent, paid_if_fails
        )
        rest += undecided * mean_value(values, row, legal[row]) - cost * rest_units
        offset = settled - cost * units - current[row]
        weight, square = weights[row, 0], weights[row, 1]
        idle = offset + reach * rest  # the gain where the new rule neither decides nor pays
        for stem in range(len(stems)):
            tally(common, stem, 0, weight, square, idle, 0.0)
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
            last_kind[FAILS] = last_kind[DECIDES] = -1
            for condition in range(sets.shape[1] if through or billed else 0):
                passing, kind = through & sets[row, condition], kinds[condition]
                fate = DECIDES if passing else FAILS
                # A free condition goes first, and spares the stem's paid ones some calls.
                screens = billed > 0 and starts[condition] == starts[condition + 1]
                if screens or kind != last_kind[fate] or passing != last_passing[fate]:
                    bill, reached = 0.0, sets[row, condition] if screens else -1
                    for entry in range(billed):
                        account = stem_accounts[entry]
                        new = stem_asked[entry] & ~paid[fate, account] & reached
                        bill += charge(prices[account], per_action[account], new, passing)
                    for entry in range(starts[condition], starts[condition + 1]):
                        account = accounts[entry]
                        new = 0 if in_stem[account] else through & ~paid[fate, account]
                        bill += charge(prices[account], per_action[account], new, passing)
                    decides = passing and spent + bill <= budget
                    value = mean_value(values, row, passing) if decides else rest
                    last_kind[fate], last_passing[fate] = kind, passing
                    last_gain[fate] = offset + reach * (value - cost * min(bill, budget - spent))
                tally(found, stem, condition, weight, square, last_gain[fate], idle)
            for entry in range(billed):
                in_stem[stem_accounts[entry]] = False
    return (found + common).transpose(2, 0, 1)


@inlined
def charge(price: float, per_action: bool, asked: int, passing: int) -> float:
    if not asked:
        return 0.0
    return float(price * expected_calls(asked, passing)) if per_action else price


@inlined
def tally(
    sums: Array, stem: int, condition: int, weight: float, square: float, gain: float, less: float
) -> None:
    sums[stem, condition, 0] += weight * (gain - less)
    sums[stem, condition, 1] += square * (gain * gain - less * less)
    sums[stem, condition, 2] += weight * (max(gain, 0.0) - max(less, 0.0))
