"""Train or revise a policy, and wrap it in a model."""

from dataclasses import replace
from math import inf
from typing import Any

import msgspec

from csrl.common.arguments import check_cost, check_flag, check_run, check_type
from csrl.common.errors import CsrlError, log
from csrl.common.progress import Progress, shows_progress, silent
from csrl.common.seeds import derive
from csrl.common.statistics import margin
from csrl.domains.domain import Domain
from csrl.domains.opening import set_for
from csrl.domains.pool import WorkerPool
from csrl.domains.protocol import Simulator
from csrl.domains.table.domain import TableDomain
from csrl.evaluation.episodes import Evaluation, check_decided, play
from csrl.evaluation.gains import note_gains
from csrl.evaluation.plans import evaluate_plans
from csrl.learners.direct.config import Config
from csrl.learners.direct.idle_sensors import sensor_refusals
from csrl.learners.options import DEFAULT_LEARNER, TGOptions, learner_options
from csrl.learners.tg.q_learning import learn_tree
from csrl.policies.model import Measured, Model, Policy, Training
from csrl.policies.rules import RuleList

PROFILE_DECISIONS = 2500
"""A saved policy is measured on about this many decisions, within these numbers of episodes."""
FEWEST_EPISODES, MOST_EPISODES = 30, 1000
MOST_DECISIONS = 50_000
"""Very long episodes are fewer, to stay within this and within a quarter of `steps`."""
GAIN_SHARE = 0.005
"""Of the steps, for measuring each rule."""
RECORDED_DECISIONS = 60
PLANNED_HORIZONS = 10
"""The limit on a training problem's plan."""


@shows_progress("training")
def train(
    domain: Domain,
    learner: str = DEFAULT_LEARNER,
    *,
    cost: float | None = None,
    seed: int = 0,
    jobs: int | None = None,
    with_episode: bool = False,
    progress: Progress = silent,
    **options: Any,
) -> Model:
    """Learn a policy. `options` are the fields of TGOptions or DirectOptions.

    After Ctrl-C a learner gives its policy so far, marked `training.interrupted`.
    """
    check_type("the domain", domain, Domain, "a csrl.Domain")
    chosen = learner_options(learner, options, 'learner="tg"')
    price = check_cost(domain.facts.default_cost if cost is None else cost)
    seed, jobs = check_run(seed, jobs, progress)
    with_episode = check_flag("with_episode", with_episode)
    training = Training(str(learner), seed, msgspec.structs.asdict(chosen))
    if isinstance(domain, TableDomain):
        return _train_on_table(domain, price, training, options, with_episode, progress)
    policy: Policy
    _check_domain(domain)
    with domain.borrow() as own:
        if isinstance(chosen, TGOptions):
            policy = learn_tree(own.at_price(price, None), price, chosen, training, progress)
        else:
            policy = _learn_rules(own, price, training, jobs, progress)
    return describe(domain, policy, price, training, with_episode)


@shows_progress("revising")
def revise(
    domain: Domain,
    model: Model,
    *,
    cost: float | None = None,
    seed: int = 0,
    jobs: int | None = None,
    with_episode: bool = False,
    progress: Progress = silent,
    **options: Any,
) -> Model:
    """Turn any model into a rule list that is no worse than it, at a new cost or its own.

    A table's protocol is learned afresh, since the old one has seen the cases that would test it.
    """
    check_type("the model", model, Model, "a csrl.Model")
    options.setdefault("budget", model.policy.budget)
    chosen = learner_options("direct", options)
    price = model.cost if cost is None else check_cost(cost)
    seed, jobs = check_run(seed, jobs, progress)
    with_episode = check_flag("with_episode", with_episode)
    training = Training("revise", seed, msgspec.structs.asdict(chosen))
    with set_for(domain, model) as fitted:
        if isinstance(fitted, TableDomain):
            return _train_on_table(fitted, price, training, options, with_episode, progress)
        _check_domain(fitted)
        with fitted.borrow() as own:
            policy = _learn_rules(own, price, training, jobs, progress, model.policy)
        return describe(fitted, policy, price, training, with_episode)


