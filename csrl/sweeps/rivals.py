"""A rival's Python function. For a worker's process only."""

import inspect
from collections.abc import Callable, Iterable
from pkgutil import resolve_name
from typing import Any

from csrl.common.errors import CsrlError, did_you_mean
from csrl.sweeps.watching import Watcher

KEYWORDS = ("domain", "cost", "episodes", "seed")


class Rival(Watcher):
    """Imports module:function, and from then on watches what the process imports and opens."""

    def __init__(self, name: str, options: Iterable[str]) -> None:
        top = name.partition(":")[0].partition(".")[0]
        super().__init__("csrl.experiments" if top == "csrl" else top)
        self.function = _function(name, options)


def _function(name: str, options: Iterable[str]) -> Callable[..., Any]:
    try:
        function = resolve_name(name)
    except Exception as error:  # importing runs the rival's own code
        hint = ""
        if isinstance(error, AttributeError):
            hint = did_you_mean(str(error.name), dir(error.obj))
        raise CsrlError(f"cannot import the rival function {name}: {error}.{hint}") from None
    if not callable(function):
        raise CsrlError(f"the rival function {name} is not a function. Write module:function.")
    try:
        inspect.signature(function).bind(**dict.fromkeys(KEYWORDS), **dict.fromkeys(options))
    except TypeError as error:
        given = ", ".join([*KEYWORDS, *options])
        raise CsrlError(f"the rival function {name} cannot take {given}: {error}.") from None
    return function
