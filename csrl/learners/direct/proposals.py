"""Rules worth trying, found by screening every condition at once."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import cycle

import numpy as np

from csrl.learners.direct.features import Conditions
from csrl.learners.direct.objective import Objective, Rules
from csrl.statistics import Floats

BEAM = 4
DEPTH = 4
PAIR_ROWS = 3000
LONG_STEMS = 3000
BLIND_WORK = 40_000_000
"""Rows times stems times conditions that a blind search may take."""


@dataclass(frozen=True)
class Proposal:
    """Put `rule` in place of `anchor`, or before it. With no anchor it goes last."""

    promise: float
    rule: Conditions
    anchor: Conditions | None
    replaces: bool

    def apply(self, rules: Rules) -> Rules | None:
        if self.anchor is not None and self.anchor not in rules:
            return None
        place = len(rules) if self.anchor is None else rules.index(self.anchor)
        return tuple(dict.fromkeys((*rules[:place], self.rule, *rules[place + self.replaces :])))


class Proposer:
    def __init__(self, objective: Objective, rules: Rules, rows: int | None = None) -> None:
        """`rows` caps the part of the table that is looked at."""
        self.objective, self.rules = objective, rules
        merged = objective.table.merged
        self.rows = merged.every(-(-len(merged.legal) // rows)) if rows else merged
        self.current = objective.merged_net(self.rows, rules)
        features = objective.features
        self.sizes = np.repeat([len(feature.tests) for feature in features], 2)
        self.shapes: list[Conditions] = [
            (2 * i,) for i, feature in enumerate(features) if feature.is_shape
        ]

    def changes(self, place: int) -> list[Proposal]:
        """Add a condition to a rule, or exchange one."""
        rule = self.rules[place]
        stems = [rule, *(rule[:i] + rule[i + 1 :] for i in range(len(rule)))]
        gain, error, _ = self.screen(place, stems, replaces=True)
        added = np.array([self.objective.size((stem,)) for stem in stems])[:, None] + self.sizes
        added -= self.objective.size((rule,))
        promise = gain - np.where(added > 0, self._doubt(error, added), 0)
        return [
            Proposal(float(row.max()), self.objective.tidy((*stem, int(row.argmax()))), rule, True)
            for stem, row in zip(stems, promise, strict=True)
        ]

    def new_rules(self, place: int) -> list[Proposal]:
        """A beam search, which also follows stems that help much in places and harm in others."""
        stems: list[Conditions] = [(), *self.shapes[: 2 * BEAM]]
        found = []
        for _ in range(DEPTH):
            gain, error, upside = self.screen(place, stems)
            found.append(self._best(place, stems, gain, error))
            purity = upside**2 / np.maximum(2 * upside - gain, np.finfo(float).tiny)
            followed = [*self._top(stems, gain, BEAM // 2), *self._top(stems, purity, BEAM)]
            if not (stems := list(dict.fromkeys(followed))):
                break
        return found

    def pair(self, place: int, random: np.random.Generator) -> Proposal:
        """Try stems blindly, for two tests that are worthless apart."""
        conditions = range(len(self.sizes))
        stems = [(*shape, condition) for shape in self.shapes or [()] for condition in conditions]
        affordable = max(1, BLIND_WORK // self.rows.sets.size)
        stems = [self.objective.tidy(stems[i]) for i in random.permutation(len(stems))[:affordable]]
        return self._best(place, stems, *self.screen(place, stems)[:2])

    def long_rules(self, random: np.random.Generator) -> list[Proposal]:
        """Try long stems blindly in every place, for a plan that pays only when it is whole.

        A few guesses among very many would find nothing, so this is for small tables alone.
        """
        places, features = range(len(self.rules) + 1), self.objective.features
        affordable = BLIND_WORK // (self.rows.sets.size * len(places))
        plain = [c for c in range(len(self.sizes)) if not features[c // 2].is_shape]
        if not plain or affordable < len(self.sizes) ** 2:
            return []
        shapes = cycle(self.shapes or [()])
        lengths = random.integers(2, DEPTH + 1, min(affordable, LONG_STEMS))
        drawn = random.choice(plain, (len(lengths), DEPTH)).tolist()
        guesses = ((*next(shapes), *row[:n]) for row, n in zip(drawn, lengths, strict=True))
        stems = list(dict.fromkeys(map(self.objective.tidy, guesses)))
        return [self._best(place, stems, *self.screen(place, stems)[:2]) for place in places]

    def screen(
        self, place: int, stems: Sequence[Conditions], replaces: bool = False
    ) -> tuple[Floats, Floats, Floats]:
        before, after = self.rules[:place], self.rules[place + replaces :]
        gain, variance, upside = self.objective.scan(self.rows, self.current, before, stems, after)
        return gain, np.sqrt(np.maximum(variance, 0)), upside

    def _doubt(self, error: Floats, added: Floats) -> Floats:
        """Less than a change must overcome, since the screening is rough."""
        return (self.objective.to_add - 2 + added / 3) * error + added * self.objective.least

    def _best(self, place: int, stems: list[Conditions], gain: Floats, error: Floats) -> Proposal:
        added = np.array([self.objective.size((stem,)) for stem in stems])[:, None] + self.sizes
        promise = gain - self._doubt(error, added)
        stem, condition = divmod(int(promise.argmax()), promise.shape[1])
        anchor = self.rules[place] if place < len(self.rules) else None
        rule = self.objective.tidy((*stems[stem], condition))
        return Proposal(float(promise.max()), rule, anchor, False)

    def _top(self, stems: list[Conditions], scores: Floats, count: int) -> Iterator[Conditions]:
        """The best longer stems, of which no two differ only in a threshold or in their score."""
        features, seen = self.objective.features, set[object]()
        for flat in np.argsort(-scores, axis=None, kind="stable")[:5000]:
            stem, condition = divmod(int(flat), scores.shape[1])
            rule = self.objective.tidy((*stems[stem], condition))
            kind = frozenset(
                (features[c // 2].family, features[c // 2].variables, c % 2) for c in rule
            )
            if len(rule) > len(stems[stem]) and not {kind, scores[stem, condition]} & seen:
                seen |= {kind, scores[stem, condition]}
                yield rule
                if len(seen) >= 2 * count:
                    return
