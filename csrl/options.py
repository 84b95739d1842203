"""The learners' options, and checks of what a caller gives.

The command line and experiment files take their options from here.
"""

import math
import os
import reprlib
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, TypeVar

import msgspec
from msgspec import Meta, Struct

from csrl.errors import CsrlError, did_you_mean

LARGEST = 1e150
"""Squares of anything smaller are still floats."""

Kind = TypeVar("Kind")


class TGOptions(Struct, frozen=True):
    episodes: Annotated[int, Meta(ge=1, description="Training episodes.")] = 1000
    discount: Annotated[
        float, Meta(ge=0, le=1, description="Discount of the Q targets, 0 to 1.")
    ] = 0.9
    temperature: Annotated[
        float,
        Meta(ge=0, le=LARGEST, description="Of Boltzmann exploration, times the largest reward."),
    ] = 0.1
    min_examples: Annotated[
        int, Meta(ge=3, description="Examples that a leaf needs before it may split.")
    ] = 200
    significance: Annotated[
        float, Meta(gt=0, le=1, description="Level of the F-test that a split must pass.")
    ] = 0.001


class DirectOptions(Struct, frozen=True):
    episodes: Annotated[
        int, Meta(ge=1, description="Most episodes to draw training decisions from.")
    ] = 200_000
    steps: Annotated[
        int, Meta(ge=1, description="Most steps to simulate in all, rollouts included.")
    ] = 8_000_000
    max_rules: Annotated[int, Meta(ge=1, description="Most rules in the list.")] = 15
    budget: (
        Annotated[float, Meta(ge=0, le=LARGEST, description="Most units for one decision.")] | None
    ) = None


LEARNERS: dict[str, type[TGOptions | DirectOptions]] = {"tg": TGOptions, "direct": DirectOptions}


def learner_options(learner: str, given: Mapping[str, Any]) -> TGOptions | DirectOptions:
    if not isinstance(learner, str) or learner not in LEARNERS:
        raise CsrlError(
            f"the learner is tg or direct, not {learner}." + did_you_mean(str(learner), LEARNERS)
        )
    known = LEARNERS[learner].__struct_fields__
    given = {name: plain(value) for name, value in given.items()}
    for name, value in given.items():
        if name not in known:
            raise CsrlError(
                f"the {learner} learner has no option {name}; its options are {', '.join(known)}."
                + did_you_mean(name, known)
            )
        try:
            msgspec.convert({name: value}, LEARNERS[learner])
        except msgspec.ValidationError as error:
            expected = str(error).partition(" - at")[0].replace("`", "").lower()
            raise CsrlError(f"{name} cannot be {value!r}: {expected}.") from None
    return msgspec.convert(given, LEARNERS[learner])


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


def check_jobs(jobs: object) -> int | None:
    """None stands for all cores."""
    return None if jobs is None else check_whole("jobs", jobs, 1)


def check_type(name: str, value: Kind, kind: Any, described: str) -> Kind:
    if not isinstance(value := plain(value), kind):
        raise CsrlError(f"{name} must be {described}, not {reprlib.repr(value)}.")
    return value


def check_path(name: str, value: str | Path) -> str | Path:
    """A string stays one, since it may be a built-in name."""
    value = check_type(name, value, str | os.PathLike, "a name or a path")
    return value if isinstance(value, str) else Path(value)
