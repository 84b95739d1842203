"""RRL-TG: Q-learning whose Q-function is a TG tree."""

from math import ceil

from csrl.common.progress import Progress
from csrl.common.seeds import derive
from csrl.common.timing import phase
from csrl.learners.options import TGOptions
from csrl.learners.tg import cuts
from csrl.learners.tg.growth import TG
from csrl.policies.model import CurvePoint, Training
from csrl.policies.tree import Tree
from csrl.worlds.protocol import Explored, Simulator

CURVE_POINTS = 40
TRACE_DECAY = 0.9
"""The λ of Watkins's Q(λ)."""


@phase("growing the tree")
def learn_tree(
    simulator: Simulator, cost: float, options: TGOptions, training: Training, progress: Progress
) -> Tree:
    """Learn a Q-tree. After Ctrl-C, give the tree so far, if it has a split."""
    chosen, training.units = cuts.choose(simulator, training.seed)
    tg = TG(simulator.bias, cost, options, chosen)
    try:
        _play(tg, simulator, training, progress)
    except KeyboardInterrupt:
        if tg.tree.is_random():
            raise
        training.interrupted = True
    return tg.finish()


def _play(tg: TG, simulator: Simulator, training: Training, progress: Progress) -> None:
    options = tg.options
    changed, renewed = [0], [0]
    largest_reward = 0.0
    stride = ceil(options.episodes / CURVE_POINTS)
    played = wins = net_return = 0.0
    for episode in range(1, options.episodes + 1):
        explored = simulator.explore(
            tg.tree,
            changed,
            {leaf: tg.queries(leaf) for leaf in renewed},
            options.temperature * largest_reward,
            options.epsilon,
            derive(training.seed, "explore") if episode == 1 else None,
        )
        _learn(tg, explored)
        examples, won, totals, units = explored
        largest_reward = max([largest_reward, *(abs(example[1]) for example in examples)])
        visited = sorted({example[0] for example in examples})
        renewed = [leaf for index in visited for leaf in tg.grow(index)]
        changed = [*visited, *renewed]

        training.units += units
        played, wins = played + 1, wins + won
        net_return += totals[0] - tg.cost * totals[1]
        if episode % stride == 0 or episode == options.episodes:
            success = wins / played if simulator.facts.has_success else None
            training.curve.append(CurvePoint(episode, net_return / played, success))
            status = f"net return {net_return / played:.3g}, {len(tg.growing)} leaves"
            progress(episode / options.episodes, status)
            played = wins = net_return = 0.0


def _learn(tg: TG, episode: Explored) -> None:
    """Update from the last move backwards, so that one episode carries a reward to the start."""
    discount, growing = tg.options.discount, tg.growing
    taken, later_return = None, 0.0
    for leaf, reward, answers, next_leaves in reversed(episode.examples):
        best = max((growing[other].leaf.value for other in next_leaves), default=0.0)
        target, correction = reward + discount * best, 0.0
        # Cut the trace after an exploring move, which says nothing of the greedy policy.
        if taken is not None and growing[taken].leaf.value == best:
            correction = discount * TRACE_DECAY * (later_return - best)
        tg.add(leaf, answers, target, correction)
        taken, later_return = leaf, target + correction
