import csv
import os
import re
import resource
import shutil
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest
from conftest import COMMAND, DOMAINS, ROOT

import csrl
from csrl.library import BUILT_IN
from csrl.sweeps.plan import read_experiment

# While a file named `hold` exists, a run with mood=slow writes its process id and waits.
DOMAIN = (
    (DOMAINS / "coin.pl").read_text()
    + """
:- setting(mood, atom, calm, '').
:- ensure_loaded('parts/helper').
test(moody(+state)).
"""
)
HELPER = """
moody(_) :- setting(mood, crash), current_prolog_flag(pid, P), process_kill(P, kill).
moody(_) :- setting(mood, slow), exists_file(hold), current_prolog_flag(pid, P),
    format(user_error, "engine ~w~n", [P]), sleep(100).
"""
SWEEP = 'domain = "d.pl"\nepisodes = 250\ntest_episodes = 50\n'


@pytest.fixture
def sweep(write):
    write("in/d.pl", DOMAIN)
    write("in/parts/helper.pl", HELPER)
    return lambda text: write("in/e.toml", SWEEP + text)


def rows(folder):
    with (folder / "results.csv").open(encoding="utf-8-sig", newline="") as stream:
        return list(csv.DictReader(stream))


def results(folder):
    files = [folder / "results.csv", *folder.glob("models/*")]
    return {path.name: path.read_bytes() for path in files}


def written_at(folder):
    return {path.name: path.stat().st_mtime_ns for path in folder.glob("runs/*.json")}


@pytest.mark.parametrize("name", BUILT_IN["experiment"])
def test_built_in_experiments_are_valid(name):
    assert len(read_experiment(name).runs) >= 25


def test_a_sweep_has_a_row_a_run_and_resumes(sweep, write, tmp_path):
    write("in/t.pl", "heads(coin(heads)).\ntest(heads(+state)).")
    experiment = sweep('cost = [0.1, 1]\ntests = [[], ["t.pl"]]\n')
    out = tmp_path / "out"
    csrl.run(experiment, out)
    found = rows(out)
    assert [(row["cost"], row["tests"], row["level_1"]) for row in found] == [
        ("0.1", "", "1"),
        ("0.1", "t.pl", "1"),
        ("1.0", "", "0"),
        ("1.0", "t.pl", "0"),
    ]
    assert float(found[0]["net_return"]) == pytest.approx(0.8)
    assert csrl.Model.load(out / found[0]["model"]).cost == 0.1
    assert (
        Path(found[0]["model"]).with_suffix(".html").as_posix() in (out / "report.html").read_text()
    )
    assert (out / "figures/success-against-units.svg").read_text().startswith("<svg")

    before = written_at(out)
    write("in/t.pl", "tails(coin(tails)).\ntest(tails(+state)).")
    csrl.run(experiment, out)
    after = written_at(out)
    assert before.items() <= after.items()
    assert len(after) == 6  # only the two runs that use t.pl ran again


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("cots = 1", "no key cots. Did you mean cost"),
        ("[set]\nmod = 'calm'", "no setting mod.*Did you mean mood"),
        ("[test_set]\nmod = 'calm'", "no setting mod"),
        ("cost = [1, -1]", "cost must be"),
        ("cost = []", "empty list"),
        ("discount = 2", "discount cannot be 2"),
        ("budget = 5", "budget does not apply"),
        ("learner = 'drect'", "Did you mean direct"),
        ("tests = ['absent.pl']", "no tests file absent.pl"),
        ("seeds = 1_000_000_000", "more than 100,000 runs"),
        ("seeds = 0", "seeds must be"),
        ("cost = \n", "line 4"),
    ],
)
def test_a_bad_experiment_is_refused_before_anything_runs(sweep, tmp_path, text, message):
    with pytest.raises(csrl.CsrlError, match=message):
        csrl.run(sweep(text), tmp_path / "out")
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("text", "overrides", "expected"),
    [
        ("[[tg]]\ndiscount = 0.5\n[[tg]]", {}, [({"discount": 0.5}, {}), ({"discount": None}, {})]),
        ("[[tg]]\nset.a = 1\n[[tg]]\nset.a = 2", {}, [({"a": n}, {"a": str(n)}) for n in (1, 2)]),
        ("[[tg]]\n[[tg]]", {}, [({}, {})]),
        (
            "set = {a = 1, b = 5}\n[tg]\nset = [{a = 2}, {}]",
            {},
            [({"set": "a=2"}, {"a": "2", "b": "5"}), ({"set": ""}, {"a": "1", "b": "5"})],
        ),
        ("set = [{a = 2}, {a = 3}]", {"set": {"a": "7"}}, [({"set": "a=7"}, {"a": "7"})]),
    ],
)
def test_labels_tell_runs_apart_and_say_what_ran(sweep, text, overrides, expected):
    runs = read_experiment(sweep(text), **overrides).runs
    common = {"learner": "tg", "cost": None}
    assert [(run.labels, run.recipe.settings) for run in runs] == [
        (common | labels, settings) for labels, settings in expected
    ]


