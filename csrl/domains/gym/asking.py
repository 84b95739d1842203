"""The questions about an environment's observations, which Prolog answers."""

import pickle
from collections import defaultdict
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import msgspec

from csrl.common.errors import CsrlError
from csrl.domains.gym.deciding import Legal
from csrl.domains.prolog.simulator import PrologSimulator
from csrl.domains.protocol import (
    Probe,
    State,
)
from csrl.logic.literals import Body
from csrl.logic.terms import Variable
from csrl.logic.values import term_text
from csrl.policies.explanation import Explanation
from csrl.policies.model import Policy
from csrl.policies.rules import RuleList
from csrl.policies.spaces import action_text

if TYPE_CHECKING:
    from csrl.domains.gym.domain import GymDomain


class Moment(NamedTuple):
    observation: Any
    legal: Legal
    way_back: Any
    """Whatever the kind of simulator needs to value the actions here."""


def moment(state: State) -> Moment:
    assert isinstance(state, bytes)
    return Moment(*pickle.loads(state))


class Asker:
    def __init__(self, domain: "GymDomain", prolog: PrologSimulator) -> None:
        self.domain, self.prolog, self.world = domain, prolog, domain.world
        self.bias, self.facts = domain.bias, domain.facts

    def describe(self, state: State) -> tuple[str, list[str]]:
        observation, legal, _ = moment(state)
        return self.domain.drawing(observation), list(map(self._text, legal))

    def probe(
        self, states: Sequence[State], queries: Sequence[Body], billed: Sequence[int]
    ) -> tuple[list[Probe], float]:
        probes, units = self._ask(states, lambda seen: self.prolog.probe(seen, queries, billed))
        return [probe for (probe,) in probes], units

    def numbers(
        self, states: Sequence[State], query: Body, variable: Variable
    ) -> tuple[list[list[float]], float]:
        lists, units = self._ask(states, lambda seen: self.prolog.numbers(seen, query, variable))
        return [each for of_state in lists for each in of_state], units

    def _ask(
        self, states: Sequence[State], request: Callable[[list[str]], tuple[list[Any], float]]
    ) -> tuple[list[list[Any]], float]:
        """Each state's share of the reply. A request is about observations with one mask."""
        seen = [(at.legal, term_text(at.observation)) for at in map(moment, states)]
        by_mask: dict[Legal, list[str]] = defaultdict(list)
        for legal, text in dict.fromkeys(seen):
            by_mask[legal].append(text)
        shares, total = dict[tuple[Legal, str], list[Any]](), 0.0
        for legal, texts in by_mask.items():
            self._allow(legal)
            replies, units = request(texts)
            size, total = len(replies) // len(texts), total + units
            shares |= {(legal, t): replies[i * size : (i + 1) * size] for i, t in enumerate(texts)}
        return [shares[each] for each in seen], total

    def use(self, policy: Policy) -> None:
        self.prolog.use(policy)

    def explain(self, policy: Policy, state: str, seed: int) -> Explanation:
        self.prolog.use(policy)
        return self._explain(*self.domain.typed_state(state), seed)

    def query(self, state: str) -> dict[str, list[str]]:
        observation, legal = self.domain.typed_state(state)
        self._allow(legal)
        return self.prolog.query(term_text(observation))

    def read_rules(self, path: Path) -> RuleList:
        return self.prolog.read_rules(path)

    def call(self, name: str, *arguments: Any) -> Any:
        if name in ("begin", "act"):
            raise CsrlError("a rival plays an environment through Gymnasium itself.")
        return self.prolog.call(name, *arguments)

    def _explain(self, observation: Any, legal: Legal, seed: int) -> Explanation:
        self._allow(legal)
        reply = self.prolog.call("explain_state", term_text(observation), seed)
        return msgspec.convert(reply | {"drawing": self.domain.drawing(observation)}, Explanation)

    def _allow(self, legal: Legal) -> None:
        self.prolog.call("allow", self.domain.actions_text(legal))

    def _text(self, action: int) -> str:
        return action_text(self.world.actions[action])
