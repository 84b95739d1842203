"""Rules rewritten to find their actions quickly, as a database would run them."""

from collections.abc import Sequence
from itertools import chain, count

from csrl.domains.pddl import vocabulary as forms
from csrl.domains.pddl.ordering import Goal, Sizes, cheapest_first, independent
from csrl.domains.pddl.task import EQUALS
from csrl.domains.pddl.vocabulary import Vocabulary
from csrl.logic.literals import LEGAL, TRUE, Body, Kind, Literal, negation, once, variables
from csrl.logic.terms import ACTION, STATE, Term, Variable, joined
from csrl.logic.values import functor, quote, unquote


class Rewriter:
    """Joins a rule's free tests with its action's preconditions, in the cheapest order."""

    def __init__(self, words: Vocabulary, sizes: Sizes) -> None:
        self.words, self.sizes = words, sizes
        moving = {t.name: t.form for t in words.tests.values() if t.about in words.movements}
        moving = {
            name: form for name, form in moving.items() if form in (forms.WAY, forms.NEARER_BY)
        }
        self._relations = {test.name for test in words.tests.values()} - moving.keys()
        self._nearer = {name for name, form in moving.items() if form == forms.NEARER_BY}
        self._copies = count()
        self._schemas = {words.actions[each.name]: each for each in words.model.schemas}

    def rewrite(self, body: Body) -> Body:
        shape = next((literal for literal in body if literal.shape), None)
        if shape is None or shape.shape is None:
            return body
        rest = [each for each in body if each.goal not in (shape.goal, LEGAL.goal, TRUE.goal)]
        # From the first test that is paid or takes the whole action, the order must not change.
        first = next(
            (i for i, t in enumerate(rest) if t.units or ACTION in t.goal.variables), len(rest)
        )
        name = functor(shape.shape) or unquote(shape.shape)
        schema = self._schemas[name]
        given = dict(zip(schema.parameters, shape.shape.arguments, strict=True))
        needs = []
        for test, arguments, holds in self.words.conditions(schema.atoms, schema.parameters):
            terms = [given.get(each) or Term([quote(each)]) for each in arguments]
            goal = joined([STATE, *terms], ",", f"{test}(", ")")
            needs += [Literal(goal, goal)] if holds and test != EQUALS else []
        ordered, waiting = self._ordered([*needs, *rest[:first]], set(), [shape, *rest[first:]])
        return (shape, *ordered, LEGAL, *waiting, *rest[first:])

    def _ordered(
        self, literals: Sequence[Literal], bound: set[str], others: Sequence[Literal]
    ) -> tuple[list[Literal], list[Literal]]:
        """The literals in order, and those that must wait. `others` are the rest of the rule."""
        tests = [*others, *(each for each in literals if each.kind is not Kind.NEGATION)]
        shared = bound | {variable.text for variable in variables(tests)}
        # A move's target must not depend on where the mover stands, or it could go to and fro.
        steps = (each.goal for each in literals if functor(each.goal) in self._nearer)
        late = {end.text for goal in steps for end in goal.arguments[-3:-1]}
        goals = [self._goal(each, shared) for each in literals]
        goals = [each._replace(is_late=not late.isdisjoint(each.variables)) for each in goals]
        ordered, waiting = cheapest_first(goals, bound, self.sizes)
        later = [*others, *(goal.item for goal in waiting)]
        needed = {variable.text for variable in variables(later)}
        return self._nested(ordered, bound, needed), [goal.item for goal in waiting]

    def _nested(
        self, goals: Sequence[Goal[Literal]], bound: set[str], needed: set[str]
    ) -> list[Literal]:
        """Goals that share no unbound variable are proved apart, so none is retried in vain."""
        checks, searches = list[Literal](), list[list[Literal]]()
        for first, *rest in independent(goals, bound):
            literal = first.item
            if literal.kind is Kind.NEGATION:
                parts = [each for each in literal.parts if each != TRUE]
                literal = negation([*chain(*self._ordered(parts, bound, []))])
            group = [literal, *self._nested(rest, bound | {*first.variables}, needed)]
            new = {name for goal in (first, *rest) for name in goal.variables} - bound - {""}
            if new.isdisjoint(needed):
                checks.append(once(group) if new else literal)  # another answer changes nothing
                continue
            if searches:  # if it has no answer, those of the earlier groups need not be tried
                copies = {
                    v: Variable(f"{v}_{next(self._copies)}")
                    for v in variables(group)
                    if v.text in new
                }
                checks.append(once([each.substitute(copies) for each in group]))
            searches.append(group)
        return [*checks, *chain(*searches)]

    def _goal(self, literal: Literal, shared: set[str]) -> Goal[Literal]:
        goal = literal.goal
        if literal.kind is Kind.TEST and functor(goal) in self._relations:
            names = (each.text if isinstance(each, Variable) else "" for each in goal.arguments[1:])
            return Goal(literal, tuple(names), functor(goal))
        own = (each.text for each in goal.variables if each != STATE)
        return Goal(literal, tuple(each for each in own if each in shared), None)