def test_a_crash_stops_no_other_run_and_formulas_stay_text(cli, sweep, tmp_path):
    experiment = sweep("[set]\nmood = ['crash', '=', \"'été'\"]")
    done = cli("run", experiment, "-o", "out", status=1)
    assert "mood=crash, seed=0 failed" in done.stderr
    assert [row["mood"] for row in rows(tmp_path / "out")] == ["'=", "'été'"]


def test_a_run_that_fails_or_crashes_stops_none_that_shares_its_model(sweep, write, tmp_path):
    write(
        "in/d.pl",
        """
        :- setting(mood, atom, calm, '').
        initial_state(s) :- setting(mood, crash),
            current_prolog_flag(pid, P), process_kill(P, kill).
        initial_state(s) :- \\+ setting(mood, fail).
        legal_action(s, go). transition(s, go, done, 1).
        """,
    )
    done = csrl.run(sweep("[test_set]\nmood = ['fail', 'calm', 'crash', 'glad']"), tmp_path / "out")
    assert [row["test_set.mood"] for row in done.rows] == ["calm", "glad"]
    assert [text.split(", ")[1] for text in done.failures] == [
        "test_set.mood=fail",
        "test_set.mood=crash",
    ]
    assert len(list(tmp_path.glob("out/models/*.json"))) == 1


def test_a_damaged_file_is_made_again_and_a_newer_one_is_left_alone(sweep, tmp_path):
    experiment, out = sweep("seeds = 2"), tmp_path / "out"
    first, second = (out / row["model"] for row in csrl.run(experiment, out).rows)
    whole, before = results(out), written_at(out)
    first.write_text(first.read_text()[:100])
    csrl.run(experiment, out)
    assert results(out) == whole
    assert len(before.items() & written_at(out).items()) == 1

    newer = second.read_text().replace('"format_version": 1', '"format_version": 99')
    second.write_text(newer)
    with pytest.raises(csrl.CsrlError, match="format version 99"):
        csrl.run(experiment, out)
    assert second.read_text() == newer


@pytest.mark.parametrize("name", ["coin", "connect4"])
def test_a_folder_of_the_first_release_resumes_with_nothing_to_do(tmp_path, caplog, name):
    """If an edit of a built-in file fails this and changes no result, see EQUIVALENT."""
    shutil.copytree(ROOT / "tests/released/1" / name, tmp_path, dirs_exist_ok=True)
    out = tmp_path / "out"
    saved, before = results(out), written_at(out)
    csrl.run(tmp_path / "sweep.toml", out)
    assert written_at(out) == before
    assert saved.items() < results(out).items()  # the models' pages are new
    assert "runs made by csrl 0.1.0 were kept" in caplog.text


def test_a_rival_may_give_numpy_numbers_but_no_text_for_one(sweep, write, tmp_path, monkeypatch):
    rival = "import numpy\ndef measure(net, **_): return {'net_return': net or numpy.mean([1, 2])}"
    monkeypatch.syspath_prepend(write("lib/mine.py", rival).parent)
    text = "[[rival]]\nname = 'mine'\nfunction = 'mine:measure'\noptions.net = [0, 'n/a']"
    done = csrl.run(sweep(text), tmp_path / "out")
    assert done.rows[-1]["net_return"] == 1.5
    (failure,) = done.failures
    assert "gave 'n/a' for net_return" in failure


def have_ended(processes):
    psutil.wait_procs(processes, timeout=10)
    return not [p for p in processes if p.is_running() and p.status() != psutil.STATUS_ZOMBIE]


@pytest.mark.parametrize("blow", ["interrupt", "kill the main process", "kill a worker"])
def test_a_disturbed_sweep_resumes_to_the_same_results(cli, sweep, write, tmp_path, blow):
    patient = "inference_limit = 1_000_000_000\n"
    experiment, hold = sweep(patient + "[set]\nmood = ['calm', 'slow']"), write("hold", "")
    command = [*COMMAND, "run", experiment, "-o", "out", "--jobs", "1"]
    with subprocess.Popen(command, cwd=tmp_path, stderr=subprocess.PIPE, text=True) as main:
        engine = int(next(line for line in main.stderr if line.startswith("engine")).split()[1])
        worker = psutil.Process(engine).ppid()
        assert "another csrl run" in cli("run", experiment, "-o", "out", status=1).stderr
        helpers = [psutil.Process(worker), psutil.Process(engine)]
        victim = worker if blow == "kill a worker" else main.pid
        os.kill(victim, signal.SIGINT if blow == "interrupt" else signal.SIGKILL)
        main.stderr.read()  # ends when every process that shares the pipe has gone
    assert main.returncode == {"interrupt": 130, "kill a worker": 1}.get(blow, -9)
    assert have_ended(helpers)
    finished = written_at(tmp_path / "out")
    assert len(finished) == 1
    hold.unlink()
    cli("run", experiment, "-o", "out")
    assert finished.items() < written_at(tmp_path / "out").items()
    csrl.run(experiment, tmp_path / "calm", jobs=2)
    assert results(tmp_path / "out") == results(tmp_path / "calm")


