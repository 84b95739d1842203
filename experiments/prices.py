"""Each direct policy of a finished `csrl run frontier`, on 10,000 fresh games, at every price.

Usage: python -m csrl.experiments.prices results/frontier
"""

import sys
from collections import defaultdict
from dataclasses import replace
from pathlib import Path
from statistics import fmean

import csrl
from csrl.evaluation.episodes import Evaluation
from csrl.policies.rules import RuleList
from csrl.views.tables import table

from .folders import direct_models

GAMES = 10_000
UNUSED_SEEDS = 1000
"""The experiment tested each model under its own seed, so these games are others."""


def main(folder: Path) -> None:
    groups = defaultdict[tuple[str, float], list[tuple[int, Evaluation]]](list)
    for path in direct_models(folder):
        model, domain = csrl.open_model(path)
        with domain:
            seed = UNUSED_SEEDS + model.training.seed
            seen = csrl.evaluate(domain, model, episodes=GAMES, seed=seed, jobs=None)
        assert isinstance(model.policy, RuleList)
        tests = "+".join(source.name for source in model.origin.tests)
        groups[tests, model.cost].append((len(model.policy.rules), seen))
    prices = sorted({cost for _, cost in groups}, reverse=True)
    rows = []
    for (tests, cost), group in groups.items():
        all_seen = [seen for _, seen in group]
        rows.append(
            [
                tests or "the paper's",
                f"{cost:g}",
                str(len(group)),
                f"{fmean(rules for rules, _ in group):.1f}",
                f"{fmean(seen.wins.mean() for seen in all_seen):.1%}",
                f"{fmean(seen.units_per_decision for seen in all_seen):.1f}",
                *(f"{fmean(replace(s, cost=c).net_return for s in all_seen):.3f}" for c in prices),
            ]
        )
    header = ["tests", "trained at", "seeds", "rules", "won", "units a decision"]
    print(table([*header, *(f"net at {cost:g}" for cost in prices)], rows))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
