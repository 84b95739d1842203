"""The errors and warnings that users see, and help with wording them."""

import logging
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches
from typing import Any

log = logging.getLogger("csrl")


class CsrlError(Exception):
    """Bad input or a failed run. The message is one line that names the cause."""


class UnknownNameError(CsrlError):
    """A name that is most likely misspelt."""


class TeacherError(CsrlError):
    """A teacher raised, hung or gave an illegal action."""

    policy: Any = None
    model: Any = None
    """What training had learned by then, if anything."""


class OutOfCallsError(TeacherError):
    """Training has made as many calls of teachers as the user allowed."""


def did_you_mean(name: str, known: Iterable[str]) -> str:
    """A sentence to append to a message, or nothing if no known name is near."""
    nearest = get_close_matches(name, [other for other in known if other != name], n=1)
    return f" Did you mean {nearest[0]}?" if nearest else ""


@contextmanager
def needs_extra(extra: str, purpose: str) -> Iterator[None]:
    """Put this around the import of an optional dependency."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise CsrlError(
            f"{purpose} needs the package {str(error.name).partition('.')[0]}. "
            f"Install it with: pip install 'csrl[{extra}]'"
        ) from None
