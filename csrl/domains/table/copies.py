"""Find the rows that are copies of one case, and so are no evidence for each other.

Equal rows need not be copies. A table of a few flags has only so many kinds of case, and each new
case will equal some old ones too. So rows count as copies only if chance does not explain them.
"""

import numpy as np
from numpy.typing import NDArray

from csrl.common.statistics import Floats
from csrl.policies.schema import Column, Schema

Indices = NDArray[np.intp]

MEASURED = 30
"""A column with more values than this is a measurement, and not a list of settings."""
LARGEST_SHARE = 0.2
"""Equal rows that exceed this share of their class are a common case, and not duplicates."""


def originals(schema: Schema, values: Floats, truth: Indices) -> Indices:
    """For each row, the index of the first row that it duplicates, or else its own index."""
    own, values = np.arange(len(values)), np.nan_to_num(values, nan=np.inf)
    rows = np.column_stack([values, truth])
    _, first, kinds, sizes = np.unique(rows, True, True, True, axis=0)
    if len(first) == len(own):
        return own
    expected = np.full(len(own), float(len(own)))
    patterns = len(np.unique(values[first], axis=0))
    for column, cells in zip(schema.columns, values.T, strict=True):
        distinct, which, counts = np.unique(cells, return_inverse=True, return_counts=True)
        if column.categories and len(distinct) == patterns:  # this column determines the rest
            return own
        expected *= counts[which] / len(own) * _density(column, distinct)
    common = sizes[kinds.ravel()] > LARGEST_SHARE * np.bincount(truth)[truth]
    return np.where((expected < 1) & ~common, first[kinds.ravel()], own)


def _density(column: Column, distinct: Floats) -> float:
    """Of the values that a measurement could take in its range, the share that occur."""
    known = distinct[np.isfinite(distinct)]
    if column.categories or len(known) <= MEASURED:
        return 1.0
    return float(len(known) / (np.ptp(known) / np.diff(known).min() + 1))
