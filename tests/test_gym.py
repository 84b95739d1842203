"""Gymnasium environments as domains."""

import json
import pickle
import random
import sys

import gymnasium
import numpy as np
import pytest
from conftest import ROOT, rule_list, swipl
from environments import Doors, Endless, Gamble, LockedDoors, RealDoors, StreamedDoors
from gymnasium import spaces

import csrl
from csrl.policies.model import Model, Training
from csrl.worlds.protocol import Rollout

QUICK = {"steps": 20_000, "jobs": 1}
LAKE = {"desc": ["SFF", "HHF", "GFF"], "is_slippery": False}


def played_in_gymnasium(env, act, episodes):
    total = 0.0
    for seed in range(episodes):
        (observation, info), over = env.reset(seed=seed), False
        while not over:
            observation, reward, *endings, info = env.step(
                act(observation, info.get("action_mask"))
            )
            total, over = total + reward, any(endings)
    return total / episodes


@pytest.mark.parametrize("kind", [Doors, LockedDoors, StreamedDoors, RealDoors])
def test_an_environment_trains_however_little_it_can_be_copied(kind):
    RealDoors.outside.seed(0)
    with csrl.Domain(kind) as domain:
        notes = " ".join(domain.check(5).notes)
        model = csrl.train(domain, **QUICK)
    assert ("whole episodes" in notes) == (kind in (StreamedDoors, RealDoors))
    assert played_in_gymnasium(kind(), model.act, 50) == 3


def test_a_seed_gives_one_model_and_leaves_the_callers_random_numbers_alone():
    before = random.getstate()
    with csrl.Domain(LockedDoors) as domain:
        one, other = (csrl.train(domain, steps=6000, jobs=jobs) for jobs in (1, 2))
        assert csrl.train(pickle.loads(pickle.dumps(domain)), steps=6000) == one
    assert one == other
    assert random.getstate() == before


def test_tg_learns_too_and_cuts_numbers():
    class Noise(Doors):
        def look(self):
            seen = super().look()
            self.sign = int(seen["noise"][1] > 0.5)
            return seen

        def step(self, action):  # the sign shows in the reward too, so that TG sees a first split
            observation, reward, *rest = super().step(action)
            return observation, reward * (action - 4), *rest

    with csrl.Domain(Noise, settings={"rounds": 1}) as domain:
        model = csrl.train(domain, "tg", episodes=1500, min_examples=100)
    assert played_in_gymnasium(Noise(1), model.act, 300) > 1.35  # the best is 1.5, and blind 1


def test_a_rollout_does_not_foresee_the_random_numbers():
    with csrl.Domain(Gamble) as domain, domain.borrow() as own:
        (visit,) = own.sample(rule_list(), 0, 1, 1.0)[1]
        (values,) = own.roll_out(rule_list(), 1, [Rollout(visit.state, [[0], [1]], 0, 400)], 0)[0]
    assert np.mean(values, axis=0) == pytest.approx([0.5, 0.5], abs=0.1)
    assert np.sum(values, axis=1).tolist() == [1] * 400  # both calls meet the same coin


def test_hidden_state_keeps_states_apart_and_a_note_of_the_last_action_does_not():
    with csrl.Domain("gym:FrozenLake-v1", settings=LAKE) as domain, domain.borrow() as own:
        ((start, _, _),) = own.starts(0, 5)
        left, _, _, up = own.successors(0, [(start, 4)])[0]
    assert left[0][0] == up[0][0]

    class Counting(Endless):
        steps = 0

        def step(self, action):
            self.steps += 1
            return super().step(action)

    with csrl.Domain(Counting) as domain, domain.borrow() as own:
        (start, _, _), *_ = own.starts(0, 1)
        assert own.successors(0, [(start, 1)])[0][0][0][0] != start


