"""A policy's decisions on observations: by compiled Python where it can be, or else by Prolog."""

from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from random import Random
from typing import TYPE_CHECKING, Any

from csrl.common.errors import CsrlError
from csrl.domains.prolog.simulator import PrologSimulator
from csrl.logic.literals import Literal
from csrl.logic.values import functor, term_text, unquote
from csrl.policies import meter
from csrl.policies.model import Policy
from csrl.policies.program import EnvironmentWriter

if TYPE_CHECKING:
    from csrl.domains.gym.domain import GymDomain

Legal = tuple[int, ...]
Choice = tuple[int, float, Any]
"""The action's place, the units paid, and the rule's number or the leaf of each legal action."""
Decide = Callable[[Any, Legal], Choice]
Tallies = Counter[tuple[str, Any]]


def decider(
    domain: "GymDomain",
    prolog: PrologSimulator,
    policy: Policy,
    draws: Random,
    tallies: Tallies | None,
) -> Decide:
    """`tallies` gains the paid tests and keys of each decision."""
    with suppress(CsrlError):  # it needs a test in Prolog, or backtracking
        if tallies is None and domain.backend == "native":
            return _in_python(domain, policy, draws)
    prolog.use(policy)
    prolog.call("seed_random", draws.getrandbits(60))

    def decide(observation: Any, legal: Legal) -> Choice:
        asked = term_text(observation), domain.actions_text(legal), tallies is not None
        place, units, reason, events = prolog.call("choose_observed", *asked)
        if tallies is not None:
            tallies.update(map(tuple, events))
        return legal[place], units, reason

    return decide


class _AtTodaysPrices(EnvironmentWriter):
    """The meter bills what is declared now, whatever a test cost when the model was saved."""

    def __init__(self, domain: "GymDomain") -> None:
        super().__init__(domain.spaces)
        self._domain = domain

    def terms(self, test: Literal) -> tuple[float, list[str]]:
        name, spaces = functor(test.goal), self._domain.spaces
        if name in self._domain.functions.by_name:
            mode = next(each for each in self._domain.bias.modes if functor(each.goal) == name)
            return mode.cost, list(map(unquote, mode.uses))
        if not self.known(test.goal):
            raise CsrlError(f"{test.goal} is a test in Prolog.")
        return 0.0, spaces.keys(self.readings[unquote(test.goal.arguments[1])])


def _in_python(domain: "GymDomain", policy: Policy, draws: Random) -> Decide:
    scope = {**vars(meter), "suppress": suppress}
    exec(_AtTodaysPrices(domain).source(policy), scope)
    choose, actions, budget = scope["choose"], domain.spaces.actions, policy.budget
    places = {action: place for place, action in enumerate(actions)}
    prices = {unquote(key): price for key, price in domain.bias.prices.items()}
    tests = {name: domain.plain_test(name) for name in domain.functions.by_name}
    new_meter, draw = meter.Meter, draws.random

    def rank(_: Any) -> float:
        return draw()

    def decide(observation: Any, legal: Legal) -> Choice:
        bill, listed = new_meter(observation, tests, prices, budget), [actions[i] for i in legal]
        order = sorted(listed, key=rank)
        action, reason = choose(observation, order, bill)
        if isinstance(reason, tuple):
            reason = [reason[order.index(each)] for each in listed]
        return places[action], bill.units, reason

    return decide
