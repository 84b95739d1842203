"""Hand a table's rows and tests to the direct learner's fit, and write out the protocol."""

from collections.abc import Sequence
from dataclasses import replace
from math import ceil, inf

import numpy as np
from msgspec import structs

from csrl.common.statistics import Floats
from csrl.domains.table.cases import Cases
from csrl.domains.table.relays import NO_ANSWER, Relay, predictors
from csrl.domains.table.running import Protocol, answer_literal, write_relay, write_rule
from csrl.domains.table.tests import Truths, UserTests, negated, offers
from csrl.learners.direct.answers import FREE, Columns, Rules, pack
from csrl.learners.direct.config import Config
from csrl.learners.direct.fit import fit, lean
from csrl.learners.direct.objective import Objective
from csrl.learners.direct.proposals import Proposer
from csrl.learners.direct.table import Table
from csrl.learners.tables import config as constants
from csrl.learners.tables.offers import score_tests, single_tests
from csrl.learners.tables.smoothing import Rows, fitting_rows, real_rows
from csrl.logic.bias import Candidate
from csrl.policies.refusal import Refusal
from csrl.policies.rules import RuleList
from csrl.policies.schema import Keys, Schema
from csrl.worlds.protocol import WORD, Call, Probe


def fit_protocol(
    cases: Cases, config: Config, user: UserTests | None = None, with_reasons: bool = False
) -> RuleList:
    """Learn a protocol. Of `config`, only the cost, budget, max_rules and seed are used."""
    schema, random = cases.schema, np.random.default_rng(abs(config.seed))
    relays = list(predictors(cases))
    answers = len(relays) + len(schema.answers)
    # The smooth model cannot express "this column is right when that one is high".
    rows = real_rows(cases, random) if relays else fitting_rows(cases, random, user)
    values = rows.cases.filled
    simple = offers(single_tests(rows), schema, values) + (user.offers(values) if user else [])
    scores = offers(score_tests(rows, config.cost, config.budget, random), schema, values)
    table = _table(rows, relays, simple + scores)
    # The fit scales least_gain by the gain over random answers, which rare classes inflate.
    # Rescale it to the gain over the best constant answer.
    at_stake = table.total(table.best_values) - (table.weights @ table.values)[len(relays) :].max()
    config = replace(
        config,
        **constants.SEARCH | (constants.UNSMOOTHED if relays else {}),
        seed=abs(config.seed),
        least_gain=constants.LEAST_GAIN * at_stake / (table.attainable or 1),
        screened=int(np.clip(len(cases), *constants.SCREENED)),
        # The search starts from twice as many answers as the beam is wide.
        beam=min(max(2, ceil(answers / 2)), constants.WIDEST_BEAM),
    )
    objective = Objective(table, config)
    rules = _search(objective, _table(rows, relays, simple), answers)
    policy = _written(rules, table.features, relays, schema, config.budget)
    if with_reasons:
        whole = objective.value(rules)
        for place, rule in enumerate(policy.rules[:-1]):
            rule.gain = whole - objective.value(rules[:place] + rules[place + 1 :])
        read = {schema.columns[place].name for place in Protocol(policy, schema).columns}
        policy.refused = _refusals(rules, objective, schema, read)
    return policy


def _search(objective: Objective, simple: Table, answers: int) -> Rules:
    """Search with and without weighted scores. `simple` is the table without the scores."""
    table, config = objective.table, objective.config
    constant = _deterministic((), objective, answers)
    plain = _deterministic(fit(simple, config, constant)[-1], objective, answers)
    eager = fit(simple, replace(config, cost=config.cost * config.low_cost), constant)[-1]
    found = (fit(table, config, start)[-1] for start in dict.fromkeys([constant, eager]))
    best = max(
        (_deterministic(each, objective, answers) for each in found),
        key=lambda each: objective.value(each) - objective.least * objective.size(each),
    )
    # A score has many weights to get wrong and is harder to read, so it must be clearly better.
    gains = objective.score(best).net - objective.score(plain).net
    rules = best if table.total(gains) > constants.TO_SCORE * table.error(gains) else plain
    return _deterministic(
        lean(table, config, _completed(rules, objective, answers)), objective, answers
    )


