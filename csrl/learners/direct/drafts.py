"""Lists whose sums are still being tuned: where they start from, and their weights as vectors."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from csrl.common.statistics import Floats
from csrl.learners.direct.feature_generator import FeatureGenerator
from csrl.learners.direct.sums import Weighted, addable, fees, read, weighted
from csrl.learners.direct.validation import Validator
from csrl.learners.scores import scores
from csrl.logic.cuts import NumberQuery
from csrl.logic.plan import Condition
from csrl.policies.rules import RuleList

Slot = tuple[int, bool]
"""In a draft's rule: the number of one of its sums, and whether it is negated."""
BLANK, NEARBY = 1.0, 0.15
"""How far a search first looks: from blank weights, and from good ones, which have length 1."""


class Scale(NamedTuple):
    """The numbers that vary under some policy, and how."""

    means: dict[NumberQuery, float]
    spreads: dict[NumberQuery, float]


@dataclass(eq=False)
class Draft:
    """A list whose sums are still being tuned."""

    rules: Sequence[Sequence[Condition | Slot]]
    sums: Sequence[Weighted]
    step: float
    scale: Scale
    search: Any = None
    """The state of CMA-ES, once it has started."""

    @property
    def size(self) -> int:
        parts = (each for rule in self.rules for each in rule)
        return sum(1 if isinstance(p, Condition) else len(self.sums[p[0]].weights) for p in parts)


