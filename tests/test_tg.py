import signal
import subprocess

import numpy as np
import pytest
from conftest import COMMAND, DOMAINS, swipl
from scipy.stats import chi2, f_oneway

import csrl
from csrl.experiments.blocks import optimal_share
from csrl.learners.tg import growth
from csrl.learners.tg.split_statistics import SplitStatistics
from csrl.learners.tg.values import QValue
from csrl.policies.rules import RuleList
from csrl.views.text import refusals

ONE_STEP = """
initial_state(s(Side)) :- random_member(Side, [0, 1]).
legal_action(s(_), go).
transition(s(Side), go, done, Side).
one(s(1), _).
"""
PRIZE = """
initial_state(s(Door)) :- random_member(Door, [a, b, c]).
legal_action(s(_), open(Door)) :- member(Door, [a, b, c]).
transition(s(Prize), open(Door), done, R) :- ( Prize == Door -> R = 1 ; R = 0 ).
prize(s(Door), Door).
action(open(door)).
test(prize(+state, -door), [cost({})]).
"""


@pytest.mark.parametrize("offset", [0, 1e8])
def test_split_statistics_match_batch_formulas(offset):
    random = np.random.default_rng(0)
    answers = random.integers(0, 2, (300, 6))
    targets = offset + random.normal(size=300) + 0.4 * answers[:, 2]
    statistics = SplitStatistics(6)
    for row, target in zip(answers.tolist(), targets, strict=True):
        statistics.add(row, target)
    for column, holds in enumerate(answers.T == 1):
        yes, no = targets[holds] - offset, targets[~holds] - offset
        gain = np.std(targets - offset) - (len(yes) * yes.std() + len(no) * no.std()) / 300
        assert statistics.sides().gain()[column] == pytest.approx(gain, abs=1e-6)
        assert statistics.sides().p_value()[column] == pytest.approx(
            f_oneway(yes, no).pvalue, abs=1e-5
        )


def test_a_paused_candidate_counts_only_the_examples_that_it_was_asked():
    statistics = SplitStatistics(2)
    statistics.add([1, 1], 1.0)
    statistics.ask_only(np.array([1]))
    statistics.add([1], 5.0)
    statistics.ask_only(np.array([0, 1]))
    statistics.add([0, 1], 3.0)
    assert np.array(statistics.sides()).tolist() == [
        [[1, 0], [1, 3]],
        [[3, 0], [1, 3]],
        [[0, 0], [0, 8]],
    ]


def test_the_quick_check_never_hides_a_significant_split():
    random, verdicts = np.random.default_rng(0), set()
    for _ in range(500):
        statistics, level = SplitStatistics(1), random.uniform(0.001, 0.5)
        for answer in random.integers(0, 2, random.integers(3, 100)).tolist():
            statistics.add([answer], random.normal(0.3 * answer))
        sides = statistics.sides()
        verdicts.add((sides.may_pass(chi2.isf(level, 1)), bool(sides.p_value()[0] < level)))
    assert {(True, True), (False, False)} <= verdicts
    assert (False, True) not in verdicts


def test_a_split_must_gain_more_than_it_costs():
    # Peeking takes the standard deviation from 0.5 to 0.
    with csrl.Domain(DOMAINS / "coin.pl") as domain:
        bought, refused = (
            csrl.train(domain, "tg", cost=cost, episodes=400, unpruned=True, taken_at=True)
            for cost in (0.45, 0.55)
        )
    assert bought.levels() == {0: 0, 1: 1}
    assert [node.value for node in bought.policy.nodes[1:]] == [1, 0]
    (refusal,) = refused.policy.nodes[0].refused
    assert (refusal.reason, refusal.gain) == ("too dear", pytest.approx(0.5, abs=0.01))
    assert "peek is taken at --cost 0.2." in csrl.show(refused)


def test_training_stops_running_a_test_that_cannot_pay():
    with csrl.Domain(DOMAINS / "coin.pl") as domain:
        assert csrl.train(domain, "tg", cost=0.6, episodes=600).training.units == 200


