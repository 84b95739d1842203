"""The search on the graph: start from a teacher, anneal whole lists, polish by policy iteration."""

from collections.abc import Callable
from dataclasses import replace
from enum import Enum
from itertools import islice, pairwise

import numpy as np

from csrl.common.seeds import derive
from csrl.common.statistics import Floats
from csrl.common.timing import phase
from csrl.learners.direct.answers import Rules
from csrl.learners.direct.feature_generator import FeatureGenerator
from csrl.learners.direct.fit import fit
from csrl.learners.direct.graph.annealing import anneal, new_workspace, prepare
from csrl.learners.direct.graph.growth import Growth
from csrl.learners.direct.graph.planning import Values
from csrl.learners.direct.graph.returns import Returns
from csrl.learners.direct.mutation import from_grid, moves, to_grid
from csrl.learners.direct.neighbours import ladders, moved
from csrl.learners.direct.table import Table
from csrl.learners.direct.validation import Validator


class Settled(Enum):
    """Why the search ended with the final list."""

    OPTIMAL = "no policy does better"
    STALLED = "more searches found no better list"
    OUT_OF_STEPS = "it had used its steps"
    OUT_OF_ROUNDS = "it had made all its searches"


class Unsettled(Enum):
    """Why rollouts have to go on from the search."""

    NO_GRAPH = "the states do not repeat, or an episode is one decision"
    LEAVES_GRAPH = "episodes leave the known states"
    WORSE_IN_PLAY = "the list that is best on the graph did worse in play"
    PARTIAL_GRAPH = "the graph lacks some starts, or some of what sensors remember"
    NO_REWARD = "no list beats random play, so the rewards may lie beyond the graph"


