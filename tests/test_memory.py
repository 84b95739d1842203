"""Readings that are remembered, and the budget of an episode."""

from random import Random

import gymnasium
import numpy as np
import pytest
from conftest import exported, rule_list, swipl
from gymnasium import spaces

import csrl
from csrl.common.errors import CsrlError
from csrl.domains import library
from csrl.logic.cuts import readings, with_cut
from csrl.logic.plan import Condition, plan
from csrl.policies.model import Training
from csrl.policies.rules import Rule, RuleList

PRICES = "name,price,needs\nclock,0,\nlevel,2,visit\nflow,0.5,visit\nvisit,1,\n"


class Tank(gymnasium.Env):
    """Action 1 pays while the level is high, which it stays for five steps at a time."""

    observation_space = spaces.Dict(
        clock=spaces.Discrete(31), flow=spaces.Box(0, 1, ()), level=spaces.Discrete(2)
    )
    action_space = spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.time = 0
        return self.look(), {}

    def look(self):
        if self.time % 5 == 0:
            self.level = int(self.np_random.integers(2))
        return {
            "clock": self.time,
            "flow": np.float32(self.np_random.random()),
            "level": self.level,
        }

    def step(self, action):
        reward, self.time = 5.0 * (action == self.level), self.time + 1
        return self.look(), reward, self.time == 30, False, {}


class Spy(dict):
    def __init__(self, observation, log):
        super().__init__(observation)
        self.log = log

    def __getitem__(self, key):
        self.log.append(key)
        return super().__getitem__(key)


def random_list(domain, chance):
    """It ends with an action, so that no tie is left to chance."""
    bias = domain.bias
    shapes, numbers = bias.shapes, list(readings(bias, bias.candidates(bias.scope)))
    rules = []
    for shape in [*chance.choices(shapes, k=5), *shapes[2:]]:
        cuts = (
            with_cut(each, ">", chance.choice([0.5, 1, 3])) for each in chance.sample(numbers, 2)
        )
        rules.append([Condition(shape), *(Condition(each, chance.random() < 0.3) for each in cuts)])
    chance.shuffle(rules)
    return RuleList([Rule(plan(each, bias)) for each in [*rules, [Condition(shapes[0])]]])


@pytest.mark.parametrize("cap", [None, 9.5])
@pytest.mark.parametrize("seed", range(6))
def test_the_agent_makes_the_models_choices_and_reads_nothing_unpaid(write, seed, cap):
    seeds = []

    class Noting(Tank):
        def reset(self, *, seed=None, options=None):
            seeds.append(seed)
            return super().reset(seed=seed)

    terms = {"prices": write("p.csv", PRICES), "remember": True, "episode_budget": cap}
    with csrl.Domain(Noting, **terms) as domain:
        policy = random_list(domain, Random(seed))
        model = csrl.Model(cost=1, origin=domain.origin, policy=policy, training=Training("hand"))
        seen = csrl.evaluate(domain, model, episodes=3)
    for own_seed, earned, units in zip(
        seeds[-3:], seen.returns, seen.to_frame()["units"], strict=True
    ):
        agent, env, total, bill = exported(model).Agent(), Tank(), 0, 0
        observation = env.reset(seed=own_seed)[0]
        for _ in range(30):
            action = agent.act(Spy(observation, log := []))
            read = [key for key in log if key != "clock"]
            assert len(read) == len(set(read))
            bill += 2 * ("level" in read) + 0.5 * ("flow" in read) + bool(read)
            observation, reward, *_ = env.step(action)
            total += reward
        assert (total, bill, agent.units) == (earned, units, units) and units <= (cap or 1e9)


def test_it_learns_to_look_now_and_then_and_the_page_has_a_time_line(write):
    with csrl.Domain(Tank, prices={"level": 3}, remember=True) as domain:
        model = csrl.train(domain, steps=300_000, with_episode=True)
        seen = csrl.evaluate(domain, model, episodes=200)
    assert seen.net_return > 125  # looking always nets 60, never 75, and every fifth step 132
    assert seen.decisions == 200 * 30 and 0.1 < seen.shares("key")["level"] < 0.6
    saved = csrl.Model.from_json(model.to_json())
    assert "level, kept" in csrl.show(saved, "html") and "sense(level)" in csrl.show(saved)
    assert saved.agent().act(Tank().reset(seed=0)[0]) in (0, 1)


def test_tg_and_random_play_keep_to_the_cap():
    with csrl.Domain(Tank, prices={"level": 1}, episode_budget=4) as domain:
        model = csrl.train(domain, "tg", episodes=100, cost=0)
        assert csrl.evaluate(domain, model, episodes=50).to_frame()["units"].max() <= 4
        model.policy = RuleList([])
        assert set(csrl.evaluate(domain, model, episodes=50).to_frame()["units"]) == {4}


def test_a_prolog_domains_sensors_keep_to_the_cap_in_csrl_and_in_the_export(write):
    policy = rule_list(
        ["Action=sense(growl)", "units_left(State,N)", "N>0", "legal_action(State,Action)"],
        ["Action=sense(growl)", "legal_action(State,Action)"],
    )
    with csrl.Domain("tiger_sensor", episode_budget=3.5) as domain:
        model = csrl.Model(cost=1, origin=domain.origin, policy=policy, training=Training("hand"))
        assert set(csrl.evaluate(domain, model, episodes=20).to_frame()["units"]) == {3}
    model.save(saved := write("m.json", ""))
    again, domain = csrl.open_model(saved)
    with domain:
        assert set(csrl.evaluate(domain, again, episodes=5).to_frame()["units"]) == {3}
    steps = "foldl([_, S-M, T-N]>>(policy(S, M, A), writeln(A), remembered_step(S, M, A, T, N, _))"
    export = write("policy.pl", csrl.show(model, "prolog"))
    goal = f"initial_state(S0), numlist(1, 9, L), {steps}, L, S0-[], _)"
    played = swipl(library.BUILT_IN["domain"]["tiger_sensor"], export, goal=goal)
    assert played[:3] == ["sense(growl)"] * 3 and "sense(growl)" not in played[3:]


@pytest.mark.parametrize(
    ("domain", "terms", "message"),
    [
        (Tank, {"remember": True}, "only readings with a price are remembered"),
        ("rover", {"episode_budget": 3}, "budget is for sensors, and this domain has none"),
        ("rover", {"remember": True}, "only for an environment"),
    ],
)
def test_a_memory_with_nothing_to_keep_is_refused(domain, terms, message):
    with pytest.raises(CsrlError, match=message):
        csrl.Domain(domain, **terms)


def test_minigrid_trains_with_a_test_of_its_image(caplog):
    @csrl.test
    def wall_ahead(observation):
        assert observation["mission"].startswith("get to")
        return bool(observation["image"][3, 5, 0] == 2)

    with csrl.Domain("gym:minigrid:MiniGrid-Empty-5x5-v0", [wall_ahead]) as domain:
        model = csrl.train(domain, steps=15_000)
        assert csrl.evaluate(domain, model, episodes=10).net_return > 0.9
    assert "image (an image, of shape (7, 7, 3)), mission (a MissionSpace)" in caplog.text
