"""Rules that answer with a column's value, such as a cheap model's prediction.

answer_in(State, 'small', Action)
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from csrl.common.errors import CsrlError
from csrl.common.statistics import Floats
from csrl.domains.table.cases import Cases, Indices
from csrl.domains.table.cells import match, number
from csrl.logic.literals import Literal
from csrl.logic.reader import read_term
from csrl.logic.terms import ACTION, Term
from csrl.logic.values import functor, quote, unquote
from csrl.policies.schema import Schema

NAME = "answer_in"
NO_ANSWER = -1


class Relay(NamedTuple):
    column: int
    answers: dict[float, int]
    """For each of the column's values that is an answer, which one."""

    @classmethod
    def of(cls, schema: Schema, place: int) -> "Relay":
        column = schema.columns[place]
        if column.categories is not None:
            named = ((code, match(c, schema.answers)) for code, c in enumerate(column.categories))
            return cls(place, {code: schema.answers.index(name) for code, name in named if name})
        numbers = ((number(name), index) for index, name in enumerate(schema.answers))
        return cls(place, {n: index for n, index in numbers if n is not None and not column.date})

    def said(self, values: Floats) -> Indices:
        """The answer in each row, or NO_ANSWER."""
        distinct, which = np.unique(values[:, self.column], return_inverse=True)
        return np.array([self.answers.get(each, NO_ANSWER) for each in distinct], np.intp)[which]

    def halves_the_mistakes(self, cases: Cases) -> bool:
        """Of the commonest class as an answer. A model's prediction does, and a symptom seldom."""
        wrong = np.count_nonzero(self.said(cases.filled) != cases.truth)
        return bool(wrong < (len(cases) - np.bincount(cases.truth).max()) / 2)

    def literal(self, schema: Schema) -> Literal:
        goal = read_term(f"{NAME}(State,{quote(schema.columns[self.column].name)},Action)")
        label = Term([f"the value of {schema.title(self.column)}"])
        return Literal(goal, label, 0.0, schema.keys([self.column]), 0)


def read_relay(goal: Term, schema: Schema) -> Relay | None:
    if functor(goal) != NAME:
        return None
    if goal.arguments[2:] != (ACTION,) or unquote(goal.arguments[1]) not in schema.places:
        raise CsrlError(f"{goal} does not name a column of the table.")
    return Relay.of(schema, schema.places[unquote(goal.arguments[1])])


def predictors(cases: Cases) -> Iterator[Relay]:
    """The columns that give the true class in most cases, and more often than any one class does.

    With two classes any flag might, so there it must share a fee, as with a model's confidence.
    """
    schema, commonest = cases.schema, np.bincount(cases.truth).max() / len(cases)
    for place, column in enumerate(schema.columns):
        shares = sum(not set(column.needs).isdisjoint(each.needs) for each in schema.columns) > 1
        if (relay := Relay.of(schema, place)).answers and (len(schema.classes) > 2 or shares):
            right = np.mean(relay.said(cases.filled) == cases.truth)
            yield from [relay] * bool(right > max(commonest, 0.5))
