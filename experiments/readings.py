"""CartPole with a price on each reading, beside the best policy for each fixed set of readings.

A fixed set is read at every step. Its policy is learned with those readings free, and no others.
"""

import logging
from itertools import combinations
from pathlib import Path

import click

import csrl
from csrl.common.files import write_text
from csrl.common.statistics import margin
from csrl.evaluation.episodes import Evaluation
from csrl.views.figures import Point, chart
from csrl.views.tables import table

READINGS = ["position", "velocity", "angle", "spin"]
PRICES = [0.0, 0.03, 0.1, 0.2, 0.3, 0.45, 0.6]
EPISODES = 200


def measure(readings: tuple[str, ...], cost: float, seed: int) -> Evaluation:
    prices = dict.fromkeys(readings, 1)
    with csrl.Domain("gym:CartPole-v1", readings=READINGS, prices=prices) as domain:
        model = csrl.train(domain, cost=cost, seed=seed, jobs=1)
        return csrl.evaluate(domain, model, episodes=EPISODES, seed=seed)


@click.command(help=__doc__)
@click.option("-o", "--output", type=Path, default="readings.svg", show_default=True)
@click.option("--seed", default=0)
def main(output: Path, seed: int) -> None:
    logging.getLogger("csrl").setLevel(logging.ERROR)  # leaving readings out is meant
    sets = [each for size in range(1, 5) for each in combinations(READINGS, size)]
    fixed = {each: measure(each, 0.0, seed) for each in sets}
    rows, series = [], {name: list[Point]() for name in ("learned", "best fixed set")}
    for price in PRICES:
        seen = measure(tuple(READINGS), price, seed)
        nets = {each: e.returns - price * len(each) * e.lengths for each, e in fixed.items()}
        best = max(nets, key=lambda each: nets[each].mean())
        cells = []
        for points, values in zip(series.values(), (seen.net_returns, nets[best]), strict=True):
            points.append(Point(price, float(values.mean()), margin(values)))
            cells.append(f"{points[-1].y:.1f} ± {points[-1].margin:.1f}")
        rows.append([f"{price:g}", f"{seen.units_per_decision:.2f}", *cells, ", ".join(best)])
    click.echo(table(["price", "readings a step", *series, "that set"], rows, left=(4,)))
    write_text(output, chart(series, "cost of a reading", "net return"))


if __name__ == "__main__":
    main()
