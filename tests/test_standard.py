"""The standard problems that are built in, and their reference lists."""

import re

import pytest
from conftest import swipl

import csrl
from csrl.domains.library import BUILT_IN
from csrl.sweeps.plan import read_experiment

PROBLEMS = ["cartpole", "frozenlake", "gripper", "rocksample", "taxi", "tiger"]


@pytest.mark.parametrize("name", PROBLEMS)
def test_a_problem_loads_in_plain_swipl(name):
    goal = "initial_state(S), once(legal_action(S, A)), transition(S, A, _, _), writeln(moved)"
    assert swipl(BUILT_IN["domain"][name], goal=goal) == ["moved"]


@pytest.mark.parametrize(
    ("name", "episodes"),
    [("cartpole", 20), ("gripper", 500), ("rocksample", 2000), ("taxi", 2000), ("tiger", 1000)],
)
def test_a_reference_list_earns_what_it_says(name, episodes):
    comment = BUILT_IN["policy"][f"{name}_rules"].read_text()
    claimed = float(re.search(r"It earns (-?\d+(\.\d+)?)", comment)[1])
    model, domain = csrl.open_model(f"{name}_rules", name)
    with domain:
        seen = csrl.evaluate(domain, model, episodes=episodes, jobs=1).figures()
    assert seen["net_return"] == pytest.approx(claimed, abs=3 * seen["net_return_se"])


def test_the_standard_experiment_tests_gripper_on_more_balls():
    runs = read_experiment("standard").runs
    assert len(runs) == len(PROBLEMS) * 2 * 5
    assert not any(run.recipe.options or run.recipe.settings for run in runs)
    changed = {run.recipe.domain: run.trial.settings for run in runs if run.trial.settings}
    assert changed == {"gripper": {"balls": "20"}}
