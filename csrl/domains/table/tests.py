"""The tests that every table offers, as literals and as arithmetic on its columns.

above(State, 'bmi', 26.2)
above(State, 'made', '2021-03-25')
equals(State, 'sex', 'male')
score_above(State, [points('age', 0.5), points('sex', 'male', 12)], 40)
"""

from collections.abc import Iterable, Iterator
from typing import NamedTuple, Protocol

import numpy as np
from msgspec import structs
from numpy.typing import NDArray

from csrl.common.errors import CsrlError
from csrl.common.statistics import Floats
from csrl.domains.table.cells import day
from csrl.logic.bias import Candidate, Mode
from csrl.logic.cuts import choose_cuts
from csrl.logic.literals import Literal, negation
from csrl.logic.reader import read_term
from csrl.logic.terms import Term
from csrl.logic.values import numeral, quote, unquote
from csrl.policies.schema import Column, Schema, digits, shown

CUTS = 12
Truths = NDArray[np.bool_]


class UserTests(Protocol):
    """The tests that a user adds. `values` has a row for each case."""

    def offers(self, values: Floats) -> list[tuple[Candidate, Truths]]:
        """Each test, with a few cuts of each number that it gives, and the rows where it holds."""

    def holds(self, test: Literal, values: Floats) -> Truths: ...


class Addend(NamedTuple):
    """One term of a score: points for each unit of a number, or for being in a category."""

    column: int
    category: int | None = None
    points: float = 1.0

    def of(self, values: Floats) -> Floats:
        read = values[:, self.column]
        return self.points * (read if self.category is None else read == self.category)


class Test(NamedTuple):
    """Holds if a weighted sum is above `cut`. With one addend it is a test of one column."""

    addends: tuple[Addend, ...]
    cut: float = 0.0

    @property
    def is_score(self) -> bool:
        return len(self.addends) > 1

    @property
    def columns(self) -> tuple[int, ...]:
        return tuple(dict.fromkeys(addend.column for addend in self.addends))

    def total(self, values: Floats) -> Floats:
        return sum((addend.of(values) for addend in self.addends), np.zeros(len(values)))

    def holds(self, values: Floats) -> Truths:
        return self.total(values) > self.cut

    def subject(self, schema: Schema) -> str:
        terms = []
        for place, category, points in self.addends:
            column, title = schema.columns[place], schema.title(place)
            if not self.is_score:
                return title
            sign = f"{'-' if points < 0 else '+'} {digits(abs(points))}"
            if category is None:
                terms.append(f"{sign} \N{MULTIPLICATION SIGN} {title}")
            elif column.query:
                terms.append(f"{sign} if {_proved(column, category == 0)}")
            else:
                terms.append(f"{sign} if {title} is {shown(column.spell(category))}")
        return f"({' '.join(terms).removeprefix('+ ')})"

    def words(self, schema: Schema, negated: bool = False, subject: str = "") -> str:
        """`subject` stands for a score's formula."""
        place, category, _ = self.addends[0]
        column, subject = schema.columns[place], subject or self.subject(schema)
        if self.is_score or category is None:
            cut = digits(self.cut) if self.is_score else column.spell(self.cut)
            return f"{subject} {'≤' if negated else '>'} {cut}"
        if column.query:
            return _proved(column, negated == (category == 1))
        return f"{subject} is {'not ' * negated}{shown(column.spell(category))}"

    def literal(self, schema: Schema) -> Literal:
        def arguments(addend: Addend) -> str:
            column = schema.columns[addend.column]
            category = [] if addend.category is None else [column.spell(addend.category)]
            return ",".join(map(quote, [column.name, *category]))

        first, cut = self.addends[0], numeral(self.cut)
        if self.is_score:
            terms = ",".join(f"points({arguments(a)},{numeral(a.points)})" for a in self.addends)
            goal = f"score_above(State,[{terms}],{cut})"
        elif first.category is None:
            column = schema.columns[first.column]
            cut = quote(column.spell(self.cut)) if column.date else cut
            goal = f"above(State,{arguments(first)},{cut})"
        else:
            goal = f"equals(State,{arguments(first)})"
        label = Term([self.words(schema)])
        return Literal(read_term(goal), label, 0.0, schema.keys(self.columns), 0)


def _proved(column: Column, negated: bool) -> str:
    """A query's column holds `no` or `yes`. Brackets show how far its variables reach."""
    return "not " * negated + (f"({column.name})" if ", " in column.name else column.name)


def read_test(goal: Term, schema: Schema) -> Test | None:
    """Parse a goal as a built-in test. None if it is not one, and so must be a user's test."""

    def addend(name: Term, category: Term | None = None, points: str = "1") -> Addend:
        place = schema.places[unquote(name)]
        categories = schema.columns[place].categories
        if categories and category is None:
            raise ValueError("a category is no number")
        code = None if category is None else (categories or ()).index(unquote(category))
        return Addend(place, code, float(points))

    try:
        match goal.frame[0], goal.arguments[1:]:
            case "above(", (name, cut):
                days = day(unquote(cut)) if schema.columns[addend(name).column].date else None
                return Test((addend(name),), float(cut.text) if days is None else days)
            case "equals(", (name, category):
                return Test((addend(name, category),))
            case "score_above(", (terms, cut):
                if len(parts := [term.arguments for term in terms.arguments]) < 2:
                    raise ValueError("it would print as a plain test, without its points")
                addends = (addend(p[0], p[1] if p[2:] else None, p[-1].text) for p in parts)
                return Test(tuple(addends), float(cut.text))
    except (LookupError, ValueError):
        raise CsrlError(f"{goal} is not a test of the table's columns.") from None
    return None


def negated(literal: Literal, schema: Schema) -> Literal:
    opposite = negation([literal])
    if test := read_test(literal.goal, schema):
        return structs.replace(opposite, label=Term([test.words(schema, True)]))
    return opposite


def plain_tests(schema: Schema, values: Floats) -> Iterator[Test]:
    """A test for each category, and for a few round thresholds of each numeric column."""
    for place, column in enumerate(schema.columns):
        known = values[:, place][~np.isnan(values[:, place])]
        if column.categories is None:
            yield from (Test((Addend(place),), cut) for cut in choose_cuts(known.tolist(), CUTS))
        elif len(seen := np.unique(known).astype(int).tolist()) > 1:
            for category in seen[1:] if len(seen) == 2 else seen:
                yield Test((Addend(place, category),))


def offer(literal: Literal, family: str) -> Candidate:
    """A test as a candidate. All thresholds on one column or score have the same `family`."""
    uses = tuple(key for key, _ in literal.keys)
    return Candidate(
        (literal,), (), Mode("test", literal.goal, literal.label, (), 0, uses, 0, family, "")
    )


def offers(tests: Iterable[Test], schema: Schema, values: Floats) -> list[tuple[Candidate, Truths]]:
    """Each test as a candidate for the learner, with the rows in which it holds."""
    return [(offer(t.literal(schema), t.subject(schema)), t.holds(values)) for t in tests]


def value_term(column: Column, value: float) -> str:
    return quote(column.spell(value)) if column.categories else numeral(value).removesuffix(".0")
