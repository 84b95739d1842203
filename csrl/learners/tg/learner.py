"""Learn a Q-tree by the paper's criterion, and then keep only the tests that earn their price."""

from collections.abc import Callable

from csrl.common.progress import Progress
from csrl.common.timing import phase
from csrl.learners.options import TGOptions
from csrl.learners.tg import cuts
from csrl.learners.tg.checking import Checker
from csrl.learners.tg.growth import TG
from csrl.learners.tg.pruning import CONFIRMING_STEPS, in_place_of, prune
from csrl.learners.tg.q_learning import QLearning
from csrl.logic.bias import Bias
from csrl.policies.model import Training
from csrl.policies.tree import Tree
from csrl.worlds.pool import WorkerPool
from csrl.worlds.protocol import Simulator


@phase("growing the tree")
def learn_tree(
    simulator: Simulator, cost: float, options: TGOptions, training: Training, progress: Progress
) -> Tree:
    """After Ctrl-C, give the tree so far, if it has a split."""
    chosen, training.units = cuts.choose(simulator, training.seed)
    with WorkerPool(simulator) as pool:
        checker = Checker(pool, cost, training)

        def begin(bias: Bias) -> QLearning:
            return QLearning(TG(bias, cost, options, chosen), checker, progress)

        first, tree = begin(simulator.bias), None
        training.curve = first.curve
        try:
            if options.episodes:
                first.play_exactly(options.episodes)
            else:
                training.stopped = first.converge()
            tree = first.tree
            if cost and not options.unpruned:
                tree = prune(tree, checker)
                if not options.episodes:
                    tree = _regrown(tree, first.tg.tree, checker, begin)
        except KeyboardInterrupt:
            if first.tg.tree.is_random():
                raise
            training.interrupted = True
        return tree or first.tree


def _regrown(tree: Tree, grown: Tree, checker: Checker, begin: Callable[[Bias], QLearning]) -> Tree:
    """Grow another without the dearest test that was `grown`, and then without any paid test.

    A branch that has lost its test keeps values that assume the answer, which pruning cannot mend.
    """
    bias, dearest = checker.pool.simulator.bias, max((t.units for t in grown.tests()), default=0)
    paid = [units for mode in bias.declared.modes if (units := bias.literal(mode).units) > 0]
    for units in sorted({dearest, min(paid)} if dearest else (), reverse=True):
        (learning := begin(bias.cheaper_than(units))).converge()
        cheaper = prune(learning.tree, checker)
        if checker.leads([cheaper], tree, 2 * CONFIRMING_STEPS)[0][0] > 0:
            tree = in_place_of(tree, cheaper)
    return tree
