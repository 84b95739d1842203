"""RRL-TG: Q-learning whose Q-function is a TG tree."""

from csrl.common.progress import Progress
from csrl.common.seeds import derive
from csrl.domains.protocol import Simulator
from csrl.learners.options import TGOptions
from csrl.learners.tg.growth import TG
from csrl.policies.model import CurvePoint, Training
from csrl.policies.tree import Tree

CURVE_POINTS = 40


def learn_tree(
    simulator: Simulator, cost: float, options: TGOptions, training: Training, progress: Progress
) -> Tree:
    tg = TG(simulator.bias, cost, options)
    changed, renewed = [0], [0]
    largest_reward = 0.0
    stride = -(-options.episodes // CURVE_POINTS)
    played = wins = net_return = 0.0
    for episode in range(1, options.episodes + 1):
        examples, won, totals, units = simulator.explore(
            tg.tree,
            changed,
            {leaf: tg.queries(leaf) for leaf in renewed},
            options.temperature * largest_reward,
            derive(training.seed, "explore") if episode == 1 else None,
        )
        # Last move first, so that a reward reaches the opening within one episode.
        for leaf, reward, answers, next_leaves in reversed(examples):
            outlook = max((tg.growing[other].leaf.value for other in next_leaves), default=0.0)
            tg.add(leaf, answers, reward + options.discount * outlook)
            largest_reward = max(largest_reward, abs(reward))
        visited = sorted({example[0] for example in examples})
        renewed = [leaf for index in visited for leaf in tg.grow(index)]
        changed = [*visited, *renewed]

        training.units += units
        played, wins, net_return = played + 1, wins + won, net_return + totals[0] - cost * totals[1]
        if episode % stride == 0 or episode == options.episodes:
            success = wins / played if simulator.facts.has_success else None
            training.curve.append(CurvePoint(episode, net_return / played, success))
            status = f"net return {net_return / played:.3g}, {len(tg.growing)} leaves"
            progress(episode / options.episodes, status)
            played = wins = net_return = 0.0
    return tg.finish()
