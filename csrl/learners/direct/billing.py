"""What a rule list chooses and pays in an observation, as a mean over the orders of the actions.

This follows the plan of csrl/logic/plan.py, on the charges that the meter reported. A rule that no
action passes is asked of them all. The rule that decides stops at the first action that passes, so
it pays for an account if an action that needs it comes no later. With A the actions that need the
account and P those that pass, the chance of that is |A| / |A or P|.
"""

from typing import Any, NamedTuple

import numpy as np

from csrl.common.compiling import compiled, inlined, internal, lowest_bit, popcount
from csrl.learners.direct.answers import FREE, Answers, Integers
from csrl.policies.meter import ROUNDING
from csrl.worlds.protocol import WORD

Array = Any
UNPAID = 1 << 30
ZERO: Any = np.int64(0)
"""numba would compile a function once more for each plain constant that it is called with."""
ACCOUNT = np.dtype(
    [
        ("rule", np.int64),  # the first that needed it, or UNPAID
        ("action", np.int64),  # the last that needed it
        ("needing", np.float64),
        ("failing", np.float64),  # of those that need it
        ("price", np.float64),
        ("chance", np.float64),
    ]
)


class Ledger(NamedTuple):
    """Room to work in, which also holds the results of the last choice."""

    chances: Array
    """For each action, the chance that it is chosen."""
    accounts: Array
    opened: Array
    """How many accounts are in use, and then which."""
    order: Array


def new_ledger(answers: Answers) -> Ledger:
    accounts, widest = np.zeros(answers.accounts, ACCOUNT), answers.widths.max()
    accounts["rule"][:] = UNPAID
    opened = np.zeros(answers.accounts + 1, np.int64)
    return Ledger(np.zeros(widest), accounts, opened, np.zeros(widest, np.int64))


@inlined
def screen_actions(answers: Answers, word: int, rule: Integers) -> tuple[int, int]:
    """The actions that reach a paid condition of a rule, and those that pass the whole rule."""
    asked = passing = answers.legal[word]
    priced = False
    for condition in rule:
        if condition < 0 or not asked:
            break
        holds = answers.sets[word, condition]
        passing &= holds
        if answers.billed[condition] == FREE:
            asked &= holds
        else:
            asked &= holds | answers.sets[word, condition ^ 1]
            priced = True
    return asked if priced else 0, passing


@inlined
def charges_of(answers: Answers, observation: int, line: int, action: int) -> range:
    """Where an action's charges are in `answers.charges`."""
    start = answers.bills[observation] + line * answers.widths[observation] + action
    return range(answers.starts[start], answers.starts[start + 1])


@internal
def choose(
    answers: Answers, observation: int, rules: Integers, budget: float, orders: int, ledger: Ledger
) -> tuple[int, float]:
    """The last rule that may be reached, and the mean units paid."""
    first, width = answers.words[observation], answers.widths[observation]
    words = range(first, answers.words[observation + 1])
    _clear(ledger)
    number = count = ZERO
    while number < len(rules):
        for word in words:
            asked, passing = screen_actions(answers, word, rules[number])
            count += popcount(passing)
            while asked:
                bit = lowest_bit(asked)
                asked &= asked - 1
                _note(answers, observation, word, bit, rules[number], number, passing, ledger)
        if count:
            break
        number += 1
    for word in words:
        passing = screen_actions(answers, word, rules[number])[1] if count else -1
        for action in range((word - first) * WORD, min(width, (word - first + 1) * WORD)):
            ledger.chances[action] = (passing & 1) / (count or width)
            passing >>= 1
    units = most = 0.0
    for index in ledger.opened[1 : 1 + ledger.opened[0]]:
        account = ledger.accounts[index]
        sure = account.rule < number
        account.chance = 1.0 if sure else account.needing / (count + account.failing)
        units += account.chance * account.price
        most += account.price
    if most > budget:
        return len(rules), _mean_over_orders(answers, observation, rules, budget, orders, ledger)
    return number, units


@inlined
def _clear(ledger: Ledger) -> None:
    for index in ledger.opened[1 : 1 + ledger.opened[0]]:
        ledger.accounts[index].rule = UNPAID
    ledger.opened[0] = 0


@inlined
def _open(ledger: Ledger, charge: Any, rule: int) -> None:
    account = ledger.accounts[charge.account]
    if account.rule == UNPAID:
        account.rule, account.action, account.price, account.chance = rule, -1, charge.price, 1.0
        account.needing = account.failing = 0.0
        ledger.opened[0] += 1
        ledger.opened[ledger.opened[0]] = charge.account


