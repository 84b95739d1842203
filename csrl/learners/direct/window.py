"""The decisions of the latest rounds of rollouts, which are fitted together."""

import numpy as np

from csrl.common.seeds import derive
from csrl.learners.direct.feature_store import Decision
from csrl.learners.direct.objective import Objective
from csrl.learners.direct.sampling import Batch, Sampler, Wanderer, states_met
from csrl.learners.direct.table import Table
from csrl.learners.direct.validation import CandidateList, Validator
from csrl.policies.rules import RuleList


class Window:
    def __init__(self, validator: Validator, groups_alike: bool) -> None:
        self.validator, self.store, self.config = validator, validator.store, validator.config
        self.sampler = Sampler(self.store, validator.length, groups_alike)
        self.batches: list[Batch] = []
        self.draws = 0.0
        """The decisions that were drawn from a list's own episodes."""
        self.rejected: RuleList | None = None
        """A list that the table favoured and that failed in play. Its own states will show why."""
        self.is_flawless = False
        """In the last round, no other action would have done better, and nothing was paid."""

    def sample(
        self,
        current: CandidateList,
        quiet: int,
        steps: float,
        episodes: int,
        share: float,
        seed: int,
    ) -> bool:
        """Add a round's decisions, after so many `quiet` rounds. False if there are none."""
        config, length = self.config, self.validator.length
        guide, self.rejected = self.rejected, None
        wanders = quiet == 1 and length > 1
        aside = min(steps / 2, config.task_steps) if guide or wanders else 0
        batch = self.sampler.sample(current.policy, steps - aside, episodes, share, seed)
        if not batch.decisions:
            return False
        self.is_flawless = self._is_flawless(current, batch)
        self.draws += sum(each.draws for each in batch.decisions)
        if aside:
            kind, weight = (Sampler, 1.0) if guide else (Wanderer, config.wandering)
            sampler = kind(self.store, length, self.sampler.groups_alike)
            terms = aside, episodes, share, derive(seed, "aside"), guide or self.store.policy(())
            batch.add(sampler.sample(current.policy, *terms).decisions, weight)
        # After a flawless round, the values of earlier and worse policies could only mislead.
        kept = quiet if self.is_flawless else max(config.window - 1, quiet)
        self.batches = [*self.batches[len(self.batches) - min(kept, len(self.batches)) :], batch]
        return True

    def decisions(self) -> list[Decision]:
        """As many as fit in memory. The store forgets the rest."""
        while True:
            decisions = [decision for batch in self.batches for decision in batch.decisions]
            states = dict.fromkeys(decision.state for decision in decisions)
            cells = len(states) * 2 * len(self.store.features)
            if cells <= self.config.most_cells or len(self.batches) == 1:
                known = self.store.known
                self.store.known = {state: known[state] for state in states if state in known}
                return decisions
            del self.batches[0]

    def table(self) -> Table:
        decisions = self.decisions()
        episodes = sum(batch.episodes for batch in self.batches)
        return self.store.table(decisions, episodes, self.validator.noise)

    def table_of_best(self) -> Table | None:
        """A small table of the decisions of a list that did not come from the rounds."""
        config, seed = self.config, derive(self.config.seed, "last")
        terms = config.task_steps / 3, config.episodes, config.task_share, seed
        batch = self.sampler.sample(self.validator.best.policy, *terms)
        if not batch.decisions:
            return None
        # In so few states most conditions would seem needless, so add more, without values.
        policy, steps = self.validator.best.policy, int(config.task_steps / 10)
        met = states_met(self.store, policy, config.sampled_states, steps, seed)
        widths = zip(met, (probe.actions for probe in self.store.probe(met)), strict=True)
        batch.add([Decision(state, (0.0,) * n, 1, 1, 0) for state, n in widths], config.wandering)
        return self.store.table(batch.decisions, batch.episodes)

    def _is_flawless(self, current: CandidateList, batch: Batch) -> bool:
        if current.rules is None:
            return False
        table = self.store.table(batch.decisions, batch.episodes)
        net = Objective(table, self.config).score(current.rules).net
        best = np.allclose(net, table.best_values, 0, 1e-9 * np.abs(table.values).max())
        return best and (not batch.short_sighted or self._always_earns_alike(current.policy))

    def _always_earns_alike(self, policy: RuleList) -> bool:
        episodes = int(self.config.quiet_steps / 6 / self.validator.length) + 2
        (seen,) = self.validator.play([policy], episodes, "alike", len(self.validator.curve))
        return not np.ptp(seen.returns)
