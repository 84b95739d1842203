"""numba's decorators, with a cache wherever there is a place for one."""

from collections.abc import Callable
from typing import Any

from numba import njit

Function = Callable[..., Any]


def jit(*signature: Any, using: Function = njit, **options: Any) -> Callable[[Function], Any]:
    """Use this in place of `njit(cache=True)`, which fails where nothing can be written."""

    def decorate(function: Function) -> Any:
        return using(*signature, cache=_can_cache(function), **options)(function)

    return decorate


def _can_cache(function: Function) -> bool:
    try:
        njit(cache=True)(function)  # looks for a writable folder, and compiles nothing
    except RuntimeError:
        return False
    return True
