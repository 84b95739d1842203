"""Train again at each price that --taken-at states, with its own seed and with another.

A try agrees if the test is taken at the first price of its range, or left out at the second.
"""

import csv
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import click
from msgspec import UNSET

import csrl
from csrl.policies.refusal import Refusal


def repriced(prices: Path, refusal: Refusal, price: float, folder: str) -> Path:
    """The price list as a user would edit it."""
    with prices.open(encoding="utf-8", newline="") as file:
        rows = list(csv.DictReader(file))
    for row in (each for each in rows if each["name"] == refusal.family):
        row |= {"price": price} | ({"needs": ""} if refusal.with_fees else {})
    with (edited := Path(folder, "prices.csv")).open("w", encoding="utf-8", newline="") as file:
        (writer := csv.DictWriter(file, rows[0])).writeheader()
        writer.writerows(rows)
    return edited


@click.command(help=__doc__)
@click.argument("name")
@click.option("--cost", type=float)
@click.option("--steps", type=int)
@click.option("--table", nargs=3, type=(str, Path, float), metavar="TARGET PRICES PENALTY")
def main(name: str, cost: float | None, steps: int | None, table: Any) -> None:
    terms: dict[str, Any] = dict(zip(("target", "prices", "penalty"), table or (), strict=False))
    options: dict[str, Any] = {"steps": steps} if steps else {}

    def is_taken(refusal: Refusal, price: float, seed: int) -> bool:
        with TemporaryDirectory() as folder:
            own: dict[str, Any] = (
                {"prices": repriced(table[1], refusal, price, folder)} if table else {}
            )
            with csrl.Domain(name, **terms | own) as domain:
                model = csrl.train(domain, cost=cost if table else price, seed=seed, **options)
        asked = (each.label.text for each in model.policy.tests())
        keys = (key for each in model.policy.tests() for key, _ in each.keys)
        return any(str(refusal.family) in each for each in (keys if table else asked))

    with csrl.Domain(name, **terms) as domain:
        refused = csrl.train(domain, cost=cost, taken_at=True, **options).policy.refused
    for each in refused:
        if each.taken_at is not UNSET and each.refused_at is not UNSET:
            agreed = [
                is_taken(each, each.taken_at, seed) + (not is_taken(each, each.refused_at, seed))
                for seed in (0, 1)
            ]
            stated = f"{each.test}: {each.taken_at:g}, not {each.refused_at:g}."
            click.echo(f"{stated} Of 2 tries, {agreed[0]} agree, and with seed 1, {agreed[1]}.")


if __name__ == "__main__":
    main()
