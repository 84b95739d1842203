"""RRL-TG: Q-learning whose Q-function is a TG tree."""

from typing import Any

from csrl.domain import Domain
from csrl.learners.tg import TG
from csrl.options import TGOptions
from csrl.policies.model import CurvePoint, Training
from csrl.policies.tree import Leaf, Tree, conjunction
from csrl.progress import Progress
from csrl.seeds import derive

CURVE_POINTS = 40


def learn_tree(
    domain: Domain, cost: float, options: TGOptions, training: Training, progress: Progress
) -> Tree:
    tg = TG(domain.bias, cost, options)
    domain.use(tg.tree)
    domain.call("seed_random", derive(training.seed, "explore"))
    nodes: list[list[Any]] = []
    renewed = [0]
    largest_reward = 0.0
    stride = -(-options.episodes // CURVE_POINTS)
    played = wins = net_return = 0.0
    for episode in range(1, options.episodes + 1):
        candidates = [[leaf, list(map(domain.query_id, tg.queries(leaf)))] for leaf in renewed]
        temperature = options.temperature * largest_reward
        examples, won, totals, units = domain.call("explore", nodes, candidates, temperature)
        # Last move first, so that a reward reaches the opening within one episode.
        for leaf, reward, answers, next_leaves in reversed(examples):
            outlook = max((tg.buds[other].leaf.value for other in next_leaves), default=0.0)
            tg.add(leaf, answers, reward + options.discount * outlook)
            largest_reward = max(largest_reward, abs(reward))
        nodes, renewed = _grow(domain, tg, sorted({example[0] for example in examples}))

        training.units += units
        played, wins, net_return = played + 1, wins + won, net_return + totals[0] - cost * totals[1]
        if episode % stride == 0 or episode == options.episodes:
            success = wins / played if domain.has_success else None
            training.curve.append(CurvePoint(episode, net_return / played, success))
            status = f"net return {net_return / played:.3g}, {len(tg.buds)} leaves"
            progress(episode / options.episodes, status)
            played = wins = net_return = 0.0
    return tg.finish()


def _grow(domain: Domain, tg: TG, visited: list[int]) -> tuple[list[list[Any]], list[int]]:
    """Let leaves split. Gives the changed nodes as explore/4 takes them, and renewed leaves."""
    nodes: list[list[Any]] = []
    renewed = []
    for index in visited:
        above = tg.buds[index].context.yes_tests
        renewed += tg.grow(index)
        node = tg.tree.nodes[index]
        if isinstance(node, Leaf):
            nodes.append([index, node.value])
        else:
            query = domain.query_id(conjunction(tg.tree.roots, above, node.test))
            nodes.append([index, query, node.yes, node.no])
            nodes += [[child, tg.buds[child].leaf.value] for child in (node.yes, node.no)]
    return nodes, renewed
