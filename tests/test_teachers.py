"""Teachers: what is learned from them, what asking costs, and that a bad one loses nothing."""

import json
import random
import signal
import time

import gymnasium
import numpy as np
import psutil
import pytest
from conftest import ROOT, exported

import csrl

# A safe opens only for six right digits in a row, so random play meets no reward.
SAFE = """
horizon(6).
initial_state(safe([A, B, C, D, E, F], Noise)) :-
    maplist(random_between(0, 9), [A, B, C, D, E, F]), random(Noise).
legal_action(safe([_|_], _), press(Digit)) :- between(0, 9, Digit).
transition(safe([Digit|Rest], Noise), press(Digit), safe(Rest, Noise), Reward) :-
    !, ( Rest == [] -> Reward = 1 ; Reward = 0 ).
transition(_, _, safe([], 0), 0).
action(press(digit)).
clicks(safe([Digit|_], _), Digit).
test(clicks(+state, +digit)).
"""
# The free test tells the easy cases, whose answer is always left.
DOORS = """
initial_state(doors(Kind, Prize)) :-
    random_member(Kind-Prize, [easy-left, easy-left, hard-left, hard-right]).
legal_action(doors(_, _), Door) :- member(Door, [left, right]).
transition(doors(_, Prize), Door, done, Reward) :- ( Door == Prize -> Reward = 1 ; Reward = 0 ).
action(left). action(right).
easy(doors(easy, _)).
test(easy(+state)).
"""
ORACLE = "oracle(doors(_, Prize), Prize). teacher(oracle(+state, -action), [cost(1)])."
QUICK = {"steps": 30_000, "jobs": 1}


def rules_of(model):
    lines = (line.partition("%")[0].strip() for line in csrl.show(model).splitlines())
    return [line.partition(". ")[2] for line in lines if line[:1].isdigit()]


def balance(observation):
    return int(observation[2] + 0.5 * observation[3] > 0)


@pytest.mark.parametrize("language", ["python", "prolog"])
def test_a_free_teacher_shows_what_returns_cannot_and_is_not_needed_later(cli, write, language):
    name, text = {
        "python": ("t.py", "import csrl\n@csrl.teacher\ndef thief(s): return 'press', s[1][0]"),
        "prolog": ("t.pl", "thief(safe([D|_], _), press(D)). teacher(thief(+state, -action), [])."),
    }[language]
    safe, teacher = write("safe.pl", SAFE), write(name, text)
    trained = cli("train", safe, "--tests", teacher, "--steps", 5000, "-o", "m.json", "--json")
    assert json.loads(trained.stdout)["teacher_calls"]["thief"] > 0
    assert "Training called thief" in trained.stderr
    teacher.unlink()
    seen = cli("evaluate", "m.json", "--domain", safe, "--episodes", 50, "--json")
    assert json.loads(seen.stdout)["net_return"] == 1
    assert "thief" not in cli("show", "m.json", "--format", "python").stdout


@pytest.mark.parametrize(
    ("cost", "net", "asked"), [(0, 1, None), (0.2, 0.9, 0.5), (0.7, 0.75, 0), (50, 0.75, 0)]
)
def test_it_asks_where_that_pays(write, cost, net, asked):
    with csrl.Domain(write("d.pl", DOORS), write("t.pl", ORACLE)) as domain:
        model = csrl.train(domain, cost=cost, **QUICK)
        seen = csrl.evaluate(domain, model, episodes=3000)
    assert seen.net_return == pytest.approx(net, abs=0.03)
    assert model.training.teacher_calls == {"oracle": 3}
    if asked is not None:
        share = seen.usage()["tests"].get("oracle", {}).get("share_of_decisions", 0)
        assert share == pytest.approx(asked, abs=0.03)
        assert any(rule.startswith("ask oracle [1 unit]") for rule in rules_of(model)) == (
            asked > 0
        )


def test_an_asking_list_is_explained_revised_and_kept_within_a_budget(cli, write):
    files = "--domain", write("d.pl", DOORS), "--tests", write("t.pl", ORACLE)
    rules = write("r.pl", "policy(S, left) :- easy(S). policy(S, A) :- oracle(S, A).")
    assert " 2. ask oracle [1 unit]" in cli("show", rules, *files).stdout
    told = json.loads(cli("explain", rules, "doors(hard,right)", *files, "--json").stdout)
    assert (told["action"], told["units"], told["steps"][-1]["found"]) == ("right", 1, ["right"])
    poor = json.loads(cli("evaluate", rules, *files, "--budget", 0.5, "--json").stdout)
    assert poor["units_per_decision"] == 0
    for cost, asks in (0.1, True), (0.9, False):
        cli("revise", rules, *files, "--cost", cost, "--steps", 20_000, "-o", f"{asks}.json")
        assert ("ask oracle" in cli("show", f"{asks}.json").stdout) == asks
    again = write("e.pl", cli("show", "True.json", "--format", "prolog").stdout)
    assert "ask oracle" in cli("show", again, *files).stdout
    assert "asks the teacher oracle" in cli("evaluate", "True.json", *files[:2], status=1).stderr
    cli("evaluate", "False.json", *files[:2])


