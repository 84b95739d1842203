"""An environment's actions as a list. A bounded Box gives a grid of evenly spaced values."""

from collections.abc import Sequence
from itertools import product
from math import prod
from typing import Any

import numpy as np
from gymnasium import Space, spaces
from msgspec import UNSET, UnsetType

from csrl.common.arguments import check_whole
from csrl.common.errors import CsrlError
from csrl.domains.gym.readings import given_names, whole_values
from csrl.policies.spaces import Action, Grid

MOST_ACTIONS, LEVELS = 1000, 3


def grid_of(space: Space[Any], levels: Any) -> Grid | UnsetType:
    """`levels` is the user's, if any, and may be text."""
    if not isinstance(space, spaces.Box):
        if levels is not None:
            raise CsrlError(f"levels: only for actions in a Box, and these are {space}.")
        return UNSET
    if not space.is_bounded():
        raise CsrlError(
            f"the actions have no bounds, so they have no levels: {space}. Give the Box some."
        )
    levels = int(levels) if isinstance(levels, str) and levels.isdecimal() else levels
    count = check_whole("levels", LEVELS if levels is None else levels, 2)
    return Grid(count, str(space.dtype), space.shape)


def listed(space: Space[Any], grid: Grid | UnsetType) -> tuple[Action, ...]:
    indices, shape = np.ndindex(space.shape or ()), space.shape or ()
    several = isinstance(space, spaces.MultiDiscrete | spaces.MultiBinary) and len(shape) == 1
    values: list[Sequence[Any]]
    if grid:
        values = [_levels(space, index, min(grid.levels, MOST_ACTIONS + 1)) for index in indices]
    elif several or isinstance(space, spaces.Discrete):
        values = [whole_values(space, i, MOST_ACTIONS) or range(MOST_ACTIONS + 1) for i in indices]
    else:
        raise CsrlError(
            f"csrl needs discrete actions or a Box, and these are {space}. Use an ActionWrapper."
        )
    if prod(map(len, values)) > MOST_ACTIONS:
        cure = " Lower --levels, or choose some with an ActionWrapper." * bool(grid)
        raise CsrlError(
            f"the environment has more actions than the limit of {MOST_ACTIONS:,}.{cure}"
        )
    return tuple(each if several or grid else each[0] for each in product(*values))


def names_for(given: Any, count: int) -> tuple[str, ...] | UnsetType:
    if given is None:
        return UNSET
    names = given_names("actions", given, count)
    for twice in (each for place, each in enumerate(names) if each in names[:place]):
        raise CsrlError(f"two actions are named {twice}. Give each its own name.")
    return tuple(names)


def as_taken(action: Action, space: Any) -> Any:
    """As `env.step` takes it. An array is new each time, since the environment may change it."""
    return (
        action
        if isinstance(action, int | str)
        else np.array(action, space.dtype).reshape(space.shape)
    )


def _levels(box: Any, index: tuple[int, ...], count: int) -> list[float]:
    evenly = np.linspace(float(box.low[index]), float(box.high[index]), count)
    if box.dtype.kind != "f":
        return sorted({round(each) for each in evenly.tolist()})
    # By way of text, so that a float32 reads 0.4 and not 0.4000000059604645.
    return sorted({float(str(each)) + 0.0 for each in evenly.astype(box.dtype)})
