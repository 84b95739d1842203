"""Rules worth trying, found by screening every condition at once."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import cycle

import numpy as np

from csrl.common.statistics import Floats
from csrl.learners.direct import billing, screening
from csrl.learners.direct.answers import Rule, Rules, matrix
from csrl.learners.direct.objective import Objective
from csrl.learners.direct.table import Merged


@dataclass(frozen=True)
class Proposal:
    """Put `rule` in place of `anchor`, or before it. With no anchor it goes last."""

    promise: float
    rule: Rule
    anchor: Rule | None
    replaces: bool

    def apply(self, rules: Rules) -> Rules | None:
        if self.anchor is not None and self.anchor not in rules:
            return None
        place = len(rules) if self.anchor is None else rules.index(self.anchor)
        return tuple(dict.fromkeys((*rules[:place], self.rule, *rules[place + self.replaces :])))


class Proposer:
    """A *stem* is a rule that is to get one more condition."""

    def __init__(self, objective: Objective, rules: Rules, seed: int = 0) -> None:
        table, config = objective.table, objective.config
        self.objective, self.rules, self.config = objective, rules, config
        self.rows = table.merged.sample(config.screened, seed, self._net(table.merged))
        self.current = self._net(self.rows)
        self.units = table.units
        self.families = table.families
        self.shapes = [(2 * i,) for i, feature in enumerate(table.features) if feature.is_shape]

    def changes(self, place: int) -> list[Proposal]:
        """Add a condition to a rule, or exchange one."""
        rule = self.rules[place]
        stems = [rule, *(rule[:i] + rule[i + 1 :] for i in range(len(rule)))]
        gain, error, _ = self.screen(place, stems, replaces=True)
        added = self._sizes(stems) - self.objective.size([rule])
        promise = gain - np.where(added > 0, self._doubt(error, added), 0)
        return [
            Proposal(float(row.max()), self.objective.tidy((*stem, int(row.argmax()))), rule, True)
            for stem, row in zip(stems, promise, strict=True)
        ]

    def new_rules(self, place: int) -> list[Proposal]:
        """A beam search, which also follows stems that help much in places and harm in others."""
        beam = self.config.beam
        # The paid tests that guard some rules may well serve a new one.
        guards = Counter(tuple(c for c in rule if self.units[c]) for rule in self.rules)
        common = [guard for guard, rules in guards.most_common(3) if guard]
        stems: list[Rule] = [(), *self.shapes[: 2 * beam], *common]
        found = []
        for _ in range(self.config.depth):
            gain, error, upside = self.screen(place, stems)
            found.append(self._best(place, stems, gain, error))
            purity = upside**2 / np.maximum(2 * upside - gain, np.finfo(float).tiny)
            followed = [*self._top(stems, gain, beam // 2), *self._top(stems, purity, beam)]
            if not (stems := list(dict.fromkeys(followed))):
                break
        return found

    def guesses(self, length: int, random: np.random.Generator) -> list[Proposal]:
        """Try stems of up to so many tests blindly, for a plan that pays only when it is whole."""
        last = len(self.rules)
        places = sorted({0, max(last - 1, 0), last}) if length == 1 else range(last + 1)
        plain = np.flatnonzero(self.objective.sizes >= 1)
        cells = len(self.rows.weights) * len(self.units) * (len(places) if length > 1 else 1)
        affordable = self.config.blind_work // cells
        if not (len(plain) and affordable) or (length > 1 and affordable < len(plain) ** 2):
            return []  # a few guesses among very many would find nothing
        count = min(affordable, 3 * len(plain) ** length * max(len(self.shapes), 1), 3000)
        drawn = zip(cycle(self.shapes or [()]), random.choice(plain, (count, length)).tolist())
        guesses = (shape + tuple(row[: random.integers(length) + 1]) for shape, row in drawn)
        stems = list(dict.fromkeys(map(self.objective.tidy, guesses)))
        return [self._best(place, stems, *self.screen(place, stems)[:2]) for place in places]

    def additions(self) -> list[Proposal]:
        """For each condition, the one place where it would gain most."""
        best = [Proposal(-np.inf, (), None, False)] * len(self.units)
        for place, anchor in enumerate([*self.rules, None]):
            ways = [([(), *self.shapes], False), *([([anchor], True)] if anchor else [])]
            for stems, replaces in ways:
                gains = self.screen(place, stems, replaces)[0]
                for condition, stem in enumerate(gains.argmax(axis=0)):
                    if (gain := gains[stem, condition]) > best[condition].promise:
                        rule = self.objective.tidy((*stems[stem], condition))
                        best[condition] = Proposal(gain, rule, anchor, replaces)
        return best

    def screen(
        self, place: int, stems: Sequence[Rule], replaces: bool = False
    ) -> tuple[Floats, Floats, Floats]:
        """By stem and condition: the gain, its standard error, and its positive part."""
        others = matrix(self.rules[:place] + self.rules[place + replaces :])
        terms = others, place, matrix(stems), self.units, self.config.cost, self.config.budget
        answers = self.objective.table.answers
        space = screening.new_workspace(answers, billing.new_ledger(answers))
        found = np.zeros((len(stems), 3, len(self.units) + 1))
        screening.screen(answers, *self.rows, self.current, *terms, space, found)
        gain, variance, upside = (found[:, :, :-1] + found[:, :, -1:]).swapaxes(0, 1)
        return gain, np.sqrt(variance), upside

    def _net(self, rows: Merged) -> Floats:
        """What the list earns in each row."""
        answers, config = self.objective.table.answers, self.config
        found, ledger = np.zeros((3, len(rows.weights))), billing.new_ledger(answers)
        terms = matrix(self.rules), config.budget, screening.ORDERS, found, -1, matrix(()), ledger
        billing.outcomes(answers, rows.observations, rows.values, *terms)
        return found[0] - config.cost * found[1]

    def _sizes(self, stems: Sequence[Rule]) -> Floats:
        return np.add.outer([self.objective.size([stem]) for stem in stems], self.objective.sizes)

    def _doubt(self, error: Floats, added: Floats) -> Floats:
        """Less than a change must overcome, since the screening is rough."""
        return self.config.to_add * (1 + added / 3) / 3 * error + added * self.objective.least

    def _best(self, place: int, stems: list[Rule], gain: Floats, error: Floats) -> Proposal:
        promise = gain - self._doubt(error, self._sizes(stems))
        stem, condition = divmod(int(promise.argmax()), promise.shape[1])
        anchor = self.rules[place] if place < len(self.rules) else None
        rule = self.objective.tidy((*stems[stem], condition))
        return Proposal(float(promise.max()), rule, anchor, False)

    def _top(self, stems: list[Rule], scores: Floats, count: int) -> Iterator[Rule]:
        """The best longer stems, of which no two differ only in a threshold or in their score."""
        seen = set[object]()
        for flat in np.argsort(-scores, axis=None, kind="stable")[:5000]:
            if scores.flat[flat] in seen:
                continue
            stem, condition = divmod(int(flat), scores.shape[1])
            rule = self.objective.tidy((*stems[stem], condition))
            families = frozenset((self.families[c // 2], c % 2) for c in rule)
            if len(rule) > len(stems[stem]) and families not in seen:
                seen |= {families, scores[stem, condition]}
                yield rule
                if len(seen) >= 2 * count:
                    return
