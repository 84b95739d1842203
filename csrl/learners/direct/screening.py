"""Estimate the gain of many new rules in one pass. billing.py gives the exact gain of the best."""

from typing import NamedTuple

import numpy as np

from csrl.common.compiling import compiled, inlined, lowest_bit, popcount
from csrl.domains.protocol import WORD
from csrl.learners.direct.answers import FREE, Answers, Integers
from csrl.learners.direct.billing import (
    UNPAID,
    Array,
    Ledger,
    charges_of,
    choose,
    screen_actions,
)

ORDERS = 2
"""Where a budget runs out, an estimate tries so many orders of the actions."""
# A price has a part that is paid once and a part for each action asked. Each part leaves out what
# other rules pay anyway, which depends on whether the new rule fails or decides.
ONCE_IF_FAILS, EACH_IF_FAILS, ONCE_IF_DECIDES, EACH_IF_DECIDES = range(4)
TOTAL, PASSING, REACHED = range(3)


class Room(NamedTuple):
    """Room to work in, for one stem in one observation."""

    ledger: Ledger
    examples: Integers
    """For each line of the bill, one of its conditions."""
    in_stem: Integers
    """For each account, the last turn in which a stem needed it."""
    sums: Array
    """By condition: the total value and number of the passing actions, and of those asked."""
    line_prices: Array
    """By part and line. The last two columns are the stem's price, and that of a free condition."""
    prices: Array
    """By part and condition."""


def new_room(answers: Answers, ledger: Ledger) -> Room:
    lines, examples = np.unique(answers.billed, return_index=True)
    examples, conditions = examples[lines != FREE], len(answers.billed)
    arrays = np.zeros((3, conditions)), np.zeros((4, len(examples) + 2)), np.zeros((4, conditions))
    return Room(ledger, examples, np.zeros(answers.accounts, np.int64), *arrays)


@compiled
def screen(
    answers: Answers,
    observations: Integers,
    values: Array,
    weights: Array,
    squares: Array,
    current: Array,
    rules: Integers,
    place: int,
    stems: Integers,
    units: Array,
    cost: float,
    budget: float,
    room: Room,
    found: Array,
) -> None:
    """Try each stem plus each condition as a rule before rules[place].

    By stem and condition, `found` gets the gain over `current`, its variance, and the gain where it
    is positive. Its last column gets what is to be added to all conditions.
    """
    ledger, prices, conditions = room.ledger, room.prices, len(units)
    for row, observation in enumerate(observations):
        rule, paid = choose(answers, observation, rules, budget, ORDERS, ledger)
        if rule < place:
            continue
        spent, otherwise = 0.0, -cost * paid - current[row]
        for action in range(answers.widths[observation]):
            otherwise += ledger.chances[action] * values[row, action]
        for index in ledger.opened[1 : 1 + ledger.opened[0]]:
            spent += ledger.accounts[index].price * (ledger.accounts[index].rule < place)
        weight, square, offset = weights[row], squares[row], -cost * spent - current[row]
        for stem in range(len(stems)):
            turn = 1 + row * len(stems) + stem
            asking, through, stem_units = _ask(
                answers, observation, values[row], stems[stem], units, place, turn, room
            )
            if not asking:
                _tally(found, stem, conditions, weight, square, otherwise)
                continue
            once_fails, each_fails, once_decides, each_decides = room.line_prices[:, -2]
            for c in range(conditions):
                # A condition that costs less than the stem goes first, and spares it some calls.
                first, passing = units[c] < stem_units, room.sums[PASSING, c]
                asks, share = (asking, room.sums[REACHED, c] / asking) if first else (through, 1.0)
                fails = prices[ONCE_IF_FAILS, c] * (asks > 0) + prices[EACH_IF_FAILS, c] * asks
                fails += once_fails * (share > 0) + each_fails * share
                # If k of n actions pass, (n + 1) / (k + 1) are asked on average.
                each = prices[EACH_IF_DECIDES, c] * (asks + 1) + each_decides * (share + 1 / asking)
                decides = prices[ONCE_IF_DECIDES, c] + once_decides + each / (passing + 1)
                gain = offset + room.sums[TOTAL, c] / max(passing, 1.0) - cost * decides
                if (passing == 0) | (spent + decides > budget):
                    gain = otherwise - cost * min(fails, budget - spent)
                _tally(found, stem, c, weight, square, gain)


@compiled
def _ask(
    answers: Answers,
    observation: int,
    values: Array,
    stem: Integers,
    units: Array,
    place: int,
    turn: int,
    room: Room,
) -> tuple[float, float, float]:
    """Fill the room. Gives how many actions a stem is asked of and passes, and its dearest test."""
    asking, through, dearest, first = 0.0, 0.0, 0.0, answers.words[observation]
    sums, line_prices, conditions = room.sums, room.line_prices, len(units)
    for word in range(first, answers.words[observation + 1]):
        asked, passing = screen_actions(answers, word, stem)
        if not asked | passing:
            continue
        sets, offset, some = answers.sets[word], (word - first) * WORD, passing or asked
        if not asking:
            for part in range(3):
                for c in range(conditions):
                    sums[part, c] = 0.0
            line_prices[:] = 0.0
        is_first = not asking
        asking, through = asking + popcount(asked | passing), through + popcount(passing)
        for c in range(conditions if asked else 0):
            sums[REACHED, c] += popcount(sets[c] & asked)
        for c in stem:
            if c >= 0 and asked and answers.billed[c] != FREE:
                entries = charges_of(
                    answers, observation, answers.billed[c], offset + lowest_bit(asked)
                )
                _add_price(answers, entries, popcount(asked), place, turn, room, -2)
                for entry in entries:
                    room.in_stem[answers.charges[entry].account] = turn
                asked, dearest = asked & sets[c], max(dearest, units[c])
        while passing:
            bit = lowest_bit(passing)
            passing, value = passing & passing - 1, values[offset + bit]
            for c in range(conditions):
                holds = sets[c] >> bit & 1
                sums[TOTAL, c] += value if holds else 0.0
                sums[PASSING, c] += 1.0 if holds else 0.0
        if is_first and len(room.examples):
            for line, c in enumerate(room.examples):
                actions = some & (sets[c] | sets[c ^ 1])
                if actions:
                    entries = charges_of(answers, observation, line, offset + lowest_bit(actions))
                    _add_price(answers, entries, 1, place, turn, room, line)
            for c in range(conditions):
                for part in range(4):
                    room.prices[part, c] = line_prices[part, answers.billed[c]]
    return asking, through, dearest


@inlined
def _add_price(
    answers: Answers, entries: range, actions: int, place: int, turn: int, room: Room, column: int
) -> None:
    """Take the charges of one action to be those of so many."""
    for entry in entries:
        charge = answers.charges[entry]
        account = room.ledger.accounts[charge.account]
        if account.rule >= place and room.in_stem[charge.account] != turn:
            once, each = charge.price * (1 - charge.recurs), charge.price * charge.recurs * actions
            extra = 1.0 if account.rule == UNPAID else 1 - account.chance
            room.line_prices[ONCE_IF_FAILS, column] += extra * once
            room.line_prices[EACH_IF_FAILS, column] += extra * each
            room.line_prices[ONCE_IF_DECIDES, column] += once
            room.line_prices[EACH_IF_DECIDES, column] += each


@inlined
def _tally(sums: Array, stem: int, column: int, weight: float, square: float, gain: float) -> None:
    sums[0, stem, column] += weight * gain
    sums[1, stem, column] += square * gain * gain
    sums[2, stem, column] += weight * max(gain, 0.0)
