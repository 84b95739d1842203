"""Tests of observations that need no Prolog: readings, and a user's Python functions."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import lru_cache, partial
from math import inf, isnan
from typing import Any, Self

from msgspec import UNSET
from msgspec.structs import replace

from csrl.common.errors import CsrlError, TeacherError, did_you_mean
from csrl.logic.bias import Bias
from csrl.logic.labels import READING, READING_IS, reading_label
from csrl.logic.literals import Body, Kind, Literal, map_simple
from csrl.logic.terms import ACTION, Term, Variable
from csrl.logic.values import atom, functor, unquote
from csrl.policies.explanation import ActionPath, Explanation, Step, Visit
from csrl.policies.meter import Meter, as_listed
from csrl.policies.model import Policy
from csrl.policies.program import EnvironmentWriter, load
from csrl.policies.spaces import Spaces
from csrl.policies.tree import Leaf, Tree
from csrl.worlds.protocol import Bill, Call, Line, Probe, packed_sets
from csrl.worlds.world import Choice, Decide, Legal, Seen, Tallies, reason_event

Function = Callable[..., Any]


class PythonTests:
    """Runs the source that an export would hold."""

    def __init__(self, bias: Bias, spaces: Spaces, functions: Mapping[str, Function]) -> None:
        self.bias, self.spaces, self.functions = bias, spaces, functions
        self._prices = spaces.prices | {unquote(key): price for key, price in bias.prices.items()}
        self._readings = {reading.name: reading for reading in spaces.readings}
        self._modes = {functor(mode.goal): mode for mode in bias.declared.modes}
        self._places = {action: place for place, action in enumerate(spaces.actions)}
        self._titles, self._writer = spaces.titles, EnvironmentWriter(spaces)
        self.action_terms = spaces.action_terms
        self._questions = lru_cache(maxsize=1024)(self._compile_questions)

    def clone(self) -> Self:
        return self

    def close(self) -> None:
        pass

    def knows(self, test: Literal) -> bool:
        """True if the literal needs no Prolog."""
        names = (READING, READING_IS, *self.functions)
        return test.kind is not Kind.TEST or functor(test.goal) in names

    def runner(self, policy: Policy, tallies: Tallies | None = None) -> Decide:
        if policy.budget is not None and isinstance(self.spaces.actions[-1], str):
            raise CsrlError("readings that are remembered keep to --episode-budget, not --budget.")
        choose = load(self._writer.source(self.at_todays_prices(policy)))["choose"]
        actions, places, budget = self.spaces.actions, self._places, policy.budget
        functions, prices = self.functions, self._prices

        def decide(observation: Any, order: Legal) -> Choice:
            meter = _Meter(observation, functions, prices, budget)
            action, reason = choose(observation, [actions[each] for each in order], meter)
            if tallies is not None:
                for event in _events(reason, tuple(meter.paid)):
                    tallies[event] += 1
            return places[action], meter.units, reason

        return decide

    def at_todays_prices(self, policy: Policy) -> Policy:
        """The meter bills what is declared now. Refuses a goal that is not a declared test."""
        return policy.map_literals(partial(map_simple, self.priced))

    def priced(self, test: Literal) -> Literal:
        name, arguments = functor(test.goal), test.goal.arguments
        if test.kind is not Kind.TEST:
            return test
        if name in (READING, READING_IS) and len(arguments) == 3:
            if reading := self._readings.get(unquote(arguments[1])):
                keys = tuple((atom(key), self._prices[key]) for key in self.spaces.keys(reading))
                label = reading_label(test.goal, self._titles)
                return replace(test, label=label, cost=0.0, keys=keys, gives_number=name == READING)
        elif name in self.functions:
            declared = self.bias.literal(mode := self._modes[name])
            # A number also serves as a truth value, which is how an earlier model may ask it.
            inputs = mode.goal.arguments[: len(mode.goal.arguments) - mode.gives_number]
            # A variable in the action's place may stand for another legal action.
            fits = (
                given == own or (own == ACTION and isinstance(given, Variable))
                for given, own in zip(arguments, inputs, strict=False)
            )
            if all(fits) and len(inputs) <= len(arguments) <= len(inputs) + 1:
                numeric = len(arguments) > len(inputs)
                terms = dict.fromkeys(("teaches", "gives_action"), declared.teaches)
                return replace(
                    test, cost=declared.cost, keys=declared.keys, gives_number=numeric, **terms
                )
        known = (mode.goal.text for mode in self.bias.modes)
        raise CsrlError(
            f"{test.goal} is not a declared test." + did_you_mean(test.goal.text, known)
        )

    def probe(
        self, seen: Sequence[Seen], queries: Sequence[Body], billed: Sequence[int]
    ) -> tuple[list[Probe], float]:
        questions = self._questions(tuple(queries), tuple(billed))
        probes, units, bills = [], 0.0, dict[Bill, Bill]()
        for observation, legal in seen:
            bits = {self.spaces.actions[each]: 1 << place for place, each in enumerate(legal)}
            meter = _Logging(observation, self.functions, self._prices)
            meter.allowed = list(bits)
            bill = tuple(meter.line(each, bits) for each in questions["BILLED"])
            sets = questions["sets"](observation, bits, (1 << len(legal)) - 1, meter)
            probes.append(
                Probe(len(legal), packed_sets(len(legal), sets), bills.setdefault(bill, bill))
            )
            units += meter.units
        return probes, units

    def _compile_questions(
        self, queries: tuple[Body, ...], billed: tuple[int, ...]
    ) -> dict[str, Any]:
        """`sets` gives each query's actions as bits, and BILLED has a function for each line."""
        written, sets = self._writer.expression, []
        for query in queries:
            if len(query) == 1 and (shape := query[0].shape):
                sets.append(f"actions.get({self._writer.action(shape)!r}, 0)")
            elif any(ACTION in literal.goal.variables for literal in query):
                sets.append(f"sum(bit for action, bit in actions.items() if {written(query)})")
            else:
                sets.append(f"every if {written(query)} else 0")
        lines = [
            f"lambda observation, action, actions, meter: {written(queries[i])}" for i in billed
        ]
        return load(
            f"def sets(observation, actions, every, meter):\n    return [{', '.join(sets)}]\n"
            f"BILLED = [{', '.join(lines)}]"
        )

    def numbers(
        self, seen: Sequence[Seen], query: Body, variable: Variable
    ) -> tuple[list[list[float]], float]:
        written = self._writer.expression(query, variable)
        read = load(f"read = lambda observation, action, meter: {written}")["read"]
        lists, units = [], 0.0
        for observation, legal in seen:
            meter = _Meter(observation, self.functions, self._prices)
            found = [read(observation, self.spaces.actions[each], meter) for each in legal]
            # What is missing passes no comparison, like the lowest number.
            lists += [[-inf if number is None or isnan(number) else number] for number in found]
            units += meter.units
        return lists, units

    def explain(self, policy: Policy, seen: Seen) -> Explanation:
        source = _Asking(self.spaces).source(self.at_todays_prices(policy))
        readings = {
            READING: lambda observation, name: float(self._readings[name].of(observation)),
            READING_IS: lambda observation, name, value: (
                self._readings[name].of(observation) == value
            ),
        }
        meter = _Noting(
            seen.observation, {**self.functions, **readings}, self._prices, policy.budget
        )
        order = [self.spaces.actions[each] for each in seen.legal]
        action, reason = load(source)["choose"](seen.observation, order, meter)
        decision = Explanation(
            self.action_terms[action], meter.units, [self._step(*n) for n in meter.notes], ""
        )
        if isinstance(policy, Tree):
            leaves = sorted(zip(seen.legal, reason, strict=True))
            terms = list(self.action_terms.values())
            decision.paths = list(_paths(policy, [(terms[a], n) for a, n in leaves]))
        else:
            decision.rule = reason or None
        return decision

    def _step(self, name: str, arguments: tuple[Any, ...], answer: Any, units: float) -> Step:
        if name == READING_IS:
            return Step(f"{self._titles[arguments[0]]} = {arguments[1]}", None, bool(answer), units)
        if name == READING:
            return Step(self._titles[arguments[0]], None, True, units, [f"{answer:.6g}"])
        if name in self._modes and self._modes[name].teaching:
            advised = as_listed(answer, self.spaces.actions, bool(self.spaces.grid))
            return Step(name, None, True, units, [self.action_terms[advised]])
        action, is_number = (
            next(map(self.action_terms.get, arguments), None),
            isinstance(answer, float),
        )
        return Step(
            name,
            action,
            is_number or bool(answer),
            units,
            [f"{answer:.6g}"] if is_number else UNSET,
        )