def test_a_sweep_over_cost_asks_only_at_the_low_one(cli, write):
    write("d.pl", DOORS), write("t.pl", ORACLE)
    text = 'domain = "d.pl"\ntests = ["t.pl"]\ncost = [0.1, 0.9]\nseeds = 1\nsteps = 20000'
    rows = map(json.loads, cli("run", write("s.toml", text), "--json").stdout.splitlines())
    assert {row["cost"]: row["units_per_decision"] > 0 for row in rows} == {0.1: True, 0.9: False}


@pytest.mark.parametrize("door", ["environment", "prolog"])
def test_the_bill_is_the_count_of_real_calls(write, door):
    calls = []
    source, choose = {
        "environment": ("gym:CartPole-v1", balance),
        "prolog": (write("d.pl", DOORS), lambda state: state[2]),
    }[door]
    teacher = csrl.teacher(lambda seen: calls.append(0) or choose(seen), name="expert", cost=2)
    rules = write("r.pl", "policy(S, A) :- expert(S, A).")
    model, domain = csrl.open_model(rules, source, teacher)
    with domain:
        seen = csrl.evaluate(domain, model, episodes=3)
    assert seen.units == 2 * len(calls) == 2 * seen.decisions


@pytest.mark.parametrize("jobs", [1, 2])
def test_training_asks_about_a_state_once_and_keeps_to_its_cap(jobs):
    asked = []

    @csrl.teacher(cost=1)
    def expert(observation):
        asked.append(observation.tobytes())
        return balance(observation)

    with csrl.Domain("gym:CartPole-v1", expert) as domain:
        model = csrl.train(domain, cost=0.01, steps=60_000, teacher_calls=3000, jobs=jobs)
        assert len(asked) == len(set(asked)) == model.training.teacher_calls["expert"] <= 3000
        assert csrl.evaluate(domain, model, episodes=10).net_return > 400


def test_a_teacher_that_acts_at_random_holds_nothing_down(write):
    teacher = csrl.teacher(lambda _: random.choice(["left", "right"]), name="dice")
    with csrl.Domain(write("d.pl", DOORS), teacher) as domain:
        model = csrl.train(domain, **QUICK)
        assert domain.explain(model, "doors(easy,left)").action == "left"


def test_the_list_passes_a_poor_teacher():
    with csrl.Domain("gym:CartPole-v1", csrl.teacher(lambda s: int(s[2] > 0), name="t")) as domain:
        model = csrl.train(domain, steps=200_000, jobs=1)
        assert csrl.evaluate(domain, model, episodes=10).net_return > 150  # the teacher earns 42


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        (lambda: 1 / 0, "raised ZeroDivisionError"),
        (lambda: time.sleep(30), "gave no answer within 0.5 s"),
        (lambda: 7, "gave 7, which is no legal action"),
        (lambda: None, "gave None, which is no legal action"),
    ],
)
def test_a_bad_teacher_is_named_and_the_list_so_far_is_kept(fault, cause):
    calls = []

    @csrl.teacher(seconds=0.5)
    def expert(observation):
        calls.append(0)
        return fault() if len(calls) > 2600 else balance(observation)

    named = pytest.raises(csrl.TeacherError, match=rf"teacher expert {cause}.*observation was \[")
    with csrl.Domain("gym:CartPole-v1", expert) as domain, named as caught:
        csrl.train(domain, **QUICK)
    assert caught.value.model.training.measured.net_return > 40


@pytest.mark.parametrize(
    ("body", "cause"),
    [("Door = up", "gave up, which is no legal"), ("atom_length(_, Door)", "raised an error")],
)
def test_a_bad_teacher_in_prolog_is_named_with_its_line_and_the_state(cli, write, body, cause):
    teacher = write("t.pl", f"\nteacher(oracle(+state, -action), []). oracle(_, Door) :- {body}.")
    said = cli("train", write("d.pl", DOORS), "--tests", teacher, "-o", "m.json", status=1).stderr
    assert f"t.pl:2: teacher oracle {cause}" in said and "oracle(doors(" in said


