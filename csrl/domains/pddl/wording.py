"""Rules in a PDDL domain's own words."""

from collections.abc import Iterator, Sequence

from csrl.domains.pddl import vocabulary as forms
from csrl.domains.pddl.subsumption import Draft
from csrl.domains.pddl.task import EQUALS, OBJECT, Atom, Schema, Types
from csrl.domains.pddl.vocabulary import Vocabulary, type_name
from csrl.logic.bias import Bias, fresh_variable
from csrl.logic.literals import LEGAL, Body, Literal, equality, negation, simple_literals, variables
from csrl.logic.terms import ACTION, STATE, Term, Variable, joined
from csrl.logic.values import atom, functor, operand, unquote


def as_body(words: Vocabulary, bias: Bias, draft: Draft) -> Body:
    """The tests that find objects come before the action, and those that check them after it."""
    modes = {functor(mode.goal): mode for mode in bias.declared.modes}
    checks = {t.name for t in words.tests.values() if t.form in (forms.WAY, forms.NEARER_BY)}

    def terms(own: Atom) -> list[Term]:
        return [Variable(f"X{n[1:]}") if n[0] == "?" else Term([operand(n)]) for n in own.arguments]

    def literal(own: Atom) -> Literal:
        if own.name == EQUALS:
            test = equality(*terms(own))
        else:
            goal = joined([STATE, *terms(own)], ",", f"{atom(own.name)}(", ")")
            test = bias.instance(modes[own.name], goal)
        return test if own.holds else negation([test])

    name = words.actions[draft.action.name]
    action = joined(terms(draft.action), ",", f"{atom(name)}(", ")")
    shape = equality(ACTION, action if draft.action.arguments else Term([operand(name)]))
    finding = [a for a in draft.atoms if a.holds and a.name not in {EQUALS, *checks}]
    checking = [each for each in draft.atoms if each not in finding]
    body = (shape, *map(literal, finding), LEGAL, *map(literal, checking))
    return tuple(each.substitute(typed_names(words, body)) for each in body)


def typed_names(words: Vocabulary, literals: Sequence[Literal]) -> dict[Variable, Variable]:
    """Each variable's new name: that of the narrowest type among the places that it fills."""
    types: dict[Term, Types] = {}
    for term, own in _filled(words, literals):
        if words.model.implies(own, types.get(term, OBJECT)):
            types[term] = own
    names, kinds = dict[Variable, Variable](), dict(_kinds(words, literals))
    kept = [each for each in variables(literals) if each not in types]
    for variable in (each for each in variables(literals) if each in types):
        is_typed = types[variable] != OBJECT or variable not in kinds
        stem = (type_name(types[variable]) if is_typed else kinds[variable]).replace("-", "_")
        names[variable] = Variable(
            fresh_variable([*kept, *names.values()], stem).text, variable.type
        )
    return names


def _kinds(words: Vocabulary, literals: Sequence[Literal]) -> Iterator[tuple[Term, str]]:
    """A domain without types says what an object is by a fact that never changes: (ball ?b)."""
    model = words.model
    kinds = {n for n, places in model.predicates.items() if len(places) == 1} - model.fluents
    tests = {words.name(each): each for each in kinds}
    for literal in literals:
        if kind := tests.get(functor(literal.goal) or ""):
            yield literal.goal.arguments[1], kind
        elif (schema := _schema(words, literal)) and literal.shape:
            terms = dict(zip(schema.parameters, literal.shape.arguments, strict=False))
            own = (a for a in reversed(schema.atoms) if a.holds and a.name in kinds)
            yield from ((terms[a.arguments[0]], a.name) for a in own if a.arguments[0] in terms)


def _schema(words: Vocabulary, literal: Literal) -> Schema | None:
    name = literal.shape and (functor(literal.shape) or unquote(literal.shape))
    return next((each for each in words.model.schemas if words.actions[each.name] == name), None)


def _filled(words: Vocabulary, literals: Sequence[Literal]) -> Iterator[tuple[Term, Types]]:
    tests = {test.name: test for test in words.tests.values()}
    for literal in simple_literals(literals):
        if (schema := _schema(words, literal)) and literal.shape:
            yield from zip(literal.shape.arguments, schema.parameters.values(), strict=False)
        elif test := tests.get(functor(literal.goal) or ""):
            yield from zip(literal.goal.arguments[1:], words.places(test), strict=False)
