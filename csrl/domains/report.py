"""What `csrl check` finds out about a domain."""

from collections.abc import Mapping, Sequence

from msgspec import Struct, field

from csrl.logic.bias import Candidate, Mode
from csrl.logic.literals import Body

MOST_STATES = 400
MOST_QUESTIONS = 100_000
"""The most states times tests, so that a domain with many tests is checked on fewer states."""

Trial = tuple[Candidate, Mode, Body]
"""A test, its mode, and the tests that supply its inputs."""


class Measurement(Struct):
    test: str
    location: str = field(name="place")
    """Where the test is declared."""
    units: float
    holds: float | None
    """The share of sampled state-action pairs in which the test holds. None after a fault."""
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


def states_to_try(trials: Sequence[Trial]) -> int:
    return max(min(MOST_STATES, MOST_QUESTIONS // max(len(trials), 1)), 10)


def measurements(
    trials: Sequence[Trial],
    answers: Sequence[str | None],
    costs: Mapping[Mode, tuple[float, float | None]],
) -> list[Measurement]:
    """A trial's answers are a string of 0 and 1. A mode's costs are microseconds and inferences."""
    first_with: dict[str, str] = {}
    found = []
    for (candidate, mode, above), digits in zip(trials, answers, strict=True):
        label = ", ".join(test.label.text for test in (*above, candidate.test))
        holds, note = digits.count("1") / len(digits) if digits else None, ""
        if holds and mode.gives_number:
            note = "a number, with cuts"
        elif holds in (0, 1):
            note = "always holds" if holds else "never holds"
        elif digits and (twin := first_with.setdefault(digits, label)) != label:
            note = f"same as {twin}"
        microseconds, inferences = costs.get(mode, (None, None))
        place, units = mode.location, candidate.test.units
        found.append(Measurement(label, place, units, holds, microseconds, inferences, note))
    return found
