"""Check rule lists on fresh episodes, and keep the best."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from csrl.common.progress import Progress
from csrl.common.seeds import derive
from csrl.common.statistics import standard_error
from csrl.common.timing import phase
from csrl.evaluation.episodes import Evaluation, play_all
from csrl.learners.direct.answers import Rules
from csrl.learners.direct.feature_store import FeatureStore
from csrl.policies.meter import ROUNDING
from csrl.policies.model import CurvePoint
from csrl.policies.rules import RuleList

FEW_EPISODES = 30
"""With no more than these, a standard error cannot be trusted."""


@dataclass(frozen=True)
class CandidateList:
    rules: Rules | None
    """None for a policy that the learner did not make."""
    policy: RuleList


class Validator:
    """Holds the best list so far, and compares others with it on the same fresh episodes."""

    def __init__(self, store: FeatureStore, start: CandidateList, progress: Progress) -> None:
        self.store, self.config, self.effort = store, store.config, store.effort
        self.best, self.progress = start, progress
        self.curve: list[CurvePoint] = []
        self.clear_gains = 0
        """How many challenges were won by more than chance."""
        self.sure_gain = 0.0
        """What those have surely gained in all, in standard deviations of the return."""
        self.spread = 0.0
        """The largest difference in return that has been seen."""
        self._checks = 0
        (self.seen,) = self.compare([start.policy], self.config.task_steps / 30)
        """The best list on fresh episodes."""
        self._ousted: list[tuple[float, Rules]] = []
        """The lists that lost their place on a few long episodes, with their net returns."""

    @property
    def length(self) -> float:
        return max(self.seen.decisions / len(self.seen.outcomes), 1.0)

    @property
    def noise(self) -> float:
        """The standard deviation of the best list's return."""
        return float(self.seen.net_returns.std())

    def play(
        self, policies: list[RuleList], episodes: int, *purpose: str | int
    ) -> list[Evaluation]:
        seed = derive(self.config.seed, "check", *purpose)
        seen = play_all(self.store.pool, policies, self.config.cost, episodes, seed)
        return list(map(self._counted, seen))

    def play_each(
        self, policies: Iterable[RuleList], episodes: int, *purpose: str | int
    ) -> list[Evaluation]:
        """As `play`, for many policies and few episodes."""
        seed, pool = derive(self.config.seed, "heat", *purpose), self.store.pool
        played = list(pool.map(lambda own, each: own.play(each, seed, episodes), policies))
        has_success = pool.simulator.facts.has_success
        self.effort.add(len(played) * self.config.steps_a_request)
        return [self._counted(Evaluation(self.config.cost, has_success, *each)) for each in played]

    def _counted(self, seen: Evaluation) -> Evaluation:
        self.effort.count(seen.outcomes)
        self.spread = max(self.spread, float(np.ptp(seen.returns)))
        return seen

    @phase("checking lists on fresh episodes")
    def compare(self, policies: list[RuleList], steps: float) -> list[Evaluation]:
        """Play the same new episodes with each, until the steps are used or the result is clear."""
        self._checks += 1
        start, played, wave = self.effort.steps, 0, 1
        seen: list[Evaluation] = []
        while wave > 0:
            more = self.play(policies, wave, self._checks, played)
            seen = [old + new for old, new in zip(seen, more, strict=True)] if seen else more
            played += wave
            affordable = played * steps * len(policies) / (self.effort.steps - start)
            wave = int(min(affordable, 8 * played, self.config.episodes / 10 + 1000)) - played
            alike = played > 200 and np.ptp(seen[0].net_returns - seen[-1].net_returns) == 0
            clear = (
                played > FEW_EPISODES and abs(self.lead(seen[0], seen[-1])) > 2 * self.config.clear
            )
            if (alike or clear) and played > affordable / 10:  # or a rare event would go unseen
                break
        return seen

    def challenge(self, rules: Rules, steps: float, needed: float | None = None) -> float:
        """How far a list leads the best so far. It becomes the best if it leads by `needed`."""
        challenger = CandidateList(rules, self.store.policy(rules))
        ours, theirs = self.compare([challenger.policy, self.best.policy], steps)
        ahead = self.lead(ours, theirs)
        if ahead > (-self.config.as_good if needed is None else needed):
            is_long = self.length >= self.config.long_episode
            if self.best.rules and is_long and len(ours.outcomes) <= FEW_EPISODES:
                self._ousted.append((self.seen.net_return, self.best.rules))
            self.best, self.seen = challenger, ours
        self.clear_gains += ahead > 2 * self.config.as_good
        if ahead > self.config.clear:
            gain = (ours.net_return - theirs.net_return) * (1 - self.config.clear / ahead)
            self.sure_gain += gain / (max(ours.net_returns.std(), theirs.net_returns.std()) or gain)
        return ahead

    def give_second_chances(self) -> None:
        """A few long episodes can hide that a list often fails, so the best of the ousted retry."""
        ranked = dict.fromkeys(rules for _, rules in sorted(self._ousted, reverse=True))
        for rules in [each for each in ranked if each != self.best.rules][: self.config.patience]:
            self.challenge(rules, self.config.task_steps / 4, self.config.clear)

    def adopt(self, rules: Rules) -> None:
        """Make a list the best without a check, since the caller has better evidence."""
        self.best = CandidateList(rules, self.store.policy(rules))

    def report(self) -> None:
        seen, effort, config = self.seen, self.effort, self.config
        self.curve.append(CurvePoint(effort.episodes, seen.net_return, seen.success_rate))
        done = min(max(effort.steps / config.steps, effort.episodes / config.episodes), 1)
        self.progress(
            done, f"net return {seen.net_return:.4g}, {len(self.best.policy.rules)} rules"
        )

    def lead(self, one: Evaluation, other: Evaluation) -> float:
        """As `plain_lead`, but short episodes may all have missed a rare outcome."""
        episodes = len(other.outcomes)
        is_short = other.decisions < self.config.long_episode * episodes
        return plain_lead(one, other, is_short * self.spread / episodes)


def plain_lead(one: Evaluation, other: Evaluation, least_error: float = 0.0) -> float:
    """How far one policy is ahead of another on the same episodes, in standard errors."""
    differences = one.net_returns - other.net_returns
    rounding = ROUNDING * float(np.abs(other.net_returns).mean()) + float(np.finfo(float).tiny)
    return float(differences.mean()) / max(standard_error(differences), least_error, rounding)