def _train_on_table(
    domain: TableDomain,
    cost: float,
    training: Training,
    given: dict[str, Any],
    with_episode: bool,
    progress: Progress,
) -> Model:
    if training.learner == "tg":
        raise CsrlError("tg learns from episodes, and a table has none. Use --learner direct.")
    for name in given.keys() - {"budget", "max_rules"}:
        raise CsrlError(f"{name} does not apply to a table. Its options are budget and max_rules.")
    if with_episode:
        raise CsrlError("a table's model never holds a case. Use csrl explain to follow one.")
    cases = domain.cases.for_training()
    if domain.unpriced:
        log.warning(f"no price, so never used: {', '.join(map(repr, domain.unpriced))}.")
    from csrl.learners.tables.training import train_on_cases  # which needs scikit-learn

    training.options = {name: training.options[name] for name in given}
    origin = msgspec.structs.replace(domain.origin, table=cases.schema)
    return train_on_cases(cases, origin, cost, training, domain.user, progress).run_by(domain)


def _learn_rules(
    simulator: Simulator,
    cost: float,
    training: Training,
    jobs: int | None,
    progress: Progress,
    original: Policy | None = None,
) -> RuleList:
    from csrl.learners.direct.learner import learn_rules  # TG has no use for numba

    given: dict[str, Any] = {
        name: value for name, value in training.options.items() if value is not None
    }
    config = replace(Config(cost, seed=training.seed), **given)

    def learn(terms: Config, record: Training, *start: Any) -> RuleList:
        priced = simulator.at_price(terms.cost, given.get("budget"))
        return learn_rules(priced, jobs, terms, record, *start)

    def learn_aside(terms: Config) -> RuleList:
        rules = learn(terms, aside := Training("direct"), silent)
        training.units += aside.units
        if aside.interrupted:
            raise KeyboardInterrupt
        return rules

    policy = learn(config, training, progress, original)
    try:
        if not training.interrupted:
            policy.refused += sensor_refusals(simulator, policy, config, learn_aside)
    except KeyboardInterrupt:
        training.interrupted = True
    return policy


def _check_domain(domain: Domain) -> None:
    """Refuse a domain that would give wrong figures, before the work and not after."""
    domain.vet()
    with domain.borrow() as own, WorkerPool(own) as pool:
        if not play(pool, RuleList([]), 0, 1, derive(0, "first")).decisions:
            check_decided(domain, play(pool, RuleList([]), 0, MOST_EPISODES, derive(0, "more")))


def describe(
    domain: Domain, policy: Policy, cost: float, training: Training, with_episode: bool = False
) -> Model:
    """Store what the views need: the policy's figures, the use of each part, and one episode."""
    seen = _measure(domain, policy, cost, training)
    policy.note_shares(seen.shares)
    if isinstance(policy, RuleList):
        steps = GAIN_SHARE * (training.options.get("steps") or 0) or PROFILE_DECISIONS
        with domain.borrow() as own, WorkerPool(own) as pool:
            note_gains(pool, policy, cost, derive(training.seed, "gains"), steps)
    training.episode = domain.record(policy, training.seed, RECORDED_DECISIONS)
    origin = domain.origin  # last, since any episode may be the first to read a file
    if with_episode:
        training.with_episode = True
    elif origin.reads_data:
        training.episode = None
    training.measured = Measured(
        len(seen.outcomes),
        seen.net_return,
        float(margin(seen.net_returns)),
        seen.success_rate,
        seen.cut_off,
    )
    return Model(cost=cost, origin=origin, policy=policy, training=training).run_by(domain)


def _measure(domain: Domain, policy: Policy, cost: float, training: Training) -> Evaluation:
    if domain.facts.is_graded:
        return evaluate_plans(domain, policy, cost, PLANNED_HORIZONS * domain.facts.horizon)
    most = min(MOST_DECISIONS, max((training.options.get("steps") or inf) / 4, PROFILE_DECISIONS))
    with domain.borrow() as own, WorkerPool(own) as pool:
        pilot = play(pool, policy, cost, 3, derive(training.seed, "pilot"))
        length = max(pilot.decisions / 3, 1)
        wanted = min(max(PROFILE_DECISIONS / length, FEWEST_EPISODES), MOST_EPISODES)
        episodes = int(max(min(wanted, most / length), 2))
        seen = play(pool, policy, cost, episodes, derive(training.seed, "profile"), True)
    check_decided(domain, seen)
    return seen