@lru_cache(maxsize=4096)
def _events(reason: Any, paid: tuple[Any, ...]) -> list[tuple[str, Any]]:
    """What a decision adds to the tallies. The meter pays for keys, and for calls."""
    calls = [each[0] for each in paid if isinstance(each, tuple)]
    return [
        reason_event(reason),
        *(("key", each) for each in paid if isinstance(each, str)),
        *(("calls", name) for name in calls),
        *(("test", name) for name in set(calls)),
    ]


def _paths(tree: Tree, leaves: Sequence[tuple[str, int]]) -> Iterator[ActionPath]:
    places, above = {id(node): index for index, node in enumerate(tree.nodes)}, dict(tree.walk())
    for action, index in leaves:
        leaf = tree.nodes[index]
        assert isinstance(leaf, Leaf)
        visits = [Visit(places[id(split)], holds, {}) for split, holds in above[index]]
        yield ActionPath(action, leaf.value, index, visits)


class _Meter(Meter):
    Fault = TeacherError  # type: ignore[assignment]
    allowed: Sequence[Any]


class _Logging(_Meter):
    """Lists the paid calls that a query needs, whether or not they have been paid for."""

    log: list[Call] | None = None

    def line(self, query: Function, actions: Mapping[Any, int]) -> Line:
        calls = []
        for action in actions:
            self.log = []
            query(self.state, action, actions, self)
            calls.append(tuple(dict.fromkeys(self.log)))
        self.log = None
        return Line.of(calls)

    def pay(self, *keys: str, call: Any = None, cost: float = 0.0) -> bool:
        if self.log is not None:
            self.log.append(Call(call, cost, tuple((key, self.prices[key]) for key in keys)))
        return super().pay(*keys, call=call, cost=cost)


class _Noting(_Meter):
    """Notes each test that runs, with its answer and its units."""

    def __init__(self, *terms: Any) -> None:
        super().__init__(*terms)
        self.notes: list[tuple[str, tuple[Any, ...], Any, float]] = []

    def ask(self, name: str, *arguments: Any, **price: Any) -> Any:
        asked, units = len(self.answers), self.units
        answer = super().ask(name, *arguments, **price)
        if len(self.answers) > asked:
            self.notes.append((name, arguments, answer, self.units - units))
        return answer


class _Asking(EnvironmentWriter):
    """Asks even the readings through the meter, so that it can note them."""

    def known(self, goal: Term) -> None:
        return None
