"""Copies of observations. They keep the environment's own number types, so no digit is lost."""

from collections.abc import Callable, Collection
from copy import deepcopy
from typing import Any

import numpy as np
from gymnasium import Space, spaces

from csrl.common.arguments import plain
from csrl.domains.gym.readings import NUMERIC, Route


def copier(space: Space[Any]) -> Callable[[Any], Any]:
    """A function that copies an observation, since environments and tests may modify arrays."""
    if isinstance(space, spaces.Dict):
        by_key = {key: copier(each) for key, each in space.spaces.items()}
        return lambda given: {key: copy(given[key]) for key, copy in by_key.items()}
    if isinstance(space, spaces.Tuple):
        copiers = list(map(copier, space.spaces))
        return lambda given: tuple(copy(each) for copy, each in zip(copiers, given, strict=True))
    if not isinstance(space, NUMERIC):
        return deepcopy
    return int if isinstance(space, spaces.Discrete) else np.array


def shaped_like(example: Any, given: Any) -> Any:
    """Convert lists and numbers to the example's types. A dict may be a Prolog Key=Value list."""
    if isinstance(example, dict):
        given = given if isinstance(given, dict) else {key: each for _, key, each in given}
        return {key: shaped_like(each, given[key]) for key, each in example.items()}
    if isinstance(example, tuple):
        return tuple(shaped_like(*pair) for pair in zip(example, given, strict=True))
    if isinstance(example, int):
        if int(given) != given:
            raise ValueError(f"{given} is not a whole number")
        return int(given)
    if not isinstance(example, np.ndarray):
        return given
    exact = np.array(given, float).reshape(example.shape)
    with np.errstate(all="ignore"):
        narrow = exact.astype(example.dtype)
    return narrow if np.array_equal(narrow, exact, equal_nan=True) else exact


def as_lists(observation: Any) -> Any:
    """An observation as plain lists and numbers, as a user would type it."""
    if isinstance(observation, dict):
        return {key: as_lists(each) for key, each in observation.items()}
    if isinstance(observation, tuple):
        return list(map(as_lists, observation))
    return plain(observation)


def hider(stand_in: Any, hidden: Collection[Route], route: Route = ()) -> Callable[[Any], Any]:
    """A function that copies an observation, but takes the `hidden` numbers from `stand_in`."""
    if isinstance(stand_in, dict):
        by_key = {key: hider(each, hidden, (*route, key)) for key, each in stand_in.items()}
        return lambda given: {key: hide(given[key]) for key, hide in by_key.items()}
    if isinstance(stand_in, tuple):
        hiders = [hider(each, hidden, (*route, place)) for place, each in enumerate(stand_in)]
        return lambda given: tuple(hide(each) for hide, each in zip(hiders, given, strict=True))
    if isinstance(stand_in, int):
        return (lambda _: stand_in) if route in hidden else int
    if not isinstance(stand_in, np.ndarray):
        return deepcopy
    if not any(each[: len(route)] == route for each in hidden):
        return np.array
    places = [(*route, *index) in hidden for index in np.ndindex(stand_in.shape)]
    mask = np.reshape(places, stand_in.shape)
    return lambda given: np.where(mask, stand_in, given)
