"""A user's tests over the columns of a table. Only those in Prolog need SWI-Prolog."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from csrl.common.errors import CsrlError
from csrl.common.statistics import Floats
from csrl.domains.functions import Function, Functions, Mark, is_python
from csrl.domains.prolog.domain import Host
from csrl.domains.table.tests import CUTS, Truths, offer, value_term
from csrl.logic.bias import Bias, Candidate, Declarations
from csrl.logic.cuts import choose_cuts, readings, with_cut
from csrl.logic.literals import TRUE, Literal
from csrl.logic.reader import read_term
from csrl.logic.terms import ACTION, STATE, Term, Variable
from csrl.logic.values import atom, functor, numeral, quote, term_text, unquote
from csrl.policies.meter import Meter
from csrl.policies.origin import Source
from csrl.policies.program import Writer, load
from csrl.policies.schema import Schema

RESERVED = ("above", "equals", "score_above", "answer_in")
BATCH = 2000


class Case(dict[str, Any]):
    """A row as a user's test sees it, with only the columns that the test pays for."""

    def __missing__(self, name: str) -> Any:
        raise LookupError(f"it reads {name}, so list that column in its uses=[...]")


class TableTests:
    def __init__(
        self, schema: Schema, tests: Sequence[Path | Function], functions: Functions, limit: int
    ) -> None:
        self.schema, self.tests, self.functions = schema, tests, functions
        self.host: Host | None = None
        if any(isinstance(each, Path) and not is_python(each) for each in tests):
            self.host = Host(
                "table.pl", self._program(), tests, functions, self._from_prolog, limit
            )
        if any(mark.teaches for mark in functions.marks) or (self.host and self.host.bias.teachers):
            raise CsrlError("a table takes no teacher. Log its answers in a column with a price.")
        declared = [(mark.name, mark.location, mark.takes_action) for mark in functions.marks]
        for mode in self.host.bias.declared.modes if self.host else ():
            takes = ACTION in mode.goal.variables or any(s.direction == "in" for s in mode.places)
            declared.append((functor(mode.goal) or "", mode.location, takes or mode.kind != "test"))
        for name, location, takes_more in declared:
            if takes_more:
                raise CsrlError(f"{location}: a test of a table takes +state as its one input.")
            if name in RESERVED:
                raise CsrlError(f"{location}: tables define {name} already. Rename it.")

    @property
    def files(self) -> list[Path]:
        return self.host.files[1:] if self.host else [t for t in self.tests if isinstance(t, Path)]

    @property
    def sources(self) -> list[Source]:
        return self.host.origin.tests if self.host else list(map(self.functions.source, self.tests))

    def offers(self, values: Floats) -> list[tuple[Candidate, Truths]]:
        found: list[tuple[Candidate, Truths]] = []
        for number, (bias, each) in enumerate(self._candidates(values)):
            family, cuts = each.test.label.text, list(readings(bias, [each]))
            if not cuts:
                test = self._literal(each, family, f"{number}")
                found.append((offer(test, family), self.holds(test, values)))
            for reading in cuts:
                highest = self._highest(self._literal(each, family, ""), reading[1], values)
                for cut in choose_cuts(highest.tolist(), 3 * CUTS):
                    test = self._literal(with_cut(reading, ">", cut), family, f"{len(found)}")
                    found.append((offer(test, family), highest > cut))
        return found

    def holds(self, test: Literal, values: Floats) -> Truths:
        cases, copies = self._cases(dict(test.keys), values)
        if (name := _first_name(test.goal)) in self.functions.by_name:
            written = Writer().expression((Literal(test.goal, test.goal),))
            ask = load(f"ask = lambda state, meter: {written}")["ask"]
            tests = {name: lambda case: self.functions.call(name, case)}
            return np.array([bool(ask(each, Meter(each, tests, {}))) for each in cases])[copies]
        if not self.host:
            raise CsrlError(f"{test.goal} is not a test of the table. Give its file with --tests.")
        states, answers = list(map(term_text, cases)), list[bool]()
        with self.host.borrow() as own:
            for first in range(0, len(states), BATCH):
                probes, _ = own.probe(states[first : first + BATCH], [(test,)], [])
                answers += [any(probe.sets) for probe in probes]
        return np.array(answers, bool)[copies]

    def _highest(self, test: Literal, number: Variable, values: Floats) -> Floats:
        """The highest number that a test gives for each case, or minus infinity."""
        cases, copies = self._cases(dict(test.keys), values)
        if (name := _first_name(test.goal)) in self.functions.by_name:
            found = np.array([self.functions.call(name, each) for each in cases], float)
            return np.where(np.isnan(found), -np.inf, found)[copies]
        assert self.host
        with self.host.borrow() as own:
            lists, _ = own.numbers(list(map(term_text, cases)), (test,), number)
        return np.array([max(numbers, default=-np.inf) for numbers in lists])[copies]

    def _candidates(self, values: Floats) -> Iterator[tuple[Bias, Candidate]]:
        functions, schema = self.functions, self.schema
        prices = dict(schema.keys(schema.places.values()))
        prices |= {unquote(key): p for key, p in self.host.bias.prices.items()} if self.host else {}
        modes = [
            functions.mode(mark, {key: [key] for key in prices}, self._answers(mark, values))
            for mark in functions.marks
        ]
        own = Bias(Declarations(modes, [], [(atom(key), price) for key, price in prices.items()]))
        yield from ((own, each) for each in own.candidates(own.scope))
        for each in self.host.bias.candidates(self.host.bias.scope) if self.host else ():
            if self.host and _first_name(each.test.goal) not in functions.by_name:
                yield self.host.bias, each

    def _answers(self, mark: Mark, values: Floats) -> Iterator[Any]:
        for case in self._cases(mark.uses, values)[0]:
            yield self.functions.call(mark.name, case)

    def _literal(self, candidate: Candidate, family: str, suffix: str) -> Literal:
        """A test with fresh variables. Its cost becomes a key, so all its cuts pay it once."""
        test, places = candidate.test, self.schema.places
        own = {unquote(key): price for key, price in test.keys}
        keys = dict(self.schema.keys(places[key] for key in own if key in places))
        keys |= own | ({family: test.cost} if test.cost else {})
        names = {v: Variable(f"{v}{suffix}") for v in test.goal.variables if v != STATE}
        goal = read_term(test.goal.substitute(names).text)  # in the form that a saved model has
        return Literal(goal, test.label, 0.0, tuple(keys.items()), 0)

    def _cases(self, keys: Iterable[str], values: Floats) -> tuple[list[Case], Any]:
        """The distinct cases over the columns in `keys`, and each row's index among them."""
        paid = [self.schema.places[key] for key in keys if key in self.schema.places]
        distinct, copies = np.unique(values[:, paid], return_inverse=True, axis=0)
        columns = [self.schema.columns[place] for place in paid]
        cells = (zip(columns, row, strict=True) for row in distinct.tolist())
        cases = [
            Case({c.name: c.spell(v) if c.categories else _plain(v) for c, v in row})
            for row in cells
        ]
        return cases, copies.ravel()

    def _program(self) -> str:
        """The clauses that prolog/hosts/table.pl needs."""
        columns = self.schema.columns
        lines = [f"user:table_price({quote(c.name)}, {numeral(c.price)})." for c in columns]
        typical = (f"{quote(c.name)}= {value_term(c, c.typical)}" for c in columns)
        return "\n".join([*lines, f"user:initial_state([{','.join(typical)}])."])

    def _from_prolog(self, name: str, case: Any, *action: Any) -> Any:
        return self.functions.call(name, Case({key: value for _, key, value in case}), *action)


def _plain(value: float) -> float:
    return int(value) if value % 1 == 0 and abs(value) < 1e16 else value


def _first_name(goal: Term) -> str:
    """The name of the goal's test. For a test with a cut, the name of the test itself."""
    is_cut = goal.frame[0] == "(" and goal.arguments[1:2] == (TRUE.goal,)
    return functor(goal.arguments[0] if is_cut else goal) or ""
