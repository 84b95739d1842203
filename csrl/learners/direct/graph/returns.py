"""The exact net return of rule lists on the graph as it stands."""

from functools import cached_property

import numpy as np

from csrl.common.statistics import Floats
from csrl.learners.direct.answers import Rules, matrix
from csrl.learners.direct.feature_store import Decision
from csrl.learners.direct.graph import planning
from csrl.learners.direct.graph.annealing import Problem
from csrl.learners.direct.graph.memory import Graph, Mdp
from csrl.learners.direct.graph.planning import Values
from csrl.learners.direct.mutation import sizes


class Returns:
    def __init__(self, graph: Graph, outside: float, best: Rules, noise: float = 0.0) -> None:
        """A state that is not yet a node is taken to be worth `outside`.

        `noise` is the standard deviation of an episode's return, or 0 if every gain counts.
        """
        self.config, self.states, mdp = graph.store.config, graph.node_states(), graph.mdp()
        self.mdp = _paying(mdp, outside)
        self.is_open = bool(mdp.unknown.any())
        self._sizes = sizes(graph.store.features)
        self._known: dict[Rules, tuple[Floats, Values]] = {}
        self._outside, self._best = outside, best
        self.noise = noise

    def evaluate(self, rules: Rules) -> tuple[Floats, Values]:
        """A list as a policy, and its values."""
        if rules not in self._known:
            config = self.config
            policy, units = planning.follow(self.mdp, matrix(rules), config.budget, config.orders)
            self._known[rules] = policy, planning.evaluate(self.mdp, policy, config.cost * units)
        return self._known[rules]

    def value(self, rules: Rules) -> float:
        return float(self.mdp.starts @ self.evaluate(rules)[1].nodes[0])

    def energy(self, rules: Rules) -> float:
        """What the search lowers: the logarithm of the shortfall, and a charge for each literal."""
        size = len(rules) / 2 + sum(self._sizes[list(rule)].sum() for rule in rules)
        shortfall = self.problem.ceiling - min(self.value(rules), self.problem.top)
        return float(np.log(shortfall) + self.literal_charge * size)

    def is_progress(self, old: Rules, new: Rules) -> bool:
        least = self.config.least_progress * self._scale(self.problem.top)
        is_lower = self.energy(old) - self.energy(new) > self.literal_charge
        return is_lower and (not least or self.value(new) - self.value(old) > least)

    @cached_property
    def literal_charge(self) -> float:
        """Such that, next to the best list, a literal must earn its share of the noise."""
        shortfall = self.problem.ceiling - min(self.value(self._best), self.problem.top)
        return max(self.config.literal_charge, self._least_gain(self.problem.top) / shortfall)

    def _least_gain(self, top: float) -> float:
        """Several times a literal's worth, since chance in the graph's draws makes false gains."""
        return self.config.clear * self.config.literal_worth * self._scale(top)

    def _scale(self, top: float) -> float:
        """As `Table.scale`."""
        return min(self.noise, top - self.value(()))

    def least_straying(self) -> float:
        """The chance of leaving the graph, discounted, for the policy that best avoids it."""
        mdp = self.mdp
        return -float(mdp.starts @ planning.plan(mdp._replace(rewards=-mdp.unknown), 1).nodes[0])

    def is_optimal(self, rules: Rules) -> bool:
        top, ceiling = self.problem.top, self.problem.ceiling
        return top - self.value(rules) <= 1e-6 * (ceiling - top)

    @cached_property
    def problem(self) -> Problem:
        """What annealing solves. A list that leaves the graph earns what the best list would.

        Without that optimism no list would leave, and show where the graph should grow.
        """
        config, mdp = self.config, self.mdp
        onward = planning.spread(mdp, self.evaluate(self._best)[1].nodes[0])
        hopeful = _paying(mdp, np.maximum(onward - self._outside, 0))
        bounds = planning.plan(hopeful, config.most_cells // 10 // len(mdp.starts)).nodes
        top = float(mdp.starts @ bounds[0])
        scale = max(top - self.value(()), 1e-9 * abs(top), 1e-300)
        # The second term keeps a literal's charge below the temperatures.
        headroom = max(config.headroom * scale, self._least_gain(top) / min(config.temperatures))
        return Problem(hopeful, config.cost, config.budget, bounds, top, top + headroom)

    @cached_property
    def teacher(self) -> tuple[Floats, Values]:
        return planning.teach(self.mdp, len(self.config.rounds), self.config.wandering)

    def occupancy(self, policy: Floats) -> Floats:
        """How often each node is met. A few random actions give nearby states some weight."""
        wandering = planning.wander(self.mdp, policy, self.config.wandering)
        return planning.occupancy(self.mdp, wandering)

    def decisions(self, policy: Floats, values: Values) -> list[Decision]:
        weights, pairs, actions = self.occupancy(policy), self.mdp.pairs, values.actions.tolist()
        return [
            Decision(self.states[i], tuple(actions[pairs[i] : pairs[i + 1]]), weights[i], 0, 1)
            for i in np.flatnonzero(weights > 1e-5 * weights.max())
        ]


def _paying(mdp: Mdp, value: float | Floats) -> Mdp:
    """The MDP in which leaving the graph earns so much more."""
    return mdp._replace(rewards=mdp.rewards + mdp.discount * mdp.unknown * value)
