"""Goals as people read them. Two rules that are worded alike decide alike."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

from csrl.logic.literals import (
    COMPOUNDS,
    LEGAL,
    TRUE,
    Body,
    Kind,
    Literal,
    addends,
    conjunction,
    period_of,
    simple_literals,
    variables,
)
from csrl.logic.terms import ACTION, STATE, Term, Variable, joined
from csrl.logic.values import functor, number_term, unquote

READING, READING_IS = "reading", "reading_is"
"""The tests of an environment's readings: reading(State,angle,Number), reading_is(State,leg,1)."""
ORDERS = (">", ">=", "<", "=<", "=:=")
"""The comparisons of two numbers."""
EXTREMES = {"<": "least", ">": "most"}
"""What an action has of a number, if no other action's number compares so with its own."""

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
    if label.frame[0] == "sum(" and others and others[0].frame[0].startswith("("):
        return others[0]  # see _named_sum
    return Term([*label.frame[:-2], ")"] if others else [_name(label)], others)


def ends_in_variable(label: Term) -> bool:
    is_call = label.frame[-1] == ")" and label.frame[0] != "("
    return is_call and isinstance(label.arguments[-1], Variable)


def rule_phrases(body: Body) -> tuple[str, list[Phrase]]:
    """A rule's action and its conditions."""
    body = _with_named_sums(body, _uses(body))
    head = next((literal for literal in body if literal.shape), None)
    is_narrowed = ACTION in variables(each for each in body if each.goal != LEGAL.goal)
    unnamed = "an action" if is_narrowed else "any action"
    action = head.shape.text.strip() if head and head.shape else unnamed
    conditions = [literal for literal in body if literal is not head]
    if body[-1].teaches and ACTION in body[-1].goal.variables:
        action, conditions = _asking(body, action), conditions[:-1]
    phrases = list(_Wording(body, head.shape if head else None).phrases(conditions))
    if _finds_action(body, head):
        phrases.append(("taking the first found", 0.0))
    return action, phrases


def _asking(body: Body, action: str) -> str:
    """The head of a rule that ends with a teacher. Earlier goals may have narrowed the action."""
    teacher, others = body[-1], [each for each in body[:-1] if each.goal != LEGAL.goal]
    price = f" [{teacher.units:,.10g} unit{'s' * (teacher.units != 1)}]" * (teacher.units > 0)
    return f"ask {teacher.label}{price}" + f" to confirm {action}" * (ACTION in variables(others))


def split_phrase(test: Literal) -> str:
    return ", ".join(text for text, _ in _Wording([test]).phrases([test]))


def _with_named_sums(body: Body, uses: Counter[Variable]) -> Body:
    """A sum and the tests that serve only it become one test, which is named by its formula."""
    if all(each.kind is not Kind.SUM for each in simple_literals(body)):
        return body
    named: list[Literal] = []
    for literal in _conjuncts(body):
        if literal.parts:
            literal = COMPOUNDS[literal.kind](_with_named_sums(literal.parts, uses))
        elif literal.kind is Kind.SUM:
            numbers, tests = literal.goal.arguments[1:], dict[Term, Literal]()
            own = [number for number in numbers if uses[number.variables[0]] == 2]
            while named and named[-1].kind is Kind.TEST and ends_in_variable(named[-1].label):
                if (number := named[-1].label.arguments[-1]) not in own:
                    break
                tests[number] = named.pop()
            literal = _named_sum(literal, tests)
        named.append(literal)
    return tuple(named)


def _named_sum(literal: Literal, tests: Mapping[Term, Literal]) -> Literal:
    total, *numbers = literal.goal.arguments
    labels = [number_label(tests[n].label) if n in tests else n for n in numbers]
    goals = [
        tests[n].goal.substitute({n.variables[0]: TRUE.goal}) if n in tests else n for n in numbers
    ]
    goal, label = (
        Term(["sum(", ",", ")"], [Term(_formula(literal), each), total]) for each in (goals, labels)
    )
    priced = conjunction([*tests.values(), TRUE])
    return Literal(goal, label, priced.cost, priced.keys)


