"""Decide which states join the graph, and how often their actions are tried."""

from collections import Counter

import numpy as np

from csrl.common.statistics import Floats
from csrl.learners.direct.answers import Rules
from csrl.learners.direct.graph.memory import COUNT, END, TARGET, Graph, Mdp
from csrl.learners.direct.validation import Validator


class Growth:
    def __init__(
        self, validator: Validator, random: np.random.Generator, detail: int | None = None
    ) -> None:
        self.validator, self.store, self.random = validator, validator.store, random
        self.config, self.effort = validator.config, validator.effort
        self.graph = Graph(self.store, detail)
        self.has_all_starts = True
        """If false, the graph covers a few starts only, and its list is a first guess."""
        self._steps_a_node = np.inf

    def explore(self) -> bool:
        """Grow from the starts. False if a graph would be no use."""
        graph, seen, began = self.graph, self.validator.seen, self.effort.steps
        self.has_all_starts = self._starts_repeat()
        if self.store.pool.simulator.facts.grows:
            self._smallest_problems(began)
        elif self.has_all_starts:
            self._spread(graph.missing_starts(), began)
        elif seen.cut_off > 0.5 or (seen.success_rate or 0) < 0.05 * seen.has_success:
            # Rollouts would seldom meet a reward, so plan in as many worlds as there is room for.
            starts, count = graph.starts[graph.starts[:, TARGET] != END], 0
            starts, finished = self.random.permutation(starts), True
            while finished and count < len(starts):
                count += count // 4 + 1
                graph.starts = starts[:count]
                finished = self._spread(graph.missing_starts(), began)
            graph.starts = graph.starts[np.isin(graph.starts[:, TARGET], list(graph.nodes))]
            if not self._states_repeat():
                return False
        return bool(graph.nodes) and not graph.missing_starts() and self._has_room(2.0)

    def _smallest_problems(self, began: float) -> None:
        """Keep as many of the smallest problems as can be explored completely."""
        graph, self.has_all_starts = self.graph, True
        problems, whole = graph.starts[graph.starts[:, TARGET] != END], 0
        for whole in range(len(problems) + 1):
            graph.starts, known = problems[: whole + 1], dict(graph.nodes)
            if not self._spread(graph.missing_starts(), began, self.config.exploring / 2):
                graph.starts, self.has_all_starts = problems[: max(whole, 1)], False
                graph.nodes = known or graph.nodes
                break

    def closes(self) -> bool:
        """Grow from the starts, but briefly. True if all that can be reached is then known."""
        began = self.effort.steps
        repeat, share = self._starts_repeat(), self.config.task_share
        return repeat and self._spread(self.graph.missing_starts(), began, share)

    def _spread(self, starts: list[int], began: float, given: float = 0.0) -> bool:
        """Add all that can be reached, the surest states first. False if the steps ran out.

        `given` is the share of the steps to use. By default it is larger where states repeat.
        """
        graph, config, horizon = self.graph, self.config, self.store.pool.simulator.facts.horizon
        # The chance with which the best route from a start gets to each state that is waiting.
        waiting = dict.fromkeys(starts, 1.0)
        # A count that never stops, such as an age, would lead on past the end of any episode.
        depths = dict.fromkeys(starts, 1)
        while waiting and self._has_room():
            surest = sorted(waiting, key=lambda number: -waiting[number])
            promising = waiting[surest[0]] > 0.5 or len(waiting) < len(graph.nodes)
            further = promising and self._states_repeat()
            share = given or (config.exploring if further else config.task_share / 2)
            if (left := began + share * config.steps - self.effort.steps) <= 0:
                break
            as_sure = sum(waiting[number] > 0.9 * waiting[surest[0]] for number in surest)
            batch = surest[: max(min(as_sure, int(left / self._steps_a_node)), 20)]
            graph.expand(dict.fromkeys(batch, config.first_draws))
            self._steps_a_node = (self.effort.steps - began) / len(graph.nodes)
            for number in batch:
                reach, depth = waiting.pop(number), depths[number] + 1
                for target, chance in graph.outcomes(number) if depth <= horizon else ():
                    waiting[target] = max(waiting.get(target, 0.0), reach * chance)
                    depths[target] = min(depths.get(target, depth), depth)
        return not waiting

    def _states_repeat(self) -> bool:
        """More than a few of the edges lead to a state that was already known."""
        return bool(self.graph.repeats > 0.05 * self.graph.edges)

    def follow(self, mdp: Mdp, flow: Floats, rules: Rules) -> None:
        """Add the states that a list really meets, and those that many trials ran into."""
        graph, steps = self.graph, self.config.growing * self.config.steps
        most = max(int(steps / self._steps_a_node), 1)
        reached = graph.frontier(mdp, flow)
        wanted = [int(n) for n in np.argsort(-reached, kind="stable")[:most] if reached[n] > 0]
        met = Counter(number for number, _ in self._visits(rules, steps / 4))
        new = [number for number, _ in met.most_common() if number not in graph.nodes]
        if self._has_room():
            graph.expand(dict.fromkeys([*new[:most], *wanted], self.config.first_draws))

    def sharpen(self, mdp: Mdp, occupancy: Floats, steps: float) -> None:
        """Sample transitions again, most of all where a policy spends its time.

        The square root leaves enough for the states that only its neighbours would meet.
        """
        graph = self.graph
        weights = np.sqrt(occupancy) * [number in graph.random_nodes for number in graph.nodes]
        draws = (steps * weights / (weights @ np.diff(mdp.pairs) or 1.0)).astype(int).tolist()
        least = self.config.first_draws
        again = {number: n for number, n in zip(graph.nodes, draws, strict=True) if n >= least / 2}
        if self.has_all_starts and len(graph.starts) > 1:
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
        for draws in (config.sampled_states // 2, config.sampled_states * 4):
            self.graph.draw_starts(min(draws, int(config.task_steps / 8) + 1))
            counts = self.graph.starts[:, COUNT]
            if not 0.01 < (unseen := (counts == 1).sum() / counts.sum()) < 0.9:
                break
        return bool(unseen < 0.1)

    def _has_room(self, slack: float = 1.0) -> bool:
        graph, config = self.graph, self.config
        cells = len(graph.nodes) * 2 * len(self.store.features)
        backups = graph.edges * graph.horizon / config.edges_a_step  # the steps to value one list
        shares = cells / config.most_cells, graph.bytes / config.most_bytes
        return max(*shares, backups / config.task_steps) < slack

    def _visits(self, rules: Rules, steps: float) -> list[tuple[int, int]]:
        """The states of real episodes, each with the number of its episode."""
        if not self.has_all_starts:
            return []
        policy, seed = self.store.policy(rules), int(self.random.integers(1 << 62))
        episodes = int(steps / self.validator.length) + 1
        outcomes, visits = self.store.pool.simulator.sample(policy, seed, episodes, rate=np.inf)
        self.effort.count(outcomes)
        self.effort.episodes += episodes
        simpler = self.graph.simplify(self.store.pool.simulator, (each.state for each in visits))
        return [(self.graph.number(simpler[each.state]), each.episode) for each in visits]
