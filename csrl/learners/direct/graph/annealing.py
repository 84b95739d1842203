"""Simulated annealing of whole rule lists, by their return on a graph's MDP."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from csrl.common.compiling import compile_aside, compiled, inlined
from csrl.learners.direct.answers import Integers
from csrl.learners.direct.billing import Array, Ledger, choose, new_ledger
from csrl.learners.direct.graph.memory import Mdp
from csrl.learners.direct.mutation import NONE, Moves, copy, count_rules, mutate
from csrl.learners.direct.screening import ORDERS


class Problem(NamedTuple):
    mdp: Mdp
    cost: float
    budget: float
    bounds: Array
    """By time and node, what no policy can beat. They let a hopeless list be dropped early."""
    top: float
    """The best return of any policy."""
    ceiling: float
    """A little above `top`. A list's energy is the logarithm of its shortfall."""


class Workspace(NamedTuple):
    """What playing a list needs, made once for all the trials."""

    ledger: Ledger
    starts: Integers
    chosen_at: Integers
    """For each observation, the trial that `policy` and `units` are of."""
    met_at: Integers
    """For each node, the last trial that reached it."""
    policy: Array
    """By observation and action."""
    units: Array
    nodes: Integers
    """The nodes that episodes may be in now, and those they may be in next."""
    masses: Array
    arriving: Array
    flow: Array
    """Summed over the trials: how often each pair was taken."""


def new_workspace(mdp: Mdp) -> Workspace:
    nodes, pairs, widths = len(mdp.starts), len(mdp.rewards), mdp.answers.widths
    return Workspace(
        new_ledger(mdp.answers),
        np.flatnonzero(mdp.starts),
        np.full(len(widths), -1),
        np.full(nodes, -1),
        np.zeros((len(widths), widths.max())),
        np.zeros(len(widths)),
        np.zeros((2, nodes), np.int64),
        np.zeros(nodes),
        np.zeros(nodes),
        np.zeros(pairs),
    )


def prepare(mdp: Mdp, moves: Moves) -> Callable[[], object]:
    """Have `anneal` compiled while other work goes on. Gives a way to wait for it."""
    grid, random = np.zeros((1, 1), np.int64), np.random.default_rng(0)
    problem, terms = Problem(mdp, 0.0, 0.0, np.zeros((1, 1)), 0.0, 0.0), (*[0.0] * 4, 0, 0.0)
    return compile_aside(anneal, problem, moves, *[grid] * 3, *terms, random, new_workspace(mdp))


@compiled
def anneal(
    problem: Problem,
    moves: Moves,
    grid: Integers,
    best: Integers,
    trial: Integers,
    hottest: float,
    coldest: float,
    charge: float,
    grain: float,
    least_work: int,
    most_work: float,
    random: np.random.Generator,
    space: Workspace,
) -> float:
    """Move `grid` while it cools, until it has followed `most_work` edges. Gives that work.

    `best` gets the best list met, where a literal costs `charge`. A trial counts as `least_work`
    or more.
    """
    seed, work = int(random.random() * 2**52), 0.0
    energy, size, lowest = np.inf, 0.0, np.inf
    for number in range(int(most_work / least_work) + 1):
        temperature = hottest * (coldest / hottest) ** (work / most_work)
        copy(grid, trial)
        rules = trial[: mutate(trial, moves, random) if number else count_rules(trial)]
        new_size = _size(rules, moves)
        # Drawing the threshold first tells how badly the trial may do and still be taken.
        allowed = energy - temperature * np.log(random.random())
        allowed -= max(temperature / 2, charge) * (new_size - size)
        least = problem.ceiling - np.exp(allowed)
        value, steps = _play(problem, rules, grain, seed, least, number, space)
        work += max(steps, least_work)
        if value >= least:
            copy(trial, grid)
            energy, size = np.log(problem.ceiling - min(value, problem.top)), new_size
            if energy + charge * size < lowest:
                copy(grid, best)
                lowest = energy + charge * size
        if work > most_work:
            break
    return work


@inlined
def _size(rules: Integers, moves: Moves) -> float:
    size = len(rules) / 2
    for rule in rules:
        for condition in rule:
            size += moves.sizes[condition] if condition != NONE else 0.0
    return size


@inlined
def _play(
    problem: Problem,
    rules: Integers,
    grain: float,
    seed: int,
    least: float,
    trial: int,
    space: Workspace,
) -> tuple[float, float]:
    """A list's return, or -inf as soon as it cannot reach `least`, and the work that it took.

    All episodes are played at once, as a mass of probability that flows through the graph.
    """
    mdp, arriving = problem.mdp, space.arriving
    for index, node in enumerate(space.starts):
        space.nodes[1, index], arriving[node] = node, mdp.starts[node]
    count, value, work = len(space.starts), 0.0, 0.0
    for time in range(mdp.horizon + 1):
        work += count
        count = _gather(count, grain, seed + time, space)
        if not count or time == mdp.horizon:
            break
        if time < len(problem.bounds):
            hope = value
            for index in range(count):
                hope += space.masses[index] * problem.bounds[time, space.nodes[0, index]]
            if hope < least:
                return -np.inf, work
        reached = 0
        for index in range(count):
            node, mass = space.nodes[0, index], space.masses[index]
            first, last = mdp.pairs[node], mdp.pairs[node + 1]
            observation = mdp.observations[node]
            if space.chosen_at[observation] != trial:
                space.chosen_at[observation] = trial
                chosen = choose(
                    mdp.answers, observation, rules, problem.budget, ORDERS, space.ledger
                )
                space.units[observation] = chosen[1]
                for action in range(last - first):
                    space.policy[observation, action] = space.ledger.chances[action]
            if space.met_at[node] != trial:
                space.met_at[node] = trial
                work += len(rules) + last - first
            value -= mass * problem.cost * space.units[observation]
            for pair in range(first, last):
                taking = mass * space.policy[observation, pair - first]
                if taking:
                    value += taking * mdp.rewards[pair]
                    space.flow[pair] += taking
                    work += mdp.edges[pair + 1] - mdp.edges[pair]
                    for edge in range(mdp.edges[pair], mdp.edges[pair + 1]):
                        target = mdp.targets[edge]
                        if not arriving[target]:
                            space.nodes[1, reached] = target
                            reached += 1
                        arriving[target] += mdp.discount * taking * mdp.chances[edge] + 1e-300
        count = reached
    return value, work


@inlined
def _gather(count: int, grain: float, noise: int, space: Workspace) -> int:
    """Take up the mass that has arrived. Amounts below `grain` are pooled at one of their nodes.

    That node is drawn by its share, so the return stays right on average, in bounded time.
    """
    kept, pooled, holder = 0, 0.0, 0
    for index in range(count):
        node = space.nodes[1, index]
        mass, space.arriving[node] = space.arriving[node], 0.0
        if mass >= grain:
            space.nodes[0, kept], space.masses[kept] = node, mass
            kept += 1
        else:
            pooled += mass
            scrambled = (noise * 7046029254386353131 + node) * 6364136223846793005
            scrambled = (scrambled ^ scrambled >> 29) * 4354685564936845355
            holder = node if (scrambled >> 32 & 0xFFFFFF) * pooled < mass * 0x1000000 else holder
        if pooled >= grain or (pooled and index == count - 1):
            space.nodes[0, kept], space.masses[kept] = holder, pooled
            kept, pooled = kept + 1, 0.0
    return kept
