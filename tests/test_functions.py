"""Python functions as tests, and the Python API around a model."""

import itertools
import json

import nbclient
import nbformat
import numpy as np
import pytest
from conftest import DOMAINS, ROOT
from environments import Doors

import csrl

COIN = """
initial_state(toss(Side, [1, 0.5])) :- random_member(Side, [heads, tails]).
legal_action(toss(_, _), call(Side)) :- member(Side, [heads, tails]).
transition(toss(Side, _), call(Called), over, Reward) :-
    ( Side == Called -> Reward = 1 ; Reward = 0 ).
"""
PEEK = """
import csrl

@csrl.test(cost=0.1)
def matches(state, action):
    assert state[0] == "toss" and state[2] == [1, 0.5]
    return action == ("call", state[1])
"""


@pytest.mark.parametrize(("cost", "net", "calls"), [(0.1, 2.7, 3), (0.8, 1.5, 0)])
def test_a_function_is_bought_where_it_pays_and_run_once_for_each_charge(cost, net, calls):
    count = itertools.count()

    @csrl.test(cost=1)
    def sign(observation):
        next(count)
        return observation["sign"] + 0.5

    with csrl.Domain(Doors, [sign], prices={"noise_0": 0}) as domain:
        model = csrl.train(domain, cost=cost, steps=20_000)
        before = next(count)
        seen = csrl.evaluate(domain, model, episodes=300)
    assert seen.net_return == pytest.approx(net, abs=0.15)
    assert next(count) - before - 1 == seen.units == 300 * calls


def test_a_function_pays_the_fees_of_the_readings_that_it_uses(write):
    prices = write("p.csv", "name,price,needs\nsign,1,power\npower,5,\n")
    look = csrl.test(lambda seen: seen["sign"] == 1, uses=["sign"], name="look")
    rules = write("r.pl", "policy(S, 6) :- look(S).")
    model, domain = csrl.open_model(rules, Doors, look, {"prices": prices})
    with domain, domain.borrow() as own:
        assert csrl.evaluate(domain, model, episodes=2).units_per_decision == 6
        assert own.play(model.policy, 0, 1).outcomes[0, 3] == 3 * 6


def test_a_file_of_functions_on_a_prolog_domain(cli, write):
    files = [write("coin.pl", COIN), "--tests", write("peek.py", PEEK)]
    cli("train", *files, "--steps", 5000, "-o", "m.json")
    assert "--tests peek.py" in cli("evaluate", "m.json", "--domain", files[0], status=1).stderr
    figures = json.loads(cli("evaluate", "m.json", "--domain", *files, "--json").stdout)
    assert figures["return"] == 1
    assert figures["net_return"] == pytest.approx(0.85, abs=0.01)  # one call or two


def test_a_function_of_a_tables_paid_columns(write):
    rows = np.random.default_rng(0).integers(1, 30, (200, 2))
    lines = [f"{a},{b},{'yes' if a % 7 == 0 else 'no'}\n" for a, b in rows]
    table = write("t.csv", "a,b,lucky\n" + "".join(lines))
    terms = {"target": "lucky", "prices": 1, "penalty": 100}
    lucky = csrl.test(lambda row: row["a"] % 7 == 0, uses=["a"], name="sevens")
    with csrl.Domain(table, [lucky], **terms) as domain:
        model = csrl.train(domain)
        assert [model.act({"a": a}) for a in (700, 701)] == ["yes", "no"]
    with pytest.raises(csrl.CsrlError, match=r"reads a, so list that column in its uses"):
        csrl.Domain(table, [csrl.test(lambda row: row["a"] > 1, name="t")], **terms).check()


def broken(observation):
    return 1 / (observation["sign"] - 1)


def unsteady(observation, count=itertools.count()):  # noqa: B008
    return next(count) % 3 == 0


def wordy(observation):
    return "high"


@csrl.test(cost=5)
def dear(observation):
    return True


def cheat(observation):
    return dear(observation)


@pytest.mark.parametrize(
    ("tests", "message"),
    [
        ([broken], r"test_functions.py:\d+: test broken raised ZeroDivisionError.*'sign': 1"),
        ([unsteady], r"test_functions.py:\d+: test unsteady changes its answer"),
        ([wordy], "test wordy gave 'high', and not true, false or a number"),
        ([dear, cheat], "test cheat has no cost, but calls the priced test dear"),
        ([lambda observation: True], "a test needs a name"),
        ([dear, csrl.test(broken, name="dear")], "two tests dear"),
        ([csrl.test(lambda _: True, name="t", uses=["sgn"])], "the key sgn has no price"),
    ],
)
def test_faults_name_the_function(tests, message):
    with pytest.raises(csrl.CsrlError, match=message), csrl.Domain(Doors, tests) as domain:
        csrl.train(domain, steps=2000)


@pytest.mark.parametrize(
    ("text", "message"),
    [("x = 1\ndef f(:\n", "mine.py:2: SyntaxError"), ("x = 1", "mine.py declares no test")],
)
def test_faults_in_a_file(write, text, message):
    with pytest.raises(csrl.CsrlError, match=message):
        csrl.Domain(DOMAINS / "coin.pl", write("mine.py", text))


def test_a_model_feels_native(tmp_path, connect4, tree_model):
    assert repr(tree_model).startswith("<Model for connect4: ")
    assert len(repr(tree_model)) < 80
    assert connect4.explain(tree_model, "4455") == connect4.explain(tree_model.policy, "4455")
    assert tree_model.act("112233") == "4"
    seen = csrl.evaluate(connect4, tree_model, episodes=30, progress=True)
    frame = seen.to_frame()
    assert (len(frame), frame["won"].mean()) == (30, seen.success_rate)


def test_a_loaded_model_asks_for_its_functions(tmp_path):
    def sign(observation):
        return observation["sign"] == 1

    with csrl.Domain(Doors, sign, prices={"noise_0": 0}) as domain:
        csrl.train(domain, steps=10_000).save(tmp_path / "m.json")
    model = csrl.Model.load(tmp_path / "m.json")
    assert model.act({"sign": 1}, tests=[sign]) == 6
    with pytest.raises(csrl.CsrlError, match="Give sign in `tests`"):
        model.act({"sign": 1})
    with pytest.raises(csrl.CsrlError, match=r"--tests sign\(\)"):
        csrl.open_model(tmp_path / "m.json", Doors)
    opened, _ = csrl.open_model(tmp_path / "m.json", Doors, sign)
    assert opened.act({"sign": 0, "noise": [0, 0]}) == 5


def test_the_example_notebook(tmp_path):
    notebook = nbformat.read(ROOT / "examples/sorting.ipynb", 4)
    nbclient.execute(notebook, cwd=str(tmp_path))
    outputs = [each for cell in notebook.cells for each in cell.get("outputs", [])]
    assert any("<iframe" in each.get("data", {}).get("text/html", "") for each in outputs)
    assert any(each.output_type == "display_data" for each in outputs)  # the progress bar
    assert "import csrl" not in (tmp_path / "sorting_policy.py").read_text()
