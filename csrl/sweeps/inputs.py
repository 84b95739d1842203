"""What each run depends on, so that only those whose inputs changed are run again."""

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import msgspec

from csrl import library
from csrl.domain import Domain
from csrl.errors import CsrlError, UnknownNameError
from csrl.files import digest
from csrl.sweeps.recipes import Recipe, Run

Digests = dict[str, str]
"""By path: absolute for a user's file, and from the prolog folder for a built-in one."""
NAMING = "0.1.0"
"""The release that fixed how runs are named. Another value would disown every saved run."""
EQUIVALENT = {
    # domains/connect4/search.pl
    "ccfd0d8f7169a30f1e919d9cd75e45098f4d8f45d4dc6e18128e7d9f1deadb6a": (
        "1ae0fb78adceb6f3280404ace7a4fd8e9896e7f7cb2d3b0f897b8657d3df2489"
    ),
}
"""From a built-in file's digest to that of a released one which gives the same results."""


@dataclass(frozen=True)
class NamedRun:
    """Its names follow the content of its files, not their place."""

    run: Run
    name: str
    model_name: str
    digests: Digests


def name_runs(runs: Iterable[Run]) -> tuple[list[NamedRun], list[str]]:
    """The runs whose files load, and why the others do not.

    Each distinct domain is loaded once, which refuses a misspelt name and shows what it reads.
    """
    read: dict[str, Digests] = {}
    failures: dict[str, None] = {}

    def files(recipe: Recipe, settings: dict[str, str]) -> Digests:
        key = repr((recipe.domain, recipe.tests, settings, recipe.inference_limit, recipe.policy))
        if key not in read:
            try:
                read[key] = _files_read(recipe, settings)
            except UnknownNameError:
                raise
            except CsrlError as error:
                read[key], failures[str(error)] = {}, None
        return read[key]

    named = [
        _named(run, training, training | testing)
        for run in runs
        if (training := files(run.recipe, run.recipe.settings))
        and (testing := files(run.recipe, run.recipe.settings | run.trial.settings))
    ]
    return named, list(failures)


def _files_read(recipe: Recipe, settings: dict[str, str]) -> Digests:
    limit = recipe.inference_limit
    domain = Domain(recipe.domain, recipe.tests, settings, backend="prolog", inference_limit=limit)
    domain.close()
    files = [*domain.files, *([library.locate("policy", recipe.policy)] if recipe.policy else [])]
    return {str(path).removeprefix(f"{library.PROLOG}/"): digest(path) for path in files}


def _named(run: Run, for_training: Digests, for_all: Digests) -> NamedRun:
    anywhere = msgspec.structs.replace(
        run.recipe,
        domain=Path(run.recipe.domain).name,
        tests=tuple(Path(name).name for name in run.recipe.tests),
        policy=None,
    )
    model = _fingerprint(anywhere, _contents(for_training), NAMING)
    return NamedRun(run, _fingerprint(model, run.trial, _contents(for_all)), model, for_all)


def _contents(digests: Digests) -> list[str]:
    return [EQUIVALENT.get(sha, sha) for sha in digests.values()]


def _fingerprint(*inputs: object) -> str:
    return hashlib.sha256(msgspec.json.encode(inputs, order="sorted")).hexdigest()[:16]
