"""A policy as the source of a Python function. csrl runs this source itself, and exports it.

The function is choose(state, actions, meter). It tries the actions in the order given, and pays as
prolog/runtime/meter.pl does. A model's text reaches the source only as the repr of a constant.
"""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import lru_cache
from importlib.resources import files
from typing import Any

from csrl.common.errors import CsrlError
from csrl.logic.labels import ORDERS, READING, READING_IS
from csrl.logic.literals import LEGAL, TRUE, Body, Kind, Literal, addends, period_of, teachers_in
from csrl.logic.terms import ACTION, STATE, Term, Variable
from csrl.logic.values import constant, functor, unquote
from csrl.policies import meter
from csrl.policies.model import Policy
from csrl.policies.rules import RuleList
from csrl.policies.spaces import Spaces
from csrl.policies.tree import Leaf, Tree

OPERATORS = {"=": "==", "\\=": "!=", ">": ">", ">=": ">=", "<": "<", "=<": "<=", "=:=": "=="}
DEEPEST = 90
"""Python allows a hundred levels of indentation."""

Names = dict[Variable, str]
"""The expression for each variable that is bound."""


class NeedsBacktrackingError(CsrlError):
    def __init__(self, literal: Literal, why: str) -> None:
        super().__init__(
            f"the policy needs Prolog's backtracking, since {literal.label} {why}. Python can run "
            "only policies whose variables are numbers or parts of the action. Use --format prolog."
        )


def meter_source(source: str) -> str:
    """The class Meter, which a Writer's source pays through, and the helpers that it calls."""
    text = files("csrl.policies").joinpath("meter.py").read_text("utf-8").split("\n\n", 1)[1]
    kept, *helpers = text.rstrip().split("\n\n\ndef ")
    for helper in helpers:
        if f"{helper.partition('(')[0]}(" in source + kept:
            kept += f"\n\n\ndef {helper}"
    return kept


def memory_source() -> str:
    return (
        files("csrl.policies").joinpath("memory.py").read_text("utf-8").split("\n\n", 1)[1].rstrip()
    )


@lru_cache(maxsize=256)
def load(source: str) -> dict[str, Any]:
    """The functions that a Writer's source defines, by name."""
    exec(source, names := {**vars(meter), "suppress": suppress})
    return names