def _completed(rules: Rules, objective: Objective, answers: int) -> Rules:
    """Add a rule for each answer that has none, if a test or two find most of its cases.

    The search adds only a few rules in a pass, and none that is worth little beside the whole.
    """
    table = objective.table
    # Each condition has a bit set of the answers that pass it, empty in rows where it fails.
    holds = table.answers.sets[table.answers.words[:-1], 2 * answers :] != 0
    now = objective.score(rules)
    for answer in sorted(set(range(answers)) - {min(rule) // 2 for rule in rules}):
        if len(rules) >= objective.config.max_rules or not holds.size:
            break
        gains = table.weights * (table.values[:, answer] - now.outcomes[0])
        rule = 2 * answer, *(2 * answers + each for each in _best_conditions(gains, holds))
        longer = ((*rules[:at], rule, *rules[at:]) for at in (len(rules) - 1, 0))
        best = max(map(objective.score, longer), key=lambda each: table.total(each.net))
        gained = best.net - now.net
        if table.total(gained) > max(gains.clip(0).sum() / 2, table.error(gained)):
            rules, now = best.rules, best
    return rules


def _best_conditions(gains: Floats, holds: Truths) -> tuple[int, ...]:
    """One condition, or two where that gains clearly more: a range of a number needs both ends."""
    wanted = gains.clip(0)
    single = np.einsum("r,rc->c", gains, holds)
    covering = np.einsum("r,rc->c", wanted, holds) > wanted.sum() / 2
    firsts = np.flatnonzero(covering)[np.argsort(-single[covering])[: constants.FIRST_CONDITIONS]]
    pairs = np.array([np.einsum("r,rc->c", gains[rows], holds[rows]) for rows in holds.T[firsts]])
    if pairs.max(initial=0) <= max(single.max(), 0) + constants.SECOND_GAIN * wanted.sum():
        return (int(single.argmax()),)
    first, second = np.unravel_index(pairs.argmax(), pairs.shape)
    return int(firsts[first]), int(second)


def _table(rows: Rows, relays: Sequence[Relay], tests: Sequence[tuple[Candidate, Truths]]) -> Table:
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
    bill = tuple(((Call(line, 0.0, keys),),) * width for keys, line in lines.items())
    # All rows have the same bill, so one packed row serves as the pattern for the rest.
    words, unasked = ceil(width / WORD), [0] * len(features)
    one, _ = pack([Probe(width, bytes(8 * words), bill)], Columns(unasked, unasked, billed))
    sets = np.zeros((count, words, 2 * len(features)), np.int64)
    for answer in range(width):
        sets[:, answer // WORD, 2 * answer] = 1 << answer % WORD
    for relay, answers in enumerate(said):
        sets[answers == NO_ANSWER, :, 2 * relay] = 0
    if tests:
        holds = np.array([truths for _, truths in tests]).T[:, None, :]
        sets[:, :, 2 * width :: 2] = holds * one.legal[:, None]
        sets[:, :, 2 * width + 1 :: 2] = ~holds * one.legal[:, None]
    packed = one._replace(
        widths=np.full(count, width),
        words=np.arange(count + 1) * words,
        legal=np.tile(one.legal, count),
        sets=sets.reshape(count * words, -1),
        bills=np.zeros(count, np.int64),
    )
    values, each = -rows.probabilities @ np.array(schema.penalties), np.arange(count)
    values = np.column_stack([*(values[each, answers] for answers in said), values])
    return Table(features, packed, each, each, values, rows.weights, rows.squares, count)


def _deterministic(rules: Rules, objective: Objective, answers: int) -> Rules:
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


def _written(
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


def _refusals(rules: Rules, objective: Objective, schema: Schema, read: set[str]) -> list[Refusal]:
    """For each column that is never read, the one addition that would gain most if it were free."""
    table, before, refusals = objective.table, objective.score(rules), []
    unread = [column for column in schema.columns if column.name not in read]
    if not unread:
        return []
    # Each answer is tried at each place, so a long list of many answers is screened on fewer rows.
    rows = min(len(table.weights), constants.REFUSAL_WORK // (len(rules) * len(schema.answers)) + 1)
    additions = Proposer(objective.but(cost=0.0, screened=rows), rules).additions()
    for column in unread:
        keys = schema.keys([schema.places[column.name]])
        own = [c for c in range(len(additions)) if table.features[c // 2].test.keys == keys]
        gain = extra = 0.0
        if own:
            longer = max((additions[c] for c in own), key=lambda each: each.promise).apply(rules)
            gains, units, _ = objective.score(longer or rules).outcomes - before.outcomes
            gain, extra = max(table.total(gains), 0.0), max(table.total(units), 0.0)
        if sum(price for _, price in keys) > objective.config.budget:
            reason = "over the budget"
        elif gain <= objective.least:
            reason = "changes too few answers for the better"
        else:
            reason = "too dear" if gain <= objective.config.cost * extra else "too small a gain"
        refusals.append(Refusal(column.title, gain, extra, reason))
    return sorted(refusals, key=lambda refusal: -refusal.gain)
