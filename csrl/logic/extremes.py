"""Conditions that pick the action with the least or the most of a number.

They need no new kind of goal. `run(Job) with the least due(Job)` is

    due(State,Job,N), \\+ (legal_action(State,run(Job2)), due(State,Job2,N2), N2 < N)

so every runner bills it for each action that it compares.
"""

from collections.abc import Iterator
from dataclasses import replace

from csrl.logic.bias import Bias, Candidate, fresh_variable
from csrl.logic.cuts import NumberQuery, reading_query
from csrl.logic.labels import EXTREMES
from csrl.logic.literals import LEGAL, Body, Literal, conjunction, negation, variables
from csrl.logic.terms import ACTION, Term, Variable, joined


def extremes(bias: Bias, query: NumberQuery, among: Body = ()) -> Iterator[Candidate]:
    """The least and the most, among the actions that pass some tests with no new variable.

    There are none unless the number depends on the action, by way of one shape or directly.
    """
    candidate, number = query
    literals = (*among, *candidate.literals)
    if (action := _action_of(bias, (replace(candidate, literals=literals), number))) is None:
        return
    filter_ = Candidate(among), ACTION
    if among and not action == _action_of(bias, query) == _action_of(bias, filter_):
        return
    taken, copies = [*bias.scope, *candidate.new], dict[Variable, Variable]()
    for variable in (*action.variables, *candidate.new):
        copies[variable] = fresh_variable([*taken, *copies.values()], variable.type)
    other = LEGAL.goal.substitute({ACTION: action.substitute(copies)})
    rival = [Literal(other, other), *(each.substitute(copies) for each in literals)]
    for operator in EXTREMES:
        beats = joined([copies[number], number], operator)
        whole = conjunction([*literals, negation([*rival, Literal(beats, beats)])])
        yield Candidate((whole,), (), candidate.mode, (*candidate.new, *copies.values()))


def _action_of(bias: Bias, query: NumberQuery) -> Term | None:
    """The action as a query sees it: its shape, or the variable Action."""
    goals = reading_query(bias, query)
    roots = goals[: len(goals) - len(query[0].literals)]
    views = [root.shape for root in roots if root.shape]
    views += [ACTION] * (ACTION in variables(query[0].literals))
    of_action = {ACTION, *variables(root for root in roots if root.shape)}
    if len(views) != 1 or of_action & {*variables(root for root in roots if not root.shape)}:
        return None
    return views[0]