class Writer:
    """Writes the function. A subclass adds the tests that need no function from the caller."""

    state = "state"
    others = "meter.legal"
    """The legal actions in the domain's own order, in which a rule compares them."""
    has_levels = False
    """The actions are levels of a Box, and a teacher may give a value between them."""

    def __init__(self) -> None:
        self.prices: dict[str, float] = {}
        """The price of each key that the policy uses."""
        self.calls: dict[str, str] = {}
        """The parameters of each function that the caller must give."""
        self._numbers: set[str] = set()
        """The expressions that always give a number, unlike an action and its parts."""

    def source(self, policy: Policy) -> str:
        lines = self._tree(policy) if isinstance(policy, Tree) else self._rules(policy)
        return "\n".join(lines) + "\n"

    def expression(self, query: Body, number: Variable | None = None) -> str:
        """Whether a query holds of `action`. With a variable, its number if so, and else None."""
        names = {ACTION: "action"}
        holds = " and ".join(self._conditions(query, names)) or "True"
        return f"({names[number]} if {holds} else None)" if number else f"({holds})"

    def action(self, term: Term) -> Any:
        return constant(term)

    def known(self, goal: Term) -> str | None:
        """The expression for a built-in test, or for the number that it finds."""
        return None

    def price_of(self, test: Literal) -> tuple[float, list[str]]:
        """A test's cost and keys."""
        self.prices |= {unquote(key): float(price) for key, price in test.keys}
        return float(test.cost), [unquote(key) for key, _ in test.keys]

    def _rules(self, policy: RuleList) -> Iterator[str]:
        yield f"def choose({self.state}, actions, meter):"
        yield '    """The action, and the rule that chose it, or 0 if none did."""'
        yield from _allowing(policy)
        for number, rule in enumerate(policy.rules, 1):
            blocks, action = self._rule(rule.body)
            blocks = ["with suppress(Unaffordable):"] * (policy.budget is not None) + blocks
            for depth, line in enumerate([*blocks, f"return {action}, {number}"], 1):
                yield "    " * depth + line
        yield "    return actions[0], 0"

    def _rule(self, body: Body) -> tuple[list[str], str]:
        """The headers of the nested blocks in which the rule decides, and its action."""
        place = next((i for i, each in enumerate(body) if each.goal == LEGAL.goal), len(body))
        before, after = body[:place], body[place + 1 :]
        shape = next((each for each in before if each.shape), None)
        if shape and shape.shape and not shape.shape.variables:
            action = repr(self.action(shape.shape))
            names = {ACTION: action}
            ahead = self._conditions([each for each in before if each is not shape], names)
            asked = [*ahead, f"{action} in actions", *self._conditions(after, names)]
            return [f"if {' and '.join(asked)}:"], action
        # What Prolog asks before it lists the actions is asked once, unless it is about them.
        own = set(shape.goal.variables) if shape else {ACTION}
        tests = [each for each in before if each is not shape]
        first = next((i for i, t in enumerate(tests) if own & set(t.goal.variables)), len(tests))
        if paid := [each for each in tests[first:] if each.units]:
            raise NeedsBacktrackingError(paid[0], "is paid for while the action is being found")
        names = {}
        ahead = self._conditions(tests[:first], names)
        names[ACTION] = "action"
        asked = self._conditions([*filter(None, [shape]), *tests[first:], *after], names)
        blocks = [_if(ahead), "for action in actions:", _if(asked)]
        return list(filter(None, blocks)), "action"

    def _tree(self, tree: Tree) -> Iterator[str]:
        yield f"def leaf({self.state}, action, meter):"
        yield '    """The Q-value of an action, and the number of its leaf."""'
        queries = tree.queries()
        for index, path in tree.walk():
            node, depth = tree.nodes[index], 1 + sum(yes for _, yes in path)
            if depth > DEEPEST:
                raise CsrlError(f"the tree is nested over {DEEPEST} deep. Use --format prolog.")
            if isinstance(node, Leaf):
                yield "    " * depth + f"return {float(node.value)!r}, {index}"
            else:
                asked = self._conditions(queries[index], {ACTION: "action"})
                yield "    " * depth + _if(asked or ["True"])
        yield f"\n\ndef choose({self.state}, actions, meter):"
        yield '    """The first action of the highest value, and the leaf of each."""'
        yield from _allowing(tree)
        yield f"    values, leaves = zip(*[leaf({self.state}, each, meter) for each in actions])"
        yield "    return actions[values.index(max(values))], leaves"

    def _conditions(self, literals: Sequence[Literal], names: Names) -> list[str]:
        """All must hold. `names` gains the variables that they bind."""
        conditions: list[str] = []
        flat = [each for each in literals if each != TRUE]
        for literal, following in zip(flat, [*flat[1:], None], strict=False):
            match literal.kind:
                case Kind.CONJUNCTION | Kind.ONCE:
                    conditions += self._conditions(literal.parts, names)
                case Kind.NEGATION if literal.parts and literal.parts[0].kind is Kind.LEGAL:
                    conditions.append(self._no_other_action(literal.parts, dict(names)))
                case Kind.NEGATION:
                    inner = self._conditions(literal.parts, dict(names)) or ["True"]
                    conditions.append(f"not ({' and '.join(inner)})")
                case Kind.COMPARISON:
                    conditions += self._comparison(literal, names)
                case Kind.SUM:
                    conditions += self._sum(literal, following, names)
                case Kind.TEST:
                    conditions += self._test(literal, following, names)
                case Kind.LEGAL:
                    raise NeedsBacktrackingError(literal, "looks for another action")
        return conditions

    def _no_other_action(self, literals: Sequence[Literal], names: Names) -> str:
        """No legal action fits the first literal's pattern and passes the rest."""
        other, pattern = f"other{len(names)}", literals[0].goal.arguments[1]
        if isinstance(pattern, Variable) and pattern not in names:
            names[pattern], fits = other, []
        else:
            fits = self._fits(other, pattern, literals[0], names)
        asked = " and ".join([*fits, *self._conditions(literals[1:], names)]) or "True"
        return f"not any({asked} for {other} in {self.others})"

    def _comparison(self, literal: Literal, names: Names) -> list[str]:
        (left, right), operator = literal.goal.arguments, OPERATORS[literal.goal.frame[1]]
        if literal.goal.frame[1] in ORDERS:
            return [f" {operator} ".join(self._number(s, literal, names) for s in (left, right))]
        if right == ACTION:
            left, right = right, left
        if left != ACTION or ACTION not in names or isinstance(right, Variable):
            return [f" {operator} ".join(self._value(s, literal, names) for s in (left, right))]
        if operator == "==":
            return self._fits(names[ACTION], right, literal, names)
        return [f"not ({' and '.join(self._fits(names[ACTION], right, literal, dict(names)))})"]

    def _sum(self, literal: Literal, following: Literal | None, names: Names) -> list[str]:
        total, first, *_ = literal.goal.arguments
        if not isinstance(total, Variable) or total in names:
            raise CsrlError(f"{literal.goal} must give its sum to a new variable.")
        if period := period_of(literal):
            names[total] = f"({self._number(first, literal, names)} // 1 % {period})"
        else:
            products = (f"{w!r} * {self._number(n, literal, names)}" for w, n in addends(literal))
            names[total] = f"finite({' + '.join(products)})"
        self._numbers.add(names[total])
        return [] if _is_cut(following, total) else [f"abs({names[total]}) >= 0"]

    def _fits(self, action: str, pattern: Term, literal: Literal, names: Names) -> list[str]:
        """An action matches a pattern. `names` gains the pattern's variables."""
        if isinstance(pattern, Variable):
            return [f"{action} == {self._value(pattern, literal, names)}"]
        if not pattern.variables:
            return [f"{action} == {self.action(pattern)!r}"]
        fits = [f"shape({action}) == {(functor(pattern), len(pattern.arguments))!r}"]
        for place, part in enumerate(pattern.arguments, 1):
            if isinstance(part, Variable) and part not in names:
                names[part] = f"{action}[{place}]"
            elif part.variables and functor(part):
                fits += self._fits(f"{action}[{place}]", part, literal, names)
            else:
                fits.append(f"{action}[{place}] == {self._value(part, literal, names)}")
        return fits

    def _test(self, literal: Literal, following: Literal | None, names: Names) -> list[str]:
        goal, (cost, keys) = literal.goal, self.price_of(literal)
        if goal.frame[0].strip() == "(":  # a declared conjunction: one price, and parts with none
            goals = [each for each in goal.arguments if each != TRUE.goal]
            parts = list(map(_part, goals, [*goals[1:], TRUE.goal]))
            asked = self._conditions(parts, names)
            about = [names[each] for each in goal.variables if each in names]
            name = literal.label.substitute(dict.fromkeys(goal.variables, Term(["_"]))).text
            call = f"call=({', '.join([repr(name), *about])},), cost={cost!r}"
            paying = [*map(repr, keys), *[call] * (cost > 0)]
            return [f"meter.pay({', '.join(paying)})"] * bool(paying) + asked
        if literal.gives_action:
            return [self._advice(literal, cost, keys, names)]
        arguments = [each for each in goal.arguments if each != STATE]
        number = arguments.pop() if literal.gives_number else None
        if expression := self.known(goal):
            conditions, found = [f"meter.pay({', '.join(map(repr, keys))})"] * bool(keys), []
        else:
            name = functor(goal) or unquote(goal)
            self.calls[name] = ", ".join([self.state, *(each.text.lower() for each in arguments)])
            values = [repr(name), *(self._value(each, literal, names) for each in arguments)]
            values += [f"cost={cost!r}"] * (cost > 0) + [f"uses={keys!r}"] * bool(keys)
            call = f"({', '.join(values)})"
            conditions, found = [], [f"meter.ask{call} is not None"]
            expression = f"meter.{'measure' if number else 'ask'}{call}"
        if number is None:
            return [*conditions, expression]
        if not isinstance(number, Variable) or number in names:
            return [*conditions, f"{expression} == {self._value(number, literal, names)}"]
        names[number] = expression
        self._numbers.add(expression)
        return conditions if _is_cut(following, number) else conditions + found

    def _advice(self, teacher: Literal, cost: float, keys: list[str], names: Names) -> str:
        name, action = functor(teacher.goal) or "", teacher.goal.arguments[-1]
        self.calls[name] = self.state
        values = ["meter", repr(name), *["nearest=True"] * self.has_levels]
        values += [f"cost={cost!r}"] * (cost > 0) + [f"uses={keys!r}"] * bool(keys)
        return f"advice({', '.join(values)}) == {self._value(action, teacher, names)}"

    def _number(self, term: Term, literal: Literal, names: Names) -> str:
        value = self._value(term, literal, names)
        return f"as_number({value})" if term in names and value not in self._numbers else value

    def _value(self, term: Term, literal: Literal, names: Names) -> str:
        if term in names:
            return names[term]  # type: ignore[index]
        if term.variables:
            raise NeedsBacktrackingError(literal, f"has the variable {term.variables[0]}")
        return repr(constant(term))


