"""Literals, of which rules and the splits of a tree are made."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from enum import Enum, auto
from math import isfinite
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from csrl.common.errors import CsrlError
from csrl.logic.reader import COMPARISONS, NOT, read_term
from csrl.logic.terms import ACTION, Bindings, Term, Variable, joined, variables_of
from csrl.logic.values import number_term

NUMBER = "number"
"""The type whose variables are compared with cuts."""
APART = ",true,"
"""Joins two goals so that they are not billed as one declared conjunction."""


class Kind(Enum):
    TEST = auto()
    """A call of a declared test or root goal."""
    LEGAL = auto()
    """legal_action/2, which lists the actions that fit what is bound."""
    COMPARISON = auto()
    SUM = auto()
    """Binds a variable to a weighted sum, Sum is A-0.5*B, or to a remainder of one number."""
    NEGATION = auto()
    ONCE = auto()
    """Only the first proof counts."""
    CONJUNCTION = auto()


class Literal(Struct, frozen=True, omit_defaults=True):
    goal: Term
    """Over the variables State and Action: forcedWin(State,Action,2)."""
    label: Term
    """As people read it: forcedWin(2)."""
    cost: float = 0.0
    keys: tuple[tuple[str, float], ...] = ()
    """The keys that it uses, each with its price."""
    level: int | None = None
    """None where it is no test: a root goal, say."""
    parts: tuple["Literal", ...] = ()
    """The literals under a negation, a once/1 or a conjunction. Their prices add up to its own."""
    gives_number: bool = False
    """The goal's last argument is a number that the test finds."""
    teaches: bool = False
    """It holds if a teacher would take the action. One payment serves all the actions."""
    gives_action: bool = False
    """That teacher is called without the action, and its first answer counts."""

    @property
    def kind(self) -> Kind:
        match self.goal.frame:
            case ("legal_action(", ",", ")"):
                return Kind.LEGAL
            case ("", operator, "") if operator in COMPARISONS:
                return Kind.COMPARISON
            case ("", first, _, *_) if first.startswith((" is ", " is-")):
                return Kind.SUM
            case (prefix, "") if prefix == NOT:
                return Kind.NEGATION
            case ("once(", ")"):
                return Kind.ONCE
        return Kind.CONJUNCTION if self.parts or self == TRUE else Kind.TEST

    @property
    def units(self) -> float:
        """What one call costs if none of its keys has been paid for."""
        return self.cost + sum(price for _, price in self.keys)

    @property
    def shape(self) -> Term | None:
        """move(X,Y), if the literal is Action=move(X,Y)."""
        if self.goal.frame == ("", "=", "") and self.goal.arguments[0] == ACTION:
            return self.goal.arguments[1]
        return None

    def substitute(self, bindings: Bindings) -> "Literal":
        goal, label = self.goal.substitute(bindings), self.label.substitute(bindings)
        parts = tuple(part.substitute(bindings) for part in self.parts)
        return replace(self, goal=goal, label=label, parts=parts)


Body = tuple[Literal, ...]
"""A rule's literals in the order of proof, which is also the order of paying."""

LEGAL = Literal(read_term("legal_action(State,Action)"), read_term("legal_action"))
TRUE = Literal(read_term("true"), read_term("true"))


def variables(literals: Iterable[Literal]) -> tuple[Variable, ...]:
    return variables_of(literal.goal for literal in literals)


def simple_literals(literals: Iterable[Literal]) -> Iterator[Literal]:
    """In order, with each compound literal replaced by those that it is made of."""
    for literal in literals:
        yield from simple_literals(literal.parts) if literal.parts else [literal]


def teachers_in(literals: Iterable[Literal]) -> list[Literal]:
    return [each for each in simple_literals(literals) if each.teaches]


