"""Prolog terms as trees. Text is read into them at the edge, and written back unchanged."""

from collections.abc import Iterable, Mapping
from itertools import chain, zip_longest


class Term:
    """Its arguments, and the text around them: move(X,Y) has the frame ("move(", ",", ")").

    Keeping the text, and not a functor, spares Python the operators that a user's files declare.
    """

    def __init__(self, frame: Iterable[str], arguments: Iterable["Term"] = ()) -> None:
        self.frame, self.arguments = tuple(frame), tuple(arguments)
        pieces = zip_longest(self.frame, [each.text for each in self.arguments], fillvalue="")
        self.text: str = "".join(chain(*pieces))
        self.variables: tuple[Variable, ...] = variables_of(self.arguments)
        """Each once, in the order of the text."""

    def __str__(self) -> str:
        return self.text

    def __repr__(self) -> str:
        return f"<{self.text}>"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Term) and self.text == other.text

    def __hash__(self) -> int:
        return hash(self.text)

    def substitute(self, bindings: "Bindings") -> "Term":
        if bindings.keys().isdisjoint(self.variables):
            return self
        return Term(self.frame, [argument.substitute(bindings) for argument in self.arguments])


class Variable(Term):
    def __init__(self, name: str, type: str = "") -> None:
        super().__init__([name])
        self.type, self.variables = type, (self,)

    def substitute(self, bindings: "Bindings") -> Term:
        return bindings.get(self, self)


Bindings = Mapping[Variable, Term]


def variables_of(terms: Iterable[Term]) -> tuple[Variable, ...]:
    return tuple(dict.fromkeys([variable for term in terms for variable in term.variables]))


def joined(terms: Iterable[Term], separator: str, before: str = "", after: str = "") -> Term:
    arguments = tuple(terms)
    return Term([before, *[separator] * (len(arguments) - 1), after], arguments)


def resolve(term: Term, bindings: Bindings) -> Term:
    while any(variable in bindings for variable in term.variables):
        term = term.substitute(bindings)
    return term


def unify(one: Term, other: Term, bindings: Bindings | None) -> Bindings | None:
    """The bindings, extended so that the terms are equal. None if they cannot be."""
    if bindings is None:
        return None
    one, other = resolve(one, bindings), resolve(other, bindings)
    if one.text.strip() == other.text.strip():
        return bindings
    for variable, value in ((one, other), (other, one)):
        if isinstance(variable, Variable):
            return {**bindings, variable: value}
    if one.frame != other.frame:
        return None
    for pair in zip(one.arguments, other.arguments, strict=True):
        bindings = unify(*pair, bindings)
    return bindings


STATE, ACTION = Variable("State"), Variable("Action", "action")
