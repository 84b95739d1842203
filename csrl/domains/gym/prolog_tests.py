"""An environment's tests when some are in Prolog. Each query runs in Python if it can."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from functools import cache
from typing import Any, Self

import msgspec
import numpy as np
from msgspec.structs import replace

from csrl.domains.prolog.simulator import PrologSimulator
from csrl.logic.bias import Declarations
from csrl.logic.labels import READING, READING_IS
from csrl.logic.literals import Body, Literal, simple_literals
from csrl.logic.reader import read_term
from csrl.logic.terms import STATE, Term, Variable
from csrl.logic.values import constant, functor, numeral, quote, term_text, unquote
from csrl.policies.explanation import Explanation, Step
from csrl.policies.model import Policy
from csrl.policies.program import NeedsBacktrackingError
from csrl.policies.spaces import Spaces
from csrl.worlds.protocol import Probe
from csrl.worlds.python_tests import PythonTests
from csrl.worlds.world import Choice, Decide, Legal, Seen, Tallies, reason_event


def host_program(spaces: Spaces, declared: Declarations, samples: Sequence[Any]) -> str:
    """The clauses that prolog/hosts/environment.pl needs. `declared` has the readings' tests."""
    actions = list(spaces.action_terms.values())
    lines = [f"user:recorded_observation({term_text(each)})." for each in samples]
    lines += [f"user:all_actions([{','.join(actions)}]).", *(f"action({a})." for a in actions)]
    # price/2 is a rule, since the loader refuses a price/2 fact that no test uses.
    prices = ",".join(f"{quote(key)}-{numeral(price)}" for key, price in spaces.prices.items())
    lines.append(f"price(Key, Price) :- atom(Key), memberchk(Key-Price, [{prices}]).")
    lines += [f"key_needs({quote(r.name)}, {quote(f)})." for r in spaces.readings for f in r.needs]
    for reading in spaces.readings:
        name, keys = quote(reading.name), spaces.keys(reading)
        lines.append(f"csrl_observed:reading_path({name}, {term_text(reading.path)}).")
        if keys:
            stand_in = term_text(reading.of(samples[0]))
            lines.append(f"csrl_observed:priced_reading({name}, {stand_in}, {term_text(keys)}).")
    marks = {STATE: Term(["+state"]), Variable("_1"): Term(["-number"])}
    for mode in declared.modes:
        lines.append(
            f"test({mode.goal.substitute(marks)}, [cost(0), uses([{','.join(mode.uses)}])])."
        )
    return "\n".join(lines)