def test_state_that_is_read_late_and_a_generator_in_a_helper():
    class Late(Endless):
        def reset(self, *, seed=None, options=None):
            self.time, self.previous = 0, 0
            self.helpers = {"wind": [np.random.default_rng(seed)]}
            return super().reset(seed=seed)

        def step(self, action):
            self.time += 1
            reward = self.previous + self.helpers["wind"][0].random() if self.time == 40 else 0
            self.previous = action
            return 0, reward, self.time == 40, False, {}

    with csrl.Domain(Late) as domain, domain.borrow() as own:
        last = [visit.state for visit in own.sample(rule_list(), 0, 8, 1.0)[1] if visit.time == 39]
        values = own.roll_out(rule_list(), 0, [Rollout(s, [[0]], 0, 5) for s in last], 0).values
    assert {int(np.min(each)) for each in values} == {0, 1}
    assert all(len(np.unique(each)) == 5 for each in values)


@pytest.mark.parametrize(
    ("space", "tests"),
    [
        (spaces.Discrete(3, start=-1), ["obs = -1", "obs = 0", "obs = 1"]),
        (spaces.MultiBinary(2), ["obs_0 = 1", "obs_1 = 1"]),
        (spaces.MultiDiscrete([2, 999]), ["obs_0 = 1", "obs_1(Number)"]),
        (spaces.Box(0, 1, (1, 2)), ["obs_0_0(Number)", "obs_0_1(Number)"]),
        (
            spaces.Tuple([spaces.Discrete(2), spaces.Dict({"Odd 'one'": spaces.Box(0, 1, ())})]),
            ["obs_0 = 1", "obs_1_Odd 'one'(Number)"],
        ),
    ],
)
def test_each_kind_of_space_gives_tests(space, tests):
    seen = []

    def spy(observation):
        seen.append(observation)
        return True

    with csrl.Domain(lambda: Endless(space, ends=True), spy) as domain:
        report = domain.check(5)
    assert [each.test for each in report.tests if each.test != "spy"] == tests
    assert (report.faults, report.success_rate) == ([], 1)
    assert all(map(space.contains, seen))


def test_actions_of_several_parts():
    class Switches(Endless):
        def step(self, action):
            return 0, float(action.tolist() == [1, 2]), True, False, {}

    with csrl.Domain(lambda: Switches(actions=spaces.MultiDiscrete([2, 3]))) as domain:
        assert csrl.train(domain, steps=3000).act(0).tolist() == [1, 2]


@pytest.mark.parametrize(
    ("domain", "settings", "message"),
    [
        ("gym:Pendulum-v1", {"levels": 1001}, "limit of 1,000. Lower --levels"),
        ("gym:Pendulum-v1", {"levels": 1}, "levels"),
        ("gym:CartPole-v1", {"levels": 3}, "only for actions in a Box"),
        ("gym:CartPole-v1", {"actions": "left"}, "name all 2 actions"),
        ("gym:CartPole-v1", {"actions": "push,push"}, "two actions are named push"),
        (lambda: Endless(spaces.Box(0, 255, (8, 8, 3), np.uint8)), {}, "has only obs .an image"),
        (lambda: Endless(spaces.Text(5)), {}, "has only obs .a Text"),
        ("gym:CartPol-v1", {}, "Did you mean.*CartPole"),
        ("gym:CartPole-v1", {"gravty": 1}, "unexpected keyword argument 'gravty'"),
        ("gym:CartPole-v1", {"readings": "a,b"}, "name all 4 readings"),
        (lambda: 3, {}, "gave a int, not a gymnasium.Env"),
        (Endless(), {}, "give a function that makes"),
    ],
)
def test_refusals(domain, settings, message):
    with pytest.raises(csrl.CsrlError, match=message):
        csrl.Domain(domain, settings=settings)


@pytest.mark.parametrize(
    ("settings", "length", "cut_off"),
    [({}, 1000, 1), ({"max_episode_steps": 7}, 7, 1), ({"ends": True}, 1, 0)],
)
def test_ending_and_being_cut_off(settings, length, cut_off):
    with csrl.Domain(Endless, settings=settings) as domain:
        model = Model(cost=0, origin=domain.origin, policy=rule_list(), training=Training("hand"))
        seen = csrl.evaluate(domain, model, episodes=2)
        with domain.borrow() as own:
            tree = csrl.train(domain, "tg", episodes=1).policy
            *_, last = own.explore(tree, [], {i: [] for i in range(9)}, 0, 0, 0).examples
    assert (seen.net_return, seen.cut_off) == (length, cut_off)
    assert bool(last[3]) == bool(cut_off)  # TG goes on from a cut, and not from an ending


