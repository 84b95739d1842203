"""Why a test was left out of a policy."""

from msgspec import Struct


class Refusal(Struct, frozen=True):
    """A candidate that was not taken. It pays its way at prices below gain / units."""

    test: str
    gain: float
    units: float
    reason: str
