"""Tune the weights and the cuts of whole lists by their returns, with CMA-ES.

Where an episode is long, one decision's value is lost in noise, and a controller's numbers pay
only when they are all about right.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from csrl.common.seeds import derive
from csrl.common.statistics import Floats
from csrl.common.timing import phase
from csrl.evaluation.episodes import Evaluation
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


@dataclass(eq=False)
class Draft:
    """A list whose sums are still being tuned."""

    rules: Sequence[Sequence[Condition | Slot]]
    sums: Sequence[Weighted]
    step: float
    search: Any = None
    """The state of CMA-ES, once it has started."""

    @property
    def size(self) -> int:
        parts = (each for rule in self.rules for each in rule)
        return sum(1 if isinstance(p, Condition) else len(self.sums[p[0]].weights) for p in parts)


class Tuner:
    def __init__(self, validator: Validator, generator: FeatureGenerator) -> None:
        self.validator, self.generator, self.store = validator, generator, validator.store
        self.config, self.effort, self.bias = validator.config, validator.effort, generator.bias
        self.groups = addable(self.store)
        self.random = np.random.default_rng(derive(self.config.seed, "tuning"))
        self.length = validator.length
        """The decisions in an episode of the latest drafts."""
        self.means: dict[NumberQuery, float] = {}
        self.spreads: dict[NumberQuery, float] = {}

    @phase("tuning weights")
    def run(self) -> bool:
        """True if a tuned list took the place of the best."""
        config, validator = self.config, self.validator
        self._measure()
        self.length = validator.length
        if not (drafts := [*self._own(), *filter(self._is_affordable, self._blank())]):
            return False
        drafts = self._raced(drafts, config.task_steps / 2)
        finalists = self._raced(drafts[:2], config.task_steps)
        if validator.lead(*self._compare(finalists[:1], validator.best.policy)) < -config.as_good:
            return False
        flat = (d for d in [*finalists, *drafts] if d.step == BLANK and d.sums[0].cut is not None)
        gated = next(filter(self._is_affordable, map(self._gated, flat)), None)
        best = self._converged(finalists[0], config.patience - bool(gated))
        if gated and self._spare() > 0:
            self._improve(gated, 2 * config.task_steps)
            gated = self._converged(gated, config.patience)
            best = gated if validator.lead(*self._compare([gated, best])) > config.as_good else best
        return self._adopt(self._shortest(best))

    def _is_affordable(self, draft: Draft) -> bool:
        """CMA-ES needs about five generations for each weight."""
        weights, config = sum(len(each.weights) + 1 for each in draft.sums), self.config
        steps = 5 * weights * config.entrants * self.length
        return steps < self._spare() and len(draft.rules) <= config.max_rules

    def _raced(self, drafts: Sequence[Draft], steps: float) -> list[Draft]:
        """Tune each for so many steps. The best comes first."""
        for draft in drafts:
            self._improve(draft, steps)
        seen = dict(zip(drafts, self._compare(drafts), strict=True))
        return sorted(drafts, key=lambda each: -seen[each].net_return)

    def _converged(self, draft: Draft, patience: int) -> Draft:
        """Go on, with ever more episodes for each try, until that gains nothing."""
        config, best, quiet, repeats = self.config, self._frozen(draft), 0, 1
        while quiet < patience and self._spare() > 0:
            self._improve(draft, 2 * config.task_steps, repeats)
            lead = self.validator.lead(*self._compare([draft, best]))
            best = self._frozen(draft) if lead > 0 else best
            quiet, repeats = (0, repeats) if lead > config.to_keep else (quiet + 1, repeats + 1)
        return best

    def _gated(self, draft: Draft) -> Draft:
        """Two blank copies of the list, between which a further sum chooses."""
        count, blank = len(draft.sums), Weighted(dict.fromkeys(self._of_state, 0.0), 0)
        copies = [
            [
                (2 * count, False),
                *(p if isinstance(p, Condition) else (count + p[0], p[1]) for p in rule),
            ]
            for rule in draft.rules
        ]
        return Draft([*copies, *draft.rules], [blank] * (2 * count + 1), BLANK)

    def _shortest(self, draft: Draft) -> Draft:
        """Of the draft and its tuned versions with fewer numbers, the shortest that is as good."""
        drafts = list({each.size: each for each in self._sparser(draft)}.values())
        for each in drafts:
            self._improve(each, self.config.task_steps, 2)
        seen = dict(zip([draft, *drafts], self._compare([draft, *drafts]), strict=True))
        top = max(seen.values(), key=lambda each: each.net_return)
        as_good = (d for d in seen if self.validator.lead(seen[d], top) >= -self.config.as_good)
        return min(as_good, key=lambda each: each.size)

    def _adopt(self, draft: Draft) -> bool:
        """A longer list is harder to read, so it must be clearly better."""
        config, validator = self.config, self.validator
        rules = self.store.numbered(self._conditions(draft, draft.sums))
        size = sum(map(len, validator.best.rules or ()))
        needed = config.clear if draft.size > size else -config.as_good if draft.size < size else 0
        validator.challenge(rules, config.task_steps / 2, needed)
        return validator.best.rules == rules

    def _own(self) -> Iterator[Draft]:
        """The best list so far, with its cuts and weights set free."""
        known = dict(self.generator.sums)
        for query, cuts in self.generator.cuts.items():
            plain = {f: Weighted({query: 1}, cut) for f, cut in cuts.items()}
            known |= {
                f: each for f, each in plain.items() if each.condition(self.bias) == (f, False)
            }
        rules = self.store.conditions(self.validator.best.rules or ())
        free = [f for rule in rules for f, _ in rule if f in known]
        free = [f for f in dict.fromkeys(free) if self.spreads.keys() >= known[f].weights.keys()]
        slotted = [
            [(free.index(c[0]), c[1]) if c[0] in free else c for c in rule] for rule in rules
        ]
        if free:
            yield Draft(slotted, [known[each] for each in free], NEARBY)

    def _blank(self) -> Iterator[Draft]:
        """Lists with a sum of all the numbers for each shape but the last. Shapes take turns."""
        shapes = [Condition(each) for each in self.store.features if each.is_shape]
        for action, group in self.groups.items():
            weights = {query: 0.0 for query in group if query in self.spreads}
            if action and weights:
                yield Draft([[(0, False)]], [Weighted(weights)], BLANK)
            count = len(shapes) - 1
            if action or not weights or count < 1:
                continue
            for last in self.random.permutation(len(shapes))[: self.config.beam]:
                *others, final = shapes[last + 1 :] + shapes[: last + 1]
                rules: list[list[Condition | Slot]] = [
                    [s, (i, False)] for i, s in enumerate(others)
                ]
                yield Draft([*rules, [final]], [Weighted(weights, 0)] * count, BLANK)

    def _sparser(self, draft: Draft) -> Iterator[Draft]:
        """Versions whose sums have the fewest numbers that still answer nearly as often alike."""
        queries = self._of_state
        policy = self.store.policy_of(self._conditions(draft, draft.sums))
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
            if (sparser := Draft(draft.rules, sums, NEARBY)).size < draft.size:
                yield sparser

    def _improve(self, draft: Draft, steps: float, repeats: int = 1) -> None:
        """Some generations, whose members all play the same episodes."""
        from cmaes import CMA  # which takes half a second to import

        config, end = self.config, self.effort.steps + steps
        if draft.search is None:
            start = np.concatenate([*map(self._to_vector, draft.sums), [0]])  # CMA needs two
            seed = int(self.random.integers(1 << 31))
            draft.search = CMA(start, draft.step, seed=seed, population_size=config.entrants)
        while self.effort.steps < end and not draft.search.should_stop():
            points = [draft.search.ask() for _ in range(config.entrants)]
            lists = (self._conditions(draft, self._from_vector(draft, each)) for each in points)
            policies = list(map(self.store.policy_of, lists))
            seen = self.validator.play_each(policies, repeats, int(self.random.integers(1 << 62)))
            draft.search.tell([(x, -each.net_return) for x, each in zip(points, seen, strict=True)])
            draft.sums = self._from_vector(draft, draft.search.mean)

    def _to_vector(self, each: Weighted) -> Floats:
        """In standard deviations from the means, and of length 1 unless it is blank."""
        weights = np.array([weight * self.spreads[q] for q, weight in each.weights.items()])
        centre = sum(weight * self.means[q] for q, weight in each.weights.items())
        return np.append(weights, centre - (each.cut or 0)) / (np.linalg.norm(weights) or 1)

    def _from_vector(self, draft: Draft, point: Floats) -> list[Weighted]:
        sums, numbers = [], iter(point.tolist())
        for old in draft.sums:
            weights = {query: next(numbers) / self.spreads[query] for query in old.weights}
            cut = sum(weight * self.means[q] for q, weight in weights.items()) - next(numbers)
            sums.append(Weighted(weights, None if old.cut is None else cut))
        return sums

    def _conditions(self, draft: Draft, sums: Sequence[Weighted]) -> list[list[Condition]]:
        """What plays is what would be written: the weights are rounded first."""
        written = [each.rounded(self.spreads) for each in sums]
        made = [each.condition(self.bias, reverses) for each, reverses in written]

        def condition(part: Condition | Slot) -> Condition | None:
            if isinstance(part, Condition):
                return part
            return (own := made[part[0]]) and Condition(own.candidate, own.negated != part[1])

        return [list(filter(None, map(condition, rule))) for rule in draft.rules]

    def _frozen(self, draft: Draft) -> Draft:
        return Draft(draft.rules, draft.sums, draft.step)

    def _compare(self, drafts: Sequence[Draft], *others: RuleList) -> list[Evaluation]:
        policies = [self.store.policy_of(self._conditions(each, each.sums)) for each in drafts]
        steps = self.config.task_steps / max(2 * len(drafts), 5)
        seen = self.validator.compare([*policies, *others], steps)
        self.length = float(seen[0].lengths.mean())
        return seen

    @property
    def _of_state(self) -> list[NumberQuery]:
        return [each for each in self.groups.get(None, []) if each in self.spreads]

    def _spare(self) -> float:
        """The steps that are left, beyond those kept for shortening."""
        return self.config.steps - self.effort.steps - 4 * self.config.task_steps

    def _measure(self) -> None:
        """The mean and the spread of each number under random play, if it has one."""
        for action, queries in self.groups.items():
            columns = self._numbers(self.store.policy(()), queries, of_states=action is None).T
            for query, column in zip(queries, columns, strict=True):
                known = column[np.isfinite(column)]
                if len(known) and np.ptp(known) and (action or len(known) == len(column)):
                    self.means[query], self.spreads[query] = known.mean(), known.std()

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
