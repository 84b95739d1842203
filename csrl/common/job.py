"""The terms of a long job, once its arguments have been checked."""

from typing import NamedTuple

from csrl.common.progress import Progress, silent


class Job(NamedTuple):
    cost: float
    """The reward that one unit costs."""
    seed: int = 0
    jobs: int | None = 1
    """The processes to use, or None for one on each core."""
    progress: Progress = silent
