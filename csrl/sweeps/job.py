"""A worker's process: train a run's model if need be, then test it."""

import os
import platform
import sys
import time
from collections.abc import Iterable
from contextlib import nullcontext, suppress
from importlib.metadata import version
from pathlib import Path
from typing import Any, Literal

import msgspec
from msgspec import Struct

from csrl.api.jobs import evaluate, train
from csrl.common.errors import CsrlError
from csrl.common.files import digest
from csrl.common.orphans import exit_with_parent
from csrl.common.seeds import derive
from csrl.domains import library
from csrl.domains.registry import Domain
from csrl.learners.training import describe
from csrl.policies.migration import read_model
from csrl.policies.model import Model, Training
from csrl.sweeps.recipes import Recipe, Trial
from csrl.sweeps.rivals import Rival
from csrl.sweeps.versions import versions_for
from csrl.sweeps.watching import Watcher

TIMED_EPISODES = 500
AVERAGED = {
    "episodes",
    "success_rate",
    "cut_off",
    "net_return",
    "units_per_decision",
    "seconds_per_decision",
}
NOT_SENT = (
    " A cluster is sent only the files that Prolog reads while it loads, by a path relative to "
    "itself. Read data in a directive, or run without --scheduler."
)

Digests = dict[str, str]
"""Digests by path. A user's path is absolute, and a built-in one is relative to prolog/."""


class Job(Struct):
    recipe: Recipe
    trial: Trial
    digests: Digests = {}
    """The digests of the files that Prolog loads, as they were when the sweep began."""
    rival_digests: Digests = {}
    """The same for the files that are read when the rival's function is imported."""
    model_json: str | None = None
    """The model, if another run has already trained it."""
    root: str = ""
    """The folder with copies of the user's files, on a worker that shares no disk."""
    survey: Literal["rival", "domain"] | None = None
    """Only import the rival's function or try the domain, and report what that reads."""

    def here(self, name: str) -> str:
        """The path of the worker's copy of a file or folder. Any other text is unchanged."""
        sent = name in self.digests or any(
            str(Path(each).parent) == name for each in self.digests if each.startswith("/")
        )
        return self.root + name if sent else name

    def open_domain(self, more_settings: dict[str, str] | None = None) -> Domain:
        settings = self.recipe.settings | (more_settings or {})
        return Domain(
            self.here(self.recipe.domain),
            map(self.here, self.recipe.tests),
            {name: self.here(text) for name, text in settings.items()},
            backend=self.recipe.backend,
            inference_limit=self.recipe.inference_limit,
        )

    def policy_files(self) -> list[Path]:
        """The rival's policy file, if there is one."""
        name = self.recipe.policy
        return [library.locate("policy", self.here(name))] if name else []


class Outcome(Struct):
    model_json: str | None = None
    """A newly trained model. It is kept even if testing it fails."""
    read_in_training: Digests = {}
    read: Digests = {}
    """These two hold only the files that were read on first use, after the domain had loaded."""
    figures: dict[str, Any] = {}
    versions: dict[str, str] = {}
    error: str | None = None


def digests_of(paths: Iterable[Path], root: str = "") -> Digests:
    """A file that has gone, such as a temporary one, is left out."""
    return {
        str(path).removeprefix(root).removeprefix(f"{library.PROLOG}/"): digest(path)
        for path in paths
        if path.is_file()
    }


def execute(job: Job) -> Outcome:
    """Do the job. A failure is not raised, but reported in the outcome."""
    outcome = Outcome()
    try:
        _work(job, outcome)
    except CsrlError as error:
        outcome.error = str(error).replace(job.root, "")
        if job.root and "does not exist" in outcome.error:
            outcome.error += NOT_SENT
    except Exception as error:  # a rival's own code, or no memory: the other runs go on
        outcome.error = f"{type(error).__name__}: {error}"
    return outcome


