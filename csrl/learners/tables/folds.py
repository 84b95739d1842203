"""Split cases for cross-validation, so that no case is scored by a protocol that knew of it."""

from collections.abc import Iterator

import numpy as np

from csrl.common.errors import CsrlError
from csrl.domains.table.cases import Cases
from csrl.domains.table.tests import Truths
from csrl.learners.tables.config import FOLDS

Fold = tuple[Truths, Truths]
"""The rows to learn from, and the rows to score."""


def folds(cases: Cases, seed: int) -> list[Fold]:
    roles = cases.schema.own_roles
    made = _by_time(cases) if roles.time in cases.by_role else _dealt(cases, seed)
    found = [(rest, held) for rest, held in made if cases.weights[rest].any() and held.any()]
    if not found:
        needs = [f"two values of {name}" for name in (roles.group, roles.time) if name]
        both = ", and a later case of a group that is new" * (len(needs) > 1)
        raise CsrlError(f"validation needs at least {' and '.join(needs) or 'two cases'}{both}.")
    return found


def _dealt(cases: Cases, seed: int) -> Iterator[Fold]:
    """Each row is scored once, and a group stays in one fold."""
    truth = cases.truth[np.unique(cases.groups, return_index=True)[1]]
    order = np.random.default_rng(abs(seed)).permutation(len(truth))
    dealt = np.empty(len(truth), int)
    # Stratify: dealing the cases out class by class gives each fold its share of each class.
    dealt[order[np.argsort(truth[order], kind="stable")]] = np.arange(len(truth)) % FOLDS
    return ((dealt[cases.groups] != fold, dealt[cases.groups] == fold) for fold in range(FOLDS))


def _by_time(cases: Cases) -> Iterator[Fold]:
    """Each part of the later half is scored by what came strictly before it, in other groups."""
    times = cases.by_role[cases.schema.own_roles.time]
    starts = np.quantile(times, 0.5 + np.arange(FOLDS) / (2 * FOLDS), method="higher")
    starts = np.unique(np.maximum(starts, np.unique(times)[:2].max()))
    for start, end in zip(starts, [*starts[1:], np.inf], strict=True):
        held = (start <= times) & (times < end)
        yield (times < start) & ~np.isin(cases.groups, cases.groups[held]), held
