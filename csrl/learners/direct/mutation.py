"""Random changes to a rule list, several at once, for the searches that compare whole returns."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from csrl.common.compiling import compiled, inlined, internal
from csrl.learners.direct.answers import Answers, Integers, Rules, matrix, tidy
from csrl.learners.direct.billing import Array
from csrl.learners.direct.feature_store import FeatureStore
from csrl.logic.bias import Candidate
from csrl.logic.plan import needed_roots

NONE = -1
# Changes to the list, and then changes to one condition of a rule.
NEW_RULE, NARROWER_COPY, DROP_RULE, MOVE_RULE = range(4)
DROP, ADD, NEGATE, NEIGHBOUR, ASK_LAST, EXCHANGE = range(4, 10)
CHANGES = np.repeat(np.arange(10), [17, 8, 10, 10, 15, 17, 4, 7, 3, 9])
"""Each kind of change, repeated by its chance in percent."""


class Moves(NamedTuple):
    """What a change may draw on."""

    conditions: Integers
    """The conditions whose answers vary. Short ones are repeated, to be drawn more often."""
    shapes: Integers
    shape_of: Integers
    """For each condition, the shape that it needs, or NONE."""
    sizes: Array


def sizes(features: Sequence[Candidate]) -> Array:
    """For each condition, its literals. A rule's own shape is free."""
    return np.repeat([0.0 if each.is_shape else len(each.literals) for each in features], 2)


def moves(store: FeatureStore, answers: Answers) -> Moves:
    features, roots = store.features, store.pool.simulator.bias.roots
    shapes = {each.test: 2 * i for i, each in enumerate(features) if each.is_shape}
    needed = (
        [each.test] if each.is_shape else needed_roots(roots, each.literals) for each in features
    )
    shape_of = np.repeat(
        [max((shapes.get(r, NONE) for r in each), default=NONE) for each in needed], 2
    )
    size_of = sizes(features)
    telling: dict[tuple[bytes, int], int] = {}
    for condition in np.argsort(size_of, kind="stable").tolist():
        holds, fails = answers.sets[:, condition], answers.sets[:, condition ^ 1]
        if size_of[condition] and holds.any() and fails.any():
            telling.setdefault((holds.tobytes(), answers.billed[condition]), condition)
    conditions = sorted(telling.values())
    alike = Counter(size_of[conditions])
    repeats = [round(len(conditions) / (size * alike[size])) or 1 for size in size_of[conditions]]
    drawn = np.repeat(np.array(conditions, np.int64), repeats)
    return Moves(drawn, np.array(list(shapes.values()), np.int64), shape_of, size_of)


def to_grid(rules: Rules, moves: Moves, max_rules: int, longest: int) -> Integers:
    """A row for each rule, with its shape first, padded with NONE. Unused rows are last."""
    shapes = ({*moves.shape_of[list(rule)].tolist()} - {NONE} for rule in rules)
    shaped = zip(map(sorted, shapes), rules, strict=True)
    own = matrix([tuple(dict.fromkeys([*shape, *rule])) for shape, rule in shaped])
    grid = np.full((max(max_rules, len(own)) + 1, max(longest + 2, own.shape[1])), NONE)
    grid[: len(own), : own.shape[1]] = own
    return grid


def from_grid(grid: Integers, answers: Answers) -> Rules:
    rules = (tidy((c for c in row if c != NONE), answers) for row in grid.tolist())
    return tuple(dict.fromkeys(rule for rule in rules if rule))


@compiled
def mutate(grid: Integers, moves: Moves, random: np.random.Generator) -> int:
    """Make one to three changes in place. Gives the number of rules."""
    rules = count_rules(grid)
    for _ in range(1 + (random.random() < 0.5) + (random.random() < 0.25)):
        change = CHANGES[_below(len(CHANGES), random)] if rules else NEW_RULE
        place = _below(rules, random)
        if change in (NEW_RULE, NARROWER_COPY) and rules < len(grid) - 1:
            new = grid[rules]
            if change == NARROWER_COPY:
                copy(grid[place], new)
            if len(moves.shapes) and (change == NEW_RULE or random.random() < 0.5):
                _reshape(new, moves, random)
            for _ in range(_below(3, random) if new[1] == NONE else 1):
                _add(new, moves, random)
            if new[0] != NONE:
                _move(grid, rules, _below(rules + 1, random) if change == NEW_RULE else place)
                rules += 1
        elif change <= DROP_RULE or (change == DROP and grid[place, 1] == NONE):
            grid[place] = NONE
            rules -= 1
            _move(grid, place, rules)
        elif change == MOVE_RULE:
            _move(grid, place, _below(rules, random))
        else:
            _edit(grid[place], change, moves, random)
    return rules


@internal
def _edit(rule: Integers, change: int, moves: Moves, random: np.random.Generator) -> None:
    length = _length(rule)
    position = _below(length, random)
    is_shape = not moves.sizes[rule[position]]
    if change == DROP:
        _remove(rule, length - 1 if is_shape else position)
    elif change == ADD:
        _add(rule, moves, random)
    elif is_shape:
        _reshape(rule, moves, random)
    elif change == NEGATE:
        rule[position] ^= 1
    elif change == NEIGHBOUR:  # such as the next threshold on the same reading
        near = rule[position] + (2 if random.random() < 0.5 else -2)
        if 0 <= near < len(moves.sizes) and moves.sizes[near]:
            rule[position] = near
    elif change == ASK_LAST:
        rule[position], rule[length - 1] = rule[length - 1], rule[position]
    else:
        _add(rule, moves, random)
        if _length(rule) > length:
            _remove(rule, position)


@inlined
def count_rules(grid: Integers) -> int:
    rules = 0
    while grid[rules, 0] != NONE:
        rules += 1
    return rules


@internal
def _below(count: int, random: np.random.Generator) -> int:
    return int(random.random() * count)


@internal
def _length(row: Integers) -> int:
    length = 0
    while row[length] != NONE:
        length += 1
    return length


@internal
def _add(rule: Integers, moves: Moves, random: np.random.Generator) -> None:
    length = _length(rule)
    shape = moves.shape_of[rule[0]] if length else NONE
    for _ in range(20 if len(moves.conditions) and length < len(rule) - 1 else 0):
        condition = moves.conditions[_below(len(moves.conditions), random)]
        if shape == NONE or moves.shape_of[condition] in (NONE, shape):
            rule[length] = condition
            return


@internal
def _remove(rule: Integers, position: int) -> None:
    for later in range(position, len(rule) - 1):
        rule[later] = rule[later + 1]


@internal
def _reshape(rule: Integers, moves: Moves, random: np.random.Generator) -> None:
    """Give a rule another shape, and keep the conditions that fit any."""
    for position in range(_length(rule) - 1, -1, -1):
        if moves.shape_of[rule[position]] != NONE or position == len(rule) - 2:
            _remove(rule, position)
    for position in range(_length(rule), 0, -1):
        rule[position] = rule[position - 1]
    rule[0] = moves.shapes[_below(len(moves.shapes), random)]


@inlined
def copy(source: Integers, target: Integers) -> None:
    for index in range(source.size):
        target.flat[index] = source.flat[index]


@internal
def _move(grid: Integers, source: int, target: int) -> None:
    step = 1 if target > source else -1
    for row in range(source, target, step):
        for column in range(grid.shape[1]):
            grid[row, column], grid[row + step, column] = (
                grid[row + step, column],
                grid[row, column],
            )
