"""Dynamic programming on a graph's model. A policy is the chance of each pair, given its node."""

from typing import NamedTuple

import numpy as np

from csrl.common.compiling import compiled
from csrl.common.statistics import Floats
from csrl.learners.direct.answers import Integers
from csrl.learners.direct.billing import Array, Ledger, choose, new_ledger
from csrl.learners.direct.graph.model import Model


class Values(NamedTuple):
    actions: Floats
    """Q for each pair, at the start of an episode."""
    nodes: Floats
    """V by time and node, for the first steps of an episode."""


def follow(model: Model, rules: Integers, budget: float, orders: int) -> tuple[Floats, Floats]:
    """A rule list as a policy, and the units that it pays in each node."""
    policy, units = np.empty(len(model.rewards)), np.empty(len(model.starts))
    _follow(model, rules, budget, orders, new_ledger(model.answers), policy, units)
    return policy, units


def evaluate(model: Model, policy: Floats, charges: Floats) -> Values:
    """The values of a policy that is charged so much in each node."""
    return _backwards(model, policy, charges, 1)


def plan(model: Model, times: int) -> Values:
    """The best values, for the first so many steps."""
    return _backwards(model, np.empty(0), np.empty(0), times)


def occupancy(model: Model, policy: Floats) -> Floats:
    """How often an episode meets each node, discounted."""
    mass, total = model.starts, np.zeros(len(model.starts))
    for _ in range(model.horizon):
        onward = np.zeros(len(mass))
        _push(model, policy, mass, onward)
        mass, total = onward, total + mass
        if mass.sum() < 1e-9:
            break
    return total


def _backwards(model: Model, policy: Floats, charges: Floats, times: int) -> Values:
    """From the horizon back to the start, or until nothing changes."""
    actions, values = np.empty(len(model.rewards)), np.zeros((2, len(model.starts)))
    nodes = np.zeros((min(max(times, 1), model.horizon), len(model.starts)))
    _back_up(model, policy, charges, values, actions, nodes)
    return Values(actions, nodes)


@compiled
def _follow(
    model: Model,
    rules: Integers,
    budget: float,
    orders: int,
    ledger: Ledger,
    policy: Array,
    units: Array,
) -> None:
    for node, observation in enumerate(model.observations):
        units[node] = choose(model.answers, observation, rules, budget, orders, ledger)[1]
        for pair in range(model.pairs[node], model.pairs[node + 1]):
            policy[pair] = ledger.chances[pair - model.pairs[node]]


@compiled
def _back_up(
    model: Model, policy: Array, charges: Array, values: Array, actions: Array, nodes: Array
) -> None:
    settled = False
    for time in range(model.horizon - 1, -1, -1):
        now, later = values[time % 2], values[1 - time % 2]
        if not settled or time == 0:
            settled = True
            for node in range(len(now)):
                best, mean = -np.inf, 0.0
                for pair in range(model.pairs[node], model.pairs[node + 1]):
                    chance = policy[pair] if len(policy) else 1.0
                    if chance or time == 0:
                        onward = 0.0
                        for edge in range(model.edges[pair], model.edges[pair + 1]):
                            onward += model.chances[edge] * later[model.targets[edge]]
                        actions[pair] = model.rewards[pair] + model.discount * onward
                        best, mean = max(best, actions[pair]), mean + chance * actions[pair]
                now[node] = mean - charges[node] if len(policy) else best
                settled &= now[node] == later[node]
        for node in range(len(now) if time < len(nodes) else 0):
            nodes[time, node] = now[node]


@compiled
def _push(model: Model, policy: Array, mass: Array, onward: Array) -> None:
    for node in range(len(mass)):
        for pair in range(model.pairs[node], model.pairs[node + 1] if mass[node] else 0):
            for edge in range(model.edges[pair], model.edges[pair + 1]):
                taking = model.discount * mass[node] * policy[pair]
                onward[model.targets[edge]] += taking * model.chances[edge]


def teach(model: Model, rounds: int, wandering: float) -> tuple[Floats, Values]:
    """A good policy that sees only the observation, with all tests free, and its values.

    It starts from the best policy of all, which sees hidden state and so never gathers knowledge.
    Each round moves it half way to the actions that are best on average for each observation.
    """
    # A little discount makes sooner better, even where the rewards do not.
    model = model._replace(discount=min(model.discount, 1 - 1 / max(model.horizon, 2)))
    values, free = plan(model, 1), np.zeros(len(model.starts))
    policy = greedy(model, values.actions)
    places = np.arange(len(policy)) - spread(model, model.pairs[:-1])
    seen_as = places + spread(
        model, np.append(0, np.cumsum(model.answers.widths))[model.observations]
    )
    for number in range(rounds):
        weights = spread(model, occupancy(model, wander(model, policy, wandering))) + 1e-12
        means = np.bincount(seen_as, weights * values.actions) / np.bincount(seen_as, weights)
        if np.allclose(step := greedy(model, means[seen_as]), policy, atol=0.01):
            break
        policy = (policy + step) / 2 if number else step
        values = evaluate(model, wander(model, policy, wandering), free)
    return policy, values


def wander(model: Model, policy: Floats, chance: float) -> Floats:
    """The policy with some chance of a random action."""
    return policy + chance * (normalised(model, np.ones(len(policy))) - policy)


def greedy(model: Model, values: Floats) -> Floats:
    """The policy that takes one of the best actions at random."""
    best = spread(model, np.maximum.reduceat(values, model.pairs[:-1]))
    return normalised(model, values >= best - 1e-9 * np.abs(values).max())


def normalised(model: Model, weights: Array) -> Floats:
    return weights / spread(model, np.add.reduceat(weights.astype(float), model.pairs[:-1]))


def spread(model: Model, by_node: Array) -> Array:
    """For each pair, its node's amount."""
    return np.repeat(by_node, np.diff(model.pairs))
