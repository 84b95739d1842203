"""Lists that are close to a given one: with a threshold moved, a cut rounded or a test left out."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import chain, combinations, product

from csrl.learners.direct.answers import Rules
from csrl.learners.direct.objective import Objective
from csrl.logic.bias import Candidate
from csrl.logic.cuts import NumberQuery
from csrl.logic.literals import Kind, simple_literals
from csrl.logic.values import functor

Cuts = Mapping[NumberQuery, Mapping[Candidate, float]]


def ladders(features: Sequence[Candidate], cuts: Cuts) -> dict[int, list[int]]:
    """For each feature, those that differ from it only in a threshold, in order.

    Tests with a declared constant, such as leads(good, 3), keep the order of their declaration.
    """
    values = _values(cuts)
    families = defaultdict[object, list[int]](list)
    for number, feature in enumerate(features):
        if feature.mode:
            goals = [each.goal for each in simple_literals(feature.literals)]
            stem = goals[-1].frame, goals[-1].arguments[:-1]
            families[feature.mode.name, stem, *goals[:-1]].append(number)
    for family in families.values():
        family.sort(key=lambda number: values.get(features[number], 0))
    return {number: family for family in families.values() for number in family}


def moved(rules: Rules, ladder: Mapping[int, list[int]]) -> Iterator[Rules]:
    """The list with one threshold a step up or down, or two of one rule, such as a range's ends."""

    def steps(condition: int) -> list[int]:
        own = ladder.get(condition // 2, [condition // 2])
        place = own.index(condition // 2)
        beside = own[max(place - 1, 0) : place] + own[place + 1 : place + 2]
        return [2 * each + condition % 2 for each in beside]

    for place, rule in enumerate(rules):
        for old in [*combinations(rule, 1), *combinations(rule, 2)]:
            for new in product(*map(steps, old)):
                yield _with(rules, place, dict(zip(old, new, strict=True)))


def without_a_test(rules: Rules, features: Sequence[Candidate]) -> Iterator[Rules]:
    """The list with one test taken out of all its rules at once. A chain loses its last link.

    Rules may work together only while they agree, as when one walks to what another inspects.
    """
    numbers = {feature.literals: number for number, feature in enumerate(features)}
    changes = defaultdict[str, dict[int, int | None]](dict)
    for condition in chain(*rules):
        *earlier, last = features[condition // 2].literals
        if last.kind is Kind.TEST and (name := functor(last.goal)):
            stem = numbers.get(tuple(earlier))
            changes[name][condition] = None if stem is None else 2 * stem + condition % 2
    for own in changes.values():
        shorter = ((own.get(each, each) for each in rule) for rule in rules)
        kept = (tuple(dict.fromkeys(c for c in rule if c is not None)) for rule in shorter)
        yield tuple(dict.fromkeys(filter(None, kept)))


def with_round_cuts(rules: Rules, objective: Objective, cuts: Cuts) -> Rules:
    """Each cut becomes the one with the fewest digits that costs less than a literal is worth."""
    features = objective.table.features
    ladder = ladders(features, cuts)
    digits = {f: len(f"{abs(cut):e}".split("e")[0].rstrip("0")) for f, cut in _values(cuts).items()}
    least = objective.value(rules) - objective.least
    for place in range(len(rules)):
        for old in (each for each in rules[place] if features[each // 2] in digits):
            own = digits[features[old // 2]]
            rounder = [n for n in ladder.get(old // 2, []) if digits.get(features[n], own) < own]
            options = {n: _with(rules, place, {old: 2 * n + old % 2}) for n in rounder}
            values = {n: objective.value(each) for n, each in options.items()}
            if as_good := [n for n in rounder if values[n] > least]:
                rules = options[min(as_good, key=lambda n: (digits[features[n]], -values[n]))]
    return rules


def _values(cuts: Cuts) -> dict[Candidate, float]:
    return {feature: cut for own in cuts.values() for feature, cut in own.items()}


def _with(rules: Rules, place: int, changes: Mapping[int, int]) -> Rules:
    rule = tuple(dict.fromkeys(changes.get(each, each) for each in rules[place]))
    return (*rules[:place], rule, *rules[place + 1 :])
