"""Run an experiment, or whatever of it is still missing."""

from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from csrl.crew import cores
from csrl.domain import log
from csrl.errors import CsrlError, UnknownNameError
from csrl.progress import Progress, silent
from csrl.sweeps.folder import Folder, Record
from csrl.sweeps.inputs import Digests, Inputs
from csrl.sweeps.job import Job, Outcome
from csrl.sweeps.plan import Recipe, Trial, read_experiment
from csrl.sweeps.results import Results
from csrl.sweeps.workers import run_locally, run_on_cluster


@dataclass
class Task:
    """The runs that share one model."""

    recipe: Recipe
    digests: Digests
    trials: dict[str, Trial] = field(default_factory=dict)
    """Those that are still to do, by the name of their record."""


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
    inputs = Inputs()
    try:
        named = [(each, *inputs.name(each)) for each in plan.runs if inputs.load(each)]
    except UnknownNameError as error:
        raise CsrlError(f"{experiment}: {error}") from None
    failures = list(inputs.failures)
    if not named:
        raise CsrlError(failures[0])
    for failure in failures:
        log.warning(failure)
    store = Folder(Path(folder or Path("results", Path(experiment).stem)))
    with store.locked():
        tasks: dict[str, Task] = {}
        labels = {}
        for each, model_name, run_name in named:
            record = store.record(run_name)
            if record is None or (record.model and not (store.path / record.model).is_file()):
                task = tasks.setdefault(model_name, Task(each.recipe, {}))
                task.digests |= inputs.of(each)
                task.trials[run_name] = each.trial
                shown = {**each.labels, "seed": each.recipe.seed}.items()
                labels[model_name] = ", ".join(f"{k}={v}" for k, v in shown if v not in (None, ""))
        work = _jobs(tasks, store)
        outcomes = (
            run_on_cluster(work, scheduler) if scheduler else run_locally(work, jobs or cores())
        )
        progress(0.0, f"0 of {len(tasks)} to do")
        with closing(outcomes):
            for done, (name, outcome) in enumerate(outcomes if tasks else (), 1):
                _save(store, name, tasks[name], outcome)
                if outcome.error:
                    failures.append(f"the run with {labels[name]} failed: {outcome.error}")
                    log.warning(failures[-1])
                progress(done / len(tasks), f"{done} of {len(tasks)} done")
        finished = [(each, record) for each, _, name in named if (record := store.record(name))]
        results = Results(plan, store, finished, failures)
        results.write()
    return results


def _jobs(tasks: dict[str, Task], store: Folder) -> Iterator[tuple[str, Job]]:
    for name, task in tasks.items():
        own = {path: sha for path, sha in task.digests.items() if Path(path).is_absolute()}
        model = store.model(name)
        yield (
            name,
            Job(task.recipe, list(task.trials.values()), own, model.to_json() if model else None),
        )


def _save(store: Folder, name: str, task: Task, outcome: Outcome) -> None:
    if outcome.model:
        store.save_model(name, outcome.model)
    for (run_name, trial), figures in zip(task.trials.items(), outcome.figures, strict=False):
        record = Record(
            recipe=task.recipe,
            trial=trial,
            digests=task.digests,
            versions=outcome.versions,
            model=outcome.model and f"models/{name}.json",
            figures=figures,
        )
        store.save_record(run_name, record)
