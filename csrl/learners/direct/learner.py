"""Learn a rule list: by one search, or with teachers by a course of several."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from math import inf

from msgspec import structs

from csrl.common.errors import OutOfCallsError, TeacherError, log
from csrl.common.progress import Progress
from csrl.common.seeds import derive
from csrl.learners.direct.arranging import Arrangement
from csrl.learners.direct.config import Config
from csrl.learners.direct.imitation import Standing, imitate, standing, standings
from csrl.learners.direct.search import Search
from csrl.logic.bias import Candidate
from csrl.logic.literals import teachers_in
from csrl.logic.plan import Condition, kept_apart
from csrl.policies.model import Policy, Training
from csrl.policies.rules import Rule, RuleList
from csrl.worlds.pool import WorkerPool
from csrl.worlds.proposals import Proposals
from csrl.worlds.protocol import Simulator


def learn_rules(
    simulator: Simulator,
    jobs: int | None,
    config: Config,
    training: Training,
    progress: Progress,
    original: Policy | None = None,
    proposals: Proposals | None = None,
) -> RuleList:
    """Improve on the original, or on random play. After Ctrl-C, give the best list so far."""
    config, start = config.for_larger_problems() if simulator.facts.grows else config, None
    if original:
        rules = [Rule(kept_apart(each.body, simulator.bias)) for each in original.as_rules()]
        # Unless the user set a limit, a long original may stay whole.
        most = config.max_rules if training.options.get("max_rules") else None
        start = RuleList(rules[:most], training.options.get("budget"))
    pool = WorkerPool(simulator, jobs)
    course = Course(pool, config, progress)
    try:
        with pool:
            if proposals:
                course.run_from(proposals, training.options.get("max_rules"))
            else:
                course.run(start, is_list=isinstance(original, RuleList))
    except (KeyboardInterrupt, TeacherError) as error:
        training.interrupted = True
        if isinstance(error, TeacherError):
            error.policy = course.policy
        if isinstance(error, TeacherError) or not course.policy:
            raise
    finally:
        course.note(training)
    return course.policy or course.searches[-1].policy


class Course:
    """Imitate a teacher, improve by returns without it, and then learn where to ask it."""

    def __init__(self, pool: WorkerPool, config: Config, progress: Progress) -> None:
        self.pool, self.config, self.progress = pool, config, progress
        self.bias, self.searches = pool.simulator.bias, list[Search]()
        self._kept: RuleList | None = None
        self._remark = ""

    @property
    def policy(self) -> RuleList | None:
        """The best list so far, if anything has been learned."""
        latest = (each.policy for each in reversed(self.searches) if each.has_improved)
        return self._kept or next(latest, None)

    @property
    def steps(self) -> float:
        return sum(each.steps for each in self.searches)

    def run(self, original: RuleList | None, is_list: bool) -> None:
        asks = bool(original and teachers_in(original.literals()))
        alone = self._learn_alone(None if asks else original, is_list)
        if self.bias.priced_teachers or asks:
            try:
                self._learn_to_ask(alone, original if asks else None, is_list)
            except OutOfCallsError:
                # Lists that ask were not tried enough to be trusted.
                self._kept, self._remark = alone.policy, "its teachers' calls were used up"
        if original:
            policy = self.policy or self.searches[-1].policy
            with suppress(OutOfCallsError):
                ours, theirs = alone.validator.compare([policy, original], self.config.task_steps)
                self._kept = policy if ours.net_return >= theirs.net_return else original

    def run_from(self, proposals: Proposals, max_rules: float | None) -> None:
        """Search for other rules only if those proposed leave a problem unsolved."""
        arrangement = Arrangement(proposals, self.config)
        try:
            arrangement.improve()
        finally:
            self._kept = arrangement.policy if proposals.rules else None
        budget = None if self.config.budget == inf else self.config.budget
        proposed = RuleList(arrangement.policy.rules[: int(max_rules or 0) or None], budget)
        if proposed.size == arrangement.policy.size and arrangement.solved == 1:
            self._kept = proposed
            self._remark = "the rules that it read from small plans solve every problem"
            return
        self._kept, played = None, partial(proposals.total, cost=self.config.cost)
        found = [proposed] * bool(proposed.rules)
        if proposals.finisher:
            # A planner's detours make poor rules, so it is imitated only if all else fails.
            self._begin(self.config.steps).run(None, prunes=False)
            found.append(self.searches[-1].policy)
            if not proposals.all_solved_by(found[-1]):
                self._learn_alone(None, is_list=False)
        else:
            self.run(None, is_list=False)
        found.append(self.policy or self.searches[-1].policy)
        if teachers_in(found[-1].literals()):
            return
        self._kept = best = max(reversed(found), key=played)
        if not proposals.all_solved_by(best):
            with suppress(OutOfCallsError):
                self._kept = max([*self._handing_over(best, proposals.finisher), best], key=played)

    def _handing_over(self, policy: RuleList, finisher: str | None) -> Iterator[RuleList]:
        """The lists that ask it at once, and where the rules stop."""
        for each in self.bias.priced_teachers:
            if each.test.label.text == finisher and each.test.units <= self.config.budget:
                asking = self.searches[-1].store.policy_of([[Condition(each)]])
                yield asking
                yield RuleList(
                    policy.rules[: self.config.max_rules - 1] + asking.rules, policy.budget
                )

    def note(self, training: Training) -> None:
        episodes = 0
        for search in self.searches:
            own = search.validator.curve
            training.curve += [structs.replace(p, episodes=p.episodes + episodes) for p in own]
            training.units += search.store.effort.units
            episodes += search.store.effort.episodes
        if (self._remark or self.searches) and not training.interrupted:
            training.stopped = self._remark or self.searches[-1].stopped

    def _learn_alone(self, original: RuleList | None, is_list: bool) -> Search:
        """A list that asks no teacher. A search for it is brief if it ends level with one."""
        config, earlier = self.config, None
        if model := self._imitate():
            lesson = self.searches[-1]
            earlier = self._begin(
                min(config.patience * config.quiet_steps, config.steps - self.steps), original
            )
            earlier.run(lesson, is_list)
            if self.steps >= config.steps:
                return earlier
            with suppress(OutOfCallsError):
                lead = standing(earlier.validator, model.teacher, earlier.policy).lead
                if abs(lead) < config.clear:
                    return earlier
        search = self._begin(config.steps - self.steps, original)
        search.run(earlier, is_list)
        return search

    def _imitate(self) -> Standing | None:
        """Gives the best teacher, if it does better than random play."""
        if not self.bias.teachers:
            return None
        lesson, model = self._begin(self.config.steps), None
        with suppress(OutOfCallsError):
            found = standings(lesson.validator, self.bias.teachers, lesson.policy)
            useful = [each for each in found if each.lead > self.config.as_good]
            for each in found if not useful else ():
                log.warning(
                    f"teacher {each.teacher.test.label} does no better than random play, "
                    "or gives no answer, so it is not imitated."
                )
            model = max(useful, key=lambda each: each.gain, default=None)
            if model and lesson.store.features:
                imitate(lesson.validator, lesson.generator, model)
        return model

    def _learn_to_ask(self, alone: Search, original: RuleList | None, is_list: bool) -> None:
        config, validator = self.config, alone.validator
        most = min(config.budget, validator.spread / config.cost if config.cost else inf)
        teachers = [each for each in self.bias.priced_teachers if each.test.units <= most]
        found = standings(validator, teachers, alone.policy)
        if found or original:
            # A teacher that is no better on the whole may still be better in places.
            is_better = any(each.lead > config.as_good for each in found)
            steps = config.steps / (2 if is_better else 10)
            self._begin(steps, original, [each.teacher for each in found]).run(alone, is_list)

    def _begin(
        self, steps: float, original: RuleList | None = None, teachers: Sequence[Candidate] = ()
    ) -> Search:
        config, before = self.config, self.steps

        def progress(done: float, status: str) -> None:
            whole = config.steps * (1.5 if self.bias.priced_teachers else 1)
            self.progress(
                min(max(before + steps - (1 - done) * config.steps, 0) / whole, 1), status
            )

        seed = derive(config.seed, len(self.searches)) if self.searches else config.seed
        own = replace(config, seed=seed)
        if self.searches:
            self.searches[-1].end()
        self.searches.append(Search(self.pool, own, steps, progress, original, teachers))
        return self.searches[-1]
