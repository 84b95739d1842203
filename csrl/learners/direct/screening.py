"""Estimate the gain of many new rules in one pass. billing.py gives the exact gain of the best."""

from typing import Any, NamedTuple

import numpy as np

from csrl.common.compiling import compiled, inlined, lowest_bit, popcount
from csrl.learners.direct.answers import FREE, Answers, Integers
from csrl.learners.direct.billing import (
    UNPAID,
    Array,
    Ledger,
    charges_of,
    choose,
    screen_actions,
)
from csrl.worlds.protocol import WORD

ORDERS: Any = np.int64(2)
"""Where a budget runs out, an estimate tries so many orders of the actions."""
# A price has a part that is paid once and a part for each action asked. Each part leaves out what
# other rules pay anyway, which depends on whether the new rule fails or decides.
ONCE_IF_FAILS, EACH_IF_FAILS, ONCE_IF_DECIDES, EACH_IF_DECIDES = range(4)
TOTAL, PASSING, REACHED = range(3)
STEM = -1


class Workspace(NamedTuple):
    """Arrays that are reused for each stem in each observation."""

    ledger: Ledger
    lines: Array
    """For each condition, its column in `line_prices`. Unsigned, which is quicker to index by."""
    examples: Integers
    """For each line of the bill, one of its conditions."""
    in_stem: Integers
    """For each account, the last turn in which a stem needed it."""
    sums: Array
    """By condition: the total value and number of the passing actions, and of those asked."""
    line_prices: Array
    """By part and line. The last two columns are for free conditions, and for the stem."""
    prices: Array
    """By part and condition."""
    gathered: Array
    """The `line_prices` that `prices` was last filled from."""
    gains: Array


def new_workspace(answers: Answers, ledger: Ledger) -> Workspace:
    lines, examples = np.unique(answers.billed, return_index=True)
    examples, conditions = examples[lines != FREE], len(answers.billed)
    arrays = np.zeros((3, conditions)), np.zeros((4, len(examples) + 2)), np.zeros((4, conditions))
    return Workspace(
        ledger,
        np.where(answers.billed == FREE, len(examples), answers.billed).astype(np.uint32),
        examples,
        np.zeros(answers.accounts, np.int64),
        *arrays,
        np.zeros((4, len(examples))),
        np.zeros(conditions),
    )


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
    space: Workspace,
    found: Array,
) -> None:
    """Try each stem plus each condition as a rule before rules[place].

    By stem and condition, `found` gets the gain over `current`, its variance, and the gain where it
    is positive. Its last column gets what is to be added to all conditions.
    """
    ledger = space.ledger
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
                answers, observation, values[row], stems[stem], units, place, turn, space
            )
            if asking:
                _gains(
                    space,
                    units,
                    stem_units,
                    asking,
                    through,
                    cost,
                    budget - spent,
                    offset,
                    otherwise,
                )
                _tally(found[stem], space.gains, weight, square)
            else:
                found[stem, 0, -1] += weight * otherwise
                found[stem, 1, -1] += square * otherwise**2
                found[stem, 2, -1] += weight * max(otherwise, 0.0)


@inlined
def _gains(
    space: Workspace,
    units: Array,
    stem_units: float,
    asking: float,
    through: float,
    cost: float,
    spare: float,
    offset: float,
    otherwise: float,
) -> None:
    """The loop has no branch, so that the processor takes several conditions at once."""
    totals, passing, reached = space.sums[TOTAL], space.sums[PASSING], space.sums[REACHED]
    once_fails, each_fails = space.prices[ONCE_IF_FAILS], space.prices[EACH_IF_FAILS]
    once_decides, each_decides = space.prices[ONCE_IF_DECIDES], space.prices[EACH_IF_DECIDES]
    stem_once_fails, stem_each_fails, stem_once, stem_each = space.line_prices[:, STEM]
    gains, one = space.gains, 1 / asking
    for c in range(len(gains)):
        # A condition that costs less than the stem goes first, and spares it some calls.
        first, count, spared = units[c] < stem_units, passing[c], reached[c] * one
        asks, share = asking if first else through, spared if first else 1.0
        fails = once_fails[c] * (asks > 0) + each_fails[c] * asks
        fails += stem_once_fails * (share > 0) + stem_each_fails * share
        # If k of n actions pass, (n + 1) / (k + 1) are asked on average.
        each = each_decides[c] * (asks + 1) + stem_each * (share + one)
        decides = once_decides[c] + stem_once + each / (count + 1)
        if_decides = offset + totals[c] / (count + (count == 0)) - cost * decides
        if_fails = otherwise - cost * (fails if fails < spare else spare)
        gains[c] = if_decides if (count > 0) & (decides <= spare) else if_fails


