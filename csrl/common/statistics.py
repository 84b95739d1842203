"""Means with their errors and 95% intervals."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]


def standard_error(values: Floats | Sequence[float]) -> float:
    """Of the mean; 0 for a single value, or for equal ones."""
    varies = len(values) > 1 and np.ptp(values) > 0
    return float(np.std(values, ddof=1) / np.sqrt(len(values))) if varies else 0.0


def margin(values: Floats | Sequence[float]) -> float:
    """Half the width of the mean's 95% interval, by Student's t."""
    from scipy.special import stdtrit  # not at the top, since SciPy is slow to import

    return float(stdtrit(len(values) - 1, 0.975)) * standard_error(values) if len(values) > 1 else 0


def share_interval(share: float, trials: float) -> tuple[float, float]:
    """Clopper and Pearson's 95% interval, which has some width even at 0% or 100%."""
    from scipy.special import betaincinv

    def least(hits: float) -> float:
        return float(betaincinv(hits, trials - hits + 1, 0.025)) if hits else 0.0

    return least(share * trials), 1 - least((1 - share) * trials)
