"""Dynamic programming on a graph's MDP. A policy is the chance of each pair, given its node."""

from typing import NamedTuple

import numpy as np

from csrl.common.compiling import compiled
from csrl.common.statistics import Floats
from csrl.learners.direct.answers import Integers
from csrl.learners.direct.billing import Array, Ledger, choose, new_ledger
from csrl.learners.direct.graph.memory import Mdp


class Values(NamedTuple):
    actions: Floats
    """Q for each pair, at the start of an episode."""
    nodes: Floats
    """V by time and node, for the first steps of an episode."""


def follow(mdp: Mdp, rules: Integers, budget: float, orders: int) -> tuple[Floats, Floats]:
    """A rule list as a policy, and the units that it pays in each node."""
    policy, units = np.empty(len(mdp.rewards)), np.empty(len(mdp.starts))
    _follow(mdp, rules, budget, orders, new_ledger(mdp.answers), policy, units)
    return policy, units


def evaluate(mdp: Mdp, policy: Floats, charges: Floats) -> Values:
    """The values of a policy that is charged so much in each node."""
    return _backwards(mdp, policy, charges, 1)


def plan(mdp: Mdp, times: int) -> Values:
    """The best values, for the first so many steps."""
    return _backwards(mdp, np.empty(0), np.empty(0), times)


def occupancy(mdp: Mdp, policy: Floats) -> Floats:
    """How often an episode meets each node, discounted."""
    mass, total = mdp.starts, np.zeros(len(mdp.starts))
    for _ in range(mdp.horizon):
        onward = np.zeros(len(mass))
        _push(mdp, policy, mass, onward)
        mass, total = onward, total + mass
        if mass.sum() < 1e-9:
            break
    return total


def _backwards(mdp: Mdp, policy: Floats, charges: Floats, times: int) -> Values:
    """From the horizon back to the start, or until nothing changes."""
    actions, values = np.empty(len(mdp.rewards)), np.zeros((2, len(mdp.starts)))
    nodes = np.zeros((min(max(times, 1), mdp.horizon), len(mdp.starts)))
    _back_up(mdp, policy, charges, values, actions, nodes)
    return Values(actions, nodes)


@compiled
def _follow(
    mdp: Mdp,
    rules: Integers,
    budget: float,
    orders: int,
    ledger: Ledger,
    policy: Array,
    units: Array,
) -> None:
    for node, observation in enumerate(mdp.observations):
        units[node] = choose(mdp.answers, observation, rules, budget, orders, ledger)[1]
        for pair in range(mdp.pairs[node], mdp.pairs[node + 1]):
            policy[pair] = ledger.chances[pair - mdp.pairs[node]]


@compiled
def _back_up(
    mdp: Mdp, policy: Array, charges: Array, values: Array, actions: Array, nodes: Array
) -> None:
    settled = False
    for time in range(mdp.horizon - 1, -1, -1):
        now, later = values[time % 2], values[1 - time % 2]
        if not settled or time == 0:
            settled = True
            for node in range(len(now)):
                best, mean = -np.inf, 0.0
                for pair in range(mdp.pairs[node], mdp.pairs[node + 1]):
                    chance = policy[pair] if len(policy) else 1.0
                    if chance or time == 0:
                        onward = 0.0
                        for edge in range(mdp.edges[pair], mdp.edges[pair + 1]):
                            onward += mdp.chances[edge] * later[mdp.targets[edge]]
                        actions[pair] = mdp.rewards[pair] + mdp.discount * onward
                        best, mean = max(best, actions[pair]), mean + chance * actions[pair]
                now[node] = mean - charges[node] if len(policy) else best
                settled &= abs(now[node] - later[node]) <= 1e-7 * abs(now[node])
        for node in range(len(now) if time < len(nodes) else 0):
            nodes[time, node] = now[node]


@compiled
def _push(mdp: Mdp, policy: Array, mass: Array, onward: Array) -> None:
    for node in range(len(mass)):
        for pair in range(mdp.pairs[node], mdp.pairs[node + 1] if mass[node] else 0):
            for edge in range(mdp.edges[pair], mdp.edges[pair + 1]):
                taking = mdp.discount * mass[node] * policy[pair]
                onward[mdp.targets[edge]] += taking * mdp.chances[edge]


def teach(mdp: Mdp, rounds: int, wandering: float) -> tuple[Floats, Values]:
    """A good policy that sees only the observation, with all tests free, and its values.

    It starts from the best policy of all, which sees hidden state and so never gathers knowledge.
    Each round moves it half way to the actions that are best on average for each observation.
    """
    # A little discount makes sooner better, even where the rewards do not.
    mdp = mdp._replace(discount=min(mdp.discount, 1 - 1 / max(mdp.horizon, 2)))
    values, free = plan(mdp, 1), np.zeros(len(mdp.starts))
    policy = greedy(mdp, values.actions)
    places = np.arange(len(policy)) - spread(mdp, mdp.pairs[:-1])
    seen_as = places + spread(mdp, np.append(0, np.cumsum(mdp.answers.widths))[mdp.observations])
    for number in range(rounds):
        weights = spread(mdp, occupancy(mdp, wander(mdp, policy, wandering))) + 1e-12
        means = np.bincount(seen_as, weights * values.actions) / np.bincount(seen_as, weights)
        if np.allclose(step := greedy(mdp, means[seen_as]), policy, atol=0.01):
            break
        policy = (policy + step) / 2 if number else step
        values = evaluate(mdp, wander(mdp, policy, wandering), free)
    return policy, values


def wander(mdp: Mdp, policy: Floats, chance: float) -> Floats:
    """The policy with some chance of a random action."""
    return policy + chance * (normalised(mdp, np.ones(len(policy))) - policy)


def greedy(mdp: Mdp, values: Floats) -> Floats:
    """The policy that takes one of the best actions at random."""
    best = spread(mdp, np.maximum.reduceat(values, mdp.pairs[:-1]))
    return normalised(mdp, values >= best - 1e-9 * np.abs(values).max())


def normalised(mdp: Mdp, weights: Array) -> Floats:
    return weights / spread(mdp, np.add.reduceat(weights.astype(float), mdp.pairs[:-1]))


def spread(mdp: Mdp, by_node: Array) -> Array:
    """Repeat each node's amount for each of its pairs."""
    return np.repeat(by_node, np.diff(mdp.pairs))