def test_masks_and_first_order_tests_in_taxi(write):
    rules = """
        policy(S, 4) :- at_target(S), \\+ carrying(S).
        policy(S, 5) :- at_target(S).
        policy(S, A) :- towards_target(S, A), sideways(A).
        policy(S, A) :- \\+ same_column(S), towards_middle_row(S, A).
        policy(S, A) :- towards_target(S, A).
    """
    tests = ROOT / "examples/taxi_tests.pl"
    model, domain = csrl.open_model(write("rules.pl", rules), "gym:Taxi-v4", tests)
    with domain:
        assert csrl.evaluate(domain, model, episodes=200).net_return > 7.3  # only if walls mask
        assert played_in_gymnasium(gymnasium.make("Taxi-v4"), model.act, 30) > 6.5
        with pytest.raises(csrl.CsrlError, match="rely on the mask"):
            model.act(1)


def test_the_commands_with_named_and_priced_readings(cli, write, tmp_path):
    write("doors.py", (ROOT / "tests/environments.py").read_text() + REGISTER)
    write("prices.csv", "name,price,needs\nlamp,0.1,power\nu,1,\npower,0.2,\n")
    given = ["--readings", "lamp,u,v", "--prices", "prices.csv", "--set", "rounds=2"]
    done = cli("train", "gym:doors:Doors-v0", *given, "--steps", 20_000, "-o", "m.json")
    assert "never used: v." in done.stderr
    (tmp_path / "prices.csv").unlink()
    assert "--domain gym:doors:Doors-v0" in cli("evaluate", "m.json", status=1).stderr
    domain = ["--domain", "gym:doors:Doors-v0"]
    figures = json.loads(cli("evaluate", "m.json", *domain, "--episodes", 50, "--json").stdout)
    assert figures["net_return"] == pytest.approx(2 * 0.7)
    assert figures["usage"]["keys"] == {"lamp": 1, "power": 1}
    state = '{"sign": 1, "noise": [0, 0.5]}'
    assert "Choice: 6" in cli("explain", "m.json", state, *domain).stdout
    assert "not an observation" in cli("explain", "m.json", "[1]", *domain, status=1).stderr
    cli("show", "m.json", "--format", "prolog", "-o", "m.pl")
    assert swipl(tmp_path / "m.pl", goal="policy([noise=[0,0],sign=0], A), print(A)") == ["5"]


REGISTER = '\ngymnasium.register("Doors-v0", Doors)\n'


@pytest.mark.parametrize("name", ["gym:planted:Doors-v0", "gym:Planted-v0"])
def test_opening_a_model_imports_and_makes_nothing_that_was_not_named(write, monkeypatch, name):
    monkeypatch.chdir(write("planted.py", "").parent)
    monkeypatch.setitem(
        gymnasium.registry,
        "Planted-v0",
        gymnasium.envs.registration.EnvSpec("Planted-v0", "planted:X"),
    )
    with csrl.Domain("gym:FrozenLake-v1", settings=LAKE) as domain:
        text = csrl.train(domain, "tg", episodes=2).to_json()
    assert csrl.open_model(write("own.json", text))[1].settings["is_slippery"] == "False"
    with pytest.raises(csrl.CsrlError, match=f"--domain {name}"):
        csrl.open_model(write("m.json", text.replace("gym:FrozenLake-v1", name)))
    assert "planted" not in sys.modules


def test_an_experiment_file(write, tmp_path):
    plan = """
        domain = "gym:FrozenLake-v1"
        learner = "direct"
        cost = 0.01
        seeds = 1
        test_episodes = 20
        steps = 60000
        set = { desc = [["SFF", "HHF", "GFF"]], is_slippery = false, prices = 1 }
    """
    frame = csrl.run(write("lake.toml", plan), tmp_path / "out", jobs=1).to_frame()
    assert frame["net_return"].tolist() == pytest.approx([1 - 6 * 0.01])
