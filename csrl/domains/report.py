"""What `csrl check` finds out about a domain."""

from msgspec import Struct, field


class Measurement(Struct):
    test: str
    location: str = field(name="place")
    """Where the test is declared."""
    units: float
    holds: float | None
    """The share of the sampled pairs of a state and an action. None after a fault."""
    microseconds: float | None
    inferences: float | None
    note: str


class Report(Struct):
    episodes: int
    decisions: int
    cut_off: int
    success_rate: float | None
    candidates: int
    tests: list[Measurement]
    notes: list[str]
    faults: list[str]
