"""How much of the way from the better fixed plan to the optimum each direct policy goes, exactly.

Usage: python -m csrl.experiments.rover_gap FOLDER...
Each FOLDER holds the results of `csrl run sensors`.
"""

import sys
from collections import defaultdict
from pathlib import Path
from statistics import fmean

import csrl
from csrl.views.tables import table

from .folders import direct_models
from .rivals import rover


def exact_value(domain: csrl.Domain, model: csrl.Model) -> float:
    def decide(state: str) -> tuple[list[str], float]:
        decision = domain.explain(model.policy, state)
        return [decision.action] if decision.rule else list(rover.TIME), decision.units

    return rover.exact_net_return(decide, model.cost)


def main(folders: list[Path]) -> None:
    reached = defaultdict[float, list[float]](list)
    for path in (path for folder in folders for path in direct_models(folder)):
        model, domain = csrl.open_model(path)
        with domain:
            reached[model.cost].append(exact_value(domain, model))
    rows = []
    for cost, values in reached.items():
        plans = ("never", "always", "optimally")
        *fixed, best = (rover.net(rover.solve(plan, cost), cost) for plan in plans)
        gap = best - max(fixed)
        closed = (
            ", ".join(f"{(v - max(fixed)) / gap:.1%}" for v in values) if gap > 1e-9 else "no gap"
        )
        rows.append([f"{cost:g}", *(f"{v:.3f}" for v in (*fixed, best, fmean(values))), closed])
    print(table(["cost", "never", "always", "optimum", "direct", "gap closed"], rows))


if __name__ == "__main__":
    main(list(map(Path, sys.argv[1:])))
