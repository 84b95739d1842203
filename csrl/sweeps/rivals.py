"""A rival's Python function, and the files that it depends on. For a worker's process only."""

import inspect
import os
import site
import sys
import sysconfig
from collections.abc import Callable, Iterable
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from csrl.common.errors import CsrlError, did_you_mean

KEYWORDS = ("domain", "cost", "episodes", "seed")
LIBRARIES = [sysconfig.get_path("stdlib"), *site.getsitepackages(), site.getusersitepackages()]
SYSTEM = ["/dev", "/etc", "/proc", "/sys", "/usr/lib", "/usr/share"]
CACHES = (".pyc", ".nbi", ".nbc")  # Python's and numba's


class Rival:
    """Imports module:function, and from then on watches what the process imports and opens."""

    def __init__(self, name: str, options: Iterable[str]) -> None:
        self._package = "csrl.experiments" if name.startswith("csrl.") else _top_package(name)
        self._imported_before = set(sys.modules)
        self._read: set[Path] = set()
        self._written: set[Path] = set()
        sys.addaudithook(self._note_open)
        self.function = _function(name, options)

    def files(self) -> list[Path]:
        """Its code and data so far. Installed libraries and csrl itself are not among them."""
        code = [
            Path(file).absolute()
            for name, module in sorted(sys.modules.items())
            if name not in self._imported_before
            and (file := getattr(module, "__file__", None))
            and (_within(name, self._package) or not (_within(name, "csrl") or _shared(file)))
        ]
        data = sorted(path for path in self._read - self._written if not _shared(path))
        return [path for path in dict.fromkeys([*code, *data]) if path.is_file()]

    def _note_open(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event == "open" and not isinstance(arguments[0], int):
            path, flags = Path(os.fsdecode(arguments[0])).absolute(), arguments[2]
            # Modules are counted by name, since a cache may be opened in place of the source.
            if path.suffix not in (".py", *CACHES):
                (self._written if flags & (os.O_WRONLY | os.O_TRUNC) else self._read).add(path)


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


def _top_package(name: str) -> str:
    return name.partition(":")[0].partition(".")[0]


def _within(module: str, package: str) -> bool:
    return f"{module}.".startswith(f"{package}.")


def _shared(path: str | Path) -> bool:
    return any(Path(path).is_relative_to(folder) for folder in [*LIBRARIES, *SYSTEM])
