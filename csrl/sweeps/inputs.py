"""What a run is known to depend on before it starts: options, versions and the files it loads."""

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from csrl.common.errors import CsrlError, UnknownNameError
from csrl.domains.domain import FILE_TERMS
from csrl.sweeps.job import Digests, Job, Outcome, digests_of
from csrl.sweeps.recipes import Recipe, Run, Trial
from csrl.sweeps.versions import versions_for
from csrl.sweeps.workers import run_in_process


@dataclass(frozen=True)
class KeyedRun:
    """A run with its keys, which depend on the content of its files and not on their paths."""

    run: Run
    key: str
    model_key: str
    digests: Digests
    """The digests of the files that the domain loads."""
    rival_digests: Digests
    python_digests: Digests
    """The digests of the files that the domain's Python code reads."""


class Inputs(NamedTuple):
    """What a domain depends on under some settings."""

    loaded: Digests
    of_python: Digests


def key_runs(runs: Iterable[Run]) -> tuple[list[KeyedRun], list[str]]:
    """The runs whose files load, and why the others do not.

    Each distinct domain and rival is loaded once, which refuses a misspelt name and shows what
    it reads.
    """
    read: dict[str, Digests] = {}
    loaded: dict[str, Inputs | None] = {}
    failures: dict[str, None] = {}

    def files(run: Run, settings: dict[str, str]) -> Inputs | None:
        recipe = run.recipe
        key = repr((recipe.domain, recipe.tests, settings, recipe.inference_limit, recipe.policy))
        if key not in loaded:
            try:
                loaded[key] = _inputs(replace(recipe, settings=settings), run.trial)
            except UnknownNameError:
                raise
            except CsrlError as error:
                loaded[key], failures[str(error)] = None, None
        return loaded[key]

    def rival_files(run: Run) -> Digests:
        key = repr((run.recipe.function, list(run.recipe.options)))
        if key not in read:
            read[key] = _files_imported(run) if run.recipe.function else {}
        return read[key]

    keyed = [
        _keyed(run, training, testing, rival_files(run))
        for run in runs
        if (training := files(run, run.recipe.settings))
        and (testing := files(run, run.recipe.settings | run.trial.settings))
    ]
    return keyed, list(failures)


def _inputs(recipe: Recipe, trial: Trial) -> Inputs:
    with Job(replace(recipe, backend="prolog"), trial).open_domain() as domain:
        runs_python = domain.runs_python
    job = Job(recipe, trial, survey="domain")
    policy = job.policy_files()
    outcome = run_in_process(job) if runs_python else Outcome()
    if outcome.error:
        raise CsrlError(outcome.error)
    return Inputs(digests_of([*domain.files, *policy]), outcome.read)


def _files_imported(run: Run) -> Digests:
    """A new process imports the code as it is now, where this one may hold an older copy."""
    outcome = run_in_process(Job(run.recipe, run.trial, survey="rival"))
    if outcome.error:
        raise UnknownNameError(f"rival {run.recipe.learner}: {outcome.error}")
    return outcome.read


def _keyed(run: Run, training: Inputs, testing: Inputs, of_rival: Digests) -> KeyedRun:
    anywhere = replace(
        run.recipe,
        domain=Path(run.recipe.domain).name,
        tests=tuple(Path(name).name for name in run.recipe.tests),
        policy=None,
        settings={
            name: Path(text).name if name in FILE_TERMS and Path(text).is_absolute() else text
            for name, text in run.recipe.settings.items()
        },
    )
    loaded, of_python = training.loaded | testing.loaded, training.of_python | testing.of_python
    for_training = [*training.loaded.values(), *training.of_python.values()]
    model = fingerprint(_given(anywhere), versions_for(run.recipe), for_training)
    for_all = [*loaded.values(), *of_rival.values(), *of_python.values()]
    return KeyedRun(
        run, fingerprint(model, _given(run.trial), for_all), model, loaded, of_rival, of_python
    )


def _given(struct: Struct) -> dict[str, Any]:
    """Fields at their default are left out, so that adding a field renames no saved run."""
    fields = msgspec.structs.fields(struct)
    return {f.name: value for f in fields if (value := getattr(struct, f.name)) != f.default}


def fingerprint(*inputs: object) -> str:
    return hashlib.sha256(msgspec.json.encode(inputs, order="sorted")).hexdigest()[:16]
