"""Run Fast Downward's lama-first, in processes that end with this one."""

import os
import signal
import subprocess
import sys
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory

from csrl.common.errors import CsrlError, TeacherError
from csrl.common.orphans import exit_with_parent

NO_PLAN = range(10, 25)
"""Its exit codes for a problem that has no plan, and for running out of time or memory."""


def driver() -> Path:
    if not ((spec := find_spec("up_fast_downward")) and spec.origin):
        raise CsrlError(
            "--tests planner needs the package up-fast-downward. "
            "Install it with: pip install 'csrl[planners]'"
        )
    return Path(spec.origin).parent / "downward/fast-downward.py"


def solve(domain: str, problem: str, seconds: float) -> list[list[str]] | None:
    """The words of each step of a plan, or None if it finds none in time."""
    with TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "domain.pddl").write_text(domain)
        (folder / "problem.pddl").write_text(problem)
        command = [sys.executable, "-P", "-m", __name__, str(os.getpid()), str(driver())]
        with (folder / "log").open("w") as log:
            process = subprocess.Popen(
                command,
                cwd=folder,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                process_group=0,
            )
        try:
            status = process.wait(seconds)
        except subprocess.TimeoutExpired:
            return None
        finally:
            with suppress(ProcessLookupError, PermissionError):  # it has ended
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()
        if (plan := folder / "sas_plan").exists():
            lines = plan.read_text().splitlines()
            return [line.strip("()").split() for line in lines if line.startswith("(")]
        if status in NO_PLAN or status > 127:  # the system may have killed it for its memory
            return None
        ending = " ".join((folder / "log").read_text().split()[-60:])
        raise TeacherError(f"teacher planner failed with status {status}: {ending}")


def main(parent: str, script: str) -> None:
    exit_with_parent(int(parent), with_group=True)
    arguments = ["--alias", "lama-first", "domain.pddl", "problem.pddl"]
    sys.exit(subprocess.call([sys.executable, script, *arguments]))


if __name__ == "__main__":
    main(*sys.argv[1:])
