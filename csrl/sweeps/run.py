"""Run an experiment, or whatever of it is still missing."""

from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass, field
from importlib.metadata import version
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from csrl import library
from csrl.crew import cores
from csrl.domain import Domain, log
from csrl.errors import CsrlError, UnknownNameError
from csrl.files import digest
from csrl.progress import Progress, silent
from csrl.sweeps.folder import Folder, Record, fingerprint
from csrl.sweeps.job import Job, Outcome
from csrl.sweeps.plan import Recipe, Run, Trial, read_experiment
from csrl.sweeps.results import Results
from csrl.sweeps.workers import run_locally, run_on_cluster


@dataclass
class Task:
    """The runs that share one model."""

    recipe: Recipe
    digests: dict[Path, str]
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
    inputs = _Inputs()
    named = [(each, *inputs.name(each)) for each in plan.runs if inputs.load(each)]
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
        own = {str(path): sha for path, sha in task.digests.items() if not _built_in(path)}
        own |= {file: digest(Path(file)) for file in _named_files(task.recipe) if file not in own}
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
            digests={_short(path): sha for path, sha in task.digests.items()},
            versions=outcome.versions,
            model=outcome.model and f"models/{name}.json",
            figures=figures,
        )
        store.save_record(run_name, record)


class _Inputs:
    """Loads each distinct domain once, to refuse misspelt names and see what files it reads."""

    def __init__(self) -> None:
        self.failures: dict[str, None] = {}
        self._read: dict[str, dict[Path, str] | None] = {}

    def load(self, run: Run) -> bool:
        return all(self._files(run.recipe, extra) is not None for extra in ({}, run.trial.settings))

    def of(self, run: Run) -> dict[Path, str]:
        return {
            **(self._files(run.recipe, {}) or {}),
            **(self._files(run.recipe, run.trial.settings) or {}),
        }

    def name(self, run: Run) -> tuple[str, str]:
        """Of the model and of the record. They follow the files' content, not their place."""
        recipe = run.recipe
        anywhere = replace(
            recipe,
            domain=Path(recipe.domain).name,
            tests=tuple(Path(name).name for name in recipe.tests),
            policy=recipe.policy and digest(library.locate("policy", recipe.policy)),
        )
        trained_on = list((self._files(recipe, {}) or {}).values())
        model = fingerprint(anywhere, trained_on, _VERSION)
        return model, fingerprint(model, run.trial, list(self.of(run).values()))

    def _files(self, recipe: Recipe, extra: dict[str, str]) -> dict[Path, str] | None:
        settings = {**recipe.settings, **extra}
        key = repr((recipe.domain, recipe.tests, settings, recipe.inference_limit))
        if key not in self._read:
            limit = recipe.inference_limit
            try:
                with Domain(
                    recipe.domain, recipe.tests, settings, backend="prolog", inference_limit=limit
                ) as domain:
                    self._read[key] = {path: digest(path) for path in domain.files}
            except UnknownNameError:
                raise
            except CsrlError as error:
                self._read[key] = None
                self.failures[str(error)] = None
        return self._read[key]


_VERSION = version("csrl")


def _named_files(recipe: Recipe) -> list[str]:
    names = [recipe.domain, *recipe.tests, recipe.policy or ""]
    return [name for name in names if Path(name).is_absolute()]


def _built_in(path: Path) -> bool:
    return path.is_relative_to(library.PROLOG)


def _short(path: Path) -> str:
    return str(path.relative_to(library.PROLOG) if _built_in(path) else path)
