"""Tune the weights and the cuts of whole lists by their returns, with CMA-ES.

Where an episode is long, one decision's value is lost in noise, and a controller's numbers pay
only when they are all about right.
"""

from collections.abc import Sequence
from dataclasses import replace
from math import inf

import numpy as np

from csrl.common.seeds import derive
from csrl.common.timing import phase
from csrl.evaluation.episodes import Evaluation
from csrl.learners.direct.drafts import Draft, Drafts
from csrl.learners.direct.feature_generator import FeatureGenerator
from csrl.learners.direct.validation import Validator
from csrl.policies.rules import RuleList


class Tuner:
    def __init__(self, validator: Validator, generator: FeatureGenerator) -> None:
        self.validator, self.store = validator, validator.store
        self.config, self.effort = validator.config, validator.effort
        self.random = np.random.default_rng(derive(self.config.seed, "tuning"))
        self.drafts = Drafts(validator, generator, self.random)
        self.length = validator.length
        """The decisions in an episode of the latest drafts."""

    @phase("tuning weights")
    def run(self) -> bool:
        """True if a tuned list took the place of the best."""
        config, validator = self.config, self.validator
        blank = [each for each in self.drafts.blank() if self._needs(each) < self._spare()]
        if not (drafts := [*self.drafts.own(), *blank]):
            return False
        drafts = self._raced(drafts, config.task_steps / 2)
        leader = self._raced(drafts[:2], config.task_steps)[0]
        if validator.lead(*self._compare([leader], validator.best.policy)) < -config.as_good:
            return False
        # CMA-ES often stalls on a list of two regions, so race one for each order of the actions.
        gated = [self.drafts.gated(each) for each in blank if each.sums[0].cut is not None]
        gated = [each for each in gated if 2 * self._needs(each) < self._spare()]
        gated = self._raced(gated, self._needs(gated[0]) / 4)[:1] if gated else []
        finalists = self._raced([leader, *gated], config.task_steps, 2) if gated else [leader]
        best = self._simplest([self._converged(each) for each in finalists])
        return self._adopt(self._sparsest(best))

    def fitness(self, seen: Evaluation) -> float:
        return seen.net_return

    def _needs(self, draft: Draft) -> float:
        """The steps of five generations for each weight, which is the least that CMA-ES needs."""
        weights, config = sum(len(each.weights) + 1 for each in draft.sums), self.config
        fits = len(draft.rules) <= config.max_rules
        return 5 * weights * config.entrants * self.length if fits else inf

    def _raced(self, drafts: Sequence[Draft], steps: float, repeats: int = 1) -> list[Draft]:
        """Tune each for so many steps. The best comes first."""
        for draft in drafts:
            self._improve(draft, steps, repeats)
        seen = dict(zip(drafts, self._compare(drafts), strict=True))
        return sorted(drafts, key=lambda each: -seen[each].net_return)

    def _converged(self, draft: Draft, repeats: int = 2) -> Draft:
        """Go on, with ever more episodes for each try, until that gains nothing.

        On a single episode, a generation would favour whatever suits that one start.
        """
        config, best, quiet = self.config, self._frozen(draft), 0
        while quiet < config.patience and self._spare() > 0:
            self._improve(draft, 2 * config.task_steps, repeats)
            lead = self.validator.lead(*self._compare([draft, best]))
            best = self._frozen(draft) if lead > 0 else best
            quiet, repeats = (0, repeats) if lead > config.to_keep else (quiet + 1, repeats + 1)
        return best

    def _sparsest(self, draft: Draft) -> Draft:
        """The draft, or a tuned version with fewer numbers."""
        drafts = list({each.size: each for each in self.drafts.sparser(draft)}.values())
        for each in drafts:
            self._improve(each, self.config.task_steps, 2)
        return self._simplest([draft, *drafts])

    def _simplest(self, drafts: Sequence[Draft]) -> Draft:
        """The one with the fewest numbers, of those that are as good as any."""
        if len(drafts) == 1:
            return drafts[0]
        seen = dict(zip(drafts, self._compare(drafts), strict=True))
        top = max(seen.values(), key=lambda each: each.net_return)
        as_good = (d for d in seen if self.validator.lead(seen[d], top) >= -self.config.as_good)
        return min(as_good, key=lambda each: each.size)

    def _adopt(self, draft: Draft) -> bool:
        """A longer list is harder to read, so it must be clearly better."""
        config, validator = self.config, self.validator
        rules = self.store.numbered(self.drafts.conditions(draft, draft.sums))
        size = sum(map(len, validator.best.rules or ()))
        needed = config.clear if draft.size > size else -config.as_good if draft.size < size else 0
        validator.challenge(rules, config.task_steps / 2, needed)
        return validator.best.rules == rules

    def _improve(self, draft: Draft, steps: float, repeats: int = 1) -> None:
        """Some generations, whose members all play the same episodes."""
        from cmaes import CMA  # which takes half a second to import

        config, end = self.config, self.effort.steps + steps
        if draft.search is None:
            start = np.append(self.drafts.to_vector(draft), 0)  # CMA needs two
            seed = int(self.random.integers(1 << 31))
            draft.search = CMA(start, draft.step, seed=seed, population_size=config.entrants)
        while self.effort.steps < end and not draft.search.should_stop():
            points = [draft.search.ask() for _ in range(config.entrants)]
            lists = (
                self.drafts.conditions(draft, self.drafts.from_vector(draft, each))
                for each in points
            )
            policies = map(self.store.policy_of, lists)  # each plays while the next is made
            seen = self.validator.play_each(policies, repeats, int(self.random.integers(1 << 62)))
            draft.search.tell(
                [(x, -self.fitness(each)) for x, each in zip(points, seen, strict=True)]
            )
            draft.sums = self.drafts.from_vector(draft, draft.search.mean)

    def _frozen(self, draft: Draft) -> Draft:
        return replace(draft, search=None)

    def _compare(self, drafts: Sequence[Draft], *others: RuleList) -> list[Evaluation]:
        policies = [
            self.store.policy_of(self.drafts.conditions(each, each.sums)) for each in drafts
        ]
        steps = self.config.task_steps / max(2 * len(drafts), 5)
        seen = self.validator.compare([*policies, *others], steps)
        self.length = float(seen[0].lengths.mean())
        return seen

    def _spare(self) -> float:
        """The steps that are left, beyond those kept for shortening."""
        return self.config.steps - self.effort.steps - 4 * self.config.task_steps
