"""Learned rules beside Fast Downward's lama-first, on a folder of PDDL domains.

Each domain's folder has domain.pddl, train/ and test/. Beside them, best_known.csv may give the
domain, problem and length of reference plans. Every run gets a process and a time limit, start-up
and parsing included. unified-planning's validator checks csrl's plans. Runs are kept in the output
file, and one that is there is not made again. Needs the planners extra.
"""

import csv
import hashlib
import json
import os
import signal
import subprocess
import sys
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from statistics import mean
from tempfile import TemporaryDirectory
from typing import Any

import click

from csrl.common.errors import needs_extra
from csrl.domains.pddl.downward import driver
from csrl.views.tables import table

with needs_extra("planners", "this benchmark"):
    from unified_planning.engines import SequentialPlanValidator
    from unified_planning.io import PDDLReader

CSRL = [sys.executable, "-m", "csrl"]
LAMA = "lama-first"
OPTIONS = {"rules": [], "planner": ["--tests", "planner"]}
Run = dict[str, Any]


def timed(command: Sequence[Any], folder: str, seconds: float | None) -> tuple[float, str]:
    """The seconds that it takes, and what it prints."""
    start, output = time.monotonic(), Path(folder, "output")
    with output.open("w") as file:
        process = subprocess.Popen(
            command, cwd=folder, stdout=file, stderr=subprocess.DEVNULL, process_group=0
        )
    with suppress(subprocess.TimeoutExpired):
        process.wait(seconds)
    with suppress(ProcessLookupError):
        os.killpg(process.pid, signal.SIGKILL)
    process.wait()
    return time.monotonic() - start, output.read_text()


def lama_runs(domain: Path, problems: Sequence[Path], seconds: int) -> Iterator[Run]:
    for problem in problems:
        with TemporaryDirectory() as folder:
            command = [sys.executable, driver(), "--alias", LAMA, domain, problem]
            took, plan = timed(command, folder, seconds)[0], Path(folder, "sas_plan")
            length = plan.read_text().count("\n(") + 1 if plan.exists() else None
        yield {"problem": problem.stem, "seconds": took, "length": length}


def csrl_runs(
    domain: Path, problems: Sequence[Path], seconds: int, options: list[str], seed: int
) -> Iterator[Run]:
    with TemporaryDirectory() as folder:
        train = ["train", domain, "--problems", domain.parent / "train", "--seed", str(seed)]
        training, _ = timed([*CSRL, *train, "--jobs", "1", "-o", "m.json", *options], folder, None)
        rules = len(json.loads(Path(folder, "m.json").read_text())["policy"]["rules"])
        for problem in problems:
            plan = ["plan", "m.json", problem, "--domain", domain, "--json", *options]
            took, output = timed([*CSRL, *plan], folder, seconds)
            found = json.loads(output or "{}")
            own = {"problem": problem.stem, "seconds": took, "training": training, "rules": rules}
            yield (found if found.get("solved") else {"length": None}) | own


def check(domain: Path, problem: Path, steps: Sequence[str]) -> None:
    reader = PDDLReader()
    task = reader.parse_problem(str(domain), str(problem))
    plan = reader.parse_plan_string(task, "\n".join(steps))
    if not SequentialPlanValidator().validate(task, plan):
        raise click.ClickException(f"a plan for {problem} is not valid.")


def summary(runs: Sequence[Run], best: dict[tuple[str, str], int]) -> str:
    groups = defaultdict[tuple[str, str, int], list[Run]](list)
    for run in runs:
        groups[run["domain"], run["by"], run["seed"]].append(run)
    rows = []
    for (domain, by, seed), own in sorted(groups.items()):
        solved = [each for each in own if each["length"] is not None]
        known = [each for each in solved if (domain, each["problem"]) in best]
        ratios = [each["length"] / best[domain, each["problem"]] for each in known]
        figures = [
            f"{len(solved)} of {len(own)}",
            f"{mean(ratios):.2f}" if ratios else "",
            f"{max(each['seconds'] for each in solved):.1f}" if solved else "",
            *(sum(each.get(key, 0) for each in solved) for key in ("skipped", "planner_calls")),
            *((own[0]["rules"], round(own[0]["training"])) if by != LAMA else ("", "")),
        ]
        rows.append([domain, by, str(seed), *map(str, figures)])
    names = ["solved", "length over best", "most seconds", "skipped", "planner calls", "rules"]
    return table(["domain", "by", "seed", *names, "seconds to train"], rows)


@click.command(help=__doc__)
@click.argument("track", type=click.Path(exists=True, resolve_path=True, path_type=Path))
@click.argument("domains", nargs=-1)
@click.option("--by", multiple=True, type=click.Choice([*OPTIONS, LAMA]), default=[*OPTIONS, LAMA])
@click.option("--seed", default=0, show_default=True)
@click.option("--seconds", default=60, show_default=True)
@click.option("-o", "--output", default="planners.jsonl", type=Path, show_default=True)
def main(
    track: Path, domains: Sequence[str], by: Sequence[str], seed: int, seconds: int, output: Path
) -> None:
    output.touch()
    runs = [json.loads(line) for line in output.read_text().splitlines()]
    for name in domains or sorted(each.parent.name for each in track.glob("*/domain.pddl")):
        domain, tests = track / name / "domain.pddl", track / name / "test"
        for method in by:
            key = {"domain": name, "by": method, "seed": seed * (method != LAMA)}
            done = {each["problem"] for each in runs if key.items() <= each.items()}
            if not (problems := [p for p in sorted(tests.glob("*.pddl")) if p.stem not in done]):
                continue
            for run in (
                lama_runs(domain, problems, seconds)
                if method == LAMA
                else csrl_runs(domain, problems, seconds, OPTIONS[method], seed)
            ):
                if steps := run.pop("plan", None):
                    words = f"{name} {run['problem']} {steps}"
                    run["digest"] = hashlib.sha256(words.encode()).hexdigest()
                    if all(each.get("digest") != run["digest"] for each in runs):
                        check(domain, tests / f"{run['problem']}.pddl", steps)
                runs.append(run | key)
                with output.open("a") as file:
                    print(json.dumps(runs[-1]), file=file)
    lines = (each.read_text().splitlines()[1:] for each in track.glob("best_known.csv"))
    best = {(d, p): int(n) for each in lines for d, p, n, *_ in csv.reader(each) if n.isdigit()}
    click.echo(summary(runs, best))


if __name__ == "__main__":
    main()
