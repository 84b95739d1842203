"""Learn a rule list, from nothing or from a policy that is to be revised."""

from csrl.common.progress import Progress
from csrl.domains.pool import WorkerPool
from csrl.domains.protocol import Simulator
from csrl.learners.direct.checking import Contender, Judge
from csrl.learners.direct.config import Config
from csrl.learners.direct.features import single_tests
from csrl.learners.direct.finishing import finish
from csrl.learners.direct.graph.search import GraphSearch
from csrl.learners.direct.iteration import Iteration
from csrl.learners.direct.probing import Effort, Prober
from csrl.learners.direct.revision import prune
from csrl.learners.direct.widening import Widener
from csrl.logic.plan import kept_apart
from csrl.policies.model import Policy, Training
from csrl.policies.rules import Rule, RuleList


def learn_rules(
    simulator: Simulator,
    jobs: int | None,
    config: Config,
    training: Training,
    progress: Progress,
    original: Policy | None = None,
) -> RuleList:
    """Improve on the original, or on random play. After Ctrl-C, give the best list so far."""
    judge = None
    try:
        with WorkerPool(simulator, jobs) as pool:
            prober = Prober(pool, single_tests(simulator.bias), config, Effort())
            start = Contender((), prober.policy(()))
            if original:
                rules = [
                    Rule(kept_apart(each.body, simulator.bias)) for each in original.as_rules()
                ]
                # By default, a long original may stay whole.
                if config.max_rules != Config.max_rules:
                    del rules[config.max_rules :]
                start = Contender(None, RuleList(rules, start.policy.budget))
            judge = Judge(prober, start, progress)
            if isinstance(original, RuleList):
                prune(judge)
            policy = _improve(judge, training)
            if original:
                ours, theirs = judge.compare([policy, start.policy], config.checking * config.steps)
                policy = policy if ours.net_return >= theirs.net_return else start.policy
    except KeyboardInterrupt:
        if judge is None or judge.best is start:
            raise
        training.interrupted, policy = True, judge.best.policy
    training.units, training.curve = float(judge.effort.units), judge.curve
    return policy


def _improve(judge: Judge, training: Training) -> RuleList:
    judge.report()
    if not judge.prober.features:
        training.stopped = "no test is declared"
        return judge.best.policy
    widener = Widener(judge.prober)
    search = GraphSearch(judge, widener)
    if reason := search.run():
        training.stopped = reason
        return finish(judge, search.table(), search.value)
    iteration = Iteration(judge, widener)
    training.stopped = iteration.run()
    return finish(judge, iteration.table, iteration.value)
