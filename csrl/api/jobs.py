"""Train, revise, evaluate and diagnose. All four check their arguments by `_job`."""

import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Any

from csrl.api.model import Model
from csrl.common.arguments import (
    check_cost,
    check_flag,
    check_path,
    check_run,
    check_type,
    check_whole,
)
from csrl.common.errors import CsrlError, TeacherError
from csrl.common.job import Job
from csrl.common.progress import Progress, shows_progress, silent
from csrl.common.timing import stopwatch
from csrl.domains import opening
from csrl.domains.functions import Function
from csrl.domains.given import Tests, check_domain_name
from csrl.domains.registry import Domain
from csrl.evaluation.episodes import EPISODES, Evaluation
from csrl.learners.options import DEFAULT_LEARNER, learner_options
from csrl.learners.training import learn
from csrl.policies.model import Model as ModelData

if TYPE_CHECKING:
    from csrl.diagnosis.findings import Diagnosis


@shows_progress("training")
def train(
    domain: Domain,
    learner: str = DEFAULT_LEARNER,
    *,
    cost: float | None = None,
    seed: int = 0,
    jobs: int | None = None,
    with_episode: bool = False,
    verbose: bool = False,
    progress: Progress = silent,
    **options: Any,
) -> Model:
    """Learn a policy. `options` are the fields of TGOptions or DirectOptions.

    After Ctrl-C a learner gives its policy so far, marked `training.interrupted`. After a
    teacher's fault, that policy is the `model` of the TeacherError.
    """
    chosen = learner_options(learner, options, 'learner="tg"')
    with_episode = check_flag("with_episode", with_episode)
    with _job(domain, None, cost, seed, jobs, progress) as (fitted, job), _timed(verbose):
        return _learned(fitted, job, chosen, with_episode)


@shows_progress("revising")
def revise(
    domain: Domain,
    model: ModelData,
    *,
    cost: float | None = None,
    seed: int = 0,
    jobs: int | None = None,
    with_episode: bool = False,
    verbose: bool = False,
    progress: Progress = silent,
    **options: Any,
) -> Model:
    """Turn any model into a rule list that is no worse than it, at a new cost or its own.

    A table's protocol is learned afresh, since the old one has seen the cases that would test it.
    """
    chosen = learner_options("direct", {"budget": _checked(model).policy.budget} | options)
    with_episode = check_flag("with_episode", with_episode)
    with _job(domain, model, cost, seed, jobs, progress) as (fitted, job), _timed(verbose):
        return _learned(fitted, job, chosen, with_episode, model.policy)


@shows_progress("evaluating")
def evaluate(
    domain: Domain,
    model: ModelData,
    *,
    cost: float | None = None,
    episodes: int = EPISODES,
    seed: int = 0,
    jobs: int | None = 1,
    limit: int | None = None,
    progress: Progress = silent,
) -> Evaluation:
    """Play episodes that no training has seen. One seed gives every model the same ones.

    On a table, score each row once. In PDDL, plan for each problem once, within `limit` steps.
    """
    episodes = check_whole("episodes", episodes, 1)
    limit = None if limit is None else check_whole("limit", limit, 1)
    with _job(domain, _checked(model), cost, seed, jobs, progress) as (fitted, job):
        if limit is not None and not fitted.takes_limit:
            raise CsrlError("limit: only for a PDDL domain.")
        return fitted.evaluate(model.policy, job, episodes, limit)


@shows_progress("diagnosing")
def diagnose(
    domain: Domain,
    model: ModelData,
    *,
    cost: float | None = None,
    episodes: int = EPISODES,
    seed: int = 0,
    jobs: int | None = 1,
    progress: Progress = silent,
) -> "Diagnosis":
    """Find a model's loops, costly decisions and missing tests. Plays fewer episodes if long."""
    from csrl.diagnosis.diagnosing import find_faults  # which needs numba

    episodes = check_whole("episodes", episodes, 1)
    with _job(domain, _checked(model), cost, seed, jobs, progress) as (fitted, job):
        return find_faults(fitted, model.policy, job, episodes)


def open_model(
    name: str | Path,
    domain: str | Path | Function | None = None,
    tests: Tests = (),
    settings: Mapping[str, object] | None = None,
    *,
    budget: float | None = None,
    **engine: Any,
) -> tuple[Model, Domain]:
    """Open a model with its domain. A user's file loads only if the caller names it.

    `engine` holds Domain's `backend` and `inference_limit`.
    """
    name = check_path("the model", name)
    domain = domain if domain is None or callable(domain) else check_domain_name(domain)
    budget = None if budget is None else check_cost(budget, "the budget")
    model, loaded = opening.open_model(name, domain, tests, settings, budget, **engine)
    return Model.of(model, loaded), loaded


def _learned(domain: Domain, *terms: Any) -> Model:
    try:
        return Model.of(learn(domain, *terms), domain)
    except TeacherError as error:
        error.model = error.model and Model.of(error.model, domain)
        raise


@contextmanager
def _timed(verbose: bool) -> Iterator[None]:
    check_flag("verbose", verbose)
    with stopwatch() as watch:
        yield
    if verbose:
        print(watch.report(), file=sys.stderr)


def _checked(model: ModelData) -> ModelData:
    return check_type("the model", model, ModelData, "a csrl.Model")


@contextmanager
def _job(
    domain: Domain, model: ModelData | None, cost: Any, seed: Any, jobs: Any, progress: Progress
) -> Iterator[tuple[Domain, Job]]:
    """Check the shared arguments. The domain gets the model's settings where it has none."""
    check_type("the domain", domain, Domain, "a csrl.Domain")
    default = domain.facts.default_cost if model is None else model.cost
    job = Job(
        check_cost(default if cost is None else cost), *check_run(seed, jobs, progress), progress
    )
    if model is not None:
        opening.report_changes(domain, model.origin, "the model")
    fitted = domain if model is None else domain.for_model(model.origin)
    with nullcontext() if fitted is domain else fitted:
        yield fitted, job
