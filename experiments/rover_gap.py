"""How much of the way from the better fixed plan to the optimum each direct policy goes, exactly.

Usage: python -m csrl.experiments.rover_gap results/sensors
"""

import csv
import sys
from pathlib import Path

import csrl
from csrl.views.tables import table

from .rivals import rover


def exact_value(domain: csrl.Domain, model: csrl.Model) -> float:
    def decide(state: str) -> tuple[list[str], float]:
        decision = domain.explain(model.policy, state)
        return [decision.action] if decision.rule else list(rover.TIME), decision.units

    return rover.exact_net_return(decide, model.cost)


def main(folder: Path) -> None:
    with (folder / "results.csv").open(encoding="utf-8-sig") as stream:
        runs = [row for row in csv.DictReader(stream) if row["learner"] == "direct"]
    rows = []
    for run in runs:
        model, domain = csrl.open_model(folder / run["model"])
        with domain:
            reached = exact_value(domain, model)
        plans = ("never", "always", "optimally")
        *fixed, best = (rover.net(rover.solve(plan, model.cost), model.cost) for plan in plans)
        gap = best - max(fixed)
        closed = f"{(reached - max(fixed)) / gap:.1%}" if gap > 1e-9 else "no gap"
        rows.append([run["cost"], *(f"{value:.3f}" for value in (*fixed, best, reached)), closed])
    print(table(["cost", "never", "always", "optimum", "direct", "gap closed"], rows))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
