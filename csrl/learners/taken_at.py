"""At what price an unused test would be taken. Only training again can tell, so this does.

Each figure is a price that was tried, with the same seed and options.
"""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from itertools import count, islice
from math import ceil, log10

from msgspec import UNSET
from msgspec.structs import replace

from csrl.logic.bias import Bias
from csrl.logic.literals import simple_literals
from csrl.logic.terms import Term, unify
from csrl.logic.values import functor
from csrl.policies.model import Policy
from csrl.policies.refusal import NO_BETTER, TOO_DEAR, Refusal

COARSE, FINE = (5, 2, 1), (7, 5, 3, 2, 1.5, 1)
"""The first digits of the prices to try, where training is slow and where it is quick."""
RUNGS = 15
MOST_SEARCHED = 4
"""The tests that get a search. The others are placed by the trainings made for these."""


def search(now: float, digits: Sequence[float], is_taken: Callable[[float], bool]) -> None:
    """Try ever lower prices, in ever longer strides, and then halve the last stride.

    It starts from the top, since at a low price a dearer test may take this one's place.
    """
    powers = count(ceil(log10(now)), -1)
    round_prices = (float(f"{digit}e{power}") for power in powers for digit in digits)
    prices = [*islice((each for each in round_prices if each < now), RUNGS), 0.0]
    refused, taken = -1, 0
    while not is_taken(prices[taken]):
        if taken == RUNGS:
            return
        refused, taken = taken, min(2 * taken + 1, RUNGS)
    while taken - refused > 1:
        middle = (taken + refused) // 2
        refused, taken = (refused, middle) if is_taken(prices[middle]) else (middle, taken)


def placed(refusal: Refusal, now: float, tried: Mapping[float, bool]) -> Refusal:
    """With the highest price tried at which the test was taken, and the next above it."""
    taken = max((price for price, was_taken in tried.items() if was_taken), default=-1)
    above = min(price for price in (now, *tried) if price > taken)
    if taken < 0:
        return replace(refusal, taken_at=UNSET, refused_at=above)
    return replace(refusal, reason=TOO_DEAR, taken_at=taken, refused_at=above)


def note_costs(policy: Policy, bias: Bias, cost: float, learn: Callable[[float], Policy]) -> None:
    """Give each refused test its range of costs. What was found before an interruption is kept."""
    paid = {m.name: m.goal for m in bias.declared.modes if m.cost or m.uses}
    goals, learned = paid | _sensors(bias), dict[float, Policy]()
    unused = [name for name, goal in goals.items() if not _asks(policy, goal)]
    listed = {each.family or each.test: each for each in policy.refused}
    # The fit lists no sensor, since a reading pays only with other rules that use it.
    idle = {name: Refusal(name, 0.0, 0.0, NO_BETTER) for name in _sensors(bias)}
    rows = {name: each for name, each in (idle | listed).items() if name in unused}

    def is_taken(name: str, price: float) -> bool:
        learned[price] = learned.get(price) or learn(price)
        return _asks(learned[price], goals[name])

    try:
        for name in islice(rows, MOST_SEARCHED):
            search(cost, COARSE, partial(is_taken, name))
    finally:
        for name, row in rows.items() if learned else ():
            listed[name] = placed(row, cost, {price: is_taken(name, price) for price in learned})
        policy.refused = list(listed.values())


def _sensors(bias: Bias) -> dict[str, Term]:
    actions = (each.goal.arguments[1] for each in bias.declared.shapes)
    return {each.text.strip(): each for each in actions if functor(each) == "sense"}


def _asks(policy: Policy, goal: Term) -> bool:
    """The goal of a sensor is its action, which a rule has as its shape."""
    asked = (each.shape or each.goal for each in simple_literals(policy.literals()))
    return any(each.frame == goal.frame and unify(goal, each, {}) is not None for each in asked)
