"""An oracle for every runner: a rule list interpreted literal by literal, with backtracking."""

import operator
from collections.abc import Callable, Iterable, Iterator, Sequence
from math import inf
from typing import NamedTuple

from csrl.logic.literals import LEGAL, Body, Kind, Literal
from csrl.logic.terms import ACTION, Bindings, Term, Variable, resolve, unify

ROUNDING = 1e-12
"""Prices that add up to the budget fit in it, although 0.1 + 0.2 > 0.3."""
ORDERS = {
    ">": operator.gt,
    ">=": operator.ge,
    "<": operator.lt,
    "=<": operator.le,
    "=:=": operator.eq,
}

Solve = Callable[[Term], Iterable[Term]]
"""Gives the instances of a goal that hold in the state, which stays the variable State."""


class Choice(NamedTuple):
    action: Term
    units: float
    rule: int | None
    """The rule that decided, from 1."""


class Actions(NamedTuple):
    listed: Sequence[Term]
    """In the domain's fixed order, which a goal about some other legal action follows."""
    shuffled: Sequence[Term]
    """In the order in which this decision tries them."""


class UnaffordableError(Exception):
    pass


class Meter:
    """The bill of one decision. No call is run twice, and no key is paid for twice."""

    def __init__(self, solve: Solve, budget: float) -> None:
        self.solve, self.budget, self.units = solve, budget, 0.0
        self._answers: dict[Term, list[Term]] = {}
        self._keys: set[tuple[str, float]] = set()

    def ask(self, test: Literal, goal: Term) -> list[Term]:
        # Two calls are the same if they differ only in the names of their outputs.
        call = goal.substitute({v: Variable(f"_{i}") for i, v in enumerate(goal.variables)})
        if call not in self._answers:
            # A teacher's one payment serves all the actions.
            is_paid = test.teaches and any(each.frame == call.frame for each in self._answers)
            due = test.cost * (not is_paid) + sum(
                key[1] for key in test.keys if key not in self._keys
            )
            if self.units + due > self.budget * (1 + ROUNDING):
                raise UnaffordableError
            self.units += due
            self._keys.update(test.keys)
            self._answers[call] = list(self.solve(goal))
        return self._answers[call]


def decide(rules: Sequence[Body], actions: Actions, solve: Solve, budget: float = inf) -> Choice:
    """The first rule that some action passes decides."""
    meter = Meter(solve, budget)
    for number, body in enumerate(rules, 1):
        try:
            for bindings in _prove(body, {}, actions, meter):
                return Choice(resolve(ACTION, bindings), meter.units, number)
        except UnaffordableError:
            continue
    return Choice(actions.shuffled[0], meter.units, None)


def decide_by_tree(tree, order, solve):
    """The first action of the highest value, and the units paid to sort them all."""
    meter, queries = Meter(solve, inf), tree.queries()

    def value(action):
        index = 0
        while index in queries:
            proof = next(
                _prove(queries[index], {ACTION: action}, Actions(order, order), meter), None
            )
            index = tree.nodes[index].no if proof is None else tree.nodes[index].yes
        return tree.nodes[index].value

    return max(order, key=value), meter.units


def _prove(
    body: Sequence[Literal], bindings: Bindings, actions: Actions, meter: Meter
) -> Iterator[Bindings]:
    if not body:
        yield bindings
        return
    literal, goal = body[0], resolve(body[0].goal, bindings)
    proofs: Iterable[Bindings | None]
    match literal.kind:
        case Kind.TEST:
            proofs = (unify(goal, answer, bindings) for answer in meter.ask(literal, goal))
        case Kind.LEGAL:
            order = actions.shuffled if literal.goal == LEGAL.goal else actions.listed
            proofs = (unify(goal.arguments[1], action, bindings) for action in order)
        case Kind.COMPARISON:
            proofs = [_compare(goal, bindings)]
        case Kind.SUM:
            proofs = [_add_up(goal, bindings)]
        case Kind.CONJUNCTION:
            proofs = _prove(literal.parts, bindings, actions, meter)
        case Kind.ONCE:
            proofs = [next(_prove(literal.parts, bindings, actions, meter), None)]
        case Kind.NEGATION:
            holds = next(_prove(literal.parts, bindings, actions, meter), None) is not None
            proofs = [] if holds else [bindings]
    for proof in proofs:
        if proof is not None:
            yield from _prove(body[1:], proof, actions, meter)


def _compare(goal: Term, bindings: Bindings) -> Bindings | None:
    left, right = goal.arguments
    match goal.frame[1]:
        case "=":
            return unify(left, right, bindings)
        case "\\=":
            holds = unify(left, right, bindings) is None
        case sign:
            holds = ORDERS[sign](float(left.text), float(right.text))
    return bindings if holds else None


def _add_up(goal: Term, bindings: Bindings) -> Bindings | None:
    """Python's own parser reads the sum, whose variables are numbers by now."""
    total, _, text = goal.text.partition(" is ")
    value = float(eval(text, {"inf": inf}))
    return {**bindings, Variable(total): Term([repr(value)])} if abs(value) < inf else None
