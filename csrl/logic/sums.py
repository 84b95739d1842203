"""Weighted sums and remainders. Each is itself a number, so it can be cut, or be least or most.

angle(State,N), spin(State,N2), Sum is N+0.3*N2
"""

from collections.abc import Mapping
from dataclasses import replace
from math import floor, log10

from csrl.logic.bias import Bias, Candidate, fresh_variable
from csrl.logic.cuts import NumberQuery
from csrl.logic.literals import Literal, remainder_of, sum_of
from csrl.logic.terms import Variable

SUM = "sum"
"""The type of a sum's variable."""


def can_add(query: NumberQuery) -> bool:
    """It is a variable in scope, or all that a single test finds."""
    candidate, number = query
    return len(candidate.literals) <= 1 and candidate.new in ((), (number,))


def weighted_sum(bias: Bias, weights: Mapping[NumberQuery, float]) -> NumberQuery:
    """One number with a weight of 1 is just that number."""
    if list(weights.values()) == [1]:
        return next(iter(weights))
    tests: list[Literal] = []
    new: list[Variable] = []
    addends: dict[Variable, float] = {}
    for (candidate, number), weight in weights.items():
        own = fresh_variable([*bias.scope, *new], number.type) if candidate.new else number
        tests += (each.substitute({number: own}) for each in candidate.literals)
        new += [own] * len(candidate.new)
        addends[own] = weight
    total = fresh_variable([*bias.scope, *new], SUM)
    mode = next((candidate.mode for candidate, _ in weights if candidate.mode), None)
    return Candidate((*tests, sum_of(total, addends)), (*new, total), mode), total


def remainder(bias: Bias, query: NumberQuery, period: int) -> NumberQuery:
    """A test of it holds at regular intervals, such as at every third age."""
    candidate, number = query
    rest = fresh_variable([*bias.scope, *candidate.new], SUM)
    literals = (*candidate.literals, remainder_of(rest, number, period))
    return replace(candidate, literals=literals, new=(*candidate.new, rest)), rest


def rounded(value: float, spread: float | None = None) -> float:
    """To two digits, of its own or of the spread of the values that it is compared with."""
    size = abs(value if spread is None else spread)
    return round(value, 1 - floor(log10(size))) + 0.0 if size else value
