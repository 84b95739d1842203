"""Goals as people read them. Two rules that are worded alike decide alike."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

from csrl.logic.literals import LEGAL, TRUE, Body, Kind, Literal, simple_literals, variables
from csrl.logic.terms import ACTION, STATE, Term, Variable
from csrl.logic.values import functor, unquote

READING, READING_IS = "reading", "reading_is"
"""The tests of an environment's readings: reading(State,angle,Number), reading_is(State,leg,1)."""
ORDERS = (">", ">=", "<", "=<", "=:=")
"""The comparisons of two numbers."""

Phrase = tuple[str, float]
"""A condition in words, and its units."""


def label_of(goal: Term, left_out: Sequence[Variable] = (STATE, ACTION)) -> Term:
    """forcedWin(2) for forcedWin(State,Action,2)."""
    arguments = [label_of(each, left_out) for each in goal.arguments]
    if not functor(goal):
        return Term(goal.frame, arguments) if arguments else goal
    kept = [each for each in arguments if each not in left_out]
    return Term([goal.frame[0], *[","] * (len(kept) - 1), ")"] if kept else [_name(goal)], kept)


def reading_label(goal: Term, titles: Mapping[str, str]) -> Term | None:
    """angle(Number) or leg = 1. None unless the goal tests one of these readings."""
    if functor(goal) not in (READING, READING_IS) or len(goal.arguments) != 3:
        return None
    _, name, value = goal.arguments
    if (title := titles.get(unquote(name))) is None:
        return None
    return Term([f"{title}(", ")"] if value.variables else [f"{title} = ", ""], [value])


def number_label(label: Term) -> Term:
    """What a test measures: weight(Item) for weight(Item,Number)."""
    others = label.arguments[:-1]
    return Term([*label.frame[:-2], ")"] if others else [_name(label)], others)


def ends_in_variable(label: Term) -> bool:
    is_call = label.frame[-1] == ")" and label.frame[0] != "("
    return is_call and isinstance(label.arguments[-1], Variable)


def rule_phrases(body: Body) -> tuple[str, list[Phrase]]:
    """A rule's action and its conditions."""
    head = next((literal for literal in body if literal.shape), None)
    action = head.shape.text.strip() if head and head.shape else "an action"
    conditions = [literal for literal in body if literal is not head]
    phrases = list(_Wording(body).phrases(conditions))
    if _finds_action(body, head):
        phrases.append(("taking the first found", 0.0))
    return action, phrases


def split_phrase(test: Literal) -> str:
    return ", ".join(text for text, _ in _Wording([test]).phrases([test]))


def _name(call: Term) -> str:
    return call.frame[0][:-1]


def _finds_action(body: Body, head: Literal | None) -> bool:
    """A test proposes the action, so a tie goes to its first answer and not to a random one."""
    parts = set(head.goal.variables if head else [ACTION])
    place = next((i for i, each in enumerate(body) if each.goal == LEGAL.goal), 0)
    finders = [each for each in body[:place] if each is not head]
    shared = parts.intersection(variables(finders)) - ({ACTION} if head else set())
    return bool(shared)


class _Wording:
    """Writes `speed > 3` for `speed(N), N > 3`, but hides no variable that links two goals."""

    def __init__(self, body: Sequence[Literal]) -> None:
        self._uses = _uses(body)

    def phrases(self, literals: Sequence[Literal]) -> Iterator[Phrase]:
        flat, numbers = list(self._flattened(literals)), dict[Variable, Term]()
        carried = 0.0  # the units of a test that is shown only within the next phrase
        for literal, following in zip(flat, [*flat[1:], None], strict=False):
            units, carried = literal.units + carried, 0.0
            if following and (number := self._hidden_number(literal, following, flat, numbers)):
                numbers[number], carried = number_label(literal.label), units
            else:
                yield self._text(literal, numbers), units

    def _flattened(self, literals: Sequence[Literal]) -> Iterator[Literal]:
        for literal in literals:
            if literal.kind is Kind.CONJUNCTION or self._is_idle_once(literal):
                yield from self._flattened(literal.parts)
            elif literal.goal not in (LEGAL.goal, TRUE.goal):
                yield literal

    def _is_idle_once(self, literal: Literal) -> bool:
        """True if no other goal sees what it finds, so the order of its proofs does not matter."""
        own = _uses([literal])
        return literal.kind is Kind.ONCE and all(self._uses[each] == own[each] for each in own)

    def _hidden_number(
        self,
        test: Literal,
        following: Literal,
        flat: Sequence[Literal],
        numbers: Mapping[Variable, Term],
    ) -> Variable | None:
        """The variable of a test whose name can stand for it."""
        if test.kind is not Kind.TEST or not ends_in_variable(test.label):
            return None
        number = test.label.arguments[-1].variables[0]
        if number in numbers or number not in following.goal.variables:
            return None
        users = [each for each in flat if number in each.goal.variables]
        if users[0] is not test or len(users) < self._uses[number]:
            return None
        if functor(test.goal) == READING:  # it has one value, however often it is named
            return number if all(not each.parts for each in users) else None
        is_cut = following.goal.variables == (number,) and following.goal.frame[1] in ORDERS
        return number if is_cut and len(users) == 2 else None

    def _text(self, literal: Literal, numbers: Mapping[Variable, Term]) -> str:
        if literal.parts:
            inner = [text for text, _ in self.phrases(literal.parts)] or ["true"]
            word = "not" if literal.kind is Kind.NEGATION else "first"
            return f"{word} {inner[0]}" if len(inner) == 1 else f"{word} ({', '.join(inner)})"
        if literal.kind is Kind.COMPARISON:
            operator, sides = literal.goal.frame[1], literal.goal.substitute(numbers).arguments
            is_named = not numbers.keys().isdisjoint(literal.goal.variables)
            spaced, operator = (
                is_named or operator in ORDERS,
                operator.replace("=:=", "=" if is_named else "=:="),
            )
            return (f" {operator} " if spaced else operator).join(s.text.strip() for s in sides)
        if functor(literal.goal) == READING and literal.label.arguments[-1] in numbers:
            return (
                f"{number_label(literal.label)} = {literal.label.arguments[-1].substitute(numbers)}"
            )
        return literal.label.substitute(numbers).text


def _uses(literals: Sequence[Literal]) -> Counter[Variable]:
    """How many goals name each variable."""
    named = (each for literal in simple_literals(literals) for each in literal.goal.variables)
    return Counter(each for each in named if each not in (STATE, ACTION))
