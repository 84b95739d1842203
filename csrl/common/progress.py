"""How long jobs report on themselves."""

from collections.abc import Callable

Progress = Callable[[float, str], None]
"""Called with the fraction that is done, and a few words on how it is going."""


def silent(fraction: float, status: str) -> None:
    pass