@inlined
def _tally(found: Array, gains: Array, weight: float, square: float) -> None:
    total, variance, upside = found[0], found[1], found[2]
    for c in range(len(gains)):
        gain = gains[c]
        total[c] += weight * gain
        variance[c] += square * gain * gain
        upside[c] += weight * (gain if gain > 0 else 0.0)


@inlined
def _ask(
    answers: Answers,
    observation: int,
    values: Array,
    stem: Integers,
    units: Array,
    place: int,
    turn: int,
    space: Workspace,
) -> tuple[float, float, float]:
    """Fill the space. Gives how many actions a stem is asked of and passes, and its top price."""
    asking, through, dearest, first = 0.0, 0.0, 0.0, answers.words[observation]
    totals, passes, reached = space.sums[TOTAL], space.sums[PASSING], space.sums[REACHED]
    line_prices, conditions = space.line_prices, len(units)
    for word in range(first, answers.words[observation + 1]):
        asked, passing = screen_actions(answers, word, stem)
        if not asked | passing:
            continue
        sets, offset, some = answers.sets[word], (word - first) * WORD, passing or asked
        if not asking:
            for c in range(conditions):
                totals[c] = passes[c] = reached[c] = 0.0
            line_prices[:] = 0.0
        is_first = not asking
        asking, through = asking + popcount(asked | passing), through + popcount(passing)
        for c in range(conditions if asked else 0):
            reached[c] += popcount(sets[c] & asked)
        for c in stem:
            if c >= 0 and asked and answers.billed[c] != FREE:
                entries = charges_of(
                    answers, observation, answers.billed[c], offset + lowest_bit(asked)
                )
                _add_price(answers, entries, popcount(asked), place, turn, space, STEM)
                for entry in entries:
                    space.in_stem[answers.charges[entry].account] = turn
                asked, dearest = asked & sets[c], max(dearest, units[c])
        while passing:
            bit = lowest_bit(passing)
            passing, value = passing & passing - 1, values[offset + bit]
            for c in range(conditions):
                holds = sets[c] >> bit & 1
                totals[c] += value if holds else 0.0
                passes[c] += 1.0 if holds else 0.0
        if is_first and len(space.examples):
            for line, c in enumerate(space.examples):
                actions = some & (sets[c] | sets[c ^ 1])
                if actions:
                    entries = charges_of(answers, observation, line, offset + lowest_bit(actions))
                    _add_price(answers, entries, 1, place, turn, space, line)
            for part in range(4):
                prices, of_lines = space.prices[part], line_prices[part]
                for c in range(conditions if _noted(of_lines, space.gathered[part]) else 0):
                    prices[c] = of_lines[space.lines[c]]
    return asking, through, dearest


@inlined
def _noted(now: Array, before: Array) -> bool:
    """Bring `before` up to date. True if that changed it."""
    changed = False
    for line in range(len(before)):
        changed |= before[line] != now[line]
        before[line] = now[line]
    return changed


@inlined
def _add_price(
    answers: Answers,
    entries: range,
    actions: int,
    place: int,
    turn: int,
    space: Workspace,
    column: int,
) -> None:
    """Estimate the charges of so many actions from those of one."""
    for entry in entries:
        charge = answers.charges[entry]
        account = space.ledger.accounts[charge.account]
        if account.rule >= place and space.in_stem[charge.account] != turn:
            once, each = charge.price * (1 - charge.recurs), charge.price * charge.recurs * actions
            extra = 1.0 if account.rule == UNPAID else 1 - account.chance
            space.line_prices[ONCE_IF_FAILS, column] += extra * once
            space.line_prices[EACH_IF_FAILS, column] += extra * each
            space.line_prices[ONCE_IF_DECIDES, column] += once
            space.line_prices[EACH_IF_DECIDES, column] += each
