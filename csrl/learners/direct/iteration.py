"""Policy iteration: value decisions by rollouts, fit a rule list, check it on fresh episodes."""

from dataclasses import dataclass

import numpy as np

from csrl.crew import Crew
from csrl.domain import Domain
from csrl.evaluation import Evaluation, play
from csrl.learners.direct.accounting import annotate
from csrl.learners.direct.features import action_variables
from csrl.learners.direct.objective import TO_ADD, TO_TRY, Objective, Rules
from csrl.learners.direct.sampling import Batch, Sampler
from csrl.learners.direct.search import Search
from csrl.learners.direct.tariff import tariff
from csrl.learners.direct.writing import Writer
from csrl.options import DirectOptions
from csrl.policies.model import CurvePoint, Training
from csrl.policies.rules import RuleList
from csrl.progress import Progress
from csrl.seeds import derive
from csrl.statistics import standard_error

ROUNDS = np.array([1, 2, 2, 3, 4, 5, 6, 8, 10, 13, 16, 20, 24, 28, 30, 30], float)
"""How the work is shared out: early rounds find the large gains, and late ones the small."""
CLOSING = len(ROUNDS) - 3
"""From this round on, the search is at its most thorough and a literal needs full evidence."""
WINDOW = 5
"""Rounds whose decisions are fitted together. Older values belong to too different a policy."""
CHECKING = 0.06
"""The share of a round's steps that one check on fresh episodes may take."""
PROOF = 0.04
"""Training ends early after this share of the steps without a single mistake."""
REPEATS = 2
ROUNDING = 1e-12
MOST_ROWS = 200_000
"""Distinct decisions in all the rounds, which bounds the time of the search."""
MOST_CELLS = 30_000_000
"""Distinct states times conditions in one table, which bounds the memory."""
DETOURS = (None, 0.125, 4.0)
"""Each round also searches afresh, or by way of another price, to get out of local optima."""


@dataclass(frozen=True)
class Contender:
    rules: Rules | None
    """None for a policy that the search did not make."""
    policy: RuleList


def learn_rules(
    domain: Domain,
    cost: float,
    options: DirectOptions,
    training: Training,
    jobs: int | None,
    progress: Progress,
    teacher: RuleList | None = None,
) -> RuleList:
    """Improve on a teacher, or on random play. After Ctrl-C, give the best list so far."""
    start = Contender(None, teacher) if teacher else Contender((), RuleList([], options.budget))
    iteration = None
    try:
        with Crew(domain, jobs) as crew:
            iteration = Iteration(crew, cost, options, training, start)
            return iteration.run(progress)
    except KeyboardInterrupt:
        if iteration is None or iteration.best is start:
            raise
        training.interrupted = True
        return iteration.best.policy
    finally:
        training.units += iteration.sampler.units if iteration else 0