class MixedTests:
    """`engine` gives this job's Prolog, and starts it when it is first called."""

    def __init__(
        self, python: PythonTests, engine: Callable[[], PrologSimulator], has_prolog_tests: bool
    ) -> None:
        self.python, self.bias, self._has_prolog_tests = python, python.bias, has_prolog_tests
        self._engine = cache(engine)

    def clone(self) -> Self:
        return type(self)(self.python, lambda: self._engine().clone(), self._has_prolog_tests)

    def close(self) -> None:
        if self._engine.cache_info().currsize:
            self._engine().close()

    def runner(self, policy: Policy, tallies: Tallies | None = None) -> Decide:
        with suppress(NeedsBacktrackingError):
            if self._in_python(policy.literals()):
                return self.python.runner(policy, tallies)
        (prolog := self._engine()).use(policy)

        def decide(observation: Any, order: Legal) -> Choice:
            asked = term_text(observation), self._actions_text(order), tallies is not None
            place, units, reason, events = prolog.call("choose_observed", *asked)
            if tallies is not None:
                of_readings = (f"{READING}(", f"{READING_IS}(")  # already tallied by their keys
                own = (
                    (kind, unquote(name))
                    for kind, name in events
                    if not name.startswith(of_readings)
                )
                tallies.update([reason_event(reason), *own])
            return order[place], units, reason

        return decide

    def explain(self, policy: Policy, seen: Seen) -> Explanation:
        with suppress(NeedsBacktrackingError):
            if self._in_python(policy.literals()):
                return self.python.explain(policy, seen)
        (prolog := self._engine()).use(policy)
        prolog.call("allow", self._actions_text(seen.legal))
        reply = prolog.call("explain_state", term_text(seen.observation), 0)
        decision = msgspec.convert(reply, Explanation)
        action = self.python.spaces.action_finder()(decision.action)
        assert action is not None
        steps = list(map(self._worded, decision.steps))
        return replace(decision, action=self.python.action_terms[action], steps=steps)

    def _worded(self, step: Step) -> Step:
        """A reading goes by its own name, as it does where Python runs the rules."""
        if not step.test.startswith((f"{READING}(", f"{READING_IS}(")):
            return step
        name, value = (goal := read_term(step.test)).arguments
        title = self.python.spaces.titles.get(unquote(name), name.text)
        if functor(goal) == READING_IS:
            return replace(step, test=f"{title} = {value}")
        numbers = (constant(read_term(each).arguments[1]) for each in step.found or ())
        return replace(step, test=title, found=[f"{each:.6g}" for each in numbers] or msgspec.UNSET)

    def probe(
        self, seen: Sequence[Seen], queries: Sequence[Body], billed: Sequence[int]
    ) -> tuple[list[Probe], float]:
        # Prolog gets every query with a cost, so that a call is never billed on both sides.
        theirs = [
            place
            for place, query in enumerate(queries if self._has_prolog_tests else ())
            if not self._in_python(query) or any(literal.cost for literal in query)
        ]
        if not theirs:
            return self.python.probe(seen, queries, billed)
        ours = sorted(set(range(len(queries))).difference(theirs))
        asked = [
            ([queries[i] for i in side], [n for n, i in enumerate(side) if i in billed])
            for side in (ours, theirs)
        ]
        in_python, units = self.python.probe(seen, *asked[0])
        in_prolog, more = self._ask(seen, lambda texts: self._engine().probe(texts, *asked[1]))
        order = np.argsort(ours + theirs)
        lines = np.argsort([place for place in ours + theirs if place in billed]).tolist()
        both = (one.followed_by(other) for one, (other,) in zip(in_python, in_prolog, strict=True))
        return [
            Probe(each.actions, each.words[order].tobytes(), tuple(each.bill[i] for i in lines))
            for each in both
        ], units + more

    def numbers(
        self, seen: Sequence[Seen], query: Body, variable: Variable
    ) -> tuple[list[list[float]], float]:
        if self._in_python(query):
            return self.python.numbers(seen, query, variable)
        lists, units = self._ask(seen, lambda texts: self._engine().numbers(texts, query, variable))
        return [each for of_state in lists for each in of_state], units

    def _in_python(self, literals: Iterable[Literal]) -> bool:
        """Whether Python runs these. With no Prolog tests it does, and reports unknown goals."""
        return not self._has_prolog_tests or all(map(self.python.knows, simple_literals(literals)))

    def _ask(
        self, seen: Sequence[Seen], request: Callable[[list[str]], tuple[list[Any], float]]
    ) -> tuple[list[list[Any]], float]:
        """Make one request for each action mask, and split the replies by observation."""
        keys = [(self._actions_text(legal), term_text(observation)) for observation, legal in seen]
        by_mask: dict[str, list[str]] = defaultdict(list)
        for legal, text in dict.fromkeys(keys):
            by_mask[legal].append(text)
        shares, total = dict[tuple[str, str], list[Any]](), 0.0
        for legal, texts in by_mask.items():
            self._engine().call("allow", legal)
            replies, units = request(texts)
            size, total = len(replies) // len(texts), total + units
            shares |= {(legal, t): replies[i * size : (i + 1) * size] for i, t in enumerate(texts)}
        return [shares[each] for each in keys], total

    def _actions_text(self, legal: Legal) -> str:
        terms = list(self.python.action_terms.values())
        return f"[{','.join(terms[each] for each in legal)}]"
