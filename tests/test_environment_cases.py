"""Environments as users write them: nothing is misread, had for nothing, lost or leaked."""

import json
import shutil
import sqlite3
from contextlib import closing

import gymnasium
import numpy as np
import pytest
from conftest import ROOT, exported, swipl

import csrl

CASES = ROOT / "tests/cases/environments"
QUICK = {"steps": 6000, "jobs": 1}
WARD = """
import gymnasium, numpy as np
class Ward(gymnasium.Env):
    observation_space = gymnasium.spaces.Box(0, 1e6, (3,), np.float64)
    action_space = gymnasium.spaces.Discrete(2)
    def __init__(self): self.rows = np.loadtxt("patients.csv", delimiter=",")
    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed); return self.admit(), {}
    def admit(self):
        self.row = self.rows[self.np_random.integers(len(self.rows))]; return self.row
    def step(self, action):
        reward = float(action == (self.row[2] > 100)); return self.admit(), reward, False, False, {}
gymnasium.register("Ward-v0", Ward, max_episode_steps=20)
"""
WRAP = """
import gymnasium
lake = lambda: gymnasium.make("FrozenLake-v1", is_slippery=False)
gymnasium.register("Lake-v0", lambda: gymnasium.wrappers.TransformReward(lake(), lambda r: 2 * r))
"""
PLANT = """
import gymnasium, numpy, sqlite3, consts
class Plant(gymnasium.Env):
    observation_space = action_space = gymnasium.spaces.Discrete(2)
    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed); self.side = int(self.np_random.integers(2)); return self.side, {}
    def step(self, action):
        with open("plant.log", "a") as log: log.write(".")
        return self.side, PRIZE * (action == self.side), True, False, {}
gymnasium.register("Plant-v0", Plant, max_episode_steps=5)
PRIZE = consts.PRIZE * numpy.load("factor.npy")[0]
PRIZE *= sqlite3.connect("bonus" + ".db").execute("select bonus from terms").fetchone()[0]
"""


@pytest.fixture(autouse=True)
def odd_ones(monkeypatch):
    monkeypatch.syspath_prepend(CASES)


def name(kind):
    return f"gym:odd_ones:{kind}-v0"


def played(kind, act):
    env, total = gymnasium.make(f"odd_ones:{kind}-v0", disable_env_checker=True), 0.0
    observation, _ = env.reset(seed=0)
    for _ in range(10):
        observation, reward, *_ = env.step(act(observation))
        total += np.sum(reward)
    return total


@pytest.mark.parametrize(
    "kind",
    [
        "FloatBits",
        "ArrayReward",
        "InPlace",
        "Doubles",
        "Negative",
        "Alias",
        "Inf",
        "Nan",
        "Precise",
    ],
)
def test_an_odd_environment_is_learned_and_exported(kind):
    with csrl.Domain(name(kind), prices=0.001) as domain:
        model = csrl.train(domain, **QUICK)
        assert csrl.evaluate(domain, model, episodes=20).figures()["return"] == 10
    assert played(kind, exported(model).act) == played(kind, model.act) == 10


def test_bits_that_come_as_floats_pass_a_test_of_their_value(write):
    program = write("tests.pl", "never(_) :- fail.\ntest(never(+state)).")
    rules = write("r.pl", "policy(S, 1) :- never(S).\n" + (CASES / "right.pl").read_text())
    for policy, tests in (CASES / "right.pl", []), (rules, [program]):
        model, domain = csrl.open_model(policy, name("FloatBits"), tests, {"prices": 0.001})
        with domain:
            assert csrl.evaluate(domain, model, episodes=20).net_return == pytest.approx(9.99)


def test_a_python_test_sees_every_digit():
    above = csrl.test(lambda seen: bool(seen[0] > 1), name="above")
    with csrl.Domain(name("Precise"), above) as domain:
        assert "above" in domain.query("[1.000000001]")["0"]
        assert "above" not in domain.query("[1]")["0"]


def test_the_prolog_export_obeys_a_mask(write):
    model, domain = csrl.open_model(write("r.pl", "policy(_, 3). policy(_, 1)."), name("Alias"))
    domain.close()
    goals = [
        f"policy([action_mask={mask}, x=[0.1]], A{mask[2]}), print(A{mask[2]})"
        for mask in ([1, 1, 0], [1, 1, 1])
    ]
    program = write("p.pl", csrl.show(model, "prolog"))
    assert swipl(program, goal=", ".join(goals)) == ["13"]
    lacking = "catch(policy([x=[0.1]], _), error(existence_error(_, What), _), print(What))"
    assert swipl(program, goal=lacking) == ["mask"]


def test_many_readings_with_many_values():
    with csrl.Domain(name("Wide")) as domain:
        assert played("Wide", csrl.train(domain, steps=60_000).act) == 10


@pytest.mark.parametrize("cost", [None, 0, 0.01])
@pytest.mark.parametrize("language", ["python", "prolog", "pattern"])
def test_a_priced_reading_is_never_free(write, language, cost):
    options = "" if cost is None else f", [cost({cost})]"
    test = {
        "python": csrl.test(lambda seen: bool(seen[0]), name="bit_on", cost=cost),
        "prolog": write(
            "a.pl", f"bit_on(S) :- reading(S, obs_0, V), V > 0.\ntest(bit_on(+state){options})."
        ),
        "pattern": write("b.pl", f"bit_on([1|_]).\ntest(bit_on(+state){options})."),
    }[language]
    refused = pytest.raises(
        csrl.CsrlError, match=r"^\S+: test bit_on depends on the priced reading obs_0"
    )
    with refused, csrl.Domain(name("IntBits"), test, prices=0.5) as domain:
        csrl.train(domain, **QUICK)


