"""Gymnasium's spaces: the numbers in an observation, their names and prices, and the actions."""

from collections.abc import Iterator, Sequence
from itertools import product
from math import prod
from typing import Any, NamedTuple

import numpy as np
from gymnasium import Space, spaces

from csrl.common.arguments import check_type
from csrl.common.errors import CsrlError
from csrl.domains.table.prices import read_prices
from csrl.domains.table.sheet import Sheet, fold
from csrl.policies.spaces import Reading, Spaces

MOST_READINGS, MOST_ACTIONS = 512, 1000
MOST_VALUES, MOST_BOX_VALUES = 256, 8
"""A whole number gets a test for each value if it has no more. A Box is seldom categories."""
MASK = "action_mask"


class Part(NamedTuple):
    """One number in an observation."""

    path: tuple[int | str, ...]
    values: range | None
    """If each is worth a test of its own."""

    @property
    def name(self) -> str:
        steps = self.path if self.path and isinstance(self.path[0], str) else ("obs", *self.path)
        return "_".join(map(str, steps))


def parts(space: Space[Any], path: tuple[int | str, ...] = ()) -> Iterator[Part]:
    match space:
        case spaces.Dict():
            for key, each in space.spaces.items():
                yield from () if key == MASK else parts(each, (*path, key))
        case spaces.Tuple():
            for place, each in enumerate(space.spaces):
                yield from parts(each, (*path, place))
        case spaces.Box() | spaces.Discrete() | spaces.MultiBinary() | spaces.MultiDiscrete():
            _refuse_image(space)
            for index in np.ndindex(space.shape or ()):
                yield Part((*path, *index), _values(space, index))
        case _:
            raise CsrlError(
                f"csrl cannot read a {type(space).__name__} observation. Turn it into a Box, "
                "Discrete, MultiDiscrete, MultiBinary, Tuple or Dict with an ObservationWrapper."
            )


def _refuse_image(space: Space[Any]) -> None:
    shape = space.shape or ()
    of_bytes = isinstance(space, spaces.Box) and space.dtype == np.uint8 and space.high.min() == 255
    if len(shape) > 1 and (of_bytes or prod(shape) > MOST_READINGS):
        raise CsrlError(
            f"the observation is an image, of shape {shape}, and a rule tests single numbers. "
            "Turn it into a few features with an ObservationWrapper."
        )
    _check_size(prod(shape))


def _check_size(readings: int) -> None:
    if readings > MOST_READINGS:
        raise CsrlError(
            f"the observation has {readings:,} numbers, and the limit is {MOST_READINGS}. "
            "Pick some with an ObservationWrapper."
        )


def _values(space: Any, index: tuple[int, ...], most: int = MOST_VALUES) -> range | None:
    match space:
        case spaces.Discrete():
            low, count = space.start, space.n
        case spaces.MultiDiscrete():
            low, count = space.start[index], space.nvec[index]
        case spaces.MultiBinary():
            low, count = 0, 2
        case _ if space.dtype.kind == "f":
            return None
        case _:
            low, most = space.low[index], MOST_BOX_VALUES
            count = int(space.high[index]) - int(low) + 1
    return range(int(low), int(low) + int(count)) if count <= most else None


def actions(space: Space[Any]) -> tuple[int | tuple[int, ...], ...]:
    several = isinstance(space, spaces.MultiDiscrete | spaces.MultiBinary)
    if not isinstance(space, spaces.Discrete) and not (several and len(space.shape or ()) == 1):
        kind = "continuous" if isinstance(space, spaces.Box) else "of another kind"
        raise CsrlError(
            f"csrl needs discrete actions, and these are {kind}: {space}. Choose a few with "
            "gymnasium.wrappers.DiscretizeAction or an ActionWrapper."
        )
    ranges = [_values(space, index, MOST_ACTIONS) for index in np.ndindex(space.shape or ())]
    if prod(len(each or range(MOST_ACTIONS + 1)) for each in ranges) > MOST_ACTIONS:
        raise CsrlError(f"the environment has more actions than the limit of {MOST_ACTIONS:,}.")
    found = product(*filter(None, ranges))
    return tuple(each if several else each[0] for each in found)


def describe(
    name: str, found: Sequence[Part], action_space: Space[Any], names: Any, prices: Any
) -> Spaces:
    """`names` and `prices` are the user's, if any. A reading with no price is left out."""
    _check_size(len(found))
    names = [part.name for part in found] if names is None else _names(names, len(found))
    for twice in (each for i, each in enumerate(names) if fold(each) in map(fold, names[:i])):
        raise CsrlError(f"two readings are named {twice}. Give each its own name with --readings.")
    try:
        priced, fees = read_prices(prices, Sheet(name, names, []), None)
    except CsrlError as error:
        hint = f" The readings are {', '.join(names[:20])}; --readings renames them."
        text = str(error)
        raise CsrlError(
            text.replace("no column of", "no reading of") + hint * (name in text)
        ) from None
    readings = tuple(
        Reading(names[place], found[place].path, entry.price, entry.needs, entry.label)
        for place, entry in priced.items()
    )
    return Spaces(tuple(names), readings, {f.name: f.price for f in fees}, actions(action_space))


def _names(given: Any, count: int) -> list[str]:
    listed = given.strip("[]").split(",") if isinstance(given, str) else given
    listed = check_type("readings", listed, Sequence, "a list of names")
    names = [check_type("a reading's name", each, str, "text").strip() for each in listed]
    if len(names) != count or not all(names):
        raise CsrlError(f"name all {count} readings, in order. {', '.join(names)} will not do.")
    return names


def to_plain(observation: Any) -> Any:
    """As Python's numbers, lists and dicts. It is a copy, whatever the environment reuses."""
    if isinstance(observation, np.ndarray):
        return (observation.astype(int) if observation.dtype == bool else observation).tolist()
    if isinstance(observation, dict):
        return {key: to_plain(each) for key, each in observation.items()}
    if isinstance(observation, tuple | list):
        return [to_plain(each) for each in observation]
    return float(observation) if isinstance(observation, float | np.floating) else int(observation)


def from_plain(space: Space[Any], plain: Any) -> Any:
    """As the environment gave it. A dict may also come as Prolog's list of Key=Value."""
    if isinstance(space, spaces.Dict):
        given = plain if isinstance(plain, dict) else {key: each for _, key, each in plain}
        return {key: from_plain(each, given[key]) for key, each in space.spaces.items()}
    if isinstance(space, spaces.Tuple):
        return tuple(from_plain(*pair) for pair in zip(space.spaces, plain, strict=True))
    if isinstance(space, spaces.Discrete):
        return int(plain)
    return np.array(plain, space.dtype).reshape(space.shape or ())
