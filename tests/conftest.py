import ast
import multiprocessing
import os
import signal
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest
from forked import run_command

import csrl
from csrl.logic.literals import Literal
from csrl.logic.reader import read_term
from csrl.policies.rules import Rule, RuleList

ROOT = Path(__file__).parent.parent
DOMAINS = Path(__file__).parent / "domains"
COMMAND = [sys.executable, "-P", "-m", "csrl"]

# A suite that is started in the background would ignore Ctrl-C, and so would its children.
signal.signal(signal.SIGINT, signal.default_int_handler)


# A command runs in a fork of one process that has imported csrl and loaded its compiled code.
FORKS = multiprocessing.get_context("forkserver")
FORKS.set_forkserver_preload(["warm"])
os.environ["PYTHONPATH"] = os.pathsep.join(
    filter(None, [str(ROOT / "tests"), os.getenv("PYTHONPATH")])
)


@pytest.fixture
def cli(tmp_path, tmp_path_factory):
    """Run csrl as a user would, in an empty folder. With `env`, Python starts afresh."""

    def forked(arguments, stdin):
        streams = [tmp_path_factory.mktemp("streams") / name for name in ("in", "out", "err")]
        streams[0].write_text(stdin, encoding="utf-8")
        child = FORKS.Process(
            target=run_command, args=(arguments, tmp_path, dict(os.environ), streams)
        )
        child.start()
        child.join(300)
        child.kill()
        printed = (path.read_text(encoding="utf-8") for path in streams[1:])
        return subprocess.CompletedProcess(arguments, child.exitcode, *printed)

    def run(*arguments, status=0, stdin="", env=None):
        arguments = list(map(str, arguments))
        if env is None:
            done = forked(arguments, stdin)
        else:
            done = subprocess.run(
                [*COMMAND, *arguments],
                cwd=tmp_path,
                input=stdin,
                capture_output=True,
                encoding="utf-8",
                env={**os.environ, **env},
                timeout=300,
            )
        assert done.returncode == status, done.stderr
        assert "Traceback" not in done.stderr
        return done

    return run


@pytest.fixture
def write(tmp_path):
    def save(name, text):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return path

    return save


@pytest.fixture(scope="module")
def fewer_rows():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("csrl.learners.tables.config.MADE_UP_ROWS", 1000)
        patch.setattr("csrl.learners.tables.config.SCORED_ROWS", 1000)
        patch.setattr("csrl.learners.tables.config.TREES", 15)
        yield


@pytest.fixture(scope="session")
def connect4():
    with csrl.Domain("connect4") as domain:
        yield domain


@pytest.fixture(scope="session")
def tree_model(connect4):
    return csrl.train(connect4, "tg", episodes=200, seed=1)


@pytest.fixture
def tree_file(tree_model, tmp_path):
    tree_model.save(tmp_path / "tree.json")
    return "tree.json"


def rule_list(*bodies, budget=None):
    """From goals as text, which the domain checks when it runs them."""
    rules = [Rule(tuple(Literal(read_term(g), read_term(g)) for g in body)) for body in bodies]
    return RuleList(rules, budget)


def swipl(*files, goal):
    """What plain swipl prints for a goal. Any warning is a failure."""
    done = subprocess.run(
        ["swipl", "--on-warning=status", "--on-error=status", "-g", goal, "-t", "halt", *files],
        capture_output=True,
        encoding="utf-8",
        stdin=subprocess.DEVNULL,
        env={**os.environ, "LC_ALL": "C.UTF-8"},
    )
    assert done.returncode == 0, done.stderr
    return done.stdout.splitlines()


def exported(model):
    """The Python export, which may import only the standard library."""
    source, names = csrl.show(model, "python"), {}
    exec(source, names)
    nodes = list(ast.walk(ast.parse(source)))
    modules = {n.module for n in nodes if isinstance(n, ast.ImportFrom)}
    modules |= {a.name for n in nodes if isinstance(n, ast.Import) for a in n.names}
    assert modules <= sys.stdlib_module_names
    return SimpleNamespace(**names)
