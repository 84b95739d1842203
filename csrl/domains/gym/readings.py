"""The numbers in an observation, with their names, prices and tests."""

from collections.abc import Iterator, Sequence
from math import prod
from typing import Any, NamedTuple

import numpy as np
from gymnasium import Space, spaces

from csrl.common.arguments import check_type
from csrl.common.errors import CsrlError
from csrl.domains.table.cells import fold
from csrl.domains.table.prices import read_prices
from csrl.domains.table.sheet import Sheet
from csrl.logic.bias import MAX_CANDIDATES, Declarations, Mode, Shape, Slot
from csrl.logic.labels import READING, READING_IS, reading_label
from csrl.logic.literals import NUMBER
from csrl.logic.reader import read_term
from csrl.logic.values import atom
from csrl.policies.spaces import Action, Reading, Spaces
from csrl.worlds.protocol import Sensor

MOST_READINGS = 512
MOST_VALUES, MOST_BOX_VALUES = 256, 8
"""An integer with at most this many values gets a test for each. A Box is rarely categorical."""
MOST_VALUE_TESTS = MAX_CANDIDATES // 2
"""The most equality tests over all readings, which leaves room for threshold tests."""
MASK = "action_mask"
NUMERIC = (spaces.Box, spaces.Discrete, spaces.MultiBinary, spaces.MultiDiscrete)

Route = tuple[int | str, ...]
"""The indices and keys that lead to a number."""


class Part(NamedTuple):
    """One number in an observation."""

    path: Route
    values: range | None
    """The values that it can take, if they are few enough to test one by one."""

    @property
    def is_few(self) -> bool:
        """Whether it has so few values that thresholds add nothing to equality tests."""
        return 0 < len(self.values or ()) <= 3

    @property
    def name(self) -> str:
        steps = self.path if self.path and isinstance(self.path[0], str) else ("obs", *self.path)
        return "_".join(map(str, steps))


def parts(space: Space[Any], unread: list[str], path: Route = ()) -> Iterator[Part]:
    """`unread` gains each part that gives no numbers, such as a text or an image."""
    match space:
        case spaces.Dict():
            for key, each in space.spaces.items():
                yield from () if key == MASK else parts(each, unread, (*path, key))
        case spaces.Tuple():
            for place, each in enumerate(space.spaces):
                yield from parts(each, unread, (*path, place))
        case _ if not isinstance(space, NUMERIC):
            unread.append(f"{Part(path, None).name} (a {type(space).__name__})")
        case _ if _is_image(space):
            unread.append(f"{Part(path, None).name} (an image, of shape {space.shape})")
        case _:
            _check_size(prod(space.shape or ()))
            for index in np.ndindex(space.shape or ()):
                yield Part((*path, *index), whole_values(space, index))


def _is_image(space: Space[Any]) -> bool:
    shape = space.shape or ()
    of_bytes = isinstance(space, spaces.Box) and space.dtype == np.uint8 and space.high.min() == 255
    return len(shape) > 1 and (of_bytes or prod(shape) > MOST_READINGS)


def _check_size(readings: int) -> None:
    if readings > MOST_READINGS:
        raise CsrlError(
            f"the observation has {readings:,} numbers, and the limit is {MOST_READINGS}. "
            "Pick some with an ObservationWrapper."
        )


def whole_values(space: Any, index: tuple[int, ...], most: int = MOST_VALUES) -> range | None:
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


def describe(
    name: str, found: Sequence[Part], actions: tuple[Action, ...], names: Any, prices: Any
) -> Spaces:
    """`names` and `prices` are the user's, if any. A reading with no price is left out."""
    _check_size(len(found))
    names = (
        [part.name for part in found]
        if names is None
        else given_names("readings", names, len(found))
    )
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
    return Spaces(tuple(names), readings, {f.name: f.price for f in fees}, actions)


def given_names(what: str, given: Any, count: int) -> list[str]:
    """The user's names for all the readings or actions, from a list or from A,B,..."""
    listed = given.strip("[]").split(",") if isinstance(given, str) else given
    listed = check_type(what, listed, Sequence, "a list of names")
    names = [check_type(f"a name in {what}", each, str, "text").strip() for each in listed]
    if len(names) != count or not all(names):
        raise CsrlError(f"name all {count} {what}, in order. {', '.join(names)} will not do.")
    return names


def declarations(spaces: Spaces, found: Sequence[Part], location: str) -> Declarations:
    """The tests of the readings, and the actions, as a Prolog file would declare them."""
    values, titles, modes = _tested_values(found), spaces.titles, []
    for reading in spaces.readings:
        name, uses = atom(reading.name), tuple(sorted(map(atom, spaces.keys(reading))))
        tests: list[tuple[str, tuple[Slot, ...]]] = [
            (f"{READING}(State,{name},_1)", (Slot("out", NUMBER, 1),))
        ]
        tests += [(f"{READING_IS}(State,{name},{each})", ()) for each in values[reading.path]]
        for text, places in tests:
            label = reading_label(goal := read_term(text), titles)
            assert label
            title = titles[reading.name] if places else label.text
            modes.append(Mode("test", goal, label, places, 0.0, uses, 0, title, location))
    # The space keeps Prolog from reading =- as one operator.
    goals = (f"Action={term}".replace("=-", "= -") for term in spaces.action_terms.values())
    shapes = [Shape(read_term(goal), (), location) for goal in goals]
    return Declarations(modes, shapes, [(atom(key), p) for key, p in spaces.prices.items()])


def _tested_values(found: Sequence[Part]) -> dict[Route, Sequence[int]]:
    """The values that get equality tests. Over the limit, only readings with few values do."""
    fit = sum(len(part.values or ()) for part in found) <= MOST_VALUE_TESTS
    lists = {p.path: p.values if p.values and (fit or p.is_few) else range(0) for p in found}
    return {path: own[1:] if len(own) <= 2 else own for path, own in lists.items()}


def parts_for_rules(spaces: Spaces, found: Sequence[Part]) -> list[Part]:
    """A part for each name of `spaces.for_rules()`. A kept value is tested as its reading is."""
    if not spaces.remembers:
        return list(found)
    values = dict(zip(spaces.names, (part.values for part in found), strict=True))
    return [Part(each.path, values.get(each.name)) for each in spaces.for_rules().readings]


def sensor_names(spaces: Spaces) -> Iterator[Sensor]:
    own = spaces.for_rules()
    titles = {reading.path: own.titles[reading.name] for reading in own.readings}
    for place, each in enumerate(spaces.remembered):
        since = tuple(title for path, title in titles.items() if path[:3] == (1, 2, place))
        yield Sensor(own.action_terms[each.name], titles[1, 0, place], titles[1, 1, place], since)
