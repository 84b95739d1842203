"""Learned rules beside Fast Downward's lama-first, on any PDDL problems. Needs the planners extra.

Each gets a process and a time limit for each problem, start-up and parsing included.
unified-planning's validator checks every plan.
"""

import os
import signal
import subprocess
import sys
import time
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import click

from csrl.common.errors import needs_extra
from csrl.views.tables import table

with needs_extra("planners", "this benchmark"):
    import psutil
    import up_fast_downward  # noqa: F401
    from unified_planning.engines import SequentialPlanValidator
    from unified_planning.io import PDDLReader


class Result(NamedTuple):
    seconds: float
    megabytes: float
    length: int | None


def run(command: list[str], domain: Path, problem: Path, seconds: int) -> Result:
    """The command writes its plan to sas_plan, in the folder where it runs."""
    with TemporaryDirectory() as folder:
        start, quiet = time.monotonic(), subprocess.DEVNULL
        process = subprocess.Popen(command, cwd=folder, stdout=quiet, stderr=quiet, process_group=0)
        megabytes = 0.0
        while process.poll() is None:
            megabytes = max(megabytes, memory(process.pid))
            if time.monotonic() - start > seconds:
                os.killpg(process.pid, signal.SIGKILL)
            time.sleep(0.05)
        took, plan = time.monotonic() - start, Path(folder, "sas_plan")
        solved = process.returncode == 0 and plan.exists()
        return Result(took, megabytes, valid_length(domain, problem, plan) if solved else None)


def memory(pid: int) -> float:
    """In megabytes, with all its children."""
    with suppress(psutil.NoSuchProcess):
        process = psutil.Process(pid)
        family = [process, *process.children(recursive=True)]
        return float(sum(each.memory_info().rss for each in family) / 2**20)
    return 0.0


def valid_length(domain: Path, problem: Path, plan: Path) -> int:
    reader = PDDLReader()
    task = reader.parse_problem(str(domain), str(problem))
    steps = reader.parse_plan(task, str(plan))
    if not SequentialPlanValidator().validate(task, steps):
        raise click.ClickException(f"a plan for {problem} is not valid.")
    return len(steps.actions)


@click.command(help=__doc__)
@click.argument("model", type=click.Path(exists=True, resolve_path=True))
@click.argument("domain", type=click.Path(exists=True, resolve_path=True, path_type=Path))
@click.argument("folder", type=click.Path(exists=True, resolve_path=True, path_type=Path))
@click.option("--tests", multiple=True, type=click.Path(exists=True, resolve_path=True))
@click.option("--seconds", default=60, show_default=True)
@click.option("--only", type=click.Choice(["csrl", "lama-first"]))
def main(
    model: str, domain: Path, folder: Path, tests: tuple[str, ...], seconds: int, only: str | None
) -> None:
    spec = find_spec("up_fast_downward")
    assert spec and spec.origin
    downward = str(Path(spec.origin).parent / "downward/fast-downward.py")
    ours = ["--domain", str(domain), "-o", "sas_plan", *(f"--tests={each}" for each in tests)]
    starts = {
        "csrl": [sys.executable, "-m", "csrl", "plan", model, *ours],
        "lama-first": [sys.executable, downward, "--alias", "lama-first", str(domain)],
    }
    names, rows = [only] if only else list(starts), []
    solved = dict.fromkeys(names, 0)
    for problem in sorted(set(folder.glob("*.pddl")) - {domain}, key=lambda p: p.stat().st_size):
        rows.append([problem.name])
        for name in names:
            took, megabytes, length = run([*starts[name], str(problem)], domain, problem, seconds)
            rows[-1] += ["-" if length is None else str(length), f"{took:.1f}", f"{megabytes:.0f}"]
            solved[name] += length is not None
        click.echo(" ".join(rows[-1]), err=True)
    columns = [f"{name}: {what}" for name in names for what in ("steps", "seconds", "MB")]
    click.echo(table(["problem", *columns], rows))
    click.echo("; ".join(f"{name} solved {n} of {len(rows)}" for name, n in solved.items()))


if __name__ == "__main__":
    main()
