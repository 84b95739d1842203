"""Policy iteration: value decisions by rollouts, fit a rule list, check it on fresh episodes."""

from dataclasses import replace

import numpy as np

from csrl.common.seeds import derive
from csrl.learners.direct.answers import Rules
from csrl.learners.direct.config import Config
from csrl.learners.direct.feature_generator import FeatureGenerator
from csrl.learners.direct.feature_store import Decision
from csrl.learners.direct.fit import fit
from csrl.learners.direct.objective import Objective
from csrl.learners.direct.racing import race
from csrl.learners.direct.sampling import Batch, Sampler
from csrl.learners.direct.table import Table
from csrl.learners.direct.validation import CandidateList, Validator


class Iteration:
    def __init__(self, validator: Validator, generator: FeatureGenerator) -> None:
        self.validator, self.store = validator, validator.store
        self.generator = generator
        self.config, self.effort = validator.config, validator.effort
        self.sampler = Sampler(self.store, validator.length)
        self.sampler.groups_alike = not generator.can_generate
        self.current = validator.best
        """The list that is sampled. It may be a little behind the best."""
        self.batches: list[Batch] = []
        self.table: Table | None = None
        self.unchanged = 0

    def run(self) -> str:
        """Run the rounds, and give the reason for stopping."""
        config, effort, changed_at, flawless = self.config, self.effort, 0.0, False
        for number, share in enumerate(config.rounds / np.cumsum(config.rounds[::-1])[::-1]):
            steps, episodes = config.steps - effort.steps, config.episodes - effort.episodes
            if number and min(steps, episodes) <= 0:
                break
            steps = min(share * steps, config.flawless_steps * 0.6 if flawless else steps)
            flawless = self._round(number, steps, min(max(int(share * episodes), 20), episodes))
            self.validator.report()
            changed_at = changed_at if self.unchanged else effort.steps
            quiet = effort.steps - changed_at if self.current.rules else 0
            if flawless and self.unchanged > 1 and quiet > config.flawless_steps:
                return "no other action would have done better in any sampled decision"
            if self.unchanged >= config.patience and quiet > config.quiet_steps:
                return f"{self.unchanged} rounds of more simulation changed nothing"
        if self.current.rules is not None and self.current.rules != self.validator.best.rules:
            self.validator.challenge(self.current.rules, config.checking * config.steps / 4)
        return f"it had used its {'episodes' if effort.episodes >= config.episodes else 'steps'}"

    def _round(self, number: int, steps: float, episodes: int) -> bool:
        """Sample, fit and check once. True if the current list made no mistake."""
        config, validator, before = self._config(number), self.validator, self.current
        long, gains = validator.length >= config.long_episode, validator.clear_gains
        racing = steps * config.racing if long else 0.0
        # Race after a large round that changed nothing: a gain may need several changes at once.
        if not long and validator.length > 1 and self.unchanged and steps > config.quiet_steps / 5:
            racing = min(steps * config.racing, config.quiet_steps / 2)
        share, sampling = config.rounds[number] / sum(config.rounds), max(steps - racing, 1)
        sampling *= 1 - 3 * config.checking
        batch = self.sampler.sample(before.policy, sampling, episodes, share, config.seed)
        if not batch.decisions:
            return False
        flawless = self._flawless(batch)
        # After a flawless round, the values of earlier and worse policies could only mislead.
        kept = self.unchanged if flawless else max(config.window - 1, self.unchanged)
        self.batches = [*self.batches[len(self.batches) - min(kept, len(self.batches)) :], batch]
        if self.generator.can_generate and not (flawless and before.rules):
            chains = number == 0 or self.unchanged > 0
            self.generator.generate(self._decisions(), before.rules or (), chains, config.seed)
        self.table = self.store.table(self._decisions(), sum(b.episodes for b in self.batches))
        validator.spread = max(validator.spread, float(np.ptp(self.table.values)))
        path = fit(
            self.table,
            config.for_size(self.table.answers.sets.size),
            before.rules or (),
            self.store.pool.in_threads,
        )
        if path[-1] != before.rules:
            self._step(path, config.checking * steps * (4 if long else 1))
        if race(validator, self.table, racing, np.random.default_rng(config.seed)):
            self.current, flawless = validator.best, False
        # Where episodes are long, noise keeps swapping equal lists, so only a clear gain counts.
        same = self.current.rules == before.rules or (long and validator.clear_gains == gains)
        self.unchanged = self.unchanged + 1 if same else 0
        return flawless

    def _config(self, number: int) -> Config:
        """The configuration, with the evidence that a literal needs in this round.

        A long list shows that small gains are often real. So the kth literal needs a squared
        z-score that is 2 ln k lower, which holds the share of false ones steady.
        """
        config, size = self.config, sum(map(len, self.current.rules or ()))
        closing = number >= len(config.rounds) - config.closing_rounds
        # The rows of a table of cases, each one decision, would be learned by heart.
        easing = 2 * np.log(max(size, 1)) / config.to_add**2 if self.validator.length > 1 else 0
        factor = float(np.sqrt(max(1 - easing, config.least_evidence**2)))
        return replace(
            config,
            to_add=factor * (config.to_add if closing else config.to_try),
            to_keep=factor * config.to_keep,
            seed=derive(config.seed, "round", number),
        )

    def _step(self, path: list[Rules], steps: float) -> None:
        """Move to the last list, or to an earlier one if the last is clearly worse in play.

        The values assume that the old policy plays on, so a large change can mislead.
        """
        for rules in dict.fromkeys([path[-1], path[len(path) // 2], *path[1:2]]):
            if rules == self.current.rules:
                break
            if self.validator.challenge(rules, steps) > -self.config.worse:
                self.current = CandidateList(rules, self.store.policy(rules))
                return
        self.current = self.validator.best

    def _flawless(self, batch: Batch) -> bool:
        if self.current.rules is None:
            return False
        table = self.store.table(batch.decisions, batch.episodes)
        chosen = Objective(table, self.config).score(self.current.rules).outcomes[0]
        best = np.allclose(chosen, table.best_values, 0, 1e-9 * np.abs(table.values).max())
        return best and (not batch.short_sighted or self._always_alike())

    def _always_alike(self) -> bool:
        """True if the current list earns the same in every one of some fresh episodes."""
        episodes = int(self.config.flawless_steps / 2 / self.validator.length) + 2
        seen = self.validator.play(
            self.current.policy, episodes, "alike", len(self.validator.curve)
        )
        return not np.ptp(seen.returns)

    def _decisions(self) -> list[Decision]:
        """The latest rounds' decisions, as many as fit in memory. The store forgets the rest."""
        while True:
            decisions = [decision for batch in self.batches for decision in batch.decisions]
            states = dict.fromkeys(decision.state for decision in decisions)
            cells = len(states) * 2 * len(self.store.features)
            if cells <= self.config.most_cells or len(self.batches) == 1:
                known = self.store.known
                self.store.known = {state: known[state] for state in states if state in known}
                return decisions
            del self.batches[0]
