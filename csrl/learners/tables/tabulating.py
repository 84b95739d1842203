"""Turn a table's rows and tests into the fit's table, and the fit's rules into a protocol."""

from collections.abc import Sequence
from math import ceil, inf

import numpy as np
from msgspec import structs

from csrl.common.statistics import Floats
from csrl.domains.table.relays import NO_ANSWER, Relay
from csrl.domains.table.running import answer_literal, write_relay, write_rule
from csrl.domains.table.tests import Truths, negated
from csrl.learners.direct.answers import FREE, Columns, Rules, pack
from csrl.learners.direct.objective import Objective
from csrl.learners.direct.table import Table
from csrl.learners.tables.smoothing import Rows
from csrl.logic.bias import Candidate
from csrl.policies.rules import RuleList
from csrl.policies.schema import Keys, Schema
from csrl.worlds.protocol import WORD, Call, Line, Probe


def tabulate(
    rows: Rows, relays: Sequence[Relay], tests: Sequence[tuple[Candidate, Truths]]
) -> Table:
    """Build the fit's table. Its features are the actions, in order, and then the tests.

    The actions are to give the value of each of `relays`, at its price, and then each answer.
    """
    schema, count = rows.cases.schema, len(rows.weights)
    width, said = len(relays) + len(schema.answers), [r.said(rows.cases.filled) for r in relays]
    keys = (schema.keys([relay.column]) for relay in relays)
    heads = [
        structs.replace(answer_literal(f"{i}"), keys=each, level=0) for i, each in enumerate(keys)
    ]
    shapes = [Candidate((each,)) for each in [*heads, *map(answer_literal, schema.answers)]]
    features = [*shapes, *(feature for feature, _ in tests)]
    lines: dict[Keys, int] = {}
    billed = [lines.setdefault(f.test.keys, len(lines)) if f.paid else FREE for f in features]
    bill = tuple(Line.of([[Call(line, 0.0, keys)]] * width) for keys, line in lines.items())
    # All rows have the same bill, so one packed row serves as the pattern for the rest.
    words, unasked = ceil(width / WORD), [0] * len(features)
    one, _ = pack([Probe(width, bytes(8 * words), bill)], Columns(unasked, unasked, billed))
    # With a byte for each set, the table fits in the processor's cache.
    word = np.uint8 if width <= 8 else np.int64
    sets, every = np.zeros((count, words, 2 * len(features)), word), one.legal[:, None].astype(word)
    for answer in range(width):
        sets[:, answer // WORD, 2 * answer] = 1 << answer % WORD
    for relay, answers in enumerate(said):
        sets[answers == NO_ANSWER, :, 2 * relay] = 0
    if tests:
        holds = np.array([truths for _, truths in tests]).T[:, None, :]
        sets[:, :, 2 * width :: 2] = holds * every
        sets[:, :, 2 * width + 1 :: 2] = ~holds * every
    packed = one._replace(
        widths=np.full(count, width),
        words=np.arange(count + 1) * words,
        legal=np.tile(one.legal, count),
        sets=sets.reshape(count * words, -1),
        bills=np.zeros(count, np.int64),
    )
    each, values = np.arange(count), -by_action(rows, relays, rows.losses)
    return Table(features, packed, each, each, values, rows.weights, rows.squares, count)


def by_action(rows: Rows, relays: Sequence[Relay], by_answer: Floats) -> Floats:
    relayed = (by_answer[np.arange(len(by_answer)), r.said(rows.cases.filled)] for r in relays)
    return np.column_stack([*relayed, by_answer])


def deterministic(rules: Rules, objective: Objective, answers: int) -> Rules:
    """Make each rule name one answer, the best, and end with a rule that has no condition."""
    shapes = range(0, 2 * answers, 2)
    fixed = [each for each in shapes if _is_constant(objective.table.features[each // 2])]
    done: Rules = ()
    for place, rule in enumerate([*rules, ()]):
        tests = tuple(each for each in rule if each >= 2 * answers)
        named = tuple(each for each in rule if each < 2 * answers)
        if len(named) > 1 or (named and named[0] not in shapes):
            continue  # no answer passes it
        is_last = not tests and set(named) <= set(fixed)
        if not is_last and len(done) + 1 >= objective.config.max_rules:
            continue  # the last place is for the rule with no condition
        # A column that gives the answer is read, and paid for, after the conditions.
        written = ((s, *tests) if s in fixed else (*tests, s) for s in named or fixed)
        options = [(*done, each) for each in written]
        done = max(options, key=lambda start: objective.value(start + rules[place + 1 :]))
        if is_last:
            break
    return done


def _is_constant(shape: Candidate) -> bool:
    return shape.test.level is None


def written(
    rules: Rules,
    features: Sequence[Candidate],
    relays: Sequence[Relay],
    schema: Schema,
    budget: float,
) -> RuleList:
    written = []
    for rule in rules:
        tests = ((features[each // 2].test, each % 2) for each in rule if each != min(rule))
        literals = (negated(test, schema) if fails else test for test, fails in tests)
        if (action := min(rule) // 2) < len(relays):
            written.append(write_relay(relays[action].literal(schema), literals))
        else:
            written.append(write_rule(schema.answers[action - len(relays)], literals))
    return RuleList(written, None if budget == inf else budget)
