"""Check and normalise the arguments of `Domain`."""

import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

from csrl.common.arguments import check_path, check_type, plain
from csrl.common.errors import CsrlError
from csrl.domains import library
from csrl.domains.functions import Function, marked

BACKENDS = ("native", "prolog")

Tests = Iterable[str | Path | Function]


def check_backend(backend: str) -> str:
    if backend not in BACKENDS:
        raise CsrlError(f"the backend is native or prolog, not {backend}.")
    return backend


def check_domain_name(name: Any) -> str | Path:
    if hasattr(name, "action_space"):
        raise CsrlError("give a function that makes the environment, as in lambda: MyEnv().")
    return check_path("the domain", name)


def locate_tests(tests: Tests) -> list[Path | Function]:
    """The paths of the tests files, and the functions. A single one need not be in a list."""
    if isinstance(tests, str | os.PathLike) or callable(tests):
        tests = [tests]
    found = (
        marked(each)
        if callable(each)
        else library.locate("tests", check_path("a tests file", each))
        for each in check_type("tests", tests, Iterable, "a list of names or paths")
    )
    return list(dict.fromkeys(found))


def number_or_path(given: Any) -> Any:
    """Convert text from the command line to a number if it is one, and otherwise to a path."""
    if not isinstance(given, str):
        return given
    with suppress(ValueError):
        return float(given)
    return Path(given)


def setting_text(value: object) -> str:
    """A setting's value as text, in Prolog's syntax. A string is taken to be that already."""
    value = plain(value)
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, list | tuple):
        return f"[{','.join(map(setting_text, value))}]"
    return str(value)
