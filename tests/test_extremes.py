"""Rules that pick the action with the least or the most of a number."""

import gymnasium
import numpy as np
import pytest
from conftest import exported

import csrl

JOBS = """
initial_state(Jobs) :-
    findall(job(J, H, R), ( between(1, 6, J), random_between(1, 100, H), random_between(0, 1, R) ),
            Jobs).
legal_action(Jobs, run(J)) :- member(job(J, _, _), Jobs).
transition(Jobs, run(J), [], Reward) :- memberchk(job(J, H, R), Jobs), Reward is {reward}.
hours(Jobs, J, H) :- memberchk(job(J, H, _), Jobs).
ready(Jobs, J) :- memberchk(job(J, _, 1), Jobs).
action(run(job)).
test(hours(+state, +job, -number), [cost(2)]).
test(ready(+state, +job)).
"""
LEAST = "hours(S, J, H), \\+ (legal_action(S, run(K)), hours(S, K, L), L < H)"


def first_rule(model):
    return csrl.show(model).splitlines()[2].partition("%")[0].strip()


@pytest.mark.parametrize(
    ("reward", "rule"),
    [
        ("-H", "1. run(Job) with the least hours(Job) [2 units]"),
        ("H", "1. run(Job) with the most hours(Job) [2 units]"),
        ("R * 300 - H", "1. run(Job) with the least hours(Job) where (ready(Job)) [2 units]"),
    ],
)
def test_one_rule_picks_the_best(write, reward, rule):
    with csrl.Domain(write("d.pl", JOBS.format(reward=reward))) as domain:
        model = csrl.train(domain, cost=0, steps=60_000, jobs=1)
    assert first_rule(model) == rule


def test_each_action_that_is_compared_is_paid_for_once(write):
    rules = write("p.pl", f"policy(S, run(J)) :- {LEAST}.")
    model, domain = csrl.open_model(rules, write("d.pl", JOBS.format(reward="-H")))
    assert csrl.evaluate(domain, model, episodes=20).units_per_decision == 6 * 2
    hours = {1: 9, 2: 4, 3: 7}
    actions, tests = [("run", job) for job in hours], {"hours": dict.get}
    assert exported(model).decide(hours, actions, tests) == (("run", 2), 3 * 2)


@pytest.mark.parametrize(
    "body",
    [
        LEAST.replace("L < H", "H < L"),
        LEAST.replace("L < H", "L =< H"),
        LEAST.replace("hours(S, K, L)", "hours(S, J, L)"),
        LEAST.replace("hours(S, K, L)", "ready(S, K), hours(S, K, L)"),
        LEAST + ", H > 50",
    ],
)
def test_a_rule_that_only_resembles_the_least_is_shown_in_full(write, body):
    rules = write("p.pl", f"policy(S, run(J)) :- {body}.")
    model, _ = csrl.open_model(rules, write("d.pl", JOBS.format(reward="-H")))
    assert "with the" not in first_rule(model)


class Nearest(gymnasium.Env):
    observation_space = gymnasium.spaces.Box(0, 1, (6,), np.float64)
    action_space = gymnasium.spaces.Discrete(5)

    def reset(self, seed=None, options=None):
        super().reset(seed=seed)
        self.places = self.np_random.random(6)
        return self.places, {}

    def step(self, action):
        return self.places, -distance(self.places, action), True, False, {}


def distance(observation, action):
    return float(abs(observation[action] - observation[5]))


def test_the_nearest_neighbour_in_an_environment():
    def make():
        return gymnasium.wrappers.TimeLimit(Nearest(), 1)

    with csrl.Domain(make, csrl.test(distance, cost=0)) as domain:
        model = csrl.train(domain, steps=30_000, jobs=1)
    assert first_rule(model) == "1. an action with the least distance"
    for places in np.random.default_rng(0).random((20, 6)):
        chosen = exported(model).act(places, tests={"distance": distance})
        assert chosen == np.abs(places[:5] - places[5]).argmin()