def _work(job: Job, outcome: Outcome) -> None:
    recipe, trial, began = job.recipe, job.trial, time.time()
    outcome.versions = {name: version(name) for name in ("csrl", "numpy", "numba", "pyswip")}
    outcome.versions |= {"python": platform.python_version(), **versions_for(recipe)}
    if job.survey == "domain":
        outcome.read = _python_inputs(job)
        return
    rival = Rival(recipe.function, recipe.options) if recipe.function else None
    imported = rival.files() if rival else []
    if job.survey:
        outcome.read = digests_of(imported)
        return
    _check_unchanged(imported, job.rival_digests, job.root)
    loaded: dict[Domain, list[Path]] = {}

    def load(settings: dict[str, str]) -> Domain:
        domain = job.open_domain(settings)
        loaded[domain] = domain.files
        _check_unchanged([*domain.files, *job.policy_files()], job.digests, job.root)
        return domain

    def read_on_first_use() -> Digests:
        paths = [path for domain in loaded for path in domain.files if path not in loaded[domain]]
        if rival:
            # Python has opened the domain's files too, for their digests.
            known = {*imported, *(path for files in loaded.values() for path in files)}
            paths += [path for path in rival.files() if path not in known]
        for path in paths:
            if path.is_file() and began <= path.stat().st_mtime <= time.time():
                raise CsrlError(changed(path))
        return digests_of(paths, job.root)

    with load({}) as home:
        outcome.versions |= home.versions
        cost = home.facts.default_cost if recipe.cost is None else recipe.cost
        model = _model(job, home, cost)
        if model and not job.model_json:
            outcome.read_in_training, outcome.model_json = read_on_first_use(), model.to_json()
        with load(trial.settings) if trial.settings else nullcontext(home) as domain:
            if rival:
                figures = _measure_rival(rival, domain, recipe, trial, cost)
            else:
                assert model
                figures = _measure(domain, model, trial, recipe.seed)
            outcome.read = read_on_first_use()
        outcome.figures = {"cost": cost, **figures}


def _python_inputs(job: Job) -> Digests:
    """Digests of the files that a domain's Python code reads, and of how the domain plays.

    The latter reveals a change to a file whose reading cannot be seen.
    """
    watcher = Watcher()
    with job.open_domain() as domain:
        with suppress(CsrlError):  # the run itself will report it
            domain.vet()
        files = [*domain.files, *watcher.files()]
        code = [file for file in files if file.suffix == ".py"]
        read = digests_of([*files, *watcher.named_files(code, job.recipe.settings.values())])
        return read | {"behaviour": domain.behaviour()}


def _check_unchanged(paths: list[Path], expected: Digests, root: str) -> None:
    """Refuse a changed file. An unknown path may match any digest, as machines' paths differ."""
    for path, found in digests_of(paths, root).items():
        if found not in ([expected[path]] if path in expected else expected.values()):
            raise CsrlError(changed(path))


def changed(path: str | Path) -> str:
    return f"{path} changed while the experiment ran, or differs on the machine that ran it."


def _model(job: Job, domain: Domain, cost: float) -> Model | None:
    recipe = job.recipe
    if job.model_json:
        return read_model(job.model_json, "the trained model")
    if recipe.function:
        return None
    if recipe.policy:
        rules = domain.read_rules(*job.policy_files())
        return describe(domain, rules, cost, Training("hand", recipe.seed))
    return train(domain, recipe.learner, cost=cost, seed=recipe.seed, jobs=1, **recipe.options)


def _measure(domain: Domain, model: Model, trial: Trial, seed: int) -> dict[str, Any]:
    if known := model.training.estimate:  # a table has no fresh cases to play
        if trial.settings or trial.timed:
            raise CsrlError("a table is measured by cross-validation, with no test_set or timed.")
        return {
            "episodes": known.cases,
            "success_rate": known.accuracy,
            "return": -known.mistakes,
            "net_return": -known.cost_per_case,
            "net_return_se": known.margin / 1.96,
            "units_per_decision": known.units,
        }
    seen = evaluate(domain, model, episodes=trial.episodes, seed=seed)
    figures = seen.figures()
    figures |= {f"level_{level}": count for level, count in model.levels().items()}
    figures["training_units"] = model.training.units
    figures |= {f"use:{key}": 0.0 for key in sorted(domain.bias.prices)}
    figures |= {f"use:{key}": share for key, share in seen.shares("key").items()}
    if trial.timed:
        episodes = min(trial.episodes, TIMED_EPISODES)
        with domain.borrow() as own:
            seconds = own.seconds_per_decision(model.policy, derive(seed), episodes)
        figures["seconds_per_decision"] = seconds
    return figures


def _measure_rival(
    rival: Rival, domain: Domain, recipe: Recipe, trial: Trial, cost: float
) -> dict[str, Any]:
    terms = {"domain": domain, "cost": cost, "episodes": trial.episodes, "seed": recipe.seed}
    given = rival.function(**terms, **recipe.options)
    figures = msgspec.to_builtins(dict(given), enc_hook=float)  # numpy's numbers, say
    for key, value in figures.items():
        averaged = key in AVERAGED or key.startswith(("level_", "use:")) or key.endswith("_se")
        if averaged and not isinstance(value, int | float | None):
            raise CsrlError(f"{recipe.function} gave {value!r} for {key}, which must be a number.")
    return figures


if __name__ == "__main__":
    exit_with_parent(int(sys.argv[1]))
    with suppress(BrokenPipeError), os.fdopen(os.dup(1), "wb") as results:
        os.dup2(2, 1)  # whatever a rival prints must stay out of the outcome
        asked = msgspec.msgpack.decode(sys.stdin.buffer.read(), type=Job)
        results.write(msgspec.msgpack.encode(execute(asked)))
