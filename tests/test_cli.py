import json
import os
import re
import resource
import signal
import subprocess
import sys

import pytest
from conftest import COMMAND, DOMAINS

import csrl
from csrl.cli import main

NO_PROLOG = {"LIBSWIPL_PATH": "/nowhere/libswipl.so", "SWI_HOME_DIR": "/nowhere"}


@pytest.mark.parametrize("command", main.commands)
def test_help_has_an_example_and_no_formulas(cli, command):
    shown = cli(command, "--help").stdout
    assert f"  csrl {command} " in shown
    assert not any(formula in shown for formula in ("x<", "x>", "<=x"))


def test_help_and_show_need_neither_prolog_nor_numba(cli, tree_file):
    for arguments in (["--help"], ["show", tree_file], ["show", tree_file, "--format", "html"]):
        imports = cli(*arguments, env={**NO_PROLOG, "PYTHONPROFILEIMPORTTIME": "1"}).stderr
        assert "click" in imports
        assert not any(name in imports for name in ("numba", "pyswip"))


def test_without_prolog_commands_say_how_to_install_it(cli):
    assert "apt-get install" in cli("query", "connect4", "-", status=1, env=NO_PROLOG).stderr


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        ("train conect4 -o m.json", 1, "Did you mean connect4?"),
        ("train connect4 -o m.json --cost -1", 2, "--cost"),
        ("train connect4 -o m.json --cost nan", 2, "not a finite number"),
        ("train connect4 -o m.json --episodes 0", 2, "'--episodes': it must be at least 1"),
        ("train connect4 -o m.json --episodes 1.5", 2, "not a whole number"),
        ("train connect4 -o m.json --discount 2", 2, "at most 1"),
        ("train connect4 -o m.json --significance 0", 2, "above 0"),
        ("train connect4 -o m.json --set seat", 2, "NAME=VALUE"),
        ("train connect4 -o m.json --set seat=third", 1, "one of [first,second,random]"),
        ("train rover -o m.json --learner tg --budget 5", 2, "tg learner has no option budget"),
        ("train rover -o m.json --min-examples 50", 2, "Add --learner tg"),
        ("train connect4 -o nowhere/m.json", 1, "no folder nowhere"),
        ("train blocks -o m.json --set blocks=5-3", 1, "2 to 1000 blocks"),
        ("query connect4 48", 1, "not a state"),
        ("show absent.json", 1, "cannot read absent.json"),
        ("show tree.json -o tree.json", 1, "would overwrite"),
        ("evaluate search1", 1, "--domain"),
        ("evaluate tree.json --budget 5", 1, "is a tree"),
        ("explain tree.json 1212121", 1, "no legal action"),
    ],
)
def test_bad_input_gets_one_clear_line(cli, tree_file, arguments, status, message):
    done = cli(*arguments.split(), status=status)
    (line,) = done.stderr.splitlines()
    assert message in line
    assert done.stdout == ""


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda text: text[:500], "not a valid csrl model"),
        (lambda text: "[]", "no format_version"),
        (lambda text: text.replace('"format_version": 1', '"format_version": 99'), "version 99"),
        (lambda text: text.replace('"yes": 1,', '"yes": 0,'), "do not form a tree"),
        (lambda text: text.replace('"cost": 0.0001', '"cost": "low"'), "cost"),
    ],
)
def test_a_damaged_model_is_refused(cli, write, tree_model, damage, message):
    assert message in cli("show", write("m.json", damage(tree_model.to_json())), status=1).stderr


def test_a_model_saved_by_an_editor_opens(cli, write, tree_model):
    edited = write("m.json", "\ufeff" + tree_model.to_json().replace("\n", "\r\n"))
    assert "forcedLose(1)" in cli("show", edited).stdout


def test_a_program_can_drive_a_policy_through_a_pipe(tmp_path, tree_file):
    command = [*COMMAND, "explain", tree_file, "--json"]
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    with subprocess.Popen(command, cwd=tmp_path, text=True, **pipes) as process:
        answers = []
        for state in ("12121", "nonsense", "445566"):
            print(state, file=process.stdin, flush=True)
            answers.append(json.loads(process.stdout.readline()))
        process.stdin.close()
    assert process.returncode == 1
    assert answers[0]["action"] == "1"
    assert answers[0]["units"] == sum(step["units"] for step in answers[0]["steps"]) > 0
    assert list(answers[1]) == ["error"]
    assert answers[2]["action"] in ("3", "7")


def test_a_closed_pipe_is_no_error(tmp_path, tree_file):
    pipeline = f"yes 44 | {sys.executable} -m csrl explain {tree_file} | head -1"
    done = subprocess.run(pipeline, shell=True, cwd=tmp_path, capture_output=True, text=True)
    assert (done.stdout, done.stderr) == (". . . . . . .\n", "")


