"""Tests that compare a number with a cut, for the variables of type `number`."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import lru_cache
from math import ceil, floor, log10
from typing import NamedTuple

import numpy as np
from msgspec import structs

from csrl.common.arguments import LARGEST
from csrl.logic.bias import Bias, Candidate
from csrl.logic.labels import ends_in_variable, number_label
from csrl.logic.literals import NUMBER, Body, Kind, Literal, conjunction, variables
from csrl.logic.plan import needed_roots
from csrl.logic.terms import Term, Variable, joined
from csrl.logic.values import constant, number_term

NumberQuery = tuple[Candidate, Variable]
"""The tests that find a number, and its variable. A number in scope needs none."""


def readings(bias: Bias, candidates: Iterable[Candidate]) -> Iterator[NumberQuery]:
    yield from ((Candidate(()), variable) for variable in bias.scope if variable.type == NUMBER)
    for candidate in candidates:
        *earlier, last = candidate.literals
        for variable in candidate.new if last.kind is Kind.TEST else ():
            is_found_last = variable in last.goal.variables and variable not in variables(earlier)
            if variable.type == NUMBER and is_found_last:
                yield candidate, variable


def reading_query(bias: Bias, reading: NumberQuery) -> Body:
    candidate, variable = reading
    literals = candidate.literals
    return (*needed_roots(bias.roots, [*literals, Literal(variable, variable)]), *literals)


def with_cut(reading: NumberQuery, operator: str, cut: float) -> Candidate:
    """The last test and the comparison become one literal, shown as `speed(X) > 3`."""
    (candidate, variable), number = reading, number_term(cut)
    goal = joined([variable, Term([f" {number}"])], operator)
    comparison = Literal(goal, joined([variable, number], f" {operator} "))
    both = conjunction([*candidate.literals[-1:], comparison])
    if candidate.literals and ends_in_variable(label := candidate.literals[-1].label):
        shorter = joined([number_label(label), number], f" {operator} ")
        both = structs.replace(both, label=shorter) if label.arguments[-1] == variable else both
    return replace(candidate, literals=(*candidate.literals[:-1], both))


class Cut(NamedTuple):
    query: Body
    number: Variable
    operator: str
    value: float


@lru_cache(maxsize=1 << 14)
def as_cut(query: Body) -> Cut | None:
    """The inverse of `with_cut`: the query that finds a number, and what it is compared with."""
    if not query or query[-1].kind is not Kind.CONJUNCTION or len(query[-1].parts) != 2:
        return None
    test, comparison = query[-1].parts
    if comparison.kind is not Kind.COMPARISON or comparison.goal.frame[1] not in (">", "=<"):
        return None
    number, value = comparison.goal.arguments
    if not isinstance(number, Variable) or value.variables:
        return None
    return Cut((*query[:-1], test), number, comparison.goal.frame[1], constant(value))


def choose_cuts(values: Sequence[float], count: int) -> list[float]:
    """Up to so many round numbers, which part the values into groups of about equal size."""
    ordered = np.sort(values)
    finite = ordered[np.abs(ordered) < LARGEST]
    beyond = 2 * np.abs(finite).max(initial=0) + 1  # stands for infinity, so that a cut can show it
    ordered = np.clip(ordered, -beyond, beyond)
    distinct = np.unique(ordered)
    if len(distinct) <= count + 1:
        lows, highs = distinct[:-1], distinct[1:]
    else:
        edges = ordered[((np.arange(count + 1) + 0.5) / (count + 1) * len(ordered)).astype(int)]
        edges = np.unique([*edges, *distinct[[0, -1]]] if np.ptp(edges) == 0 else edges)
        lows, highs = edges[:-1], edges[1:]
    return [_roundest(float(low), float(high)) for low, high in zip(lows, highs, strict=True)]


def _roundest(low: float, high: float) -> float:
    """The number with the fewest digits that is at least `low` and below `high`."""
    coarsest = -ceil(log10(max(abs(low), abs(high)))) - 1
    for digits in range(coarsest, min(1 - floor(log10(high - low)), coarsest + 18) + 1):
        for cut in (round((low + high) / 2, digits), round(low, digits)):
            if low <= cut < high:
                return cut + 0.0  # and not -0.0
    return low