@pytest.mark.parametrize("language", ["python", "prolog"])
def test_a_test_that_names_its_reading_pays_for_it(write, language):
    test = {
        "python": csrl.test(lambda seen: bool(seen[0]), name="bit_on", uses=["obs_0"]),
        "prolog": write("b.pl", "bit_on([1|_]).\ntest(bit_on(+state), [uses([obs_0])])."),
    }[language]
    rules = write("r.pl", "policy(S, 0) :- bit_on(S). policy(_, 1).")
    model, domain = csrl.open_model(rules, name("IntBits"), test, {"prices": 0.5})
    with domain:
        assert csrl.evaluate(domain, model, episodes=20).net_return == 5


@pytest.mark.parametrize("cost", [None, 1])
def test_a_reading_that_a_test_seldom_looks_at_tells_it_nothing(write, cost):
    def rare(seen):
        return bool(seen[2] > 0) if abs(seen[0]) > 9 else False

    rules = write("r.pl", "policy(S, 0) :- rare(S). policy(_, 1).")
    test = csrl.test(rare, uses=["obs_0"], cost=cost)
    model, domain = csrl.open_model(rules, "gym:CartPole-v1", test, {"prices": 1})
    with domain:
        try:
            assert model.act([10, 0, 1, 0]) == model.act([10, 0, -1, 0])
        except csrl.CsrlError as error:
            assert "depends on the priced reading obs_2" in str(error)


def test_a_number_that_is_asked_twice():
    def lean(observation):
        return float(observation[2] + 0.5 * observation[3])

    model, domain = csrl.open_model(CASES / "twice.pl", "gym:CartPole-v1", lean)
    with domain:
        assert csrl.evaluate(domain, model, episodes=3).net_return > 100
    assert exported(model).act([0, 0, 0.1, 0], tests={"lean": lean}) == 1


@pytest.mark.parametrize("nothing", [None, False])
@pytest.mark.parametrize("door", ["table", "environment", "prolog"])
def test_a_test_that_seldom_gives_a_number_is_a_number(write, door, nothing):
    table = "crp,sick\n" + "".join(f"{n * n % 71},{int(n * n % 71 > 55)}\n" for n in range(60))
    walk = "initial_state(0). legal_action(N, on) :- N < 9. transition(N, on, M, 0) :- M is N + 1."
    source, terms, measure = {
        "table": (write("t.csv", table), {"target": "sick"}, lambda row: row["crp"] - 50),
        "environment": ("gym:CartPole-v1", {}, lambda seen: seen[2] - 0.1),
        "prolog": (write("walk.pl", walk), {}, lambda state: state - 5),
    }[door]
    uses = ["crp"] * (door == "table")
    test = csrl.test(lambda s: measure(s) if measure(s) > 0 else nothing, name="excess", uses=uses)
    with csrl.Domain(source, test, **terms) as domain:
        shown = [each.test for each in domain.check(5).tests if "excess" in each.test]
    assert shown and all(each.startswith(("excess > ", "excess(Number)")) for each in shown)


def test_a_model_holds_no_row_of_an_environments_data(cli, write, tmp_path):
    write("ward.py", WARD)
    rows = shutil.copy(CASES / "patients.csv", tmp_path)
    before, domain = (tmp_path / rows).read_text(), "gym:ward:Ward-v0"
    write("ward.toml", f'domain = "{domain}"\nsteps = 3000\nseeds = 1\ntest_episodes = 5')
    cli("train", domain, "--steps", 3000, "-o", "m.json")
    cli("show", "m.json", "-o", "m.html")
    cli("run", "ward.toml", "-o", "out")
    written = [tmp_path / "m.json", tmp_path / "m.html", *(tmp_path / "out").rglob("*.*")]
    text = "".join(path.read_text() for path in written)
    assert [row for row in before.split() if row.split(",")[0] in text] == []
    for command in ("train", domain, "--steps", 3000), ("show", "m.json"):
        assert "patients.csv" in cli(*command, "-o", "patients.csv", status=1).stderr
    assert (tmp_path / rows).read_text() == before
    cli("train", domain, "--steps", 3000, "-o", "m.json")  # its own outputs it does replace
    for format in "html", "text", "dot", "prolog", "python", "html":
        cli("show", "m.json", "--format", format, "-o", "m.html")


def test_the_module_of_a_wrapper_is_an_input(cli, write):
    module = write("wrap.py", WRAP)
    cli("train", "gym:wrap:Lake-v0", "--steps", 2000, "-o", "m.json")
    assert "wrap.py" in cli("show", "m.json", "-o", "wrap.py", status=1).stderr
    assert module.read_text() == WRAP


def test_a_sweep_runs_again_when_and_only_when_an_input_changes(cli, write, tmp_path):
    def set_bonus(bonus):
        with closing(sqlite3.connect(tmp_path / "bonus.db")) as database, database:
            database.executescript(
                f"drop table if exists terms; create table terms as select {bonus} bonus"
            )

    def run():
        (row,) = map(
            json.loads, cli("run", "plant.toml", "-o", "out", "--json").stdout.splitlines()
        )
        return row["net_return"], len(list((tmp_path / "out/runs").iterdir()))

    write("plant.py", PLANT), write("consts.py", "PRIZE = 1.0"), set_bonus(1)
    write("plant.toml", 'domain = "gym:plant:Plant-v0"\nsteps = 1000\nseeds = 1\ntest_episodes = 9')
    np.save(tmp_path / "factor.npy", [1.0])
    assert run() == (1, 1)
    write("notes.txt", "not an input")
    assert run() == (1, 1)
    write("consts.py", "PRIZE = 2.00")
    assert run() == (2, 2)
    np.save(tmp_path / "factor.npy", [3.0])
    assert run() == (6, 3)
    set_bonus(5)
    assert run() == (30, 4)