def test_ties_go_to_the_cheaper_and_then_the_first(write):
    tests = """
        test(one(+state, dear), [cost(1)]).
        test(one(+state, first), [level(2)]).
        test(one(+state, second)).
    """
    with csrl.Domain(write("d.pl", ONE_STEP + tests)) as domain:
        assert (
            csrl.train(domain, "tg", cost=0, episodes=250).policy.nodes[0].test.label.text
            == "one(first)"
        )


def test_a_key_is_paid_for_once_on_a_path(write):
    text = """
        initial_state(s(N)) :- random_between(0, 2, N).
        legal_action(s(_), go).
        transition(s(N), go, done, R) :- nth0(N, [0, 10, 10.1], R).
        over(s(N), T) :- N > T.
        test(over(+state, T), [uses([gauge])]) :- member(T, [0, 1]).
        price(gauge, 1).
    """
    with csrl.Domain(write("d.pl", text)) as domain:
        model = csrl.train(domain, "tg", cost=1, episodes=800, unpruned=True)
        assert [test.label.text for test in model.policy.tests()] == ["over(0)", "over(1)"]
        assert csrl.evaluate(domain, model).units_per_decision == 1


def test_the_horizon_is_not_an_ending(write):
    text = "initial_state(s). legal_action(s, go). transition(s, go, s, 1). horizon(1)."
    with csrl.Domain(write("d.pl", text)) as domain:
        model = csrl.train(domain, "tg", episodes=2000, discount=0.5)
    assert model.policy.nodes[0].value == pytest.approx(2, abs=0.05)


def test_dearer_units_buy_shallower_search(connect4):
    deepest = []
    for cost in (1, 0.01, 0.0001, 0):
        levels = csrl.train(connect4, "tg", cost=cost, episodes=300, unpruned=True).levels()
        deepest.append(max(level for level, nodes in levels.items() if nodes))
    assert deepest == [0, 1, 2, 3]


def test_a_blocks_tree_has_variables_and_carries_over():
    with csrl.Domain("blocks", settings={"task": "unstack"}) as domain:
        tree = csrl.train(domain, "tg", episodes=1000).policy
        assert optimal_share(domain, tree, "8", 20, seed=0) == 1


def test_a_tree_that_plays_no_better_does_not_replace_a_smaller_one(monkeypatch):
    monkeypatch.setattr("csrl.learners.tg.q_learning.MOST_STEPS", 150_000)
    with csrl.Domain("blocks", settings={"task": "stack"}) as domain:
        tree = csrl.train(domain, "tg", seed=2).policy
        assert tree.size < 15 and optimal_share(domain, tree, "10", 20, seed=0) == 1


def test_one_seed_gives_one_model(cli, tmp_path, connect4):
    csrl.train(connect4, "tg", episodes=30, seed=9)  # an earlier run in the same process
    expected = csrl.train(connect4, "tg", episodes=80, seed=5, min_examples=50).to_json()
    assert '"split"' in expected
    options = ["--learner=tg", "--episodes", 80, "--seed", 5, "--min-examples", 50]
    for hash_seed in "12":  # test_conformance.py compares the backends
        cli("train", "connect4", "-o", "m.json", *options, env={"PYTHONHASHSEED": hash_seed})
        assert (tmp_path / "m.json").read_text() == expected
    assert csrl.train(connect4, "tg", episodes=80, seed=6, min_examples=50).to_json() != expected


def test_a_value_forgets_old_targets():
    value = QValue(0.0)
    for count, target in enumerate([-100] * 500 + [10] * 1500, 1):
        latest = value.update(target, 0.0, count)
    assert latest == pytest.approx(10, abs=0.2)  # the plain mean is -17.5


@pytest.mark.parametrize("bias", [0, 2])
def test_returns_correct_a_value_only_beyond_their_noise(bias):
    value, corrections = QValue(0.0), np.random.default_rng(0).normal(bias, 3, 2000)
    for count, correction in enumerate(corrections, 1):
        latest = value.update(1.0, correction, count)
    assert latest == (pytest.approx(1 + bias, abs=0.4) if bias else 1)


