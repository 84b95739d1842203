"""Weighted sums: how they read, what they cost, and that they are learned."""

import gymnasium
import numpy as np
import pytest
from conftest import exported, swipl

import csrl

SLOPE = """
initial_state(p(X, Y, Z)) :- random(X), random(Y), random(Z).
legal_action(p(_, _, _), Action) :- member(Action, [keep, sell]).
transition(_, keep, done, 0).
transition(p(X, Y, _), sell, done, Reward) :- Reward is X - 2 * Y + 0.5.
x(p(X, _, _), X).
y(p(_, Y, _), Y).
z(p(_, _, Z), Z).
action(keep). action(sell).
test(x(+state, -number), [cost(1)]).
test(y(+state, -number), [cost(1)]).
test(z(+state, -number), [cost(1)]).
"""
OFFERS = """
initial_state(Offers) :-
    findall(offer(I, A, B), ( between(1, 5, I), random(A), random(B) ), Offers).
legal_action(Offers, take(I)) :- member(offer(I, _, _), Offers).
transition(Offers, take(I), [], Reward) :- memberchk(offer(I, A, B), Offers), Reward is 2 * A - B.
pay(Offers, I, A) :- memberchk(offer(I, A, _), Offers).
hours(Offers, I, B) :- memberchk(offer(I, _, B), Offers).
action(take(offer)).
test(pay(+state, +offer, -number)).
test(hours(+state, +offer, -number)).
"""
TIMES = "\N{MULTIPLICATION SIGN}"


def rules_of(model):
    lines = (line.partition("%")[0].strip() for line in csrl.show(model).splitlines())
    return [line.partition(". ")[2] for line in lines if line[:1].isdigit()]


def opened(write, body):
    return csrl.open_model(write("p.pl", f"policy(S, sell) :- {body}."), write("d.pl", SLOPE))


def test_a_sum_reads_as_a_formula_and_pays_for_each_number(write):
    model, domain = opened(write, "x(S, X), y(S, Y), Sum is X-2*Y, Sum > -0.5")
    assert rules_of(model) == [f"sell if (x - 2 {TIMES} y) > -0.5 [2 units]"]
    assert csrl.evaluate(domain, model, episodes=20).units_per_decision == 2
    again, _ = csrl.open_model(write("q.pl", csrl.show(model, "prolog")), write("d.pl", SLOPE))
    assert rules_of(again) == rules_of(model)


def test_the_prolog_export_passes_over_a_sum_that_is_not_finite(write):
    model, domain = opened(write, "x(S, X), y(S, Y), Sum is X-2*Y, Sum > -0.5")
    domain.close()
    states = ["p(1, 0, 0)", "p(1.0Inf, 0, 0)", "p(pi, 0, 0)"]
    goals = (f"\\+ \\+ (once(policy({each}, A)), print(A), nl)" for each in states)
    files = write("d.pl", SLOPE), write("q.pl", csrl.show(model, "prolog"))
    assert swipl(*files, goal=", ".join(goals)) == ["sell", "keep", "keep"]


def test_a_number_that_serves_elsewhere_too_stays_in_view(write):
    model, _ = opened(write, "x(S, X), y(S, Y), Sum is X-2*Y, Sum > -0.5, X < Y")
    assert rules_of(model) == [
        f"sell if x(X) [1 unit], y(Y) [1 unit], (X - 2 {TIMES} Y) > -0.5, X < Y"
    ]


@pytest.mark.parametrize(
    "goal",
    [
        *("Sum is X*Y", "Sum is X+random_float", "X is Y+Y", "Sum is X+W"),
        *("Rest is floor(X) mod 0", "Rest is floor(X) mod Y", "Rest is floor(W) mod 2"),
    ],
)
def test_other_arithmetic_is_refused(write, goal):
    with pytest.raises(csrl.CsrlError, match="weighted sum"):
        opened(write, f"x(S, X), y(S, Y), {goal}")


def test_an_infinite_sum_passes_no_comparison(write):
    model, domain = opened(write, "x(S, X), y(S, Y), Sum is X+Y, Sum > 0")
    tests = {"x": lambda state: state[0], "y": lambda state: state[1]}
    chosen = {exported(model).decide((np.inf, 1), ["keep", "sell"], tests)[0] for _ in range(40)}
    assert chosen == {"keep", "sell"}  # no rule decides
    assert domain.explain(model.policy, "p(1.0Inf, 1, 0)").rule is None
    assert domain.explain(model.policy, "p(1.0, 1, 0)").rule == 1


