"""Why a test was left out of a policy."""

from typing import NamedTuple

from msgspec import UNSET, Struct, UnsetType

TOO_DEAR, NO_BETTER = "too dear", "changes no choice for the better"
NOT_SIGNIFICANT, TOO_FEW = "not significant", "too few examples"
DROPPED = "cost more than it earned in play"
ROUNDING = 1e-9
"""A gain that is this small a share of the largest is no gain."""


class Refusal(Struct, frozen=True):
    """A candidate that was not taken."""

    test: str
    gain: float
    units: float
    reason: str
    taken_at: float | UnsetType = UNSET
    """The highest cost at which the learner was seen to take it. In a table, its own price."""
    family: str | UnsetType = UNSET
    """The declared test that it is an instance of."""
    refused_at: float | UnsetType = UNSET
    """The lowest above `taken_at` at which the learner was seen to leave it out."""
    with_fees: str | UnsetType = UNSET
    """The fees that those two prices include, where a column is too dear even at no price."""


class Verdict(NamedTuple):
    """All that is known of why one test is not in a policy."""

    summary: Refusal
    leaves: list[tuple[int, Refusal]]
    """For a tree, the leaves that refused it, with the largest gain first."""