def _formula(literal: Literal) -> list[str]:
    """The text around the numbers of a sum or a remainder."""
    if period := period_of(literal):
        return ["(", f" mod {period})"]
    first, *others = (
        f" {'-' if weight < 0 else '+'} "
        + f"{number_term(abs(weight))} \N{MULTIPLICATION SIGN} " * (abs(weight) != 1)
        for weight, _ in addends(literal)
    )
    return ["(" + first.removeprefix(" + ").replace(" - ", "-"), *others, ")"]


def _conjuncts(literals: Sequence[Literal]) -> Iterator[Literal]:
    for literal in literals:
        if literal.kind is Kind.CONJUNCTION:
            yield from _conjuncts(literal.parts)
        else:
            yield literal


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

    def __init__(self, body: Sequence[Literal], shape: Term | None = None) -> None:
        self._uses, self._shape = _uses(body), shape
        self._conditions = sum(not each.shape for each in self._flattened(body))

    def phrases(self, literals: Sequence[Literal]) -> Iterator[Phrase]:
        flat = list(self._flattened(literals))
        for end, literal in enumerate(flat, 1):
            start = end - len(list(self._flattened(literal.parts[1:])))
            if 0 <= start < end and (phrase := self._extreme(flat[start : end - 1], literal)):
                return iter([*self.phrases(flat[:start]), phrase, *self.phrases(flat[end:])])
        return self._plain_phrases(flat)

    def _extreme(self, own: Sequence[Literal], denial: Literal) -> Phrase | None:
        """`with the least due(Job)`, if the goals are just as extremes.py writes them."""
        other, *copies, beats = denial.parts[0], *self._flattened(denial.parts[1:])
        if denial.kind is not Kind.NEGATION or other.kind is not Kind.LEGAL:
            return None
        if beats.kind is not Kind.COMPARISON or beats.goal.frame[1] not in EXTREMES:
            return None
        pattern, (theirs, number) = other.goal.arguments[1], beats.goal.arguments
        action = ACTION if ACTION in variables(own) or not self._shape else self._shape
        rival = joined([pattern, *(each.goal for each in copies), theirs], ",")
        mine = joined([action, *(each.goal for each in own), number], ",")
        names = dict(zip(rival.variables, mine.variables, strict=False))
        renamed = {name: each for name, each in names.items() if name != each}
        hidden = {*renamed, *renamed.values()} - {*action.variables}
        inside, parts = _uses([*own, denial]), self._shape.variables if self._shape else ()
        if (
            rival.substitute(names).text.replace(" ", "") != mine.text.replace(" ", "")
            or not {*action.variables, number} <= {*renamed.values()}
            or not renamed.keys().isdisjoint([ACTION, *mine.variables])
            or any(self._uses[each] != inside[each] for each in hidden)
            or (action == ACTION and not {*parts}.isdisjoint(variables(own)))
        ):
            return None
        measure, tests = number, own
        is_only_compared = any(each == number and inside[each] == 2 for each in hidden)
        if is_only_compared and own[-1].label.arguments[-1:] == (number,):
            measure, tests = number_label(own[-1].label), own[:-1]
        text = f"with the {EXTREMES[beats.goal.frame[1]]} {measure}"
        if tests:
            text += f" where ({', '.join(each for each, _ in self.phrases(tests))})"
        # Other conditions do not narrow the actions that are compared.
        text += " of all" * (self._conditions > len(own) + 1)
        return text, sum(each.units for each in own)

    def _plain_phrases(self, flat: Sequence[Literal]) -> Iterator[Phrase]:
        numbers: dict[Variable, Term] = {}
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
            if word == "not" and len(inner) == 1 and inner[0].startswith("with the "):
                return inner[0].replace("with", "without", 1)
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
        return literal.label.substitute(numbers).text + " agrees" * literal.teaches


def _uses(literals: Sequence[Literal]) -> Counter[Variable]:
    """How many goals name each variable."""
    named = (each for literal in simple_literals(literals) for each in literal.goal.variables)
    return Counter(each for each in named if each not in (STATE, ACTION))
