"""A user's tests over the columns of a table. Nothing else in a table needs SWI-Prolog."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from csrl.common.errors import CsrlError
from csrl.common.statistics import Floats
from csrl.domains import library
from csrl.domains.prolog.domain import PrologDomain
from csrl.domains.table.tests import CUTS, Truths, offer, value_term
from csrl.logic.bias import Candidate
from csrl.logic.cuts import choose_cuts, readings, with_cut
from csrl.logic.literals import Literal
from csrl.logic.terms import STATE, Variable
from csrl.logic.values import numeral, quote, unquote
from csrl.policies.schema import Schema

RESERVED = ("above(", "equals(", "score_above(")
BATCH = 2000


class Case(dict[str, Any]):
    """A test is given only the columns that it pays for."""

    def __missing__(self, name: str) -> Any:
        raise LookupError(f"it reads {name}, so list that column in its uses=[...]")


class Host(PrologDomain):
    """The Prolog domain whose states are a table's cases."""

    def __init__(self, schema: Schema, *given: Any, **engine: Any) -> None:
        self._schema = schema
        super().__init__(library.PROLOG / "hosts/table.pl", *given, **engine)

    def _written(self) -> list[str]:
        columns = self._schema.columns
        lines = [f"user:table_price({quote(c.name)}, {numeral(c.price)})." for c in columns]
        typical = (f"{quote(c.name)}= {value_term(c, c.typical)}" for c in columns)
        lines.append(f"user:initial_state([{','.join(typical)}]).")
        return ["\n".join(lines), *super()._written()]

    def _call_python(self, name: str, case: Any, *action: Any) -> Any:
        return self.functions.call(name, Case({key: value for _, key, value in case}), *action)


class UserTests:
    def __init__(self, schema: Schema, tests: Sequence[Any], **engine: Any) -> None:
        self.schema, self.domain = schema, Host(schema, tests, **engine)
        for mode in self.domain.bias.declared.modes:
            takes = {slot.direction for slot in mode.places} & {"in"}
            if mode.kind != "test" or takes or "Action" in map(str, mode.goal.variables):
                raise CsrlError(
                    f"{mode.location}: a test of a table takes +state as its one input."
                )
            if mode.goal.frame[0] in RESERVED:
                raise CsrlError(f"{mode.location}: tables define {mode.name} already. Rename it.")

    def offers(self, values: Floats) -> list[tuple[Candidate, Truths]]:
        """Each test, with a few cuts of each number that it gives, and the rows where it holds."""
        bias, found = self.domain.bias, list[tuple[Candidate, Truths]]()
        for number, each in enumerate(bias.candidates(bias.scope)):
            family, cuts = each.test.label.text, list(readings(bias, [each]))
            if not cuts:
                test = self._literal(each, family, f"{number}")
                found.append((offer(test, family), self.holds(test, values)))
            for reading in cuts:
                states, copies = self._states(self._literal(each, family, ""), values)
                with self.domain.borrow() as own:
                    lists, _ = own.numbers(states, each.literals, reading[1])
                highest = np.array([max(numbers, default=np.nan) for numbers in lists])[copies]
                for cut in choose_cuts(highest[~np.isnan(highest)].tolist(), 3 * CUTS):
                    test = self._literal(with_cut(reading, ">", cut), family, f"{len(found)}")
                    found.append((offer(test, family), highest > cut))
        return found

    def holds(self, test: Literal, values: Floats) -> Truths:
        states, copies = self._states(test, values)
        answers: list[bool] = []
        with self.domain.borrow() as own:
            for first in range(0, len(states), BATCH):
                probes, _ = own.probe(states[first : first + BATCH], [(test,)], [])
                answers += [any(probe.sets) for probe in probes]
        return np.array(answers, bool)[copies]

    def _literal(self, candidate: Candidate, family: str, suffix: str) -> Literal:
        """One goal with variables of its own. Its `cost` becomes a key, which its cuts share."""
        test, places = candidate.test, self.schema.places
        own = {unquote(key): price for key, price in test.keys}
        keys = dict(self.schema.keys(places[key] for key in own if key in places))
        keys |= own | ({family: test.cost} if test.cost else {})
        names = {v: Variable(f"{v}{suffix}") for v in test.goal.variables if v != STATE}
        return Literal(test.goal.substitute(names), test.label, 0.0, tuple(keys.items()), 0)

    def _states(self, test: Literal, values: Floats) -> tuple[list[str], Any]:
        """The distinct cases as the test may see them, and which one each row is."""
        places = self.schema.places
        paid = [places[key] for key, _ in test.keys if key in places]
        _, rows, copies = np.unique(values[:, paid], True, True, axis=0)
        columns = [(place, self.schema.columns[place]) for place in paid]
        pairs = (
            [f"{quote(c.name)}= {value_term(c, values[row, i])}" for i, c in columns]
            for row in rows
        )
        return [f"[{','.join(case)}]" for case in pairs], copies.ravel()