def test_exploration_does_not_die_out(write):
    with csrl.Domain(write("d.pl", PRIZE.format(0))) as domain:
        curve = csrl.train(domain, "tg", episodes=2000, temperature=0).training.curve
    late = np.mean([point.net_return for point in curve[len(curve) // 2 :]])
    assert late == pytest.approx(1 - 0.05 * 2 / 3, abs=0.02)  # two random doors in three are wrong


@pytest.mark.parametrize("units", [0, 1])
def test_an_output_is_linked_to_the_action(write, units):
    with csrl.Domain(write("d.pl", PRIZE.format(units))) as domain:
        model = csrl.train(domain, "tg", cost=0.01, episodes=400)
        (test,) = model.policy.tests()
        assert test.label.text == ("prize(Door2), Door2=Door" if units else "prize(Door)")
        program = write("p.pl", csrl.show(model, "prolog"))
        goal = "forall(member(D, [a, b, c]), (policy(s(D), A), writeln(A)))"
        assert swipl(domain.path, program, goal=goal) == ["open(a)", "open(b)", "open(c)"]
        model = csrl.Model.from_json(model.to_json())
        for policy in (model.policy, RuleList(model.policy.as_rules())):
            model.policy = policy
            seen = csrl.evaluate(domain, model, episodes=30, jobs=1)
            assert seen.net_return == pytest.approx(1 - 0.01 * units)


def test_links_keep_within_the_limit_on_candidates(monkeypatch):
    with csrl.Domain("gripper") as domain:
        bias = domain.bias
    plain = bias.candidates(bias.scope)
    assert len(growth.offers(bias, bias.scope, {})) > len(plain) + 3
    monkeypatch.setattr(growth, "MAX_CANDIDATES", len(plain) + 3)
    assert growth.offers(bias, bias.scope, {})[:-3] == plain


def test_tiger_opens_a_door_once_the_other_leads_by_two():
    with csrl.Domain("tiger") as domain:
        tree = csrl.train(domain, "tg", episodes=300).policy
        chosen = [domain.explain(tree, f"tiger(left,{lead})").action for lead in range(-2, 3)]
    assert chosen == ["open(left)", "listen", "listen", "listen", "open(right)"]


def test_gripper_is_solved():
    with csrl.Domain("gripper") as domain:
        assert csrl.train(domain, "tg").training.measured.success_rate == 1


def test_ctrl_c_keeps_the_tree_so_far(write, tmp_path):
    stall = "initial_state(_) :- flag(n, N, N + 1), N =:= 500, writeln(late), sleep(100), fail."
    command = [*COMMAND, "train", write("d.pl", stall + PRIZE.format(0)), "-o", "m.json"]
    command += ["--learner", "tg", "--episodes", "100000"]
    with subprocess.Popen(command, cwd=tmp_path, stderr=subprocess.PIPE, text=True) as process:
        assert "late\n" in process.stderr
        process.send_signal(signal.SIGINT)
        assert "Stopped: interrupted" in process.stderr.read()
    model = csrl.Model.load(tmp_path / "m.json")
    assert (process.returncode, model.training.interrupted) == (130, True)
    assert model.training.measured.net_return == 1


def test_training_stops_by_itself_and_says_why():
    with csrl.Domain("tiger") as domain:
        model = csrl.train(domain, "tg")
        assert "stopped growing" in model.training.stopped
        assert csrl.evaluate(domain, model, episodes=2000).net_return > 17


@pytest.mark.parametrize("episodes", [1000, None])
def test_a_test_that_changes_no_choice_is_dropped(episodes):
    with csrl.Domain(DOMAINS / "weather.pl") as domain:
        grown, kept = (
            csrl.train(domain, "tg", episodes=episodes, unpruned=u) for u in (True, False)
        )
        before, after = (csrl.evaluate(domain, each) for each in (grown, kept))
    assert after.units == 0 and after.returns.mean() == before.returns.mean()
    assert episodes is None or before.units > 0
    assert "cost more than it earned" in refusals(kept) or not before.units


def test_a_test_that_earns_its_price_stays(write):
    text = """
        initial_state(Door) :- random_member(Door, [left, right]).
        legal_action(Door, Action) :- Door \\== done, member(Action, [left, right]).
        transition(Door, Action, done, Reward) :- ( Door == Action -> Reward = 10 ; Reward = 0 ).
        behind(Door, Door).
        test(behind(+state, +action), [cost(1)]).
    """
    with csrl.Domain(write("d.pl", text)) as domain:
        assert csrl.evaluate(domain, csrl.train(domain, "tg")).net_return == 8
