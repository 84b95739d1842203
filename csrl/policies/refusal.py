"""Why a test was left out of a policy."""

from msgspec import UNSET, Struct, UnsetType

TOO_DEAR, NO_BETTER = "too dear", "changes no choice for the better"


class Refusal(Struct, frozen=True):
    """A candidate that was not taken."""

    test: str
    gain: float
    units: float
    reason: str
    price: float | UnsetType = UNSET
    """The highest cost at which the learner was seen to take it."""
