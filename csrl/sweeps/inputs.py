"""What a run is known to depend on before it starts: options, versions and the files it loads."""

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct

from csrl.common.errors import CsrlError, UnknownNameError
from csrl.domains import library
from csrl.domains.domain import FILE_TERMS, Domain
from csrl.sweeps.job import Digests, Job, digests_of
from csrl.sweeps.recipes import Recipe, Run
from csrl.sweeps.versions import versions_for
from csrl.sweeps.workers import run_in_process


@dataclass(frozen=True)
class KeyedRun:
    """A run with its keys, which depend on the content of its files and not on their paths."""

    run: Run
    key: str
    model_key: str
    digests: Digests
    """Of the files that Prolog loads."""
    rival_digests: Digests


def key_runs(runs: Iterable[Run]) -> tuple[list[KeyedRun], list[str]]:
    """The runs whose files load, and why the others do not.

    Each distinct domain and rival is loaded once, which refuses a misspelt name and shows what
    it reads.
    """
    read: dict[str, Digests] = {}
    failures: dict[str, None] = {}

    def files(recipe: Recipe, settings: dict[str, str]) -> Digests:
        key = repr((recipe.domain, recipe.tests, settings, recipe.inference_limit, recipe.policy))
        if key not in read:
            try:
                read[key] = _files_loaded(recipe, settings)
            except UnknownNameError:
                raise
            except CsrlError as error:
                read[key], failures[str(error)] = {}, None
        return read[key]

    def rival_files(run: Run) -> Digests:
        key = repr((run.recipe.function, list(run.recipe.options)))
        if key not in read:
            read[key] = _files_imported(run) if run.recipe.function else {}
        return read[key]

    keyed = [
        _keyed(run, training, training | testing, rival_files(run))
        for run in runs
        if (training := files(run.recipe, run.recipe.settings))
        and (testing := files(run.recipe, run.recipe.settings | run.trial.settings))
    ]
    return keyed, list(failures)


def _files_loaded(recipe: Recipe, settings: dict[str, str]) -> Digests:
    limit = recipe.inference_limit
    domain = Domain(recipe.domain, recipe.tests, settings, backend="prolog", inference_limit=limit)
    domain.close()
    policy = [library.locate("policy", recipe.policy)] if recipe.policy else []
    return digests_of([*domain.files, *policy])


def _files_imported(run: Run) -> Digests:
    """A new process imports the code as it is now, where this one may hold an older copy."""
    outcome = run_in_process(Job(run.recipe, run.trial, import_only=True), lambda: False)
    if outcome.error:
        raise UnknownNameError(f"rival {run.recipe.learner}: {outcome.error}")
    return outcome.read


def _keyed(run: Run, for_training: Digests, for_all: Digests, of_rival: Digests) -> KeyedRun:
    anywhere = msgspec.structs.replace(
        run.recipe,
        domain=Path(run.recipe.domain).name,
        tests=tuple(Path(name).name for name in run.recipe.tests),
        policy=None,
        settings={
            name: Path(text).name if name in FILE_TERMS and Path(text).is_absolute() else text
            for name, text in run.recipe.settings.items()
        },
    )
    model = fingerprint(_given(anywhere), versions_for(run.recipe), [*for_training.values()])
    key = fingerprint(model, _given(run.trial), [*for_all.values(), *of_rival.values()])
    return KeyedRun(run, key, model, for_all, of_rival)


def _given(struct: Struct) -> dict[str, Any]:
    """Fields at their default are left out, so that a new one renames no run."""
    fields = msgspec.structs.fields(struct)
    return {f.name: value for f in fields if (value := getattr(struct, f.name)) != f.default}


def fingerprint(*inputs: object) -> str:
    return hashlib.sha256(msgspec.json.encode(inputs, order="sorted")).hexdigest()[:16]