class Drafts:
    def __init__(
        self, validator: Validator, generator: FeatureGenerator, random: np.random.Generator
    ) -> None:
        self.validator, self.generator, self.store = validator, generator, validator.store
        self.config, self.effort, self.bias = validator.config, validator.effort, generator.bias
        self.groups, self.random = addable(self.store), random
        self.scale = self.measured(self.store.policy(()))

    def own(self) -> Iterator[Draft]:
        """The best list so far, with its cuts and weights set free."""
        known = dict(self.generator.sums)
        for query, cuts in self.generator.cuts.items():
            plain = {f: Weighted({query: 1}, cut) for f, cut in cuts.items()}
            known |= {
                f: each for f, each in plain.items() if each.condition(self.bias) == (f, False)
            }
        rules = self.store.conditions(self.validator.best.rules or ())
        free = [f for rule in rules for f, _ in rule if f in known]
        # A good list keeps its numbers far closer than random play does.
        scale = self.measured(self.validator.best.policy) if free else self.scale
        free = [f for f in dict.fromkeys(free) if scale.spreads.keys() >= known[f].weights.keys()]
        slotted = [
            [(free.index(c[0]), c[1]) if c[0] in free else c for c in rule] for rule in rules
        ]
        if free:
            yield Draft(slotted, [known[each] for each in free], NEARBY, scale)

    def blank(self) -> Iterator[Draft]:
        """Lists with a sum of all the numbers for each shape but the last. Shapes take turns."""
        shapes = [Condition(each) for each in self.store.features if each.is_shape]
        for action, group in self.groups.items():
            weights = {query: 0.0 for query in group if query in self.scale.spreads}
            if action and weights:
                yield Draft([[(0, False)]], [Weighted(weights)], BLANK, self.scale)
            count = len(shapes) - 1
            if action or not weights or count < 1:
                continue
            for last in self.random.permutation(len(shapes))[: self.config.beam]:
                *others, final = shapes[last + 1 :] + shapes[: last + 1]
                rules: list[list[Condition | Slot]] = [
                    [s, (i, False)] for i, s in enumerate(others)
                ]
                yield Draft([*rules, [final]], [Weighted(weights, 0)] * count, BLANK, self.scale)

    def sparser(self, draft: Draft) -> Iterator[Draft]:
        """Versions whose sums have the fewest numbers that still answer nearly as often alike."""
        queries = self._of_state(draft.scale)
        policy = self.store.policy_of(self.conditions(draft, draft.sums))
        inputs = np.nan_to_num(self._numbers(policy, queries, of_states=True)) if queries else None
        options: dict[int, list[tuple[float, Weighted]]] = {}
        for number, rows, holds in _answers(draft, queries, inputs) if inputs is not None else ():
            options[number] = [
                (
                    float(np.mean(_holds(weighted(each, queries), queries, rows) != holds)),
                    weighted(each, queries),
                )
                for each in scores(rows, 1.0 * holds, fees(queries))
            ]
        for errors in self.config.disagreements:
            sums = [
                next((new for wrong, new in options.get(number, []) if wrong <= errors), old)
                for number, old in enumerate(draft.sums)
            ]
            if (sparser := Draft(draft.rules, sums, NEARBY, draft.scale)).size < draft.size:
                yield sparser

    def gated(self, draft: Draft) -> Draft:
        """Two blank copies of the list, between which a further sum chooses."""
        count, blank = len(draft.sums), Weighted(dict.fromkeys(self._of_state(self.scale), 0.0), 0)
        copies = [
            [
                (2 * count, False),
                *(p if isinstance(p, Condition) else (count + p[0], p[1]) for p in rule),
            ]
            for rule in draft.rules
        ]
        return Draft([*copies, *draft.rules], [blank] * (2 * count + 1), BLANK, self.scale)

    def to_vector(self, draft: Draft) -> Floats:
        """In standard deviations from the means. Each sum has length 1, unless it is blank."""
        (means, spreads), parts = draft.scale, []
        for each in draft.sums:
            weights = np.array([weight * spreads[q] for q, weight in each.weights.items()])
            centre = sum(weight * means[q] for q, weight in each.weights.items()) - (each.cut or 0)
            parts.append(np.append(weights, centre) / (np.linalg.norm(weights) or 1))
        return np.concatenate(parts)

    def from_vector(self, draft: Draft, point: Floats) -> list[Weighted]:
        (means, spreads), sums, numbers = draft.scale, [], iter(point.tolist())
        for old in draft.sums:
            weights = {query: next(numbers) / spreads[query] for query in old.weights}
            cut = sum(weight * means[q] for q, weight in weights.items()) - next(numbers)
            sums.append(Weighted(weights, None if old.cut is None else cut))
        return sums

    def conditions(self, draft: Draft, sums: Sequence[Weighted]) -> list[list[Condition]]:
        """What plays is what would be written: the weights are rounded first."""
        written = [each.rounded(draft.scale.spreads) for each in sums]
        made = [each.condition(self.bias, reverses) for each, reverses in written]

        def condition(part: Condition | Slot) -> Condition | None:
            if isinstance(part, Condition):
                return part
            return (own := made[part[0]]) and Condition(own.candidate, own.negated != part[1])

        return [list(filter(None, map(condition, rule))) for rule in draft.rules]

    def _of_state(self, scale: Scale) -> list[NumberQuery]:
        return [each for each in self.groups.get(None, []) if each in scale.spreads]

    def measured(self, policy: RuleList) -> Scale:
        scale = Scale({}, {})
        for action, queries in self.groups.items():
            columns = self._numbers(policy, queries, of_states=action is None).T
            for query, column in zip(queries, columns, strict=True):
                known = column[np.isfinite(column)]
                if len(known) and np.ptp(known) and (action or len(known) == len(column)):
                    scale.means[query], scale.spreads[query] = known.mean(), known.std()
        return scale

    def _numbers(self, policy: RuleList, queries: Sequence[NumberQuery], of_states: bool) -> Floats:
        """In the states of some episodes: a row for each state, or for each of its actions."""
        simulator, config = self.store.pool.simulator, self.config
        seed, rate = int(self.random.integers(1 << 62)), config.sampled_states / config.entrants
        outcomes, visits = simulator.sample(
            policy, seed, config.entrants, rate / self.validator.length
        )
        self.effort.count(outcomes)
        states = [visit.state for visit in visits]
        values = read(self.store, queries, states)
        widths = [probe.actions for probe in simulator.probe(states, [()], [])[0]]
        return values[np.cumsum([0, *widths])[:-1]] if of_states else values


def _holds(each: Weighted, queries: Sequence[NumberQuery], inputs: Floats) -> Any:
    return inputs @ np.array([each.weights.get(q, 0.0) for q in queries]) > (each.cut or 0)


def _answers(
    draft: Draft, queries: Sequence[NumberQuery], inputs: Floats
) -> Iterator[tuple[int, Floats, Floats]]:
    """For each sum of the state's numbers: the rows in which it is first asked, and its answers."""
    waiting, done = np.ones(len(inputs), bool), set[int]()
    for rule in draft.rules:
        passing = waiting.copy()
        for part in rule:
            if isinstance(part, Condition) or draft.sums[part[0]].cut is None:
                passing &= isinstance(part, Condition) and part.candidate.is_shape
                continue
            holds = _holds(draft.sums[part[0]], queries, inputs)
            if part[0] not in done and 0 < holds[passing].sum() < passing.sum():
                yield part[0], inputs[passing], holds[passing]
            done.add(part[0])
            passing &= holds != part[1]
        waiting &= ~passing
