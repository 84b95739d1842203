"""A protocol that was learned from examples, as first-order clauses."""

from collections.abc import Iterator
from itertools import count
from typing import Any

from csrl.domains.examples.knowledge import VALUE
from csrl.domains.table.running import Condition, Protocol
from csrl.domains.table.tests import read_test
from csrl.logic.reader import NOT, read_term
from csrl.logic.terms import STATE, Variable
from csrl.logic.values import numeral, quote
from csrl.policies.model import Model
from csrl.policies.schema import Keys, Schema


def parts(model: Model, schema: Schema) -> dict[str, Any]:
    """What the template needs."""
    protocol, rules = Protocol(model.policy, schema), []
    for answer, conditions in zip(protocol.answers, protocol.conditions, strict=True):
        numbers = count(1)
        goals = (
            g for each in conditions for g in _goals(each, schema, model.policy.budget, numbers)
        )
        rules.append((schema.answers[answer], list(goals)))
    has_arguments = any(each.query.startswith(f"{STATE}=") for each in schema.columns)
    return {"rules": rules, "has_arguments": has_arguments}


def price_list(keys: Keys) -> str:
    return f"[{', '.join(f'{quote(key)}-{numeral(price)}' for key, price in keys)}]"


def _goals(
    condition: Condition, schema: Schema, budget: float | None, numbers: Iterator[int]
) -> Iterator[str]:
    test = read_test(condition.test.goal, schema)
    assert test
    if budget is not None:
        yield f"affords({price_list(condition.test.keys)}, {numeral(budget)})"
    total = []
    for place, category, points in test.addends:
        column, number = schema.columns[place], next(numbers)
        query = read_term(f"({column.query})")
        # Each query has variables of its own.
        own = {
            v: Variable(f"{v}_{number}") for v in query.variables if v.text not in ("State", "_")
        }
        goal = query.substitute(own).text
        if category is None:
            yield f"measure({VALUE}_{number}, {goal}, {numeral(column.typical)}, Number{number})"
        elif test.is_score:
            yield f"one_if({(NOT + ' ') * (category == 0)}{goal}, Number{number})"
        else:
            yield f"\\+ {goal}" if condition.negated == (category == 1) else f"once({goal})"
            return
        total.append(f"({numeral(points)}) * " * test.is_score + f"Number{number}")
    yield f"{' + '.join(total)} {'=<' if condition.negated else '>'} {numeral(test.cut)}"
