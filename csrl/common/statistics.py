"""Means with their errors and 95% intervals."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from scipy.special import stdtrit

Floats = NDArray[np.float64]


def standard_error(values: Floats | Sequence[float]) -> float:
    """Of the mean; 0 for a single value, or for equal ones."""
    varies = len(values) > 1 and np.ptp(values) > 0
    return float(np.std(values, ddof=1) / np.sqrt(len(values))) if varies else 0.0


def margin(values: Floats | Sequence[float]) -> float:
    """Half the width of the mean's 95% interval, by Student's t."""
    return float(stdtrit(len(values) - 1, 0.975)) * standard_error(values) if len(values) > 1 else 0