class Iteration:
    def __init__(
        self, crew: Crew, cost: float, options: DirectOptions, training: Training, start: Contender
    ) -> None:
        self.crew, self.cost, self.options, self.training = crew, cost, options, training
        self.sampler = Sampler(crew)
        self.writer = Writer(crew.domain.bias, self.sampler.features)
        self.best = self.current = start
        self.fitted: Rules = ()
        self.batches: list[Batch] = []
        self.episodes = self.unchanged = 0
        self.seen = self._play(start.policy, 100, "start")
        """The current policy on fresh episodes."""
        self.steps_a_decision = 0.0

    def run(self, progress: Progress) -> RuleList:
        objective, flawed_at = None, 0.0
        self._report(progress, 0.0)
        for number, share in enumerate(ROUNDS / np.cumsum(ROUNDS[::-1])[::-1]):
            steps = share * (self.options.steps - self.sampler.steps)
            episodes = self.options.episodes - self.episodes
            if number and (steps <= 0 or episodes <= 0):
                break
            steps_before = self.sampler.steps
            self._sample(number, steps, min(episodes, max(round(share * episodes), 20)))
            if objective := self._objective(number, steps_before) or objective:
                self._improve(objective, number, steps)
            self._report(progress, ROUNDS[: number + 1].sum() / ROUNDS.sum())
            if not (self.unchanged and self.batches[-1].flawless):
                flawed_at = self.sampler.steps
            elif self.unchanged > 2 and self.sampler.steps - flawed_at > PROOF * self.options.steps:
                break
        return self._finish(objective) if objective else self.best.policy

    def _report(self, progress: Progress, done: float) -> None:
        seen = self.seen
        self.training.curve.append(CurvePoint(self.episodes, seen.net_return, seen.success_rate))
        progress(done, f"net return {seen.net_return:.4g}, {len(self.current.policy.rules)} rules")

    def _play(self, policy: RuleList, episodes: int, *purpose: str | int) -> Evaluation:
        seed = derive(self.training.seed, "check", *purpose)
        seen = play(self.crew, policy, self.cost, episodes, seed)
        self.sampler.steps += seen.decisions
        self.sampler.units += seen.units
        return seen

    @property
    def _length(self) -> float:
        return max(self.seen.decisions / len(self.seen.outcomes), 1.0)

    def _sample(self, number: int, steps: float, most_episodes: int) -> None:
        # Until it has been measured, guess at ten actions.
        price = self.steps_a_decision or 10 * REPEATS * self._length
        # More draws of the same decisions sharpen their weights, which matters while some go wrong.
        last = self.batches[-1] if self.batches else None
        draws_a_row = last.draws_a_row if last and not last.flawless else 1.0
        wanted = min(steps / price, draws_a_row * MOST_ROWS * ROUNDS[number] / ROUNDS.sum())
        episodes = min(max(round(wanted), 20), most_episodes)
        gamma = self.crew.domain.facts.discount
        weighty = self._length if gamma == 1 else (1 - gamma**self._length) / (1 - gamma)
        net = self.seen.net_returns
        spread = float(np.abs(net - net.mean()).mean())
        rate = max(wanted / episodes, 1.0) / weighty
        plan = [self.cost, rate, float(net.mean()), spread if weighty > 1 else 0.0, REPEATS]
        seed = derive(self.training.seed, "sample", number)
        batch = self.sampler.sample(self.current.policy, episodes, plan, seed)
        self.episodes += episodes
        self.batches = [*self.batches[-max(WINDOW - 1, self.unchanged) :], batch]
        if batch.flawless:  # the values of earlier, worse policies could now only mislead
            self.batches = self.batches[-self.unchanged - 1 :]

    def _objective(self, number: int, steps_before: float) -> Objective | None:
        features = self.sampler.features
        while len(self.batches) > 1 and self._distinct() * 2 * len(features) > MOST_CELLS:
            self.batches.pop(0)
        if not (self._distinct() and features):
            return None
        table = self.sampler.table(self.batches)
        decisions = self.batches[-1].draws
        self.steps_a_decision = (self.sampler.steps - steps_before) / max(decisions, 1)
        prices = tariff(features, action_variables(self.writer.bias))
        budget = np.inf if self.options.budget is None else self.options.budget * (1 + ROUNDING)
        to_add = TO_TRY if number < CLOSING else TO_ADD
        return Objective(table, features, prices, self.cost, budget, to_add)

    def _distinct(self) -> int:
        return len({d.situation for batch in self.batches for d in batch.decisions})

    def _search(self, objective: Objective, start: Rules, number: int) -> Search:
        seed = derive(self.training.seed, "search", number)
        search = Search(objective, start, self.options.max_rules, self.crew.threads, seed)
        search.run()
        return search

    def _improve(self, objective: Objective, number: int, steps: float) -> None:
        search = self._search(objective, self.fitted, number)
        if self.unchanged < len(DETOURS) or number >= CLOSING:
            self._take_detour(search, number)
        if self.batches[-1].flawless:  # of equally good lists, the shortest carries over best
            search.compress()
        self.unchanged = self.unchanged + 1 if search.rules == self.current.rules else 0
        if self.unchanged:
            return
        # The values assume the old policy afterwards, so a long step can mislead: try shorter.
        path = search.path
        episodes = self._check_size(steps)
        standard = self._play(self.best.policy, episodes, number)
        for rules in dict.fromkeys([path[-1], *path[len(path) // 2 :][:1], *path[1:2]]):
            bodies = [self.writer.listing(rule) for rule in rules]
            contender = Contender(rules, self.crew.domain.rules(bodies, self.options.budget))
            seen = self._play(contender.policy, episodes, number)
            lead = _lead(seen, standard)
            if lead > -3:
                self.current, self.seen, self.fitted = contender, seen, rules
                self.best = contender if lead > -1 else self.best
                return
        self.fitted = self.best.rules if self.best.rules is not None else path[-1]
        self.current, self.seen = self.best, standard

    def _take_detour(self, search: Search, number: int) -> None:
        objective, detour = search.objective, DETOURS[number % len(DETOURS)]
        start: Rules = ()
        if detour and self.cost > 0 and len(objective.tariff.prices):
            start = self._search(objective.at(detour * self.cost), search.rules, number).rules
        if start not in search.path:
            search.offer([self._search(objective, start, number).rules])

    def _check_size(self, steps: float) -> int:
        most = max(self.options.episodes // 10, 1000)
        return int(np.clip(CHECKING * steps / self._length, 200, most))

    def _finish(self, objective: Objective) -> RuleList:
        episodes = self._check_size(self.options.steps / 4)
        if self.current is not self.best:
            latest, best = (
                self._play(c.policy, episodes, "last") for c in (self.current, self.best)
            )
            self.best = self.current if _lead(latest, best) > -1 else self.best
        rules, policy = self.best.rules, self.best.policy
        if rules is None:
            return policy
        bodies = [self.writer.binding(rule, objective.table) for rule in rules]
        if bodies != [self.writer.listing(rule) for rule in rules]:
            # Binding takes the first action that passes, where listing takes one at random.
            bound = self.crew.domain.rules(bodies, self.options.budget)
            ours, theirs = (self._play(p, min(episodes, 5000), "bind") for p in (bound, policy))
            policy = bound if _lead(ours, theirs) > -2 else policy
        return annotate(policy, rules, objective)


def _lead(one: Evaluation, other: Evaluation) -> float:
    """How far one policy is ahead of another on the same episodes, in standard errors."""
    differences = one.net_returns - other.net_returns
    rounding = ROUNDING * float(np.abs(other.net_returns).mean()) + np.finfo(float).tiny
    return float(differences.mean()) / max(standard_error(differences), rounding)
