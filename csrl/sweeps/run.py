"""Run an experiment, or whatever of it is still missing."""

from collections.abc import Callable, Iterator
from contextlib import closing
from functools import cache, partial
from pathlib import Path
from typing import Any

from csrl.common.arguments import check_path, check_run, plain
from csrl.common.errors import CsrlError, UnknownNameError, log
from csrl.common.progress import Progress, shows_progress, silent
from csrl.sweeps.cluster import run_on_cluster
from csrl.sweeps.folder import Folder, Record, model_path
from csrl.sweeps.inputs import KeyedRun, key_runs
from csrl.sweeps.job import Job, Outcome, changed
from csrl.sweeps.names import Names
from csrl.sweeps.outputs import check_outputs
from csrl.sweeps.plan import read_experiment
from csrl.sweeps.results import Results
from csrl.sweeps.versions import versions_for
from csrl.sweeps.workers import Outcomes, run_locally
from csrl.worlds.pool import cores

Pool = Callable[[Iterator[tuple[str, Job]]], Outcomes]


@shows_progress("running")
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
    experiment = check_path("the experiment", experiment)
    folder = None if folder is None else check_path("the folder", folder)
    seed, jobs = check_run(seed, jobs, progress)
    plan = read_experiment(experiment, seed, **{key: plain(overrides[key]) for key in overrides})
    try:
        runs, failures = key_runs(plan.runs)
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
        names = Names(store)
        check_outputs(store, (path for each in runs for path in _all_read(each, names)))
        failures += _complete(_missing(runs, store, names), store, names, pool, progress)
        finished = [(each.run, rec) for each in runs if (rec := store.record(names.of_run(each)))]
        results = Results(plan, store, finished, failures)
        results.write()
    return results


def _all_read(each: KeyedRun, names: Names) -> dict[str, str]:
    return each.digests | each.rival_digests | each.python_digests | names.read(each, each.key)


def _missing(runs: list[KeyedRun], store: Folder, names: Names) -> dict[str, KeyedRun]:
    opens = cache(lambda path: store.model(Path(path).stem) is not None)
    return {
        each.key: each
        for each in runs
        if not (record := store.record(names.of_run(each)))
        or (record.model and not opens(record.model))
    }


def _complete(
    missing: dict[str, KeyedRun], store: Folder, names: Names, pool: Pool, progress: Progress
) -> Iterator[str]:
    """Save each run as it ends, and give the failures."""
    total, trained = len(missing), set[str]()
    progress(0.0, f"0 of {total} done")
    while missing:
        # Of the runs that share a model, one trains it, and the others wait for the next wave.
        wave: dict[str, KeyedRun] = {}
        for each in missing.values():
            wave.setdefault(each.key if each.model_key in trained else each.model_key, each)
        jobs = ((each.key, _job(each, store, names)) for each in wave.values())
        with closing(pool(jobs)) as outcomes:
            for key, outcome in outcomes:
                each = missing.pop(key)
                outcome = _vetted(each, outcome, names)
                _save(each, outcome, store, names)
                if outcome.model_json or not outcome.error:
                    trained.add(each.model_key)
                if outcome.error:
                    failure = f"the run with {each.run.description} failed: {outcome.error}"
                    log.warning(failure)
                    yield failure
                done = total - len(missing)
                progress(done / total, f"{done} of {total} done")


def _job(each: KeyedRun, store: Folder, names: Names) -> Job:
    model = store.model(names.of_model(each))
    text = model.to_json() if model else None
    return Job(each.run.recipe, each.run.trial, each.digests, each.rival_digests, text)


def _vetted(each: KeyedRun, outcome: Outcome, names: Names) -> Outcome:
    """Turn the outcome into a failure if the run's version or files were not those expected."""
    if outcome.versions and not versions_for(each.run.recipe).items() <= outcome.versions.items():
        return Outcome(error="its worker has another version of csrl. Install this one there.")
    if paths := names.differing(outcome.read_in_training) + names.differing(outcome.read):
        return Outcome(error=changed(paths[0]))
    return outcome


def _save(each: KeyedRun, outcome: Outcome, store: Folder, names: Names) -> None:
    if outcome.model_json:
        names.note(each, each.model_key, outcome.read_in_training)
        store.save_model(names.of_model(each), outcome.model_json)
    if not outcome.error:
        names.note(each, each.key, names.read(each, each.model_key) | outcome.read)
        record = Record(
            recipe=each.run.recipe,
            trial=each.run.trial,
            digests=_all_read(each, names),
            versions=outcome.versions,
            model=None if each.run.recipe.function else model_path(names.of_model(each)),
            figures=outcome.figures,
        )
        store.save_record(names.of_run(each), record)
