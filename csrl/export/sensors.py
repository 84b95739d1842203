"""The Python source of a policy for a Prolog domain with sensors."""

from typing import Any

from csrl.logic.literals import Literal
from csrl.logic.reader import read_term
from csrl.logic.terms import Term, Variable
from csrl.logic.values import constant, functor
from csrl.policies.origin import DeclaredSensor
from csrl.policies.program import Names, NeedsBacktrackingError, Writer

MEMORY_TESTS = (
    "unread",
    "last_read",
    "leads",
    "mean_read",
    "read_at_least",
    "read_within",
    "units_left",
)
"""As in prolog/library/sensors.pl. The exported agent has a method for each."""
ANY = "..."


class SensorWriter(Writer):
    """In a test of the memory, a variable that no later goal uses becomes `...`."""

    _may_skip = False

    def _test(self, literal: Literal, following: Literal | None, names: Names) -> list[str]:
        self._may_skip = functor(literal.goal) in MEMORY_TESTS and not literal.gives_number
        try:
            return super()._test(literal, following, names)
        finally:
            self._may_skip = False

    def _value(self, term: Term, literal: Literal, names: Names) -> str:
        if names.get(term) == ANY:  # type: ignore[call-overload]
            raise NeedsBacktrackingError(literal, f"uses {term}, which another test finds")
        if isinstance(term, Variable) and term not in names and self._may_skip:
            return names.setdefault(term, ANY)
        if term.variables and (name := functor(term)):
            parts = (self._value(each, literal, names) for each in term.arguments)
            return f"({', '.join([repr(name), *parts])})"
        return super()._value(term, literal, names)


def described(sensor: DeclaredSensor) -> tuple[Any, dict[str, Any]]:
    """Its name as Python has it, and what the agent must know of it."""
    stale = [_pattern(read_term(each)) for each in sensor.stale_after]
    known = {"cost": sensor.cost, "uses": sorted(sensor.keys), "stale_after": stale}
    return constant(read_term(sensor.name)), known


def _pattern(term: Term) -> Any:
    if term.variables and (name := functor(term)):
        return (name, *map(_pattern, term.arguments))
    return ... if term.variables else constant(term)