class GraphSearch:
    def __init__(self, validator: Validator, generator: FeatureGenerator) -> None:
        self.validator, self.store, self.generator = validator, validator.store, generator
        self.config, self.effort = validator.config, validator.effort
        self.random = np.random.default_rng(derive(self.config.seed, "graph"))
        self.full_detail = self.store.pool.simulator.bias.detail
        self.growth = Growth(validator, self.random, 0 if self.full_detail else None)
        self.best: Rules = ()
        self.returns: Returns
        self._await_annealer: Callable[[], object] = lambda: None
        self._outside = min(validator.seen.net_return, 0.0)

    @phase("planning on the graph")
    def run(self) -> Settled | Unsettled:
        config, validator = self.config, self.validator
        # Where an episode is one decision, a rollout already is its whole return.
        useful = validator.seen.lengths.max() > 1 and self.store.pool.simulator.facts.has_graph
        if not useful or not self.growth.explore():
            return Unsettled.NO_GRAPH
        self._update()
        if self.store.pool.size > 1:
            self._await_annealer = prepare(
                self.returns.mdp, moves(self.store, self.returns.mdp.answers)
            )
        self._refine()
        if self.returns.least_straying() > 0.5:
            return Unsettled.LEAVES_GRAPH
        self._add_features(chains=True)
        if isinstance(outcome := self._search(), Unsettled):
            return outcome
        if self.growth.has_all_starts and self.generator.bias.detail < self.full_detail:
            self._search_finer()
        if validator.challenge(self.best, config.task_steps / 10) < -config.clear:
            return Unsettled.WORSE_IN_PLAY
        if not self.growth.has_all_starts:
            return Unsettled.PARTIAL_GRAPH
        validator.adopt(self.best)
        if self.generator.bias.detail < self.full_detail:
            return Unsettled.PARTIAL_GRAPH
        if self.returns.is_open and self.returns.value(self.best) <= self.returns.value(()):
            return Unsettled.NO_REWARD
        return outcome

    def table(self) -> Table:
        return self._table(*self.returns.evaluate(self.best))

    def _refine(self) -> None:
        """Keep as much detail in the states as leaves few enough to know them all."""
        for detail in range(1, self.full_detail + 1):
            if self.returns.is_open:
                break
            finer = Growth(self.validator, self.random, detail)
            if not finer.closes():
                break
            self._move_to(finer, detail)

    def _search_finer(self) -> None:
        """Go on from the best list on a graph with all the detail, although it has unknown states.

        A list that reads a sensor until it is sure is found here, since counts have no bound.
        """
        config, validator = self.config, self.validator
        coarse = self.best, self.growth, self.returns
        finer = Growth(validator, self.random, self.full_detail)
        finer.closes()
        if not finer.graph.nodes or finer.graph.missing_starts():
            return
        self._move_to(finer, self.full_detail)
        if isinstance(self._search(is_finer=True), Settled) and self.best != coarse[0]:
            lists = [self.store.policy(each) for each in (self.best, coarse[0])]
            seen = validator.compare(lists, config.task_steps / 3)
            if validator.lead(*seen) > config.as_good:
                return
        self.best, self.growth, self.returns = coarse

    def _move_to(self, growth: Growth, detail: int) -> None:
        self.growth = growth
        self.generator.reveal(detail)
        self._update()

    def _search(self, is_finer: bool = False) -> Settled | Unsettled:
        """A finer graph is left at once if its first round gains nothing on the coarse one."""
        config, quiet = self.config, 0
        for number, share in enumerate(config.rounds):
            before = self.best
            # Where every gain counts, so do the last digits of a probability and one more round.
            is_exact = not self.returns.noise and self.generator.bias.detail == self.full_detail
            steps = share / sum(config.rounds) * config.steps
            self._sharpen(3 * steps if is_exact else min(steps, config.task_steps))
            if quiet == config.patience + is_exact - 1:  # the best list may be in a local optimum
                self._anneal((), config.temperatures[0])
            start = self._imitate() if number % 3 == 0 else self.best
            self._anneal(start, config.temperatures[number % 2])
            self._polish(thorough=quiet % 2 == 1)
            is_new = self.best != before
            if (
                self.returns.is_open
                and (is_new or not number)
                and not self.growth.covers(self.best)
            ):
                return Unsettled.LEAVES_GRAPH
            if is_new:
                self.validator.challenge(self.best, config.task_steps / 30)
            self.validator.report()
            quiet = 0 if self.returns.is_progress(before, self.best) else quiet + 1
            if quiet and not self.growth.graph.random_nodes and self.returns.is_optimal(self.best):
                return Settled.OPTIMAL
            is_brief = not self.growth.has_all_starts or (is_finer and number == 0)
            if quiet >= (1 if is_brief else config.patience + is_exact):
                return Settled.STALLED
            if self.effort.steps >= config.steps:
                return Settled.OUT_OF_STEPS
            if quiet == 1 or (quiet == 0 and self.generator.cuts):
                self._add_features(chains=quiet == 1)
        return Settled.OUT_OF_ROUNDS

    def _imitate(self) -> Rules:
        """Fit the teacher's values, in its own states and then also in those of the fitted list."""
        policy, values = self.returns.teacher
        tried: list[Rules] = [()]
        for _ in range(self.config.stages):
            if (rules := self._fit(self._table(policy, values), tried[-1])[-1]) in tried:
                break
            tried.append(rules)
            policy = (policy + self.returns.evaluate(rules)[0]) / 2
        self._offer(imitation := min(tried, key=self.returns.energy))
        return imitation

    @phase("annealing")
    def _anneal(self, start: Rules, hottest: float) -> None:
        """Anneal in stages, between which the graph grows."""
        config, allowed = self.config, moves(self.store, self.returns.mdp.answers)
        grid = to_grid(start, allowed, config.max_rules, config.depth + 2)
        charge = self.returns.literal_charge
        most_work = config.task_steps * config.edges_a_step / config.stages / 2
        temperatures = np.geomspace(
            hottest, max(config.literal_charge, charge / 4), config.stages + 1
        )
        self._await_annealer()
        for hot, cold in pairwise(temperatures.tolist()):
            mdp, best = self.returns.mdp, grid.copy()
            terms = hot, cold, charge, config.grain, config.edges_a_step, most_work
            space = new_workspace(mdp)
            work = anneal(
                self.returns.problem, allowed, grid, best, grid.copy(), *terms, self.random, space
            )
            self.effort.add(work / config.edges_a_step)
            found = from_grid(best, mdp.answers)
            if self.returns.is_open:
                self.growth.follow(mdp, space.flow, found)
                self._update()
            self._offer(found)
            if self.effort.steps >= config.steps:
                break

    def _polish(self, thorough: bool) -> None:
        """Policy iteration with exact values, and thresholds moved by exact returns."""
        ladder = ladders(self.store.features, self.generator.cuts)
        for _ in range(self.config.stages):
            path = self._fit(self.table(), self.best, thorough)
            nearby = islice(moved(path[-1], ladder), self.config.entrants)
            if not self._offer(min([*path, *nearby], key=self.returns.energy)):
                break

    def _offer(self, rules: Rules) -> bool:
        if better := self.returns.energy(rules) < self.returns.energy(self.best):
            self.best = rules
        return better

    def _sharpen(self, steps: float) -> None:
        returns = self.returns
        self.growth.sharpen(returns.mdp, returns.occupancy(returns.evaluate(self.best)[0]), steps)
        self._update()

    def _add_features(self, chains: bool) -> None:
        if self.generator.can_generate:
            decisions = self.returns.decisions(*self.returns.teacher)
            if self.generator.generate(decisions, self.best, chains, self._seed()):
                self._update()

    def _update(self) -> None:
        graph = self.growth.graph
        # With chance, finer cuts and thinly sampled states promise small gains without end.
        is_endless = graph.random_nodes and (self.generator.cuts or graph.is_open)
        noise = self.validator.noise if is_endless else 0.0
        self.returns = Returns(graph, self._outside, self.best, noise)

    def _table(self, policy: Floats, values: Values) -> Table:
        return self.store.table(self.returns.decisions(policy, values), 1, self.returns.noise)

    def _fit(self, table: Table, start: Rules, thorough: bool = False) -> list[Rules]:
        """Only a thorough fit guesses blindly, since annealing does much of that."""
        blind_work = self.config.blind_work * thorough
        config = replace(self.config, seed=self._seed(), blind_work=blind_work)
        return fit(table, config, start, self.store.pool.in_threads)

    def _seed(self) -> int:
        return int(self.random.integers(1 << 62))
