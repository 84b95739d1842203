"""The order in which tests are asked, which is the order in which they are paid for.

A learned rule asks its root goals, takes the legal actions of its shape in random order, and asks
of each its free conditions and then its paid ones, as they were given. The fit bills that plan, and
the other runners and the exports run the body that `plan` writes.
"""

from collections.abc import Sequence
from itertools import chain, pairwise
from typing import NamedTuple

from csrl.logic.bias import Bias, Candidate, fresh_variable
from csrl.logic.literals import LEGAL, TRUE, Body, Kind, Literal, negation, once, variables
from csrl.logic.terms import ACTION, STATE, Variable, unify


class Condition(NamedTuple):
    """A test of a state and an action. No other condition sees its new variables."""

    candidate: Candidate
    negated: bool = False


def plan(conditions: Sequence[Condition], bias: Bias) -> Body:
    opening, closing, asked = _parts(conditions, bias)
    unknown = set(bias.scope).difference(variables(root for root in opening if not root.shape))
    # A free test of the state alone can spare listing the actions.
    ahead = [each for each in asked if not _paid(each) and unknown.isdisjoint(variables(each))]
    behind = [each for each in asked if each not in ahead]
    return _written((*opening, *chain(*ahead), LEGAL, *closing, *chain(*behind)), bias)


def binding_plan(conditions: Sequence[Condition], bias: Bias) -> Body:
    """The same rule with the tests that can find the action ahead of legal_action/2.

    That spares listing the actions, but takes the first that passes and not one at random.
    A paid test never overtakes another test, and none is left to be paid for in the new order.
    """
    opening, closing, waiting = _parts(conditions, bias)
    shapes = [literal for literal in opening if literal.shape]
    bound = {STATE, *variables(literal for literal in opening if literal not in shapes)}
    parts = set(variables(shapes)) - {ACTION} if shapes else {ACTION}
    ahead: list[Literal] = []

    def can_go_ahead(literals: Body) -> bool:
        known = set(bound)
        for literal in literals:
            unbound = set(literal.goal.variables).intersection(bias.scope) - known
            if not unbound <= parts or (unbound and not _binds(literal, unbound, bias)):
                return False
            known |= unbound
        return not _paid(literals) or literals is waiting[0]

    while choices := [literals for literals in waiting if can_go_ahead(literals)]:
        surest = min(choices, key=lambda literals: len(set(variables(literals)) - bound))
        waiting.remove(surest)
        ahead += surest
        bound |= set(variables(surest))
    if any(map(_paid, waiting)) or parts.isdisjoint(bound):
        return plan(conditions, bias)
    body = (*opening, *ahead, LEGAL, *closing, *chain(*waiting))
    return _written(_without_aliases(body, ahead, parts), bias)


def kept_apart(body: Body, bias: Bias) -> Body:
    """With `true` wherever two tests would be read, and billed, as one declared conjunction."""
    firsts = [mode.goal.arguments[0] for mode in bias.modes if mode.goal.frame[0] == "("]
    spaced = [body[0]]
    for literal, following in pairwise(body):
        may_join = any(unify(first, literal.goal, {}) is not None for first in firsts)
        spaced += [TRUE, following] if may_join and following not in (LEGAL, TRUE) else [following]
    return tuple(spaced)


def needed_roots(roots: Sequence[Literal], literals: Sequence[Literal]) -> Body:
    """The roots that introduce the variables of the literals, and those that they need in turn."""
    wanted = set(variables(literals))
    needed = []
    for position, root in reversed(list(enumerate(roots))):
        if wanted & set(root.goal.variables).difference(
            variables(roots[:position]), [STATE, ACTION]
        ):
            needed.append(root)
            wanted.update(root.goal.variables)
    return tuple(reversed(needed))


def query(roots: Sequence[Literal], above: Sequence[Literal], test: Literal) -> Body:
    """What decides a test in a tree: itself, and the roots and the yes-edges linked to it.

    The other yes-edges hold whatever the test binds, so proving them again would change nothing.
    """
    fixed = {STATE, ACTION, *variables(roots)}
    linked = [test]
    while more := [
        edge
        for edge in above
        if edge not in linked and set(edge.goal.variables).intersection(variables(linked)) - fixed
    ]:
        linked += more
    literals = [*(edge for edge in above if edge in linked), test]
    return tuple(dict.fromkeys([*needed_roots(roots, literals), *literals]))


def _parts(conditions: Sequence[Condition], bias: Bias) -> tuple[Body, Body, list[Body]]:
    """The goals that come before the action, the roots that need it, and each condition."""
    shapes: list[Literal] = []
    asked: list[Body] = []
    taken = list(bias.scope)
    # Free tests that must hold go first: most fail, which spares asking the rest.
    for candidate, negated in sorted(
        conditions, key=lambda c: 2 if c.candidate.paid else c.negated
    ):
        literals = _renamed(candidate.literals, (*candidate.new, *candidate.local), taken)
        if negated:
            asked.append((negation(literals),))
        elif candidate.is_shape:
            shapes += literals
        else:  # going back for another proof of a chain would pay for more calls
            asked.append((once(literals),) if _paid(literals[1:]) else literals)
    tests = [test for each, _ in conditions if not each.is_shape for test in each.literals]
    early: list[Literal] = []
    late: list[Literal] = []
    of_action = {ACTION}
    for root in needed_roots(bias.roots, tests):
        if root.shape or of_action.intersection(root.goal.variables):
            of_action.update(set(root.goal.variables).difference(variables(early), [STATE]))
            (shapes if root.shape else late).append(root)
        else:
            early.append(root)
    return (*early, *dict.fromkeys(shapes)), tuple(late), asked


def _written(body: Body, bias: Bias) -> Body:
    """Its variables are numbered afresh, so that no rule begins with Block3."""
    named = variables(body)
    typed = [each for each in named if each.type and each != ACTION]
    return kept_apart(_renamed(body, typed, [each for each in named if not each.type]), bias)


def _renamed(literals: Body, old: Sequence[Variable], taken: list[Variable]) -> Body:
    """With a fresh name for each old variable. `taken` gains those names."""
    names = {}
    for variable in old:
        taken.append(fresh := fresh_variable(taken, variable.type))
        if fresh != variable:
            names[variable] = fresh
    return tuple(literal.substitute(names) for literal in literals) if names else literals


def _paid(literals: Sequence[Literal]) -> bool:
    return any(literal.units > 0 for literal in literals)


def _binds(literal: Literal, unbound: set[Variable], bias: Bias) -> bool:
    if literal.kind is Kind.COMPARISON:
        return literal.goal.frame[1] == "=" and len(unbound) == 1
    return literal.kind is Kind.TEST and bias.finds_for_free(literal, unbound)


def _without_aliases(body: Body, ahead: Sequence[Literal], parts: set[Variable]) -> Body:
    """move(X,Y), X=A reads better as move(A,Y)."""
    unbound = set(parts)
    for literal in ahead:
        found = unbound.intersection(literal.goal.variables)
        unbound -= found
        if literal.kind is Kind.COMPARISON and found:
            (part,), (other,) = found, set(literal.goal.variables) - found
            alias = {other: part} if part == ACTION else {part: other}
            rest = tuple(each.substitute(alias) for each in body if each != literal)
            later = [each.substitute(alias) for each in ahead if each != literal]
            return _without_aliases(rest, later, parts - {part})
    return body
