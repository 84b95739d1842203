"""Policy iteration: value decisions by rollouts, fit a rule list, check it on fresh episodes."""

from dataclasses import replace
from itertools import count
from math import inf, sqrt

import numpy as np

from csrl.common.seeds import derive
from csrl.learners.direct.answers import Rules
from csrl.learners.direct.config import Config
from csrl.learners.direct.feature_generator import FeatureGenerator
from csrl.learners.direct.feature_store import Decision
from csrl.learners.direct.fit import fit, fit_by_detour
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
        self.sampler, self.wanderer = (
            Sampler(self.store, validator.length, not generator.can_generate) for _ in range(2)
        )
        self.current = validator.best
        """The list that is sampled. It may be a little behind the best."""
        self.batches: list[Batch] = []
        self.table: Table | None = None
        self.unchanged = 0
        """The rounds since the last progress."""
        self.is_flawless = False
        """In the last round, no other action would have done better."""

    def run(self) -> str:
        """Run the rounds, and give the reason for stopping."""
        config, effort, changed_at = self.config, self.effort, self.effort.steps
        reason, shares = None, list(config.rounds)
        for number in count():
            steps, episodes = config.steps - effort.steps, config.episodes - effort.episodes
            if number and (min(steps, episodes) <= 0 or not shares):
                break
            share = shares[0] / sum(shares)
            steps = min(share * steps, config.quiet_steps / 5 if self.is_flawless else steps)
            gain = self._round(number, steps, min(max(int(share * episodes), 20), episodes))
            self.unchanged = 0 if gain > config.least_progress else self.unchanged + 1
            # While gains are large, many small rounds get further than a few large ones.
            if gain > sqrt(config.least_progress) and share < config.task_share:
                self.batches = []  # their values are those of a much worse policy
            else:
                del shares[0]
            self.validator.report()
            changed_at = changed_at if self.unchanged else effort.steps
            quiet = effort.steps - changed_at if self.current.rules else 0
            if self.is_flawless and self.unchanged > 1 and quiet > config.quiet_steps / 3:
                reason = "no other action would have done better in any sampled decision"
                break
            # A round of many decisions would have shown a gain, so one round fewer will do.
            is_ample = self.sampler.draws >= config.sampled_states
            if self.unchanged + is_ample >= config.patience and quiet > config.quiet_steps:
                reason = f"{self.unchanged} rounds of more simulation gained next to nothing"
                break
        if self.current.rules is not None and self.current.rules != self.validator.best.rules:
            self.validator.challenge(self.current.rules, config.task_steps / 4)
        used = "episodes" if effort.episodes >= config.episodes else "steps"
        return reason or f"it had used its {used}"

    def _round(self, number: int, steps: float, episodes: int) -> float:
        """Sample, fit and check once. Gives the gain, in standard deviations of the return."""
        config, validator, before = self._config(number), self.validator, self.current
        long, gains = validator.length >= config.long_episode, validator.clear_gains
        # A gain may show only when a change holds for whole episodes.
        racing = steps / 2 if long or (self.unchanged and validator.length > 1) else 0.0
        racing = racing if long else min(racing, config.task_steps)
        if not self._sample(max(steps - racing, 1), episodes, steps / config.steps, config.seed):
            return 0.0
        if self.generator.can_generate and not (self.is_flawless and before.rules):
            chains = number == 0 or self.unchanged == 1
            self.generator.generate(self._decisions(), before.rules or (), chains, config.seed)
        episodes = sum(batch.episodes for batch in self.batches)
        self.table = table = self.store.table(self._decisions(), episodes, validator.noise)
        validator.spread = max(validator.spread, float(np.ptp(table.values)))
        threads = self.store.pool.in_threads
        path = fit(table, config, before.rules or (), threads)
        if before.rules and not (long or self.is_flawless):
            path.append(fit_by_detour(table, config, path[-1], number, threads))
        if path[-1] != before.rules:
            self._step(path, config.task_share * steps * (4 if long else 1))
        if race(validator, table, racing, np.random.default_rng(config.seed)):
            self.current, self.is_flawless = validator.best, False
        # Where episodes are long, noise keeps swapping equal lists, so only a clear gain counts.
        gain = 0.0 if long else self._gain(table, before)
        return max(gain, 2 * config.least_progress * (validator.clear_gains > gains))

    def _sample(self, steps: float, episodes: int, share: float, seed: int) -> bool:
        """Add a round's decisions to the window. False if there are none."""
        config, policy = self.config, self.current.policy
        # A plan may need a rule for states that the list never meets until it has the whole plan.
        wanders = bool(self.current.rules) and self.validator.length > 1
        aside_steps = wanders * min(steps / 3, config.task_steps / 4)
        steps -= aside_steps
        batch = self.sampler.sample(policy, steps, episodes, share, seed)
        if not batch.decisions:
            return False
        self.is_flawless = self._flawless(batch)
        if wanders:
            guide = self.store.policy(())
            aside = self.wanderer.sample(
                policy, aside_steps, episodes, share, derive(seed, "aside"), guide
            )
            scale = config.wandering * batch.episodes / aside.episodes
            batch.decisions += [
                each._replace(weight=each.weight * scale, square=each.square * scale**2)
                for each in aside.decisions
            ]
        # After a flawless round, the values of earlier and worse policies could only mislead.
        kept = self.unchanged if self.is_flawless else max(config.window - 1, self.unchanged)
        self.batches = [*self.batches[len(self.batches) - min(kept, len(self.batches)) :], batch]
        return True

    def _gain(self, table: Table, before: CandidateList) -> float:
        """What the current list earns more than an earlier one, by the table and in its scale."""
        if self.current.rules is None or before.rules is None:
            return float(self.current != before)
        objective = Objective(table, self.config)
        gains = objective.score(self.current.rules).net - objective.score(before.rules).net
        # The fit chose the list for its luck on this table too.
        gain = table.total(gains) - self.config.to_add * table.error(gains)
        return gain / table.scale if table.scale else inf if gain > objective.least else 0.0

    def _config(self, number: int) -> Config:
        """The configuration, with the evidence that a literal needs in this round.

        A long list shows that small gains are often real. So the kth literal needs a squared
        z-score that is 2 ln k lower, which holds the share of false ones steady.
        """
        config, size = self.config, sum(map(len, self.current.rules or ()))
        # The rows of a table of cases, each one decision, would be learned by heart.
        easing = 2 * np.log(max(size, 1)) / config.clear**2 if self.validator.length > 1 else 0
        factor = float(np.sqrt(max(1 - easing, config.least_evidence**2)))
        return replace(
            config,
            to_add=factor * config.to_add,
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
            if self.validator.challenge(rules, steps) > -self.config.clear:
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
        episodes = int(self.config.quiet_steps / 6 / self.validator.length) + 2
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