def test_a_full_disk_leaves_no_half_written_file(cli, sweep, tmp_path):
    experiment = sweep("")
    done = subprocess.run(
        [*COMMAND, "run", experiment, "-o", "out"],
        cwd=tmp_path,
        capture_output=True,
        text=True,
        env={**os.environ, "PYTHONDONTWRITEBYTECODE": "1"},
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000)),
    )
    assert (done.returncode, "cannot write" in done.stderr) == (1, True)
    assert [path.name for path in (tmp_path / "out").rglob("*") if path.is_file()] in (
        [],
        [".lock"],
    )
    cli("run", experiment, "-o", "out")
    assert len(rows(tmp_path / "out")) == 1


@pytest.fixture
def cluster(tmp_path_factory):
    """A real scheduler and worker on loopback, in a folder of their own."""
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    address, dask = f"tcp://127.0.0.1:{port}", [sys.executable, "-m", "dask"]
    quiet = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    commands = [
        [*dask, "scheduler", "--port", str(port), *quiet],
        [*dask, "worker", address, "--nthreads", "2", "--no-nanny", *quiet],
    ]
    home = tmp_path_factory.mktemp("cluster")
    with (home / "log").open("w") as log:
        processes = [subprocess.Popen(c, cwd=home, stderr=log) for c in commands]
    for _ in range(600):
        with socket.socket() as probe:
            if probe.connect_ex(("127.0.0.1", port)) == 0:
                break
        time.sleep(0.1)
    yield address, home, processes[0]
    for process in processes:
        process.kill()
        process.wait()


def test_dask_gives_the_same_results_from_copies_of_the_files(cli, sweep, write, tmp_path, cluster):
    scheduler, home, _ = cluster
    # The marker is not a file that loading reads, so a worker's copy of the folder lacks it.
    spy = ":- prolog_load_context(directory, D), directory_file_path(D, marker, F),"
    spy += " ( exists_file(F) -> true ; open(seen_by_worker, write, S), close(S) )."
    write("in/parts/helper.pl", HELPER + spy)
    write("in/parts/marker", "")
    experiment = sweep("seeds = 2\ncost = [0.1, 1.0]")
    cli("run", experiment, "-o", "local", "--jobs", 1)
    assert not (home / "seen_by_worker").exists()
    cli("run", experiment, "-o", "remote", "--scheduler", scheduler)
    assert (home / "seen_by_worker").exists()
    assert results(tmp_path / "local") == results(tmp_path / "remote")


@pytest.mark.parametrize("blow", ["interrupt", "kill the main process", "kill the scheduler"])
def test_a_cluster_stops_the_runs_that_nobody_waits_for(sweep, tmp_path, cluster, blow):
    address, home, scheduler = cluster
    (home / "hold").touch()
    experiment = sweep("inference_limit = 1_000_000_000\n[set]\nmood = 'slow'")
    command = [*COMMAND, "run", experiment, "--scheduler", address]
    with subprocess.Popen(command, cwd=tmp_path, stderr=subprocess.PIPE, text=True) as main:
        while not (found := re.search(r"^engine (\d+)$", (home / "log").read_text(), re.MULTILINE)):
            assert main.poll() is None
            time.sleep(0.1)
        engine = psutil.Process(int(found[1]))
        helpers = [engine, engine.parent()]
        victim = scheduler if blow == "kill the scheduler" else main
        victim.send_signal(signal.SIGINT if blow == "interrupt" else signal.SIGKILL)
        said = main.stderr.read()
    assert have_ended(helpers)
    assert ("lost the Dask scheduler" in said) == (victim is scheduler)
    assert "Traceback" not in said


def test_rivals_play_the_domains_opponent(write, tmp_path):
    experiment = """
        domain = "connect4"
        episodes = 1
        test_episodes = 30
        timed = true
        [[rival]]
        name = "search"
        policy = "search3"
        [[rival]]
        name = "MCTS"
        function = "csrl.experiments.rivals.mcts:measure"
        options = { simulations = 200 }
        [[rival]]
        name = "TD-leaf"
        function = "csrl.experiments.rivals.td_leaf:measure"
        options = { plies = 2, games = 200 }
    """
    untrained, *rivals = csrl.run(write("e.toml", experiment), tmp_path / "out").rows
    assert [row["learner"] for row in rivals] == ["search", "MCTS", "TD-leaf"]
    assert untrained["success_rate"] < 0.2 < 0.5 < min(row["success_rate"] for row in rivals)
    assert all(row["seconds_per_decision"] > 0 for row in rivals)
