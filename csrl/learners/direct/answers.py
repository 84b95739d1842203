"""What the tests say in sampled states, and what they charge, as arrays for compiled code.

A feature is a candidate test. Condition 2i says that feature i holds, and 2i + 1 that it does not;
neither holds where the feature's shape or root goals fail, and a shape is never negated. States in
which all the answers and charges are alike are one *observation*. A set of actions is a bit set of
one or more words.
"""

from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from csrl.worlds.protocol import WORD, Bill, Line, Probe

Integers = NDArray[np.int64]
Rule = tuple[int, ...]
"""Its free conditions in any order, then its paid ones in the order of proof."""
Rules = tuple[Rule, ...]

FREE = -1
CHARGE = np.dtype(
    [
        ("account", np.int32),  # something that is paid for once a decision: a call or a key
        ("ends_call", np.bool_),  # a budget affords all of a call's accounts, or none
        ("price", np.float64),
        ("recurs", np.float64),  # 1 if each action has an account of its own, 0 if all share it
    ]
)


class Answers(NamedTuple):
    widths: Integers
    """The number of legal actions in each observation."""
    words: Integers
    """Observation i has the rows words[i]:words[i + 1] of `legal` and `sets`."""
    legal: Integers
    sets: NDArray[Any]
    """For each word and condition, the actions that pass."""
    billed: Integers
    """For each condition, its line in a bill, or FREE."""
    bills: Integers
    """For each observation, where its bill begins in `starts`."""
    starts: Integers
    """For each line of a bill and each action, where its charges begin."""
    charges: NDArray[Any]
    accounts: int


class Columns(NamedTuple):
    """For each feature, where its answers stand in a probe."""

    holds: list[int]
    applies: list[int]
    """The query for the actions that the feature applies to. Its negation holds for no others."""
    billed: list[int]


def pack(probes: Sequence[Probe], columns: Columns) -> tuple[Answers, Integers]:
    """The distinct observations, and which one each probe is."""
    numbers: dict[Probe, int] = {}
    seen = {each: each._replace(bill=_renumbered(each.bill)) for each in dict.fromkeys(probes)}
    observations = np.array([numbers.setdefault(seen[probe], len(numbers)) for probe in probes])
    widths = np.array([probe.actions for probe in numbers])
    words = np.append(0, np.cumsum(-(-widths // WORD)))
    by_word = (p.sets if p.actions <= WORD else p.words.T.tobytes() for p in numbers)
    found = np.frombuffer(b"".join(by_word), np.int64).reshape(words[-1], -1)
    legal = np.full(words[-1], (1 << WORD) - 1)
    legal[words[1:] - 1] >>= -widths % WORD
    sets = np.empty((len(found), 2 * len(columns.holds)), np.int64)
    sets[:, 0::2] = found[:, columns.holds]
    sets[:, 1::2] = found[:, columns.applies] & ~sets[:, 0::2]
    ledgers = {probe.bill: _charges(probe.bill) for probe in numbers}
    lengths, charges = zip(*ledgers.values(), strict=True)
    offsets = dict(zip(ledgers, np.cumsum([0, *map(len, lengths)]), strict=False))
    answers = Answers(
        widths,
        words,
        legal,
        sets,
        np.repeat(np.array(columns.billed, np.int64), 2),
        np.array([offsets[probe.bill] for probe in numbers]),
        np.append(0, np.cumsum(np.concatenate(lengths))),
        np.concatenate(charges),
        max(int(each["account"].max(initial=0)) for each in charges) + 1,
    )
    return answers, observations


@lru_cache(maxsize=4096)
def _renumbered(bill: Bill) -> Bill:
    """With its calls numbered in order, so that bills that differ only in names are equal."""
    distinct = dict.fromkeys(call for line in bill for call in line.calls)
    numbers = {name: n for n, name in enumerate(dict.fromkeys(call.identity for call in distinct))}
    numbered = {call: call._replace(identity=numbers[call.identity]) for call in distinct}
    return tuple(Line(tuple(map(numbered.__getitem__, calls)), log) for calls, log in bill)


@lru_cache(maxsize=4096)
def _charges(bill: Bill) -> tuple[Integers, NDArray[Any]]:
    """How many charges each line has for each action, and the charges."""
    accounts: dict[object, int] = {}
    # First the charges of each distinct call of a line. The end of an action counts as a call.
    distinct, sizes, firsts = list[tuple[int, bool, float, float]](), list[int](), list[int]()
    for line in bill:
        firsts.append(len(sizes))
        sizes.append(0)
        for call in line.calls:
            # A call that costs nothing itself is only its keys.
            parts = [*([(call.identity, call.cost)] * (call.cost > 0)), *call.keys]
            sizes.append(len(parts))
            for position, (name, price) in enumerate(parts, 1):
                account = accounts.setdefault(name, len(accounts))
                distinct.append((account, position == len(parts), price, 0.0))
    log = np.frombuffer(b"".join(line.log for line in bill), np.int32)
    lines = np.repeat(np.arange(len(bill)), [len(line.log) // log.itemsize for line in bill])
    calls, counts = log + np.array(firsts, int)[lines], np.array(sizes, int)
    made, ends = np.cumsum(counts[calls]), np.flatnonzero(log == 0)
    shifts = np.repeat(np.cumsum(counts)[calls] - made, counts[calls])
    charges = np.array(distinct, CHARGE)[shifts + np.arange(len(shifts))]
    of_line = np.repeat(lines, counts[calls])
    asking = np.bincount(lines[ends], np.diff(ends, prepend=-1) > 1)[of_line]
    pairs = of_line * len(accounts) + charges["account"]
    sharing = np.bincount(pairs)[pairs]
    charges["recurs"] = np.maximum(asking / sharing - 1, 0) / np.maximum(asking - 1, 1)
    return np.diff(made[ends], prepend=0), charges


def matrix(rules: Sequence[Rule]) -> Integers:
    """A row for each rule, padded with -1."""
    padded = np.full((len(rules), max(map(len, rules), default=0) + 1), -1, np.int64)
    for row, rule in zip(padded, rules, strict=True):
        row[: len(rule)] = rule
    return padded


def tidy(rule: Iterable[int], answers: Answers) -> Rule:
    """Free conditions first, and none twice."""
    conditions = dict.fromkeys(map(int, rule))
    paid = [condition for condition in conditions if answers.billed[condition] != FREE]
    return (*sorted(conditions.keys() - paid), *paid)
