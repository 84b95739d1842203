"""Search for rule lists on a remembered graph, where states repeat. No trial needs the simulator."""

from collections import Counter
from dataclasses import replace

import numpy as np

from csrl.common.seeds import derive
from csrl.common.statistics import Floats
from csrl.learners.direct import planning
from csrl.learners.direct.annealing import Problem, anneal, new_room
from csrl.learners.direct.answers import Rules, matrix
from csrl.learners.direct.checking import Judge
from csrl.learners.direct.fit import fit
from csrl.learners.direct.graph import COUNT, Graph
from csrl.learners.direct.mutation import from_grid, moves, to_grid
from csrl.learners.direct.probing import Decision
from csrl.learners.direct.table import Table
from csrl.learners.direct.widening import Widener


class GraphSearch:
    def __init__(self, judge: Judge, widener: Widener) -> None:
        self.judge, self.prober = judge, judge.prober
        self.config, self.effort = judge.config, judge.effort
        self.graph, self.widener = Graph(self.prober), widener
        self.random = np.random.default_rng(derive(self.config.seed, "annealing"))
        self.best: Rules = ()
        self.unknown_value = min(judge.seen.net_return, 0.0)
        """What a state outside the graph is taken to be worth."""

    def run(self) -> str | None:
        """Says why it stopped, or gives None if the graph cannot settle the matter."""
        config, quiet = self.config, 0
        if self.judge.length == 1 or not self._explore():
            return None
        self._widen(chains=True)
        for number in range(config.graph_rounds):
            before = self.best
            self._redraw(number)
            start = self._learn_from_planning() if number % 3 == 0 else self.best
            self._anneal(start, config.temperatures[number % 2])
            self._improve(self.best)
            gained = self.energy(before) - self.energy(self.best) > config.least_progress
            quiet = 0 if gained else quiet + 1
            if self.best != before:
                self.judge.challenge(self.best, config.checking * config.steps / 20)
            self.judge.report()
            if not self._covers(self.best):
                return None
            if quiet and self.value(self.best) >= self.top - 1e-9 * self.scale:
                reason = "no policy does better"
                break
            if quiet >= config.graph_patience or self.effort.steps >= config.steps:
                reason = f"{quiet} more searches found no better list"
                reason = reason if quiet >= config.graph_patience else "it had used its steps"
                break
            if quiet <= 2 and (self.widener.cuts or quiet == 2):
                self._widen(chains=quiet == 2)
        else:
            reason = f"it had made {config.graph_rounds} searches"
        if self.judge.challenge(self.best, config.checking * config.steps / 10) < -config.worse:
            return None
        self.judge.adopt(self.best)
        stuck = self.open and self.value(self.best) <= self.value(()) + 1e-9 * self.scale
        return None if stuck else f"{reason} on a graph of {len(self.graph.nodes):,} states"

    def table(self) -> Table:
        return self.prober.table(self._decisions(*self._evaluate(self.best)), 1)

    def value(self, rules: Rules) -> float:
        return float(self.model.starts @ self._evaluate(rules)[1].nodes[0])

    def energy(self, rules: Rules) -> float:
        """What the search lowers: the logarithm of the shortfall, and a charge for each literal."""
        size = len(rules) / 2 + sum(self.moves.sizes[list(rule)].sum() for rule in rules)
        return float(np.log(self.ceiling - self.value(rules)) + self.config.literal_charge * size)

    def _offer(self, rules: Rules) -> None:
        if self.energy(rules) < self.energy(self.best):
            self.best = rules

    # Growing the graph

    def _explore(self) -> bool:
        """Grow the graph from the starts. False if even those do not repeat."""
        graph, config = self.graph, self.config
        start = self.effort.steps
        for draws in config.start_draws:
            graph.draw_starts(min(draws, int(config.exploring * config.steps / 4) + 1))
            counts = graph.starts[:, COUNT]
            if (unique := (counts == 1).sum() / counts.sum()) < 0.01 or unique > 0.9:
                break
        if unique > 0.1 or not graph.states:
            return False
        # The chance with which the best route from a start gets to each state that is waiting.
        waiting = dict.fromkeys(range(len(graph.states)), 1.0)
        began, self.cost_of_node = self.effort.steps, np.inf
        while waiting and len(graph.nodes) * 2 * len(self.prober.features) < config.most_cells:
            surest = sorted(waiting, key=lambda number: -waiting[number])
            promising = waiting[surest[0]] > 0.5 or len(waiting) < len(graph.nodes)
            share = config.exploring_further if promising else config.exploring
            if (left := start + share * config.steps - self.effort.steps) <= 0:
                break
            level = sum(waiting[number] > 0.9 * waiting[surest[0]] for number in surest)
            batch = surest[: max(min(level, int(left / self.cost_of_node)), 20)]
            graph.expand(dict.fromkeys(batch, config.first_draws))
            self.effort.steps += config.steps_a_request
            self.cost_of_node = (self.effort.steps - began) / len(graph.nodes)
            for number in batch:
                reach = waiting.pop(number)
                for target, chance in graph.outcomes(number):
                    waiting[target] = max(waiting.get(target, 0.0), reach * chance)
        if len(graph.nodes) < len(graph.starts) - 1:
            return False
        self._update()
        return len(self.model.targets) * self.model.horizon < config.most_backups

    def _grow(self, flow: Floats, rules: Rules) -> None:
        """Add the states that a list really meets, and those that many trials ran into."""
        config, graph = self.config, self.graph
        most = max(int(config.growing * config.steps / self.cost_of_node), 1)
        reached = graph.frontier(self.model, flow)
        wanted = [int(n) for n in np.argsort(-reached, kind="stable")[:most] if reached[n] > 0]
        met = Counter(
            number for number, _ in self._visits(rules, config.growing * config.steps / 4)
        )
        new = [number for number, _ in met.most_common() if number not in graph.nodes]
        if len(graph.nodes) * 2 * len(self.prober.features) < config.most_cells:
            graph.expand(dict.fromkeys([*new[:most], *wanted], config.first_draws))
            self._update()

    def _visits(self, rules: Rules, steps: float) -> list[tuple[int, int]]:
        """The states of real episodes, each with the number of its episode."""
        simulator, policy = self.prober.pool.simulator, self.prober.policy(rules)
        episodes = int(steps / self.judge.length) + 1
        outcomes, visits = simulator.sample(
            policy, int(self.random.integers(1 << 62)), episodes, 1e4
        )
        self.effort.steps += outcomes[:, 4].sum()
        self.effort.units += outcomes[:, 3].sum()
        self.effort.episodes += episodes
        return [(self.graph.number(state), episode) for state, episode, _ in visits]

    def _covers(self, rules: Rules) -> bool:
        """Most of a list's episodes stay among states that repeat."""
        visits = self._visits(rules, self.config.growing * self.config.steps) if self.open else []
        counts = Counter(number for number, _ in visits)
        strays = {e for n, e in visits if counts[n] == 1 and n not in self.graph.nodes}
        return len(strays) <= len({episode for _, episode in visits}) / 2

    def _redraw(self, number: int) -> None:
        """Sharpen the probabilities where the best list goes, twice as much each round."""
        graph, config = self.graph, self.config
        steps = config.redrawing * config.steps * 2**number
        if number >= config.redrawing_rounds:
            return
        graph.draw_starts(int(steps / 10) + 1)
        if graph.draws:
            met = planning.occupancy(
                self.model,
                planning.wander(self.model, self._evaluate(self.best)[0], config.wandering),
            )
            met *= [number in graph.draws for number in graph.nodes]
            draws = steps * met / max(met @ np.diff(self.model.pairs), 1e-300)
            graph.expand({n: int(d) for n, d in zip(graph.nodes, draws, strict=True) if d >= 8})
        self._update()

    def _widen(self, chains: bool) -> None:
        if self.widener.can_widen:
            decisions, seed = self._decisions(*self._teacher()), int(self.random.integers(1 << 62))
            if self.widener.widen(decisions, self.best, chains, seed):
                self._update()

    def _update(self) -> None:
        model = self.graph.model()
        self.open = bool(model.unknown.any())
        rewards = model.rewards + model.discount * model.unknown * self.unknown_value
        self.model, self.moves = model._replace(rewards=rewards), moves(self.prober, model.answers)
        self._values: dict[Rules, tuple[Floats, planning.Values]] = {}
        # Trials are let off more lightly, or none would venture out: the best list takes over.
        onward = planning.spread(model, self._evaluate(self.best)[1].nodes[0])
        hopeful = model._replace(rewards=model.rewards + model.discount * model.unknown * onward)
        hopeful = hopeful._replace(rewards=np.maximum(hopeful.rewards, rewards))
        bounds = planning.plan(hopeful, self.config.most_cells // 10 // len(model.starts)).nodes
        self.top = float(model.starts @ bounds[0])
        self.scale = max(self.top - self.value(()), 1e-9 * abs(self.top), 1e-300)
        self.ceiling = self.top + self.config.headroom * self.scale
        terms = self.config.cost, self.config.budget, bounds, self.top, self.ceiling
        self.problem = Problem(hopeful, *terms)

    # Searching

    def _learn_from_planning(self) -> Rules:
        """Fit a teacher's values, in its own states and then also in those of the fitted list."""
        policy, values = self._teacher()
        tried: list[Rules] = [()]
        for _ in range(self.config.graph_steps):
            table = self.prober.table(self._decisions(policy, values), 1)
            if (rules := self._fit(table, tried[-1])[-1]) in tried:
                break
            tried.append(rules)
            policy = (policy + self._evaluate(rules)[0]) / 2
        self._offer(taught := min(tried, key=self.energy))
        return taught

    def _improve(self, rules: Rules) -> Rules:
        """Policy iteration, with exact values."""
        for _ in range(self.config.graph_steps):
            table = self.prober.table(self._decisions(*self._evaluate(rules)), 1)
            better = min(self._fit(table, rules), key=self.energy)
            if better == rules:
                break
            self._offer(rules := better)
        return rules

    def _fit(self, table: Table, start: Rules) -> list[Rules]:
        seed = int(self.random.integers(1 << 62))
        config = replace(self.config, seed=seed, passes=4, blind_work=self.config.blind_work // 20)
        return fit(table, config, start)

    def _anneal(self, start: Rules, hottest: float) -> None:
        config = self.config
        grid = to_grid(start, self.moves, config.max_rules, config.depth + 2)
        temperatures = np.geomspace(hottest, config.literal_charge, config.trials)
        for stage in np.array_split(temperatures, config.stages):
            room, best = new_room(self.model), grid.copy()
            terms = config.literal_charge, config.grain, config.stage_work, self.random
            work = anneal(self.problem, self.moves, grid, best, grid.copy(), stage, *terms, room)
            self.effort.steps += work / config.work_a_step
            found = from_grid(best, self.model.answers)
            if self.open:
                self._grow(room.flow * self.model.unknown.astype(bool), found)
            self._offer(found)
            if self.effort.steps >= config.steps:
                break

    # Values

    def _evaluate(self, rules: Rules) -> tuple[Floats, planning.Values]:
        if rules not in self._values:
            config = self.config
            policy, units = planning.follow(self.model, matrix(rules), config.budget, config.orders)
            self._values[rules] = policy, planning.evaluate(self.model, policy, config.cost * units)
        return self._values[rules]

    def _teacher(self) -> tuple[Floats, planning.Values]:
        return planning.teach(self.model, self.config.teacher_rounds, self.config.wandering)

    def _decisions(self, policy: Floats, values: planning.Values) -> list[Decision]:
        weights = planning.occupancy(
            self.model, planning.wander(self.model, policy, self.config.wandering)
        )
        states, pairs, actions = self.graph.node_states(), self.model.pairs, values.actions.tolist()
        return [
            Decision(
                states[node], tuple(actions[pairs[node] : pairs[node + 1]]), weights[node], 0, 1
            )
            for node in np.flatnonzero(weights > 1e-5 * weights.max())
        ]
