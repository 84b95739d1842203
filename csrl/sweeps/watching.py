"""The files that a user's Python code depends on. For a worker's process only."""

import ast
import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from csrl.common.files import is_installed

CACHES = (".pyc", ".nbi", ".nbc")  # Python's and numba's


class Watcher:
    """Notes what the process imports and opens from now on."""

    def __init__(self, package: str = "") -> None:
        """The modules of `package` count even if it is installed."""
        self._package, self._imported_before = package, set(sys.modules)
        self._read: set[Path] = set()
        self._written: set[Path] = set()
        sys.addaudithook(self._note_open)

    def files(self) -> list[Path]:
        """The modules and data files read so far, except installed libraries and csrl itself."""
        code = [
            Path(file).absolute()
            for name, module in sorted(sys.modules.items())
            if name not in self._imported_before
            and (file := getattr(module, "__file__", None))
            and (_within(name, self._package) or not (_within(name, "csrl") or is_installed(file)))
        ]
        data = sorted(path for path in self._read - self._written if not is_installed(path))
        return [path for path in dict.fromkeys([*code, *data]) if path.is_file()]

    def named_files(self, code: Iterable[Path], settings: Iterable[str]) -> list[Path]:
        """The files that the code or a setting names, and those in a folder that it names.

        A compiled library may read one without opening it through Python.
        """
        named = {Path(text).absolute() for text in settings}
        for file in code:
            texts = list(_strings(file))
            folders = [Path.cwd(), file.parent]
            folders += [f / t for f in folders for t in texts if os.path.isdir(f / t)]  # noqa: PTH112
            named |= {folder / text for folder in folders for text in texts}
        found: set[Path] = set()
        for path in named:
            with suppress(OSError, ValueError):  # most strings are not paths
                found |= {*path.iterdir()} if path.is_dir() else {path} if path.is_file() else set()
        unwritten = (path for path in found - self._written if path.suffix not in CACHES)
        return sorted(path for path in unwritten if path.is_file() and not is_installed(path))

    def _note_open(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event == "open" and not isinstance(arguments[0], int):
            path, flags = Path(os.fsdecode(arguments[0])).absolute(), arguments[2]
            # Modules are counted by name, since a cache may be opened in place of the source.
            if path.suffix not in (".py", *CACHES):
                (self._written if flags & (os.O_WRONLY | os.O_TRUNC) else self._read).add(path)


def _strings(file: Path) -> Iterator[str]:
    """The string constants in a module that could be names of files."""
    nodes = ast.walk(ast.parse(file.read_bytes()))
    texts = (node.value for node in nodes if isinstance(node, ast.Constant))
    return (text for text in texts if isinstance(text, str) and any(map(str.isalnum, text)))


def _within(module: str, package: str) -> bool:
    return f"{module}.".startswith(f"{package}.")