def test_the_command_saves_the_list_before_it_reports_a_fault(cli, write):
    text = """import csrl
calls = []
@csrl.teacher
def expert(seen):
    calls.append(0)
    assert len(calls) < 2600, "out of credit"
    return int(seen[2] + seen[3] > 0)"""
    options = "--tests", write("t.py", text), "--steps", 30_000, "-o", "m.json"
    assert "out of credit" in cli("train", "gym:CartPole-v1", *options, status=1).stderr
    assert json.loads(cli("evaluate", "m.json", "--episodes", 5, "--json").stdout)["return"] > 40


def test_a_value_between_levels_becomes_the_nearest(write):
    def push(_):
        return np.array([1.3], np.float32)

    rules = write("r.pl", "policy(S, A) :- push(S, A).")
    model, domain = csrl.open_model(rules, "gym:Pendulum-v1", csrl.teacher(push, cost=1))
    with domain:
        assert domain.explain(model, "[1, 0, 0]").action == "2.0"
    assert exported(model).act([1, 0, 0], tests={"push": push}).tolist() == [2.0]


def test_a_masked_action_is_a_fault(write):
    class Masked(gymnasium.Wrapper):
        def reset(self, **terms):
            return super().reset(**terms)[0], {"action_mask": [1, 0]}

    rules, teacher = write("r.pl", "policy(S, A) :- t(S, A)."), csrl.teacher(lambda _: 1, name="t")
    model, domain = csrl.open_model(rules, lambda: Masked(gymnasium.make("CartPole-v1")), teacher)
    with domain, pytest.raises(csrl.TeacherError, match="no legal action"):
        csrl.evaluate(domain, model, episodes=1)


def test_a_priced_teacher_reads_nothing_for_nothing():
    refused = pytest.raises(csrl.CsrlError, match="teacher balance depends on the priced reading")
    with csrl.Domain("gym:CartPole-v1", csrl.teacher(balance, cost=1), prices=1) as domain, refused:
        csrl.train(domain, **QUICK)


def test_facts_about_teachers_are_no_declaration(write):
    with csrl.Domain(write("d.pl", DOORS + "teacher(ann, maths). teacher(bob).")) as domain:
        assert not domain.bias.teachers


def test_tg_may_ask_too(write):
    with csrl.Domain(write("d.pl", DOORS), write("t.pl", ORACLE)) as domain:
        model = csrl.train(domain, "tg", cost=0.01)
        assert "if oracle agrees" in csrl.show(model)
        assert csrl.evaluate(domain, model, episodes=100).figures()["return"] == 1


def test_a_table_takes_no_teacher():
    domain = csrl.Domain(ROOT / "examples/clinic.csv", csrl.teacher(balance), target="pneumonia")
    with pytest.raises(csrl.CsrlError, match="takes no teacher"):
        csrl.train(domain)


@pytest.mark.parametrize("classes", [["cat", "dog", "fox", "owl"], [0, 1, 2, 3], ["ham", "spam"]])
def test_a_log_of_two_models_becomes_a_cascade(cli, write, classes):
    draws, lines = random.Random(0), ["small,sure,large,truth"]
    for _ in range(600):
        truth, sure = draws.choice(classes), round(draws.random(), 3)
        lines.append(f"{truth if sure > 0.3 else draws.choice(classes)},{sure},{truth},{truth}")
    prices = "name,price,needs\nsmall,0,a\nsure,0,a\na,1,\nlarge,0,b\nalso,0,b\nb,10,"
    log = write("log.csv", "\n".join(f"{row},{0 if i else 'also'}" for i, row in enumerate(lines)))
    terms = "--target", "truth", "--prices", write("p.csv", prices), "--penalty", 100
    cli("train", log, *terms, "-o", "m.json")
    shown = cli("show", "m.json").stdout
    assert "the value of small" in shown and "the value of large" in shown
    seen = json.loads(cli("evaluate", "m.json", "--domain", log, "--json").stdout)
    assert seen["cost_per_case"] == pytest.approx(1 + 0.3 * 10, abs=0.5)
    answers = [line.split(",")[0] for line in cli("predict", "m.json", log).stdout.splitlines()]
    module = exported(csrl.Model.load(log.with_name("m.json")))
    rows = (dict(zip(lines[0].split(","), line.split(","), strict=True)) for line in lines[1:])
    assert answers[1:] == [module.predict(row) for row in rows]


def test_a_late_signal_of_the_clock_does_not_kill_an_engine_that_waits(write):
    others = set(psutil.Process().children())

    @csrl.teacher(cost=1)
    def expert(state):
        for engine in set(psutil.Process().children()) - others:
            engine.send_signal(signal.SIGUSR2)
        return state[2]

    rules = write("r.pl", "policy(S, A) :- expert(S, A).")
    model, domain = csrl.open_model(rules, write("d.pl", DOORS), expert)
    with domain:
        assert csrl.evaluate(domain, model, episodes=3, jobs=1).figures()["return"] == 1
