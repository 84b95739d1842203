"""A worker's process: train a run's model if need be, then test it."""

import os
import platform
import sys
from contextlib import nullcontext, suppress
from importlib.metadata import version
from pathlib import Path
from pkgutil import resolve_name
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
from csrl.sweeps.recipes import Recipe, Trial

TIMED_EPISODES = 500
AVERAGED = {"episodes", "success_rate", "net_return", "units_per_decision", "seconds_per_decision"}


class Job(Struct):
    recipe: Recipe
    trial: Trial
    digests: dict[str, str]
    """Of the user's files, by path, as they were when the sweep began."""
    model_json: str | None = None
    """If another run has trained the model."""
    root: str = ""
    """The folder with copies of the user's files, on a worker that shares no disk."""

    def here(self, name: str) -> str:
        return self.root + name if name in self.digests else name


class Outcome(Struct):
    model_json: str | None = None
    """Of a new model, which is kept even if its test fails."""
    figures: dict[str, Any] = {}
    versions: dict[str, str] = {}
    error: str | None = None


def execute(job: Job) -> Outcome:
    """A failure is part of the outcome."""
    outcome = Outcome()
    try:
        _work(job, outcome)
    except CsrlError as error:
        outcome.error = str(error).replace(job.root, "")
    except Exception as error:  # a rival's own code, or no memory: the other runs go on
        outcome.error = f"{type(error).__name__}: {error}"
    return outcome


def _work(job: Job, outcome: Outcome) -> None:
    recipe, trial = job.recipe, job.trial

    def load(settings: dict[str, str]) -> Domain:
        domain = Domain(
            job.here(recipe.domain),
            map(job.here, recipe.tests),
            {**recipe.settings, **settings},
            backend=recipe.backend,
            inference_limit=recipe.inference_limit,
        )
        for path, expected in job.digests.items():
            if digest(Path(job.here(path))) != expected:
                raise CsrlError(f"{path} changed while the experiment ran.")
        return domain

    with load({}) as home:
        outcome.versions = {name: version(name) for name in ("csrl", "numpy", "numba", "pyswip")}
        outcome.versions |= {"python": platform.python_version(), "swipl": home.prolog_version}
        cost = home.facts.default_cost if recipe.cost is None else recipe.cost
        model = _model(job, home, cost)
        outcome.model_json = model.to_json() if model and not job.model_json else None
        with load(trial.settings) if trial.settings else nullcontext(home) as domain:
            if model:
                figures = _measure(domain, model, trial, recipe.seed)
            else:
                figures = _measure_rival(domain, recipe, trial, cost)
        outcome.figures = {"cost": cost, **figures}


def _model(job: Job, domain: Domain, cost: float) -> Model | None:
    recipe = job.recipe
    if job.model_json:
        return Model.from_json(job.model_json)
    if recipe.function:
        return None
    if recipe.policy:
        rules = domain.read_rules(library.locate("policy", job.here(recipe.policy)))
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


def _measure_rival(domain: Domain, recipe: Recipe, trial: Trial, cost: float) -> dict[str, Any]:
    terms = {"domain": domain, "cost": cost, "episodes": trial.episodes, "seed": recipe.seed}
    given = resolve_name(str(recipe.function))(**terms, **recipe.options)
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
