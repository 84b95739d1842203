"""numba's decorators, with a cache wherever there is a place for one."""

import pickle
import subprocess
import sys
from collections.abc import Callable
from functools import cache
from hashlib import sha256
from pathlib import Path
from typing import Any

from numba import njit, typeof, types
from numba.extending import intrinsic

Function = Callable[..., Any]


def jit(*signature: Any, using: Function = njit, **options: Any) -> Callable[[Function], Any]:
    """Use this in place of `njit(cache=True)`, which fails where nothing can be written."""

    def decorate(function: Function) -> Any:
        # numba names the cache's files after this.
        function.__qualname__ = f"v{_edition()}.{function.__qualname__}"
        return using(*signature, cache=_can_cache(function), **options)(function)

    return decorate


def compile_aside(function: Any, *like: Any) -> Callable[[], object]:
    """Fill the cache from another process, for arguments like these. Gives a way to wait for it.

    Only the first run after installing has anything to compile, and numba uses one core for that.
    """
    folder, name = function.stats.cache_path, function.py_func.__qualname__
    if function.signatures or not folder or any(Path(folder).glob(f"*.{name}-*.nbc")):
        return lambda: None
    program = (
        f"import pickle, sys; from {function.__module__} import {function.__name__} as function; "
        "function.compile(pickle.load(sys.stdin.buffer))"
    )
    helper = subprocess.Popen(
        [sys.executable, "-P", "-c", program], stdin=subprocess.PIPE, stderr=subprocess.DEVNULL
    )
    assert helper.stdin
    with helper.stdin:
        pickle.dump(tuple(map(typeof, like)), helper.stdin)
    return helper.wait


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
_BARE: dict[str, Any] = {"error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}
compiled = jit(nogil=True, **_BARE)
internal = jit(no_cpython_wrapper=True, **_BARE)
"""For a function that only compiled code calls. It compiles in half the time."""
inlined = jit(forceinline=True, no_cpython_wrapper=True, **_BARE)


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