def test_a_remainder_decides_alike_in_csrl_and_in_both_exports(write):
    model, domain = opened(write, "x(S, X), Rest is floor(X) mod 3, Rest =:= 1")
    assert rules_of(model) == ["sell if (x mod 3) = 1 [1 unit]"]
    sells = {"4": True, "4.0": True, "4.9": True, "-2": True, "-1.5": True, "3": False}
    sells |= {"-1": False, "1.0Inf": False}
    states = [f"p({x}, 0, 0)" for x in sells]
    assert [domain.explain(model.policy, s).rule == 1 for s in states] == [*sells.values()]
    domain.close()
    goals = (f"\\+ \\+ (once(policy({each}, A)), print(A), nl)" for each in states)
    files = write("d.pl", SLOPE), write("q.pl", csrl.show(model, "prolog"))
    assert [each == "sell" for each in swipl(*files, goal=", ".join(goals))] == [*sells.values()]
    assert rules_of(csrl.open_model(files[1], files[0])[0]) == rules_of(model)
    decide = exported(model).decide
    for text, is_sold in sells.items():
        x = float(text.replace("1.0Inf", "inf"))
        chosen = {decide(x, ["keep", "sell"], {"x": lambda x: x})[0] for _ in range(40)}
        assert chosen == ({"sell"} if is_sold else {"keep", "sell"})


def test_a_regular_interval_takes_one_rule(write):
    tides = """
    initial_state(0).
    legal_action(Hour, Action) :- Hour < 30, member(Action, [wait, fish]).
    transition(Hour, Action, Next, Reward) :-
        Next is Hour + 1,
        ( Action == wait -> Reward = 0 ; Hour mod 5 =:= 2 -> Reward = 3 ; Reward = -1 ).
    hour(Hour, Hour).
    action(wait). action(fish).
    test(hour(+state, -number)).
    """
    with csrl.Domain(write("d.pl", tides)) as domain:
        model = csrl.train(domain, steps=300_000, jobs=1)
        assert csrl.evaluate(domain, model, episodes=3).net_return == 18
    assert len(model.policy.rules) == 2


def test_a_slanted_border_takes_one_sum_of_the_numbers_that_matter(write):
    with csrl.Domain(write("d.pl", SLOPE)) as domain:
        model = csrl.train(domain, cost=0.001, steps=100_000, jobs=1)
        seen = csrl.evaluate(domain, model, episodes=4000)
    x, y = np.random.default_rng(0).random((2, 10**6))
    assert seen.returns.mean() == pytest.approx(np.maximum(x - 2 * y + 0.5, 0).mean(), abs=0.02)
    assert len(model.policy.rules) == 2
    assert TIMES in rules_of(model)[0]
    assert set(seen.usage()["tests"]) == {"x(-number)", "y(-number)"}
    assert [each.test for each in model.policy.refused if each.test.startswith(("x", "y"))] == []


def test_one_rule_takes_the_action_with_the_highest_sum(write):
    with csrl.Domain(write("d.pl", OFFERS)) as domain:
        model = csrl.train(domain, steps=60_000, jobs=1)
        seen = csrl.evaluate(domain, model, episodes=4000)
    assert rules_of(model)[0].startswith("take(Offer) with the most (pay(Offer) - 0.")
    pay, hours = np.random.default_rng(0).random((2, 10**5, 5))
    assert seen.net_return == pytest.approx((2 * pay - hours).max(axis=1).mean(), abs=0.025)


class Docking(gymnasium.Env):
    """Push a cart to rest at 0. No cut of one reading can brake in time."""

    observation_space = gymnasium.spaces.Box(-np.inf, np.inf, (3,), np.float64)
    action_space = gymnasium.spaces.Discrete(2)

    def reset(self, seed=None, options=None):
        super().reset(seed=seed)
        self.place, self.speed = self.np_random.uniform(-1, 1), 0.0
        return self.look(), {}

    def look(self):
        return np.array([self.place, self.speed, self.np_random.random()])

    def step(self, action):
        self.speed += 0.02 if action else -0.02
        self.place += self.speed
        return self.look(), -abs(self.place), False, False, {}


def test_a_controller_is_tuned_by_whole_returns():
    def make():
        return gymnasium.wrappers.TimeLimit(Docking(), 40)

    def played(act):
        env, total = make(), 0.0
        for seed in range(100):
            observation, _ = env.reset(seed=seed)
            for _ in range(40):
                observation, reward, *_ = env.step(act(observation))
                total += reward / 100
        return total

    with csrl.Domain(make) as domain:
        model = csrl.train(domain, steps=300_000, jobs=1)
    by_hand = max(played(lambda o, k=k: int(o[0] + k * o[1] < 0)) for k in range(1, 8))
    assert played(exported(model).act) > 1.35 * by_hand  # both are below 0
    assert len(model.policy.rules) <= 4
