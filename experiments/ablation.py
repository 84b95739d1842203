"""Switch off each heuristic of the direct learner in turn, on the gauntlet and `standard`.

It prints a JSON line for each run. A heuristic is switched off only where it came into play.
"""

import json
import time
from collections.abc import Callable
from contextlib import ExitStack
from typing import Any
from unittest.mock import patch

import click

import csrl
from csrl.common.statistics import margin
from csrl.domains.library import EXPERIMENTS
from csrl.learners.direct import iteration, sampling, window
from csrl.learners.direct.graph.search import GraphSearch
from csrl.learners.direct.proposals import Proposer
from csrl.learners.direct.tuning import Tuner

GAUNTLET = ["assay", "jobs", "repair", "quotes", "wear", "secretary", "pig", "boxworld"]
STANDARD = ["taxi", "rocksample", "cartpole", "frozenlake", "tiger"]
EPISODES = {"cartpole": 200, "tiger": 500}

SAMPLE = window.Window.sample


def without_guide(own: window.Window, *terms: Any) -> bool:
    own.rejected = None
    return SAMPLE(own, *terms)


HEURISTICS: dict[str, tuple[Any, str, Callable[..., Any]]] = {
    "imitating the graph's plan": (GraphSearch, "_imitate", lambda own: own.best),
    "annealing": (GraphSearch, "_anneal", lambda *_: None),
    "a graph with all of the sensors' memory": (GraphSearch, "_search_finer", lambda _: None),
    "blind guesses": (Proposer, "guesses", lambda *_: []),
    "racing changed lists": (iteration, "race", lambda *_: False),
    "a detour by lower prices": (iteration, "fit_by_detour", lambda *given: given[2]),
    "the states of a rejected list": (window.Window, "sample", without_guide),
    "the states of random play": (sampling.Wanderer, "sample", lambda *_: sampling.Batch()),
    "tuning weights": (Tuner, "run", lambda _: False),
}
"""For each, the function that is replaced, and what takes its place."""


@click.command(help=__doc__)
@click.argument("names", nargs=-1)
@click.option("--seed", default=0)
def main(names: tuple[str, ...], seed: int) -> None:
    for name in names or [*GAUNTLET, *STANDARD]:
        with csrl.Domain(
            EXPERIMENTS / f"gauntlet/{name}.pl" if name in GAUNTLET else name
        ) as domain:
            compare(name, domain, seed)


def compare(name: str, domain: csrl.Domain, seed: int) -> None:
    def run() -> tuple[Any, dict[str, float]]:
        start, model = time.perf_counter(), csrl.train(domain, seed=seed, jobs=1)
        figures = {"seconds": round(time.perf_counter() - start, 1), "rules": model.policy.size}
        seen = csrl.evaluate(domain, model, episodes=EPISODES.get(name, 3000))
        return seen.net_returns, figures | {"tests": len(model.policy.tests())}

    with ExitStack() as stack:
        spies = {
            title: stack.enter_context(
                patch.object(owner, part, autospec=True, side_effect=getattr(owner, part))
            )
            for title, (owner, part, _) in HEURISTICS.items()
        }
        whole, figures = run()
    click.echo(json.dumps({"problem": name, "net": whole.mean(), **figures}))
    for title in [each for each, spy in spies.items() if spy.called]:
        with patch.object(*HEURISTICS[title]):
            returns, figures = run()
        change = {"change": (returns - whole).mean(), "margin": margin(returns - whole)}
        click.echo(json.dumps({"problem": name, "without": title, **change, **figures}))


if __name__ == "__main__":
    main()
