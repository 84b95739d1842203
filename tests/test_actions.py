"""Names for an environment's actions, and levels for a Box of them."""

import gymnasium
import numpy as np
import pytest
from conftest import exported, swipl
from gymnasium import spaces

import csrl
from csrl.logic.values import unquote


class Aim(gymnasium.Env):
    """One step, which earns most where the first number of the action is the target."""

    observation_space = spaces.Box(-0.4, 0.4, (1,), np.float32)

    def __init__(self, shape):
        self.action_space = spaces.Box(-0.4, 0.4, shape, np.float32)

    def reset(self, seed=None, options=None):
        super().reset(seed=seed)
        self.target = np.float32([self.np_random.choice([-0.4, -0.2, 0.2])])
        return self.target, {}

    def step(self, action):
        assert self.action_space.contains(action)
        return self.target, -float(abs(action.flat[0] - self.target[0])), True, False, {}


def miss(observation, action):
    return abs(action[0] - float(observation[0]))


def aiming(shape):
    return lambda: gymnasium.wrappers.TimeLimit(Aim(shape), 1)


@pytest.mark.parametrize("shape", [(1,), (), (2,), (1, 2)])
def test_a_box_gets_levels_and_every_act_gives_what_step_takes(shape):
    with csrl.Domain(aiming(shape), levels=5) as domain:
        model = csrl.train(domain, steps=20_000, jobs=1)
    assert sorted({each[0] for each in model.origin.spaces.actions}) == [-0.4, -0.2, 0, 0.2, 0.4]
    model = csrl.Model.from_json(model.to_json())
    with csrl.Domain(aiming(shape)) as domain:  # the model knows its levels
        assert csrl.evaluate(domain, model, episodes=30).net_return == 0
    env = Aim(shape)
    for seed in range(6):
        for act in (model.act, exported(model).act):
            assert env.step(act(env.reset(seed=seed)[0]))[1] == 0


@pytest.mark.parametrize("actions", [None, "a,b,c,d,e"])
def test_a_python_test_gets_the_environments_action_even_by_way_of_prolog(write, actions):
    tests = [csrl.test(miss, cost=0), write("t.pl", "test(yes(+state)).\nyes(_).")]
    rules = "policy(S, A) :- yes(S), miss(S, A, M), M < 0.01."
    terms = {"levels": 5, "actions": actions}
    model, domain = csrl.open_model(write("p.pl", rules), aiming((1,)), tests, **terms)
    assert csrl.evaluate(domain, model, episodes=20).net_return == 0


@pytest.mark.parametrize(
    "names", [("left", "right"), ("table", "Push it's"), ("-", "é"), ("dynamic", "0")]
)
def test_names_show_in_rules_and_exports_and_change_no_figure(write, names):
    def trained(**terms):
        with csrl.Domain("gym:CartPole-v1", **terms) as domain:
            return csrl.train(domain, steps=8000, jobs=1)

    plain, named = trained(), trained(actions=names)
    assert named.training.measured == plain.training.measured
    model, domain = csrl.open_model(write("m.json", named.to_json()))
    program = write("p.pl", csrl.show(named, "prolog"))
    again, _ = csrl.open_model(program, "gym:CartPole-v1", actions=names)
    for state in ([0, 0, 0.1, 1], [0, 0, -0.1, -1]):
        action = plain.act(state)
        assert exported(named).act(state) == action
        for each in (model, again):
            assert unquote(domain.explain(each, str(state)).action) == names[action]
        goal = f"once(policy({state}, A)), atom_length(A, N), writeq(N), nl"
        assert swipl(program, goal=goal) == [str(len(names[action]))]
