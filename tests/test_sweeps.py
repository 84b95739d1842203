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

import numpy as np
import psutil
import pytest
from conftest import COMMAND, DOMAINS, ROOT

import csrl
from csrl.domains.library import BUILT_IN
from csrl.sweeps.plan import read_experiment
from csrl.sweeps.summary import Group, summary_table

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
TG = SWEEP + 'learner = "tg"\n'
RIVAL = "[[rival]]\nname = 'mine'\nfunction = "
# The reward is in a file, which is read when it is first needed.
PAID = """
:- setting(data, atom, pay, '').
:- prolog_load_context(directory, Folder), assertz(folder(Folder)).
:- table pay/1.
pay(R) :- folder(Folder), setting(data, Name), directory_file_path(Folder, Name, File),
    see(File), read(R), seen.
initial_state(s). legal_action(s, go). transition(s, go, done, R) :- pay(R).
"""


@pytest.fixture
def sweep(write):
    write("in/d.pl", DOMAIN)
    write("in/parts/helper.pl", HELPER)
    return lambda text: write("in/e.toml", (SWEEP if text.startswith("learner") else TG) + text)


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
    assert len(read_experiment(name).runs) >= 12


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
        ("cost = \n", "line 5"),
        (RIVAL + "'jsn:dumps'", "rival mine: cannot import .*No module named 'jsn'"),
        (RIVAL + "'json:dums'", "cannot import .*Did you mean dumps"),
        (RIVAL + "'json'", "json is not a function"),
        (RIVAL + "'csrl.experiments.rivals.rover:measure'\noptions.sensin = 1", "'sensing'"),
        ("reference = [{cots = 1, paper = 2}]", "reference 1 has cots.*Did you mean cost"),
        ("reference = [{learner = 'gt', paper = 2}]", "learner = 'gt', and no run has that"),
        ("cost = [1, 2]\nreference = [{cost = 3, paper = 2}]", "cost = 3, and no run has that"),
        ("[tg]\nepisodes = [5, 6]\n[[reference]]\nepisodes = 5", "mean training_episodes"),
        ("cost = [1, 2]\nreference = [{c = 1, x = 2}, {c = 2, x = 3}]", "1 and 2 both give c"),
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
        ("set = [{a = 2}, {a = 3}]", {"set": {"a": "7"}}, [({"set": "a=7", "a": "7"}, {"a": "7"})]),
        ("set.a = [1, 2]", {"set": {"a": "7"}}, [({"a": "7"}, {"a": "7"})]),
        ("tests = 'd.pl'", {"tests": ["threats"]}, [({"tests": "d.pl+threats"}, {})]),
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


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def returns(experiment, out):
    return [row["net_return"] for row in csrl.run(experiment, out).rows]


@pytest.mark.parametrize("name", ["connect4", "parts"])
def test_an_earlier_release_is_run_again_and_its_work_is_kept(tmp_path, name):
    shutil.copytree(ROOT / "tests/released/1" / name, tmp_path, dirs_exist_ok=True)
    out = tmp_path / "out"
    earlier, table = rows(out), (out / "results.csv").read_bytes()
    saved = contents(out / "runs") | contents(out / "models")
    experiment = tmp_path / "sweep.toml"
    experiment.write_text('learner = "tg"\n' + experiment.read_text())  # the default then
    done = csrl.run(experiment, out)
    assert len(done.rows) == len(earlier)
    assert not {row["model"] for row in rows(out)} & {row["model"] for row in earlier}
    assert saved.items() < contents(out).items()
    assert len(done.folder.records()) == 2 * len(earlier)
    assert (out / "earlier/results-1.csv").read_bytes() == table


def test_a_name_follows_versions_and_given_options_alone(sweep, monkeypatch):
    from csrl.learners.options import LEARNERS, TGOptions
    from csrl.sweeps.inputs import key_runs
    from csrl.sweeps.versions import VERSIONS

    experiment = sweep("learner = ['tg', 'direct']")

    def keys():
        return [each.key for each in key_runs(read_experiment(experiment).runs)[0]]

    class Later(TGOptions, frozen=True):
        depth: int = 3

    assert set(VERSIONS) == {*LEARNERS, "evaluation"}
    tg, direct = keys()
    monkeypatch.setitem(LEARNERS, "tg", Later)
    monkeypatch.setitem(VERSIONS, "direct", 0)
    assert [key in (tg, direct) for key in keys()] == [True, False]
    monkeypatch.setitem(VERSIONS, "evaluation", 0)
    assert tg not in keys()


def test_a_worker_with_another_version_adds_no_row(sweep, tmp_path, monkeypatch):
    from csrl.sweeps.versions import VERSIONS

    monkeypatch.setitem(VERSIONS, "tg", 0)
    done = csrl.run(sweep(""), tmp_path / "out")
    assert "another version of csrl" in done.failures[0]
    assert not done.rows and not list(tmp_path.glob("out/models/*"))


def test_data_read_on_first_use_is_an_input(sweep, write, tmp_path):
    write("in/d.pl", PAID), write("in/pay", "1."), write("in/held_out", "5.")
    experiment, out = sweep("[test_set]\ndata = ['pay', 'held_out']"), tmp_path / "out"
    assert returns(experiment, out) == [1, 5]
    first = written_at(out)

    write("in/held_out", "6.")
    assert returns(experiment, out) == [1, 6]
    assert (len(written_at(out)), len(list(out.glob("models/*.json")))) == (3, 1)

    write("in/pay", "2.")  # the model learned from this, so the held-out run is stale too
    assert returns(experiment, out) == [2, 6]
    assert (len(written_at(out)), len(list(out.glob("models/*.json")))) == (5, 2)

    write("in/pay", "1."), write("in/held_out", "5.")
    assert returns(experiment, out) == [1, 5]
    assert first.items() < written_at(out).items()

    shutil.copytree(tmp_path / "in", tmp_path / "copy")
    write("copy/pay", "3.")
    assert returns(tmp_path / "copy/e.toml", out) == [3, 5]