@inlined
def _note(
    answers: Answers,
    observation: int,
    word: int,
    bit: int,
    rule: Integers,
    number: int,
    passing: int,
    ledger: Ledger,
) -> None:
    """Enter the accounts that one action needs, up to the first condition that it fails."""
    action = (word - answers.words[observation]) * WORD + bit
    for condition in rule:
        if condition < 0:
            break
        if answers.billed[condition] != FREE:
            for entry in charges_of(answers, observation, answers.billed[condition], action):
                charge = answers.charges[entry]
                _open(ledger, charge, number)
                account = ledger.accounts[charge.account]
                if account.action != action:
                    account.action = action
                    account.needing += 1
                    account.failing += 1 - (passing >> bit & 1)
            if not answers.sets[word, condition] >> bit & 1:
                break


@internal
def _mean_over_orders(
    answers: Answers, observation: int, rules: Integers, budget: float, orders: int, ledger: Ledger
) -> float:
    """Where the budget may run out there is no formula. Try every order, or `orders` of them."""
    width, possible = answers.widths[observation], 1
    for size in range(1, width + 1):
        possible = min(possible * size, orders + 1)
    tried, units, noise = min(possible, orders), 0.0, observation
    ledger.chances[:width] = 0.0
    for number in range(tried):
        digits = number
        for size in range(1, width + 1):  # each digit is one swap of a shuffle
            noise = noise * 6364136223846793005 + 1442695040888963407
            other = (digits if possible <= orders else noise >> 33) % size
            ledger.order[size - 1], ledger.order[other] = ledger.order[other], size - 1
            digits //= size
        action, paid = _in_order(answers, observation, rules, budget * (1 + ROUNDING), ledger)
        ledger.chances[action] += 1 / tried
        units += paid / tried
    return units


@inlined
def _in_order(
    answers: Answers, observation: int, rules: Integers, budget: float, ledger: Ledger
) -> tuple[int, float]:
    _clear(ledger)
    units = 0.0
    for number in range(len(rules)):
        affordable = True
        for action in ledger.order[: answers.widths[observation]]:
            word, bit = answers.words[observation] + action // WORD, action % WORD
            asked, passing = screen_actions(answers, word, rules[number])
            for condition in rules[number]:
                if condition < 0 or not (affordable and asked >> bit & 1):
                    break
                if answers.billed[condition] != FREE:
                    entries = charges_of(answers, observation, answers.billed[condition], action)
                    charges = answers.charges[entries.start : entries.stop]
                    affordable, units = _pay(charges, number, units, budget, ledger)
                    if not answers.sets[word, condition] >> bit & 1:
                        break
            if not affordable:
                break
            if passing >> bit & 1:
                return action, units
    return ledger.order[0], units


@inlined
def _pay(
    charges: Array, rule: int, units: float, budget: float, ledger: Ledger
) -> tuple[bool, float]:
    due, start = 0.0, 0
    for end, charge in enumerate(charges, 1):
        due += charge.price if ledger.accounts[charge.account].rule == UNPAID else 0.0
        if charge.ends_call:
            if units + due > budget:
                return False, units
            for paid in charges[start:end]:
                _open(ledger, paid, rule)
            units, due, start = units + due, 0.0, end
    return True, units


@compiled
def outcomes(
    answers: Answers,
    observations: Integers,
    values: Array,
    rules: Integers,
    budget: float,
    orders: int,
    found: Array,
    same_start: int,
    changed: Integers,
    ledger: Ledger,
) -> None:
    """For each decision: the value of the chosen action, the units paid, and the last rule reached.

    They go in `found`. To save time it may hold them for another list, which has the same first
    rules and otherwise differs in the `changed` ones. With no such list, `same_start` is -1.
    """
    last, rule, units, same = -1, 0, 0.0, False
    for row, observation in enumerate(observations):
        if found[2, row] < same_start:
            continue
        if observation != last:
            last, same = observation, same_start >= 0 and _all_idle(answers, observation, changed)
            if not same:
                rule, units = choose(answers, observation, rules, budget, orders, ledger)
        if not same:
            value = 0.0
            for action in range(answers.widths[observation]):
                value += ledger.chances[action] * values[row, action]
            found[0, row], found[1, row], found[2, row] = value, units, rule


@inlined
def _all_idle(answers: Answers, observation: int, rules: Integers) -> bool:
    """True if none of the rules decides or pays."""
    for rule in rules:
        for word in range(answers.words[observation], answers.words[observation + 1]):
            asked, passing = screen_actions(answers, word, rule)
            if asked | passing:
                return False
    return True
