"""What a Python process that works for this one is started with."""

import os
import sys


def worker_environment() -> dict[str, str]:
    """It can import whatever this process can, and leaves the other cores to the other workers."""
    return {**os.environ, "OPENBLAS_NUM_THREADS": "1", "PYTHONPATH": os.pathsep.join(sys.path)}