def map_simple(change: Callable[[Literal], Literal], literal: Literal) -> Literal:
    """The literal with each of its simple literals changed."""
    if not literal.parts:
        return change(literal)
    parts = tuple(map_simple(change, part) for part in literal.parts)
    return literal if parts == literal.parts else COMPOUNDS[literal.kind](parts)


def equality(left: Term, right: Term) -> Literal:
    """Two numbers are compared by their values, since 1 = 1.0 fails in Prolog."""
    are_numbers = all(getattr(side, "type", "") == NUMBER for side in (left, right))
    goal = joined([left, right], "=:=" if are_numbers else "=")
    return Literal(goal, goal)


def sum_of(total: Variable, addends: Mapping[Variable, float]) -> Literal:
    signs = [
        f"{'-' if weight < 0 else '+'}{number_term(abs(weight))}*" for weight in addends.values()
    ]
    frame = [sign[0] if sign[1:] == "1*" else sign for sign in signs]
    goal = Term(["", f" is {frame[0].removeprefix('+')}", *frame[1:], ""], [total, *addends])
    return Literal(goal, goal)


def remainder_of(rest: Variable, number: Variable, period: int) -> Literal:
    goal = Term(["", " is floor(", f")mod {period}"], [rest, number])
    return Literal(goal, goal)


def period_of(literal: Literal) -> int | None:
    """The inverse of `remainder_of`. None for a weighted sum."""
    found = re.fullmatch(r" is floor\(\)mod ([1-9]\d*)", "".join(literal.goal.frame))
    return int(found[1]) if found else None


def addends(literal: Literal) -> list[tuple[float, Term]]:
    """The weights and the numbers of a sum."""
    found, (_, *signs, end) = [], literal.goal.frame
    for text, number in zip(signs, literal.goal.arguments[1:], strict=True):
        parts = re.fullmatch(
            r"(?:is)?([-+]*)(?:(\d[\d.]*(?:e[-+]?\d+)?)\*)?", text.replace(" ", "")
        )
        if end or not (parts and number.variables) or not isfinite(weight := float(parts[2] or 1)):
            raise CsrlError(f"{literal.goal} is not a weighted sum, such as Sum is A-0.5*B.")
        found.append((weight * (-1) ** parts[1].count("-"), number))
    return found


def conjunction(parts: Sequence[Literal]) -> Literal:
    if len(parts) == 1:
        return parts[0]
    goal = joined((part.goal for part in parts), APART, "(", ")")
    return _compound(goal, joined((part.label for part in parts), ", "), parts)


def negation(parts: Sequence[Literal]) -> Literal:
    inner = conjunction(parts)
    if inner.goal.frame == ("", "=", ""):
        goal = Term(["", "\\=", ""], inner.goal.arguments)
        return Literal(goal, goal)
    label = ["not (", ")"] if len(parts) > 1 else ["not ", ""]
    goal = Term([NOT, ""], [Term([" ", ""], [inner.goal])])
    return _compound(goal, Term(label, [inner.label]), parts)


def once(parts: Sequence[Literal]) -> Literal:
    inner = conjunction(parts)
    return _compound(Term(["once(", ")"], [inner.goal]), inner.label, parts)


COMPOUNDS = {Kind.CONJUNCTION: conjunction, Kind.NEGATION: negation, Kind.ONCE: once}


def _compound(goal: Term, label: Term, parts: Sequence[Literal]) -> Literal:
    keys = tuple(sorted({key for part in parts for key in part.keys}))
    level = max((part.level for part in parts if part.level is not None), default=None)
    return Literal(goal, label, sum(part.cost for part in parts), keys, level, tuple(parts))


def term_to_text(term: Any) -> str:
    """This and `term_from_text` are msgspec's hooks for a Term."""
    if not isinstance(term, Term):
        raise NotImplementedError(f"cannot save {term!r}")
    return term.text


def term_from_text(kind: type, text: Any) -> Term:
    if not isinstance(text, str):
        raise TypeError(f"Expected `str`, got `{type(text).__name__}`")
    return read_term(text)