class EnvironmentWriter(Writer):
    state, others = "observation", "sorted(actions)"

    def __init__(self, spaces: Spaces) -> None:
        super().__init__()
        self.readings = {reading.name: reading for reading in spaces.readings}
        self._action_for, self.has_levels = spaces.action_finder(), bool(spaces.grid)
        if any(isinstance(each, str) for each in spaces.actions):
            self.others = "sorted(actions, key=repr)"

    def action(self, term: Term) -> Any:
        action = self._action_for(term.text)
        return constant(term) if action is None else action

    def known(self, goal: Term) -> str | None:
        if functor(goal) not in (READING, READING_IS) or len(goal.arguments) != 3:
            return None
        _, name, value = goal.arguments
        if (reading := self.readings.get(unquote(name))) is None:
            raise CsrlError(f"{goal} is not a test of the environment's readings.")
        # As a Python float, since NumPy would compare a float32 in single precision.
        number = f"float(observation{''.join(f'[{step!r}]' for step in reading.path)})"
        return number if functor(goal) == READING else f"{number} == {constant(value)!r}"


def _allowing(policy: Policy) -> list[str]:
    asks = bool(teachers_in(policy.literals()))
    return ["    meter.allowed = actions"] * asks


def _if(conditions: Sequence[str]) -> str:
    return f"if {' and '.join(conditions)}:" if conditions else ""


def _part(goal: Term, following: Term = TRUE.goal) -> Literal:
    """A goal of a declared conjunction. Only a cut after it can show that it gives a number."""
    literal, last = Literal(goal, goal), goal.arguments[-1:]
    if literal.kind is Kind.NEGATION:
        return Literal(goal, goal, parts=(_part(goal.arguments[0]),))
    is_cut = bool(last) and _is_cut(Literal(following, following), last[0])
    return Literal(goal, goal, gives_number=is_cut or functor(goal) == READING)


def _is_cut(literal: Literal | None, number: Term) -> bool:
    """It compares the number with a constant."""
    if literal is None or literal.kind is not Kind.COMPARISON:
        return False
    return literal.goal.variables == (number,) and literal.goal.frame[1] in ORDERS
