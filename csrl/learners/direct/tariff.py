"""The price of each condition, as arrays for the kernels."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from csrl.learners.direct.features import Feature
from csrl.statistics import Floats


class Tariff(NamedTuple):
    """An account is something that is paid for once: a key, or a test's call on one action."""

    starts: NDArray[np.int64]
    """Condition i draws on accounts[starts[i]:starts[i + 1]]."""
    accounts: NDArray[np.int64]
    prices: Floats
    per_action: NDArray[np.bool_]
    kinds: NDArray[np.int64]
    """The same for conditions that draw on the same accounts, as thresholds on one reading do."""


def tariff(features: Sequence[Feature], of_action: frozenset[str]) -> Tariff:
    numbers: dict[tuple[str, float, bool], int] = {}
    starts, accounts = [0], []
    kinds: list[int] = []
    first_with: dict[tuple[int, ...], int] = {}
    for feature in features:
        for negated in (False, True):
            for account in _accounts(feature, negated, of_action):
                accounts.append(numbers.setdefault(account, len(numbers)))
            kinds.append(first_with.setdefault(tuple(accounts[starts[-1] :]), len(kinds)))
            starts.append(len(accounts))
    return Tariff(
        np.array(starts, np.int64),
        np.array(accounts, np.int64),
        np.array([price for _, price, _ in numbers], np.float64),
        np.array([per_action for _, _, per_action in numbers], np.bool_),
        np.array(kinds, np.int64),
    )


def _accounts(
    feature: Feature, negated: bool, of_action: frozenset[str]
) -> Iterator[tuple[str, float, bool]]:
    # A test that can bind the action's variables is called once, and not for each action.
    binds = not negated and any(not needs & of_action for needs in feature.needs)
    per_action = bool(feature.variables & of_action) and not binds
    name = ",".join(feature.goals)
    if feature.measured_units is not None:
        yield name, feature.measured_units, per_action
        return
    for test in feature.tests:
        if test.cost > 0:
            yield name, test.cost, per_action
        yield from ((f"key {key}", price, False) for key, price in test.keys if price > 0)
