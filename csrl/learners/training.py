"""Learn a policy from a domain's world or from its cases, and wrap it in a model."""

from dataclasses import replace
from math import inf
from typing import Any

import msgspec

from csrl.common.consulting import consulting
from csrl.common.errors import CsrlError, OutOfCallsError, TeacherError, log
from csrl.common.job import Job
from csrl.common.seeds import derive
from csrl.common.timing import phase
from csrl.domains.domain import Domain
from csrl.domains.table.running import CaseSet
from csrl.evaluation.closing import DECISIONS, MOST_EPISODES
from csrl.evaluation.episodes import play
from csrl.learners.direct.config import Config
from csrl.learners.options import DirectOptions, TGOptions
from csrl.learners.taken_at import note_costs
from csrl.logic.literals import teachers_in
from csrl.policies.model import Model, Policy, Training
from csrl.policies.origin import Origin
from csrl.policies.rules import RuleList
from csrl.worlds.pool import WorkerPool
from csrl.worlds.proposals import Proposals
from csrl.worlds.protocol import Simulator

GAIN_SHARE = 0.005
"""The share of the steps that is spent on measuring what each rule earns."""
RECORDED_DECISIONS = 60


def learn(
    domain: Domain,
    job: Job,
    options: TGOptions | DirectOptions,
    with_episode: bool = False,
    original: Policy | None = None,
) -> Model:
    name = "revise" if original else "tg" if isinstance(options, TGOptions) else "direct"
    training = Training(name, job.seed, msgspec.structs.asdict(options))
    if case_set := domain.case_set:
        if with_episode:
            raise CsrlError("a table's model never holds a case. Use csrl explain to follow one.")
        if original and case_set.cases.schema.of_examples:
            raise CsrlError("a model of examples keeps only its own queries. Train a new one.")
        return _learn_from_cases(domain.origin, case_set, job, training, options)
    fault: TeacherError | None = None
    with consulting(training.options.get("teacher_calls")) as consulted:  # type: ignore[arg-type]
        _check_domain(domain)
        try:
            policy = _learn_from_world(domain, job, training, options, original)
            if options.taken_at and job.cost and not training.interrupted:
                _note_costs(policy, domain, job, training, options, original)
            policy = domain.worded(policy)
        except TeacherError as error:
            if not error.policy:
                raise
            fault, policy = error, error.policy
        model = Model(cost=job.cost, origin=domain.origin, policy=policy, training=training)
        try:
            if not (fault and teachers_in(policy.literals())):
                model = describe(domain, policy, job.cost, training, with_episode)
        except TeacherError as error:
            fault = None if isinstance(error, OutOfCallsError) else error
    if domain.bias.teachers:
        training.teacher_calls = dict(sorted(consulted.calls.items()))
    if not training.measured:
        model.policy = policy.without_figures()
    if fault:
        fault.model = model.sealed()
        raise fault
    return model.sealed()


def _learn_from_world(
    domain: Domain,
    job: Job,
    training: Training,
    options: TGOptions | DirectOptions,
    original: Policy | None,
) -> Policy:
    with domain.borrow() as own:
        if isinstance(options, DirectOptions):
            with phase("proposing rules"):
                proposals = None if original else domain.proposals(job.seed)
            return _learn_rules(own, job, training, original, proposals)
        from csrl.learners.tg.learner import learn_tree  # SciPy is slow to import

        if len(own.bias.teachers) > len(own.bias.priced_teachers):
            log.warning("tg imitates no teacher, and only asks those that have a price.")
        training.options |= options.settings._asdict()
        return learn_tree(own.at_price(job.cost, None), job.cost, options, training, job.progress)


def _learn_from_cases(
    origin: Origin, given: CaseSet, job: Job, training: Training, options: TGOptions | DirectOptions
) -> Model:
    from csrl.learners.tables.training import train_on_cases  # which needs scikit-learn

    if isinstance(options, TGOptions):
        raise CsrlError("tg learns from episodes, and a table has none. Use --learner direct.")
    for name in (
        n
        for n in ("episodes", "steps", "teacher_calls")
        if getattr(options, n) != getattr(DirectOptions(), n)
    ):
        raise CsrlError(f"{name} does not apply to a table. Its options are budget and max_rules.")
    if options.taken_at and (given.user or given.cases.schema.of_examples):
        raise CsrlError("taken_at finds the prices of columns, so it takes no tests of your own.")
    if given.unpriced:
        log.warning(f"no price, so never used: {', '.join(map(repr, given.unpriced))}.")
    cases = given.cases.for_training()
    return train_on_cases(
        cases, origin, job.cost, training, given.user, job.progress, jobs=job.jobs
    )


def _learn_rules(
    simulator: Simulator,
    job: Job,
    training: Training,
    original: Policy | None,
    proposals: Proposals | None,
) -> RuleList:
    from csrl.learners.direct.learner import learn_rules  # TG has no use for numba

    given: dict[str, Any] = {
        name: value
        for name, value in training.options.items()
        if value is not None and name != "taken_at"
    }
    config = replace(Config(job.cost, seed=job.seed), **given)
    priced = simulator.at_price(job.cost, given.get("budget"))
    return learn_rules(priced, job.jobs, config, training, job.progress, original, proposals)


def _note_costs(
    policy: Policy,
    domain: Domain,
    job: Job,
    training: Training,
    options: TGOptions | DirectOptions,
    original: Policy | None,
) -> None:
    def learn_at(cost: float) -> Policy:
        def progress(done: float, _: str) -> None:
            job.progress(done, f"again, at cost {cost:g}")

        aside = Training(training.learner, job.seed, dict(training.options))
        try:
            cheaper = Job(cost, job.seed, job.jobs, progress)
            found = _learn_from_world(domain, cheaper, aside, options, original)
        finally:
            training.units += aside.units
        if aside.interrupted:
            raise KeyboardInterrupt
        return found

    try:
        note_costs(policy, domain.bias, job.cost, learn_at)
    except KeyboardInterrupt:
        training.interrupted = True
    except TeacherError as error:
        error.policy = policy
        if not isinstance(error, OutOfCallsError):
            raise


@phase("checking the domain")
def _check_domain(domain: Domain) -> None:
    """Refuse a domain that would give wrong figures, before the work and not after."""
    domain.vet()
    with domain.borrow() as own, WorkerPool(own) as pool:
        if not play(pool, RuleList([]), 0, 1, derive(0, "first")).decisions:
            domain.check_decided(play(pool, RuleList([]), 0, MOST_EPISODES, derive(0, "more")))


@phase("measuring the policy")
def describe(
    domain: Domain, policy: Policy, cost: float, training: Training, with_episode: bool = False
) -> Model:
    """Store what the views need: the policy's figures, the use of each part, and one episode."""
    steps = training.options.get("steps")
    seen, training.measured = domain.closing_figure(policy, Job(cost, training.seed), steps or inf)
    policy.note_shares(seen.shares)
    if isinstance(policy, RuleList):
        for_each = GAIN_SHARE * steps if steps else DECISIONS
        domain.note_gains(policy, Job(cost, training.seed), for_each)
    training.episode = domain.record(policy, training.seed, RECORDED_DECISIONS)
    origin = domain.origin  # last, since any episode may be the first to read a file
    if with_episode:
        training.with_episode = True
    elif origin.reads_data:
        training.episode = None
    training.outdated = msgspec.UNSET
    return Model(cost=cost, origin=origin, policy=policy, training=training).sealed()
