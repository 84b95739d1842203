"""One search for a rule list, with features and steps of its own."""

from collections.abc import Sequence
from dataclasses import replace
from math import inf

from csrl.common.progress import Progress
from csrl.learners.direct.answers import Rules
from csrl.learners.direct.config import Config
from csrl.learners.direct.feature_generator import FeatureGenerator
from csrl.learners.direct.feature_store import Effort, FeatureStore
from csrl.learners.direct.features import single_tests
from csrl.learners.direct.finishing import finish
from csrl.learners.direct.graph.search import GraphSearch, Settled
from csrl.learners.direct.iteration import Iteration
from csrl.learners.direct.revision import prune
from csrl.learners.direct.sums import addable
from csrl.learners.direct.table import Table
from csrl.learners.direct.timetables import Timetables
from csrl.learners.direct.tuning import Tuner
from csrl.learners.direct.validation import CandidateList, Validator
from csrl.logic.bias import Candidate
from csrl.policies.rules import RuleList
from csrl.worlds.pool import WorkerPool


class Search:
    def __init__(
        self,
        pool: WorkerPool,
        config: Config,
        steps: float,
        progress: Progress,
        original: RuleList | None = None,
        teachers: Sequence[Candidate] = (),
    ) -> None:
        """It starts from the original, or from random play. Its lists may ask the teachers.

        It may take so many of the config's steps. Its checks stay as large as in a whole search.
        """
        simulator = pool.simulator
        features = [*single_tests(simulator.bias.up_to(0)), *teachers]
        self.store = FeatureStore(pool, features, config, Effort(simulator.facts.steps_a_unit))
        self._first, self._last = max(config.steps - steps, 0), inf
        self.store.effort.add(self._first)
        start = (
            CandidateList(None, original) if original else CandidateList((), self.store.policy(()))
        )
        self.validator = Validator(self.store, start, progress)
        self.generator = FeatureGenerator(self.store)
        self.stopped = ""
        self._start, self._finished = start, list[RuleList]()

    @property
    def policy(self) -> RuleList:
        """The best list so far."""
        return self._finished[0] if self._finished else self.validator.best.policy

    @property
    def has_improved(self) -> bool:
        return self.validator.best is not self._start

    @property
    def steps(self) -> float:
        return min(self.store.effort.steps, self._last) - self._first

    def end(self) -> None:
        """Free its answers, and count no later step as its own."""
        self.store.known, self._last = {}, self.store.effort.steps

    def run(self, earlier: "Search | None", prunes: bool) -> None:
        """Improve by returns, from the list of an earlier search if that is better."""
        validator, config = self.validator, self.store.config
        if prunes and self._start.rules is None:
            prune(validator)
        validator.report()
        if not self.store.features:
            self.stopped = "no test is declared"
            return
        graph = GraphSearch(validator, self.generator)
        # A graph may begin without some of what sensors remember, which the list may test.
        graph.best = () if graph.full_detail else self._race(self._head_starts(earlier))
        if isinstance(outcome := graph.run(), Settled):
            self.stopped = f"{outcome.value} on a graph of {len(graph.returns.states):,} states"
            starts = self._head_starts(earlier)  # first, so that the table has their features
            table: Table | None = graph.table()
        else:
            table, starts = self._after_graph(graph, earlier), self._head_starts(earlier)
        for rules in starts[:2]:
            # A list from fewer steps may have taken its place by luck.
            is_longer = sum(map(len, rules)) > sum(map(len, validator.best.rules or ()))
            if rules != validator.best.rules:
                validator.challenge(
                    rules, config.task_steps / 2, config.as_good * is_longer or None
                )
        self._finished = [finish(validator, table, self.generator.cuts)]

    def _head_starts(self, earlier: "Search | None") -> list[Rules]:
        """The earlier list, and that list with a teacher asked before each of its rules."""
        rules = Rules()
        if earlier:
            rules = self.generator.take_over(earlier.generator, earlier.validator.best.rules or ())
        asks = [(2 * i,) for i, each in enumerate(self.store.features) if each.test.teaches]
        places = range(max(len(rules), 1))
        asking = ((*rules[:at], ask, *rules[at:]) for at in places for ask in asks[::-1])
        return [each for each in (rules, *asking) if each]

    def _race(self, entrants: Sequence[Rules]) -> Rules:
        for rules in entrants:
            steps = self.store.config.task_steps / max(len(entrants), 4)
            self.validator.challenge(rules, steps, 0)
        return self.validator.best.rules or ()

    def _after_graph(self, graph: GraphSearch, earlier: "Search | None") -> Table | None:
        """Go on by rollouts. Gives a table of the best list's decisions."""
        validator, config = self.validator, self.store.config
        planned, lacked_detail = (
            validator.best.rules,
            self.generator.bias.detail < graph.full_detail,
        )
        if planned and (lacked_detail or validator.seen.cut_off > 0.5):
            # Skip the small rounds, whose few decisions would undo the list that the graph gave.
            rounds = config.rounds[-2:] if lacked_detail else config.rounds[config.patience :]
            validator.config = replace(config, rounds=rounds, to_keep=0)
        self.generator.reveal(graph.full_detail)
        self._race(self._head_starts(earlier) if graph.full_detail else ())
        table = self._by_rollouts()
        validator.give_second_chances()
        if planned and lacked_detail:
            validator.challenge(planned, config.task_steps)
            table = graph.table() if validator.best.rules == planned else table
        return table

    def _by_rollouts(self) -> Table | None:
        validator, config = self.validator, self.validator.config
        if self.store.pool.simulator.facts.sensors:
            Timetables(validator, self.generator).run()
            self.stopped = (iteration := Iteration(validator, self.generator)).run() or ""
            return iteration.final_table()
        iteration, has_sums = Iteration(validator, self.generator), bool(addable(self.store))
        # Tuning may do far better, so the rounds first get a share of the steps only.
        share = self._first + config.exploring * (config.steps - self._first) / 2
        stopped = iteration.run(share if has_sums else inf)
        is_perfect = iteration.window.is_flawless and validator.best.rules and not validator.noise
        is_long = validator.length >= config.long_episode
        if has_sums and is_long and not is_perfect and Tuner(validator, self.generator).run():
            self.stopped = "its weights were tuned by whole returns"
            return iteration.window.table_of_best()
        self.stopped = stopped or iteration.run() or ""
        return iteration.final_table()
