"""Policy iteration: value decisions by rollouts, fit a rule list, check it on fresh episodes."""

from dataclasses import replace
from itertools import count
from math import inf, sqrt

import numpy as np

from csrl.common.seeds import derive
from csrl.learners.direct.answers import Rules
from csrl.learners.direct.config import Config
from csrl.learners.direct.feature_generator import FeatureGenerator
from csrl.learners.direct.fit import fit, fit_by_detour
from csrl.learners.direct.objective import Objective
from csrl.learners.direct.racing import race
from csrl.learners.direct.table import Table
from csrl.learners.direct.validation import CandidateList, Validator
from csrl.learners.direct.window import Window


class Iteration:
    def __init__(self, validator: Validator, generator: FeatureGenerator) -> None:
        self.validator, self.store = validator, validator.store
        self.generator = generator
        self.config, self.effort = validator.config, validator.effort
        self.window = Window(validator, groups_alike=not generator.can_generate)
        self.current = validator.best
        """The list that is sampled. It may be a little behind the best."""
        self.table: Table | None = None
        self._shares, self._numbers = list(self.config.rounds), count()
        """Of the rounds that are still to come."""
        self.unchanged = 0
        """The rounds since the last progress."""

    def run(self, until: float = inf) -> str | None:
        """Run the rounds, and give the reason for stopping. None if it paused.

        It pauses after `until` steps if episodes are long.
        """
        config, effort, validator, reason = self.config, self.effort, self.validator, None
        changed_at = effort.steps
        for number in self._numbers:
            steps, episodes = config.steps - effort.steps, config.episodes - effort.episodes
            if number and (min(steps, episodes) <= 0 or not self._shares):
                break
            if effort.steps > until and validator.length >= config.long_episode:
                return None
            share = self._shares[0] / sum(self._shares)
            steps = min(share * steps, config.quiet_steps / 5 if self.window.is_flawless else steps)
            self._advance(number, steps, min(max(int(share * episodes), 20), episodes))
            validator.report()
            if not (self.unchanged and self.current.rules):
                changed_at, self.window.draws = effort.steps, 0
            if reason := self._reason_to_stop(effort.steps - changed_at):
                break
        if reason and self.current.rules not in (None, validator.best.rules):
            validator.challenge(self.current.rules or (), config.task_steps / 4)
        used = "episodes" if effort.episodes >= config.episodes else "steps"
        return reason or f"it had used its {used}"

    def final_table(self) -> Table | None:
        """The last round's, unless long episodes left it too few decisions to simplify by."""
        is_long = self.validator.length >= self.config.long_episode
        is_thin = not self.table or (is_long and self.table.draws < self.config.sampled_states)
        return self.window.table_of_best() if is_thin else self.table

    def _advance(self, number: int, steps: float, episodes: int) -> None:
        """Run a round, and note what it gained."""
        config, validator = self.config, self.validator
        wins, sure_before = validator.clear_gains, validator.sure_gain
        gain, error = self._round(number, steps, episodes)
        # The fit chose the list for its luck too, so part of the gain is no progress.
        is_progress = gain - error > config.least_progress or validator.clear_gains > wins
        # After a quiet round, the table also holds decisions that the list itself never meets.
        by_table = 0.0 if self.unchanged else gain - config.clear * error
        self.unchanged = 0 if is_progress else self.unchanged + 1
        # While gains are large, many small rounds get further than a few large ones.
        large = sqrt(config.least_progress * self._shares[0] / config.rounds[0])
        if max(by_table, validator.sure_gain - sure_before) > large:
            self.window.batches = []  # their values are those of a much worse policy
        else:
            del self._shares[0]

    def _reason_to_stop(self, quiet: float) -> str | None:
        """`quiet` is the steps since the last progress."""
        config = self.config
        if self.window.is_flawless and self.unchanged > 1 and quiet > config.quiet_steps / 3:
            return "no other action would have done better in any sampled decision"
        # A few costly decisions cannot show that there is nothing to gain. Many show it sooner.
        needed = config.quiet_steps * (1 if self.window.draws >= config.sampled_states else 3)
        is_ample = self.window.draws >= 2 * config.sampled_states
        if self.unchanged + is_ample >= config.patience and quiet > needed:
            return f"{self.unchanged} rounds of more simulation gained next to nothing"
        return None

    def _round(self, number: int, steps: float, episodes: int) -> tuple[float, float]:
        """Sample, fit and check once. Gives what `_gain` does."""
        config, validator, before = self._config(number), self.validator, self.current
        long = validator.length >= config.long_episode
        # A gain may show only when a change holds for whole episodes.
        is_stalled = self.unchanged > 0 and validator.length > 1
        racing = steps / 2 if long else min(steps, config.task_steps) / 3 * is_stalled
        terms = max(steps - racing, 1), episodes, steps / config.steps, config.seed
        if not self.window.sample(before, self.unchanged, *terms):
            return 0.0, 0.0
        if self.generator.can_generate and not (self.window.is_flawless and before.rules):
            chains = number == 0 or self.unchanged == 1
            self.generator.generate(
                self.window.decisions(), before.rules or (), chains, config.seed
            )
        self.table = table = self.window.table()
        validator.spread = max(validator.spread, float(np.ptp(table.values)))
        threads = self.store.pool.in_threads
        path = fit(table, config, before.rules or (), threads)
        if not (long or self.window.is_flawless) and self._needs_detour(table, path[-1]):
            path.append(fit_by_detour(table, config, path[-1], self.unchanged, threads))
        if path[-1] != before.rules:
            self._step(path, config.task_share * steps * (4 if long else 1))
        if race(validator, table, racing, np.random.default_rng(config.seed)):
            self.current, self.window.is_flawless = validator.best, False
        # Where episodes are long, noise keeps swapping equal lists, so only a clear gain counts.
        return (0.0, 0.0) if long else self._gain(table, before)

    def _needs_detour(self, table: Table, rules: Rules) -> bool:
        """A second search pays if the list buys no test, or if each episode is one decision."""
        pays = any(table.units[condition] for rule in rules for condition in rule)
        is_promising = self.validator.length == 1 or (bool(table.units.any()) and not pays)
        return self.unchanged > 0 and (
            not rules or (is_promising and self.unchanged < self.config.patience)
        )

    def _gain(self, table: Table, before: CandidateList) -> tuple[float, float]:
        """What the list earns more than an earlier one, and its error, in the table's scale."""
        if self.current.rules is None or before.rules is None:
            return float(self.current != before), 0.0
        objective = Objective(table, self.config)
        gains = objective.score(self.current.rules).net - objective.score(before.rules).net
        scale = max(table.scale, objective.least / self.config.least_progress) or 1.0
        return table.total(gains) / scale, table.error(gains) / scale

    def _config(self, number: int) -> Config:
        """The configuration, with the evidence that a literal needs in this round.

        A long list shows that small gains are often real. So the kth literal needs a squared
        z-score that is 2 ln k lower, which holds the share of false ones steady.
        """
        config, size = self.config, sum(map(len, self.current.rules or ()))
        # The rows of a table of cases, each one decision, would be learned by heart.
        easing = 2 * np.log(max(size, 1)) / config.clear**2 if self.validator.length > 1 else 0
        conditions = 2 * len(self.store.features)
        factor = float(np.sqrt(max(1 - easing, config.least_evidence**2)))
        return replace(
            config,
            to_add=factor * config.to_add,
            to_keep=factor * config.to_keep,
            screened=config.blind_work // config.beam**2 // conditions,
            # Where one step shows the whole mistake, the next round's new cases will catch it.
            doubts_skipping=self.validator.length > 1,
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
            self.window.rejected = self.store.policy(rules)
        self.current = self.validator.best
