"""Run an experiment, or whatever of it is still missing."""

from collections.abc import Callable, Iterator
from contextlib import closing
from functools import cache, partial
from importlib.metadata import version
from pathlib import Path
from typing import Any

from csrl.crew import cores
from csrl.errors import CsrlError, UnknownNameError, log
from csrl.progress import Progress, silent
from csrl.sweeps.cluster import run_on_cluster
from csrl.sweeps.folder import Folder, Record, model_path
from csrl.sweeps.inputs import NamedRun, name_runs
from csrl.sweeps.job import Job, Outcome
from csrl.sweeps.plan import read_experiment
from csrl.sweeps.results import Results
from csrl.sweeps.workers import Outcomes, run_locally

Pool = Callable[[Iterator[tuple[str, Job]]], Outcomes]


def run(
    experiment: str | Path,
    folder: str | Path | None = None,
    *,
    jobs: int | None = None,
    scheduler: str | None = None,
    seed: int = 0,
    progress: Progress = silent,
    **overrides: Any,
) -> Results:
    """Runs that fail are listed in the result's `failures`, and the next call tries them again."""
    plan = read_experiment(experiment, seed, **overrides)
    try:
        runs, failures = name_runs(plan.runs)
    except UnknownNameError as error:
        raise CsrlError(f"{experiment}: {error}") from None
    if not runs:
        raise CsrlError(failures[0])
    for failure in failures:
        log.warning(failure)
    store = Folder(Path(folder or Path("results", Path(experiment).stem)))
    pool: Pool = (
        partial(run_on_cluster, address=scheduler)
        if scheduler
        else partial(run_locally, size=jobs or cores())
    )
    with store.locked():
        failures += _complete(_missing(runs, store), store, pool, progress)
        finished = [(each.run, record) for each in runs if (record := store.record(each.name))]
        _mention_other_releases([record for _, record in finished])
        results = Results(plan, store, finished, failures)
        results.write()
    return results


def _missing(runs: list[NamedRun], store: Folder) -> dict[str, NamedRun]:
    opens = cache(lambda name: store.model(name) is not None)
    return {
        each.name: each
        for each in runs
        if not (record := store.record(each.name)) or (record.model and not opens(each.model_name))
    }


def _complete(
    missing: dict[str, NamedRun], store: Folder, pool: Pool, progress: Progress
) -> Iterator[str]:
    """Save each run as it ends, and give the failures."""
    total, trained = len(missing), set[str]()
    progress(0.0, f"0 of {total} done")
    while missing:
        # Of the runs that share a model, one trains it, and the others wait for the next wave.
        wave: dict[str, NamedRun] = {}
        for each in missing.values():
            wave.setdefault(each.name if each.model_name in trained else each.model_name, each)
        jobs = ((each.name, _job(each, store)) for each in wave.values())
        with closing(pool(jobs)) as outcomes:
            for name, outcome in outcomes:
                each = missing.pop(name)
                _save(each, outcome, store)
                if outcome.model_json or not outcome.error:
                    trained.add(each.model_name)
                if outcome.error:
                    failure = f"the run with {each.run.description} failed: {outcome.error}"
                    log.warning(failure)
                    yield failure
                done = total - len(missing)
                progress(done / total, f"{done} of {total} done")


def _job(each: NamedRun, store: Folder) -> Job:
    own = {path: sha for path, sha in each.digests.items() if Path(path).is_absolute()}
    model = store.model(each.model_name)
    return Job(each.run.recipe, each.run.trial, own, model.to_json() if model else None)


def _save(each: NamedRun, outcome: Outcome, store: Folder) -> None:
    if outcome.model_json:
        store.save_model(each.model_name, outcome.model_json)
    if not outcome.error:
        record = Record(
            recipe=each.run.recipe,
            trial=each.run.trial,
            digests=each.digests,
            versions=outcome.versions,
            model=None if each.run.recipe.function else model_path(each.model_name),
            figures=outcome.figures,
        )
        store.save_record(each.name, record)


def _mention_other_releases(records: list[Record]) -> None:
    current = version("csrl")
    if others := sorted({record.versions.get("csrl", current) for record in records} - {current}):
        log.warning(
            f"runs made by csrl {' and '.join(others)} were kept. "
            f"To repeat them with {current}, use another folder."
        )
