"""What is shown is what runs, and a figure belongs to the model that shows it."""

import json

import pytest
from conftest import ROOT, exported
from environments import Endless
from gymnasium import spaces

import csrl
from csrl.learners.direct.config import Config
from csrl.learners.direct.feature_store import Decision, Effort, FeatureStore
from csrl.learners.direct.features import single_tests
from csrl.learners.direct.fit import lean
from csrl.logic.chains import longer_chains
from csrl.logic.cuts import readings, with_cut
from csrl.policies.advice import advice
from csrl.policies.rules import RuleList
from csrl.worlds.pool import WorkerPool

LANDER = ROOT / "tests/cases/shown/lander.json"
PRIZE = """
:- use_module(library(settings)).
:- setting(prize, number, 7, '').
initial_state(lamp(X)) :- random_member(X, [on, off]).
legal_action(lamp(_), A) :- member(A, [on, off]).
transition(lamp(X), A, done, R) :- ( X == A -> setting(prize, R) ; R = 0 ).
action(on).  action(off).
shows(lamp(X), X).
test(shows(+state, Side), [cost(1)]) :- member(Side, [on, off]).
"""


@pytest.mark.parametrize("format", ["text", "html", "dot"])
def test_two_readings_that_must_be_equal_are_shown_so(format):
    assert "left_leg = right_leg" in csrl.show(csrl.Model.load(LANDER), format)


def test_two_readings_that_must_be_equal_are_exported():
    act = exported(csrl.Model.load(LANDER)).act
    assert [act([0, 2, 0, -2, -1, 0, 1, right]) for right in (1, 0)] == [0, 1]


@pytest.mark.parametrize("prices", [0, 1])
def test_an_implied_condition_is_dropped_wherever_it_stands(prices):
    space = spaces.Box(0, 30, (2,))
    with (
        csrl.Domain(lambda: Endless(space), readings="age,dose", prices=prices) as domain,
        domain.borrow() as own,
        WorkerPool(own) as pool,
    ):
        age, dose = readings(domain.bias, singles := single_tests(domain.bias))
        features = [
            singles[0],
            with_cut(age, ">", 8),
            with_cut(dose, ">", 3),
            with_cut(age, ">", 24),
        ]
        states = [visit.state for visit in own.sample(RuleList([]), 0, 1, 0.2)[1]]
        table = FeatureStore(pool, features, Config(), Effort()).table(
            [Decision(state, (0, 1), 1, 0, 1) for state in states], 1
        )
        chains = [each for cut in features[1:] for each in longer_chains(domain.bias, cut)]
    assert [sorted(rule) for rule in lean(table, Config(), ((0, 2, 4, 6),))] == [[0, 4, 6]]
    assert [sorted(rule) for rule in lean(table, Config(), ((0, 3, 7),))] == [[0, 3]]
    # Nor does one condition hold two cuts of a number.
    assert chains and all(
        found not in chain.new[:1] for chain, found in readings(domain.bias, chains)
    )


@pytest.fixture
def lamp(cli, write, tmp_path):
    write("lamp.pl", PRIZE)
    cli("train", "lamp.pl", "--cost", 0.5, "--steps", 3000, "-o", "m.json")
    assert "Net return 6.5 " in cli("show", "m.json").stdout
    return tmp_path / "m.json"


@pytest.mark.parametrize("edit", ["rule", "goal", "cost", "setting", "budget"])
@pytest.mark.parametrize("format", ["text", "html", "python", "prolog"])
def test_an_edited_model_shows_no_old_figure(lamp, edit, format):
    saved = json.loads(lamp.read_text())
    policy = saved["policy"]
    match edit:
        case "rule":
            del policy["rules"][0]
        case "goal":
            policy["rules"][0]["body"][0]["goal"] = policy["rules"][1]["body"][0]["goal"]
        case "cost":
            saved["cost"] = 2
        case "setting":
            saved["origin"]["settings"]["prize"] = "1"
        case "budget":
            policy["budget"] = 0.5
    shown = csrl.show(csrl.Model.from_json(json.dumps(saved)), format)
    assert "Net return 6.5" not in shown and "% of decisions" not in shown
    assert format == "prolog" or "was edited" in shown


def test_an_edited_goal_is_shown_as_it_runs(lamp):
    saved = json.loads(lamp.read_text())
    (test,) = [each for each in saved["policy"]["rules"][0]["body"] if "shows" in each["goal"]]
    test["goal"] = "\\+ shows(State,broken)"
    assert " if not shows(broken) [1 unit]" in csrl.show(csrl.Model.from_json(json.dumps(saved)))


def test_a_model_under_other_terms_shows_no_old_figure(cli, write, lamp):
    assert (
        "Net return 6.5" in cli("show", "m.json", "--domain", "lamp.pl", "--set", "prize=7").stdout
    )
    moved = cli("show", "m.json", "--domain", "lamp.pl", "--set", "prize=3").stdout
    assert "prize=3" in moved and "6.5" not in moved
    model, domain = csrl.open_model(lamp, lamp.with_name("lamp.pl"), budget=0)
    domain.close()
    assert "6.5" not in csrl.show(model) + repr(model)
    write("lamp.pl", PRIZE.replace("R = 0", "R = 1"))
    assert "6.5" not in cli("show", "m.json", "--domain", "lamp.pl").stdout


@pytest.mark.parametrize("format", ["text", "html", "svg", "dot"])
def test_an_edited_protocol_is_shown_without_its_old_counts(format):
    saved = json.loads((ROOT / "tests/released/1/0.4.0/clinic-rules.json").read_text())
    del saved["policy"]["rules"][0]
    shown = csrl.show(csrl.Model.from_json(json.dumps(saved)), format)
    assert "Cross-validated cost" not in shown and "% of cases" not in shown


def test_few_episodes_are_not_taken_for_certainty(write):
    text = """
        horizon(400).
        initial_state(0).
        legal_action(0, A) :- member(A, [walk, jump]).
        transition(0, A, Next, 1) :- ( A == jump, maybe(0.5) -> Next = fallen ; Next = 0 ).
        action(walk).  action(jump).
    """
    with csrl.Domain(write("ledge.pl", text)) as domain:
        model = csrl.train(domain, steps=160_000, jobs=1)
    seen = model.training.measured
    assert (seen.episodes, seen.net_return) == (100, 400) and seen.margin > 5
    assert "as common as 1 in 33 may have been missed" in csrl.show(model)
    assert "no better than always choosing walk, which nets 400" in advice(model)


def test_train_says_when_it_has_come_to_nothing(cli, write, lamp):
    assert advice(csrl.Model.load(lamp)) is None
    hopeless = write("hopeless.pl", PRIZE + "success(never).")
    done = cli("train", hopeless, "--cost", 0, "--steps", 3000, "-o", "m.json", "--json")
    assert "The policy never succeeds: " in done.stderr
    assert json.loads(done.stdout)["advice"] in done.stderr
    done = cli("train", "lamp.pl", "--cost", 9, "--steps", 3000, "-o", "m.json")
    assert "no better than" in done.stderr and "too dear" in done.stderr
