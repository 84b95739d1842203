"""SWI-Prolog's foreign interface, as compiled code calls it."""

import ctypes
from collections.abc import Callable
from typing import Any

from llvmlite.binding import add_symbol
from numba import cfunc, types
from numba.core import cgutils
from numba.extending import intrinsic

from csrl.common.compiling import jit

# Reached by name, not through ctypes pointers, so that the compiled code can be cached.
_get = types.ExternalFunction(
    "PL_get_int64_ex", types.int8(types.uintp, types.CPointer(types.int64))
)
_unify = types.ExternalFunction("PL_unify_int64", types.int8(types.uintp, types.int64))


def link(library: ctypes.CDLL) -> None:
    for name in ("PL_get_int64_ex", "PL_unify_int64"):
        add_symbol(name, ctypes.cast(library[name], ctypes.c_void_p).value)


def predicate(arity: int) -> Callable[[Callable[..., Any]], Any]:
    """Compile a semi-deterministic foreign predicate, whose arguments are term handles."""
    return jit(types.uintp(*[types.uintp] * arity), using=cfunc)


@intrinsic
def _stack_slot(typing_context: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return cgutils.alloca_once(builder, context.get_data_type(types.int64))

    return types.CPointer(types.int64)(), generate


@jit()
def integers(first: int, second: int, third: int) -> tuple[bool, int, int, int]:
    """Read three integers. If one is not, Prolog's type error is pending and the flag is false."""
    a, b, c = _stack_slot(), _stack_slot(), _stack_slot()
    return bool(_get(first, a) and _get(second, b) and _get(third, c)), a[0], b[0], c[0]


@jit()
def unify(term: int, value: int) -> bool:
    return bool(_unify(term, value))
