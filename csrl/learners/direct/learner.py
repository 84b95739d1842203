"""Learn a rule list, from nothing or from a policy that is to be revised."""

from dataclasses import replace
from math import inf

from csrl.common.progress import Progress
from csrl.learners.direct.config import Config
from csrl.learners.direct.feature_generator import FeatureGenerator
from csrl.learners.direct.feature_store import Effort, FeatureStore
from csrl.learners.direct.features import single_tests
from csrl.learners.direct.finishing import finish
from csrl.learners.direct.graph.search import GraphSearch, Settled
from csrl.learners.direct.iteration import Iteration
from csrl.learners.direct.revision import prune
from csrl.learners.direct.slow_tests import is_slow
from csrl.learners.direct.sums import addable
from csrl.learners.direct.table import Table
from csrl.learners.direct.tuning import Tuner
from csrl.learners.direct.validation import CandidateList, Validator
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
    validator, config = None, config.for_larger_problems() if simulator.facts.grows else config
    try:
        with WorkerPool(simulator, jobs) as pool:
            effort, features = (
                Effort(simulator.facts.steps_a_unit),
                single_tests(simulator.bias.up_to(0)),
            )
            slow = [each for each in features if is_slow(each, effort.steps_a_unit, config)]
            store = FeatureStore(
                pool, [each for each in features if each not in slow], config, effort
            )
            start = CandidateList((), store.policy(()))
            if original:
                rules = [
                    Rule(kept_apart(each.body, simulator.bias)) for each in original.as_rules()
                ]
                # Unless the user set a limit, a long original may stay whole.
                if training.options.get("max_rules"):
                    del rules[config.max_rules :]
                start = CandidateList(None, RuleList(rules, start.policy.budget))
            validator = Validator(store, start, progress)
            if isinstance(original, RuleList):
                prune(validator)
            policy = _improve(validator, FeatureGenerator(store, slow), training)
            if original:
                ours, theirs = validator.compare([policy, start.policy], config.task_steps)
                policy = policy if ours.net_return >= theirs.net_return else start.policy
    except KeyboardInterrupt:
        if validator is None or validator.best is start:
            raise
        training.interrupted, policy = True, validator.best.policy
    training.units, training.curve = float(validator.effort.units), validator.curve
    return policy


def _improve(validator: Validator, generator: FeatureGenerator, training: Training) -> RuleList:
    validator.report()
    if not validator.store.features:
        training.stopped = "no test is declared"
        return validator.best.policy
    search = GraphSearch(validator, generator)
    if isinstance(outcome := search.run(), Settled):
        training.stopped = f"{outcome.value} on a graph of {len(search.returns.states):,} states"
        return finish(validator, search.table(), generator.cuts)
    planned, config = validator.best.rules, validator.config
    lacked_detail = generator.bias.detail < search.full_detail
    if planned and (lacked_detail or validator.seen.cut_off > 0.5):
        # Skip the small rounds, whose few decisions would undo the list that the graph gave.
        rounds = config.rounds[-2:] if lacked_detail else config.rounds[config.patience :]
        validator.config = replace(config, rounds=rounds, to_keep=0)
    generator.reveal(search.full_detail)
    training.stopped, table = _by_rollouts(validator, generator)
    if planned and lacked_detail:
        validator.challenge(planned, config.task_steps)
        table = search.table() if validator.best.rules == planned else table
    return finish(validator, table, generator.cuts)


def _by_rollouts(validator: Validator, generator: FeatureGenerator) -> tuple[str, Table | None]:
    """Gives the reason for stopping, and a table of the best list's decisions."""
    config, iteration = validator.config, Iteration(validator, generator)
    has_sums = bool(addable(validator.store))
    # Tuning may do far better, so the rounds first get a share of the steps only.
    stopped = iteration.run(config.exploring * config.steps / 2 if has_sums else inf)
    is_perfect = iteration.window.is_flawless and not validator.noise
    is_long = validator.length >= config.long_episode
    if has_sums and is_long and not is_perfect and Tuner(validator, generator).run():
        return "its weights were tuned by whole returns", iteration.window.table_of_best()
    return stopped or iteration.run() or "", iteration.table
