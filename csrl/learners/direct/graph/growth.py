"""Decide which states join the graph, and how often their actions are tried."""

from collections import Counter

import numpy as np

from csrl.common.statistics import Floats
from csrl.learners.direct.answers import Rules
from csrl.learners.direct.checking import Judge
from csrl.learners.direct.graph.model import COUNT, Graph, Model


class Growth:
    def __init__(self, judge: Judge, random: np.random.Generator) -> None:
        self.judge, self.prober, self.random = judge, judge.prober, random
        self.config, self.effort = judge.config, judge.effort
        self.graph = Graph(self.prober)
        self._steps_a_node = np.inf

    def explore(self) -> bool:
        """Grow from the starts, to the surest states first. False if a graph would be no use."""
        graph, config, began = self.graph, self.config, self.effort.steps
        if not self._starts_repeat():
            return False
        # The chance with which the best route from a start gets to each state that is waiting.
        waiting = dict.fromkeys(range(len(graph.states)), 1.0)
        while waiting and self._has_room():
            surest = sorted(waiting, key=lambda number: -waiting[number])
            promising = waiting[surest[0]] > 0.5 or len(waiting) < len(graph.nodes)
            share = config.exploring_further if promising else config.exploring
            if (left := began + share * config.steps - self.effort.steps) <= 0:
                break
            as_sure = sum(waiting[number] > 0.9 * waiting[surest[0]] for number in surest)
            batch = surest[: max(min(as_sure, int(left / self._steps_a_node)), 20)]
            graph.expand(dict.fromkeys(batch, config.first_draws))
            self._steps_a_node = (self.effort.steps - began) / len(graph.nodes)
            for number in batch:
                reach = waiting.pop(number)
                for target, chance in graph.outcomes(number):
                    waiting[target] = max(waiting.get(target, 0.0), reach * chance)
        return bool(graph.nodes) and not graph.missing_starts() and self._has_room(2.0)

    def follow(self, model: Model, flow: Floats, rules: Rules) -> None:
        """Add the states that a list really meets, and those that many trials ran into."""
        graph, steps = self.graph, self.config.growing * self.config.steps
        most = max(int(steps / self._steps_a_node), 1)
        reached = graph.frontier(model, flow)
        wanted = [int(n) for n in np.argsort(-reached, kind="stable")[:most] if reached[n] > 0]
        met = Counter(number for number, _ in self._visits(rules, steps / 4))
        new = [number for number, _ in met.most_common() if number not in graph.nodes]
        if self._has_room():
            graph.expand(dict.fromkeys([*new[:most], *wanted], self.config.first_draws))

    def sharpen(self, model: Model, occupancy: Floats, steps: float) -> None:
        """Draw again, most where a policy spends its time."""
        graph = self.graph
        weights = occupancy * [number in graph.random_nodes for number in graph.nodes]
        draws = (steps * weights / (weights @ np.diff(model.pairs) or 1.0)).astype(int).tolist()
        least = self.config.first_draws
        again = {number: n for number, n in zip(graph.nodes, draws, strict=True) if n >= least / 2}
        if len(graph.starts) > 1:
            graph.draw_starts(int(steps / 20) + 1)
        graph.expand(
            again | dict.fromkeys(graph.missing_starts() if self._has_room() else (), least)
        )

    def covers(self, rules: Rules) -> bool:
        """Most of a list's real episodes stay among states that repeat."""
        visits = self._visits(rules, self.config.growing * self.config.steps)
        counts = Counter(number for number, _ in visits)
        strays = {e for n, e in visits if counts[n] == 1 and n not in self.graph.nodes}
        return len(strays) <= len({episode for _, episode in visits}) / 2

    def _starts_repeat(self) -> bool:
        """The share of starts that were drawn just once estimates the share not yet seen."""
        config = self.config
        for draws in config.start_draws:
            self.graph.draw_starts(min(draws, int(config.exploring * config.steps / 4) + 1))
            counts = self.graph.starts[:, COUNT]
            if not 0.01 < (unseen := (counts == 1).sum() / counts.sum()) < 0.9:
                break
        return bool(unseen < 0.1)

    def _has_room(self, slack: float = 1.0) -> bool:
        graph, config = self.graph, self.config
        cells = len(graph.nodes) * 2 * len(self.prober.features)
        shares = cells / config.most_cells, graph.bytes / config.most_bytes
        return max(*shares, graph.edges * graph.horizon / config.most_backups) < slack

    def _visits(self, rules: Rules, steps: float) -> list[tuple[int, int]]:
        """The states of real episodes, each with the number of its episode."""
        policy, seed = self.prober.policy(rules), int(self.random.integers(1 << 62))
        episodes = int(steps / self.judge.length) + 1
        outcomes, visits = self.prober.pool.simulator.sample(policy, seed, episodes, rate=1e4)
        self.effort.count(outcomes)
        self.effort.episodes += episodes
        return [(self.graph.number(state), episode) for state, episode, _ in visits]
