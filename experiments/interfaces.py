"""Time every command through every door, on a small input and on one ten times as large.

Each is a process of its own, so start-up counts, for the peers too. Memory is that of its largest
process. Needs the rivals and planners extras, and an idle machine.
"""

import os
import subprocess
import time
from contextlib import chdir
from tempfile import TemporaryDirectory, TemporaryFile

import click

from csrl.views.tables import table

from .workloads import DOORS

SCALES = (1, 10)


def measure(command: list[str]) -> tuple[float, float]:
    """The seconds, and the megabytes at the peak."""
    with TemporaryFile("w+") as errors:
        start = time.perf_counter()
        process = subprocess.Popen(
            command, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL, stderr=errors
        )
        _, status, usage = os.wait4(process.pid, 0)
        if status:
            errors.seek(0)
            raise click.ClickException(f"{' '.join(command)[:300]} failed:\n{errors.read()}")
    return time.perf_counter() - start, usage.ru_maxrss / 1024


def timings(door: str, scale: int) -> dict[str, tuple[float, float]]:
    with TemporaryDirectory() as folder, chdir(folder):
        return {name: measure(command) for name, command in DOORS[door](scale).items()}


@click.command(help=__doc__)
@click.argument("doors", nargs=-1, type=click.Choice(list(DOORS)))
def main(doors: tuple[str, ...]) -> None:
    for door in doors or DOORS:
        small, large = (timings(door, scale) for scale in SCALES)
        rows = [
            [
                name,
                *(f"{each[name][0]:.2f}" for each in (small, large)),
                f"{large[name][0] / small[name][0]:.1f}",
                *(f"{each[name][1]:,.0f}" for each in (small, large)),
            ]
            for name in small
        ]
        header = [door, "seconds", "at 10 times", "growth", "MB", "at 10 times"]
        click.echo(f"{DOORS[door].__doc__}\n{table(header, rows)}\n")


if __name__ == "__main__":
    main()
