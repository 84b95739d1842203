"""Checks of what a Python caller gives, before any work is done."""

import math
import os
import reprlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

from csrl.common.errors import CsrlError

LARGEST = 1e150
"""The largest number allowed, so that its square is still a float."""

Kind = TypeVar("Kind")


def plain(value: object) -> Any:
    """NumPy's numbers, strings and arrays as Python's. Anything else as it is."""
    from_numpy = type(value).__module__ == "numpy" and hasattr(value, "tolist")
    return value.tolist() if from_numpy else value  # type: ignore[attr-defined]


def check_cost(cost: object, name: str = "the cost") -> float:
    cost = plain(cost)
    if isinstance(cost, bool) or not isinstance(cost, int | float) or not 0 <= cost < LARGEST:
        raise CsrlError(f"{name} must be a finite number, 0 or more, not {cost!r}.")
    return math.fabs(cost)


def check_whole(name: str, value: object, least: int | None = None) -> int:
    value = plain(value)
    if isinstance(value, bool) or not isinstance(value, int):
        raise CsrlError(f"{name} must be a whole number, not {reprlib.repr(value)}.")
    if least is not None and value < least:
        raise CsrlError(f"{name} must be {least} or more, not {value}.")
    return int(value)


def check_run(seed: object, jobs: object, progress: object) -> tuple[int, int | None]:
    """The arguments that every long job takes. Gives the seed and the jobs, None for all cores."""
    check_type("progress", progress, Callable, "a function")
    return check_whole("seed", seed), None if jobs is None else check_whole("jobs", jobs, 1)


def check_flag(name: str, value: bool) -> bool:
    return check_type(name, value, bool, "True or False")


def check_type(name: str, value: Kind, kind: Any, described: str) -> Kind:
    if not isinstance(value := plain(value), kind):
        raise CsrlError(f"{name} must be {described}, not {reprlib.repr(value)}.")
    return value


def check_path(name: str, value: str | Path) -> str | Path:
    """A string is returned as it is, since it may be a built-in name."""
    value = check_type(name, value, str | os.PathLike, "a name or a path")
    return value if isinstance(value, str) else Path(value)
