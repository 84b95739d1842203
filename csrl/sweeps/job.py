"""One model's work, wherever it runs: train it if need be, then test it."""

import os
import platform
import sys
from collections.abc import Callable
from contextlib import nullcontext
from importlib.metadata import version
from pathlib import Path
from pkgutil import resolve_name
from tempfile import TemporaryDirectory
from typing import Any

import msgspec
from msgspec import Struct

from csrl import library
from csrl.domain import Domain
from csrl.errors import CsrlError
from csrl.evaluation import evaluate
from csrl.files import digest
from csrl.learners.training import describe, train
from csrl.orphans import exit_with_parent
from csrl.policies.model import Model, Training
from csrl.seeds import derive
from csrl.sweeps.plan import Recipe, Trial

TIMED_EPISODES = 500


class Job(Struct):
    recipe: Recipe
    trials: list[Trial]
    digests: dict[str, str]
    """Of the user's files, by path, as they were when the sweep began."""
    model: str | None = None
    """The model's JSON, if an earlier sweep has trained it."""
    files: dict[str, bytes] = {}
    """The user's files, for a worker that shares no disk."""


class Outcome(Struct):
    model: str | None = None
    figures: list[dict[str, Any]] = []
    """For each trial, up to the first that failed."""
    versions: dict[str, str] = {}
    error: str | None = None


def execute(message: bytes) -> bytes:
    """From a Job to its Outcome, both packed. A failure is part of the outcome."""
    job, outcome = msgspec.msgpack.decode(message, type=Job), Outcome()
    with TemporaryDirectory(prefix="csrl-") if job.files else nullcontext("") as root:
        try:
            for path, content in job.files.items():
                copy = Path(root + path)
                copy.parent.mkdir(parents=True, exist_ok=True)
                copy.write_bytes(content)
            _work(job, lambda name: root + name if name in job.digests else name, outcome)
        except CsrlError as error:
            outcome.error = str(error).replace(root, "")
        except Exception as error:  # a rival's own code, or no memory: the other runs go on
            outcome.error = f"{type(error).__name__}: {error}"
    return msgspec.msgpack.encode(outcome)


def _work(job: Job, here: Callable[[str], str], outcome: Outcome) -> None:
    recipe = job.recipe

    def load(settings: dict[str, str]) -> Domain:
        domain = Domain(
            here(recipe.domain),
            map(here, recipe.tests),
            {**recipe.settings, **settings},
            backend=recipe.backend,
            inference_limit=recipe.inference_limit,
        )
        for path, expected in job.digests.items():
            if digest(Path(here(path))) != expected:
                raise CsrlError(f"{path} changed while the experiment ran.")
        return domain

    with load({}) as home:
        outcome.versions = {name: version(name) for name in ("csrl", "numpy", "numba", "pyswip")}
        outcome.versions |= {"python": platform.python_version(), "swipl": home.prolog_version}
        cost = home.facts.default_cost if recipe.cost is None else recipe.cost
        model = _model(job, home, cost, here)
        outcome.model = model.to_json() if model else None
        for trial in job.trials:
            with load(trial.settings) if trial.settings else nullcontext(home) as domain:
                if model:
                    figures = _measure(domain, model, trial, recipe.seed)
                else:
                    rival = resolve_name(str(recipe.function))
                    common = {"domain": domain, "cost": cost, "episodes": trial.episodes}
                    figures = rival(**common, seed=recipe.seed, **recipe.options)
            outcome.figures.append({"cost": cost, **figures})


def _model(job: Job, domain: Domain, cost: float, here: Callable[[str], str]) -> Model | None:
    recipe = job.recipe
    if job.model:
        return Model.from_json(job.model)
    if recipe.function:
        return None
    if recipe.policy:
        rules = domain.read_rules(library.locate("policy", here(recipe.policy)))
        return describe(domain, rules, cost, Training("hand", recipe.seed))
    return train(domain, recipe.learner, cost=cost, seed=recipe.seed, jobs=1, **recipe.options)


def _measure(domain: Domain, model: Model, trial: Trial, seed: int) -> dict[str, Any]:
    seen = evaluate(domain, model, episodes=trial.episodes, seed=seed)
    figures = seen.figures()
    figures |= {f"level_{level}": count for level, count in model.levels().items()}
    figures["training_units"] = model.training.units
    figures |= {f"use:{key}": 0.0 for key in sorted(domain.bias.prices)}
    figures |= {f"use:{key}": share for key, share in seen.shares("key").items()}
    if trial.timed:
        episodes = min(trial.episodes, TIMED_EPISODES)
        figures["seconds_per_decision"] = domain.call("time_decisions", derive(seed), episodes)
    return figures


if __name__ == "__main__":
    exit_with_parent(int(sys.argv[1]))
    with os.fdopen(os.dup(1), "wb") as results:
        os.dup2(2, 1)  # whatever a rival prints must stay out of the outcome
        results.write(execute(sys.stdin.buffer.read()))