@pytest.mark.parametrize("goal", ["repeat, catch(sleep(100), _, fail)", "_ is 7 ** 900_000_000"])
def test_ctrl_c_stops_any_goal_and_damages_nothing(write, tmp_path, goal):
    write("t.pl", f"t(_) :- writeln(inside), {goal}.\ntest(t(+state)).")
    model = write("m.json", "precious")
    command = [*COMMAND, "train", DOMAINS / "coin.pl", "--tests", "t.pl", "-o", model]
    with subprocess.Popen(command, cwd=tmp_path, stderr=subprocess.PIPE, text=True) as process:
        assert process.stderr.readline() == "inside\n"
        process.send_signal(signal.SIGINT)
        assert process.stderr.read() == "Interrupted.\n"  # the engine shares this pipe
    assert (process.returncode, model.read_text()) == (130, "precious")


def test_a_failed_write_leaves_the_old_file(write, tmp_path, tree_file):
    page = write("tree.txt", "precious")
    done = subprocess.run(
        [*COMMAND, "show", tree_file, "-o", page],
        cwd=tmp_path,
        capture_output=True,
        text=True,
        env={**os.environ, "PYTHONDONTWRITEBYTECODE": "1"},
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100)),
    )
    assert (done.returncode, page.read_text()) == (1, "precious")
    assert "cannot write" in done.stderr
    assert sorted(path.name for path in tmp_path.iterdir()) == ["tree.json", "tree.txt"]


def test_a_crash_of_prolog_is_an_error(cli, write):
    write("t.pl", "t(_) :- current_prolog_flag(pid, P), process_kill(P, kill).\ntest(t(+state)).")
    done = cli(
        "train", DOMAINS / "coin.pl", "--tests", "t.pl", "--learner=tg", "-o", "m.json", status=1
    )
    assert "stopped unexpectedly" in done.stderr


@pytest.mark.parametrize("seat", ["first", "second"])
def test_play_against_a_model(cli, seat):
    moves = "9\n" + "1\n2\n7\n" * 20
    options = ["--domain", "connect4", "--set", f"seat={seat}", "--seed", 0]
    out = cli("play", "search3", *options, stdin=moves).stdout
    assert out.startswith("csrl plays") == (seat == "first")
    assert "'9' is not a legal move" in out
    assert "forcedWin(3) at 2,401" in out
    assert "csrl wins" in out


def test_play_steps_through_other_domains(cli, write):
    write("p.pl", "policy(S, move(X, Y)) :- floor(Y), clear(S, X).")
    out = cli("play", "p.pl", "--domain", "blocks", "--set", "task=unstack", "--seed", 1).stdout
    assert "goal: unstack" in out
    assert "The episode ends, and is won." in out


def test_show_takes_its_format_from_the_name_of_the_file(cli, tmp_path):
    cli("show", "taxi_rules", "--domain", "taxi", "-o", "page.html")
    cli("show", "taxi_rules", "--domain", "taxi", "-o", "text.html", "--format", "text")
    assert (tmp_path / "page.html").read_text().lower().startswith("<!doctype html")
    assert (tmp_path / "text.html").read_text().startswith("Rule list")


def test_revise_keeps_the_cost_unless_given_another(cli, tmp_path):
    cli("train", "rover", "--learner=tg", "--episodes", 5, "--cost", 0.07, "-o", "a.json")
    cli("revise", "a.json", "--steps", 2000, "-o", "b.json")
    assert json.loads((tmp_path / "b.json").read_text())["cost"] == 0.07


@pytest.mark.parametrize("name", ["plant.py", "gym:Plant-v0", "gym:plant.py:Plant-v0"])
def test_a_wrong_name_for_ones_own_environment_gets_the_right_form(write, name):
    write("plant.py", "import gymnasium")
    with pytest.raises(csrl.CsrlError, match="gym:my_env:MyEnv-v0"):
        csrl.train(csrl.Domain(name))


def test_verbose_says_where_the_time_went_and_taken_at_is_found_on_request(cli, tmp_path):
    common = ["train", "rover", "--cost", "0.2", "--steps", "100000", "--jobs", "1", "-o"]
    plain, full = tmp_path / "plain.json", tmp_path / "full.json"
    quiet, loud = cli(*common, plain), cli(*common, full, "--verbose", "--taken-at")
    assert "in all" not in quiet.stderr
    *phases, total = re.findall(r"^ +([\d.]+) s .{4}  (.*)", loud.stderr, re.MULTILINE)
    assert "growing the graph" in dict(map(reversed, phases))
    assert sum(float(each) for each, _ in phases) == pytest.approx(float(total[0]), abs=0.7)
    without, found = (csrl.Model.load(each).policy for each in (plain, full))
    assert without.choices() == found.choices()
    assert [any(r.taken_at for r in each.refused) for each in (without, found)] == [False, True]
    assert "--taken-at" in cli("show", plain, "--refused").stdout
    assert "--taken-at" not in cli("show", full, "--refused").stdout
