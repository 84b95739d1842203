"""Learn a rule list, from nothing or from a policy that is to be revised."""

from dataclasses import replace

from csrl.common.progress import Progress
from csrl.learners.direct.checking import Contender, Judge
from csrl.learners.direct.config import Config
from csrl.learners.direct.features import single_tests
from csrl.learners.direct.finishing import finish
from csrl.learners.direct.graph.search import GraphSearch
from csrl.learners.direct.iteration import Iteration
from csrl.learners.direct.probing import Effort, Prober
from csrl.learners.direct.revision import prune
from csrl.learners.direct.slow_tests import is_slow
from csrl.learners.direct.widening import Widener
from csrl.logic.plan import kept_apart
from csrl.policies.model import Policy, Training
from csrl.policies.rules import Rule, RuleList
from csrl.worlds.pool import WorkerPool
from csrl.worlds.protocol import Simulator


def learn_rules(
    simulator: Simulator,
    jobs: int | None,
    config: Config,
    training: Training,
    progress: Progress,
    original: Policy | None = None,
) -> RuleList:
    """Improve on the original, or on random play. After Ctrl-C, give the best list so far."""
    judge, config = None, config.for_larger_problems() if simulator.facts.grows else config
    try:
        with WorkerPool(simulator, jobs) as pool:
            effort, features = (
                Effort(simulator.facts.steps_a_unit),
                single_tests(simulator.bias.up_to(0)),
            )
            slow = [each for each in features if is_slow(each, effort.steps_a_unit, config)]
            prober = Prober(pool, [each for each in features if each not in slow], config, effort)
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
            policy = _improve(judge, Widener(prober, slow), training)
            if original:
                ours, theirs = judge.compare([policy, start.policy], config.checking * config.steps)
                policy = policy if ours.net_return >= theirs.net_return else start.policy
    except KeyboardInterrupt:
        if judge is None or judge.best is start:
            raise
        training.interrupted, policy = True, judge.best.policy
    training.units, training.curve = float(judge.effort.units), judge.curve
    return policy


def _improve(judge: Judge, widener: Widener, training: Training) -> RuleList:
    judge.report()
    if not judge.prober.features:
        training.stopped = "no test is declared"
        return judge.best.policy
    search = GraphSearch(judge, widener)
    if reason := search.run():
        training.stopped = reason
        return finish(judge, search.table())
    planned, config = judge.best, judge.config
    if only_simplified := bool(planned.rules) and widener.bias.detail < search.full_detail:
        # Small rounds would undo a list that had better evidence than theirs.
        judge.config = replace(config, rounds=config.rounds[-config.closing_rounds :], to_keep=0)
    widener.reveal(search.full_detail)
    iteration = Iteration(judge, widener)
    training.stopped = iteration.run()
    if only_simplified and planned.rules:
        judge.challenge(planned.rules, config.checking * config.steps)
        if judge.best.rules == planned.rules:
            return finish(judge, search.table())
    return finish(judge, iteration.table)
