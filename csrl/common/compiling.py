"""numba's decorators, with a cache wherever there is a place for one."""

from collections.abc import Callable
from functools import cache
from hashlib import sha256
from pathlib import Path
from typing import Any

from numba import njit, types
from numba.extending import intrinsic

Function = Callable[..., Any]


def jit(*signature: Any, using: Function = njit, **options: Any) -> Callable[[Function], Any]:
    """Use this in place of `njit(cache=True)`, which fails where nothing can be written."""

    def decorate(function: Function) -> Any:
        # numba names the cache's files after this.
        function.__qualname__ = f"v{_edition()}.{function.__qualname__}"
        return using(*signature, cache=_can_cache(function), **options)(function)

    return decorate


@cache
def _edition() -> str:
    """A digest of every module that compiles code.

    An upgrade leaves old caches behind. numba would miss a change to a function in another module,
    and would fail on a cache that names a class which is gone.
    """
    sources = (path.read_bytes() for path in sorted(Path(__file__).parents[1].rglob("*.py")))
    return sha256(b"".join(text for text in sources if b"compiling" in text)).hexdigest()[:12]


def _can_cache(function: Function) -> bool:
    try:
        njit(cache=True)(function)  # looks for a writable folder, and compiles nothing
    except RuntimeError:
        return False
    return True


# Compiled code is handed its arrays and makes none. Without numba's runtime it then counts no
# references, which is several times faster. That option is not public, hence the upper bound on
# numba in pyproject.toml.
compiled = jit(nogil=True, error_model="numpy", _nrt=False)
inlined = jit(forceinline=True, error_model="numpy", _nrt=False, no_cpython_wrapper=True)


@intrinsic
def lowest_bit(typing_context: Any, value: Any) -> Any:
    """The place of the lowest bit that is set."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.cttz(arguments[0], context.get_constant(types.boolean, False))

    return types.int64(types.int64), generate


@intrinsic
def popcount(typing_context: Any, value: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.ctpop(arguments[0])

    return types.int64(types.int64), generate