def test_data_that_changes_under_a_run_fails_it(sweep, write, tmp_path):
    edit = "seen, open(File, append, S), nl(S), close(S)."
    write("in/d.pl", PAID.replace("seen.", edit)), write("in/pay", "1.")
    done = csrl.run(sweep(""), tmp_path / "out")
    assert not done.rows
    assert "pay changed while the experiment ran" in done.failures[0]


def test_a_rivals_code_and_data_are_inputs(sweep, write, tmp_path, monkeypatch):
    code = """
import early, pathlib
def measure(**_):
    import late
    data = int(pathlib.Path(__file__).with_name('data').read_text())
    return {'net_return': early.N + late.N + data}
"""
    monkeypatch.syspath_prepend(write("lib/mine.py", code).parent)
    write("lib/early.py", "N = 1"), write("lib/late.py", "N = 2"), write("lib/data", "3")
    experiment, out = sweep(RIVAL + "'mine:measure'"), tmp_path / "out"
    assert returns(experiment, out)[1] == 6
    for name, text, expected in [
        ("early.py", "N = 10", 15),
        ("late.py", "N = 20", 33),
        ("data", "30", 60),
        ("unused.py", "", 60),
    ]:
        write(f"lib/{name}", text)
        assert returns(experiment, out)[1] == expected
    assert len(written_at(out)) == 5


def test_every_output_shows_an_override(cli, sweep, tmp_path):
    shown = cli("run", sweep(""), "-o", "out", "--set", "mood=glad").stdout
    assert "--set mood=glad" in shown
    assert "--set mood=glad" in (tmp_path / "out/report.html").read_text()
    assert rows(tmp_path / "out")[0]["mood"] == "glad"


def test_one_run_asked_for_twice_is_one_seed(sweep, tmp_path):
    experiment = sweep("seeds = [0]\n[[tg]]\ncost = 0.1\n[[tg]]")
    (group,) = csrl.run(experiment, tmp_path / "out", seed=np.int64(3)).groups
    assert [row["seed"] for row in group.rows] == [3]


@pytest.mark.parametrize("wrong", [{"seed": None}, {"jobs": 1.5}, {"progress": 1}, {"sett": {}}])
def test_a_wrong_argument_is_refused_before_anything_runs(sweep, tmp_path, wrong):
    with pytest.raises(csrl.CsrlError, match=next(iter(wrong))):
        csrl.run(sweep(""), tmp_path / "out", **wrong)
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("share", [0, 0.25])
def test_the_table_shows_references_and_any_episodes_cut_off(share):
    group = Group({"cost": 1.0}, [{"net_return": 0.0, "cut_off": share}])
    header, (row,) = summary_table([group], [{"cost": 1, "paper": 7}, {"cost": 2, "paper": 8}])
    shown = dict(zip(header, row, strict=True))
    assert (shown.get("% cut off"), shown["paper"]) == ("25" if share else None, "7")


@pytest.mark.parametrize("earlier", [False, True])
@pytest.mark.parametrize(
    "name", ["results.csv", "report.html", "figures/success-against-time.svg", ".lock"]
)
def test_a_users_file_in_the_folder_is_refused_first(sweep, write, tmp_path, name, earlier):
    out = tmp_path / "out"
    if earlier:
        shutil.copytree(ROOT / "tests/released/1/parts/out", out)
    write("out/.lock", ""), write(f"out/{name}", "learner,cost,seed,model\nmine,1,0,\n")
    before = contents(out)
    with pytest.raises(csrl.CsrlError, match=f"{name} was not written by csrl"):
        csrl.run(sweep(""), out)
    assert before.items() >= contents(out).items()
    assert (out / name).read_bytes() == before[out / name]


def test_only_unedited_output_is_replaced_and_never_an_input(sweep, write, tmp_path):
    experiment, out = sweep(""), tmp_path / "out"
    drafts = [write("out/.my_own_notes.draft", ""), write("out/mine/.0123456789ab.draft", "")]
    csrl.run(experiment, out)
    shutil.rmtree(out / "runs")
    csrl.run(experiment, out)
    assert all(path.exists() for path in drafts)
    assert not (out / "earlier").exists()

    write("in/d.pl", DOMAIN + f":- open('{out}/results.csv', read, S), close(S).")
    with pytest.raises(csrl.CsrlError, match=r"results\.csv is an input"):
        csrl.run(experiment, out)
    write("in/d.pl", DOMAIN + "% changed")
    write("out/report.html", (out / "report.html").read_text() + "My notes.")
    with pytest.raises(csrl.CsrlError, match=r"report\.html .* was edited since"):
        csrl.run(experiment, out)
    assert len(written_at(out)) == 1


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


@pytest.mark.parametrize(
    "blow",
    [
        "interrupt",
        *(f"kill {what}" for what in ("the main process", "a worker")),
    ],
)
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

    write("in/d.pl", PAID), write("in/pay", "1.")
    (failure,) = csrl.run(sweep(""), tmp_path / "late", scheduler=scheduler).failures
    assert "Read data in a directive" in failure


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
        learner = "tg"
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
