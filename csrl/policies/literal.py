"""One goal of a policy, as text, and the variables in it."""

import re
from collections.abc import Mapping
from functools import lru_cache

from msgspec import Struct

# Quoted text is matched first, so that a capital inside it is not taken for a variable.
_TOKEN = re.compile(r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|\w+""")
STATE, ACTION = "State", "Action"
LEGAL = f"legal_action({STATE},{ACTION})"
APART = ", true, "
"""Joins two goals so that they are not billed as one declared conjunction."""


class Literal(Struct, frozen=True, omit_defaults=True):
    goal: str
    """Prolog text over the variables State and Action: forcedWin(State,Action,2)."""
    label: str
    """As people read it: forcedWin(2)."""
    cost: float = 0.0
    keys: tuple[tuple[str, float], ...] = ()
    """The keys that it uses, each with its price."""
    level: int | None = None
    """None where it is no test: a root goal, say."""

    @property
    def units(self) -> float:
        """What one call costs if none of its keys has been paid for."""
        return self.cost + sum(price for _, price in self.keys)


class Refusal(Struct, frozen=True):
    """A candidate that was not taken. It pays its way at prices below gain / units."""

    test: str
    gain: float
    units: float
    reason: str


def tokens(goal: str) -> list[str]:
    return _TOKEN.findall(goal)


@lru_cache(maxsize=1 << 16)
def variables(goal: str) -> frozenset[str]:
    """The variables of a goal, other than State and Action."""
    names = {token for token in tokens(goal) if token[0] == "_" or token[0].isupper()}
    return frozenset(names - {STATE, ACTION})


def mentions(goal: str, name: str) -> bool:
    return name in tokens(goal)


def rename(goal: str, names: Mapping[str, str]) -> str:
    return _TOKEN.sub(lambda token: names.get(token[0], token[0]), goal)
