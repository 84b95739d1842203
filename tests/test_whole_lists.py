"""The direct learner where one-step rollouts stall, and on tests that it has to build itself."""

import pytest
from conftest import DOMAINS

import csrl
from csrl.learners.direct.features import single_tests
from csrl.learners.direct.neighbours import without_a_test
from csrl.logic.chains import longer_chains
from csrl.logic.cuts import choose_cuts


def learned(domain, settings=None, **options):
    with csrl.Domain(domain, settings=settings) as loaded:
        model = csrl.train(loaded, jobs=1, **options)
        return model, csrl.evaluate(loaded, model, episodes=300)


def rule_lines(model):
    lines = csrl.show(model).splitlines()
    return [line.partition("%")[0].strip() for line in lines if line[:2].strip().isdigit()]


def test_taxi_gets_round_its_walls():
    model, seen = learned("taxi")
    assert seen.success_rate == 1
    assert seen.net_return > 7.5
    assert model.training.stopped == "no policy does better on a graph of 400 states"


def test_a_policy_that_must_gather_knowledge_is_found():
    model, _ = learned("tiger", steps=300_000)
    assert rule_lines(model) == ["1. open(Door) if quieter_by(Door,2)", "2. listen"]


def test_checking_moving_and_sampling_are_learned_together():
    assert learned("rocksample", steps=1_800_000)[1].net_return > 16  # leaving at once earns 8.57


def test_gripper_needs_two_tests_and_carries_over():
    model, _ = learned("gripper")
    assert len(model.policy.tests()) == 2
    with csrl.Domain("gripper", settings={"balls": 20}) as domain:
        assert csrl.evaluate(domain, model, episodes=5).net_return == -59


def test_long_episodes_that_never_repeat_are_raced():
    assert learned("cartpole", steps=400_000)[1].net_return > 400


def test_a_budget_holds_on_the_graph():
    with csrl.Domain("rover") as domain:
        policy = csrl.train(domain, cost=0.01, budget=1, steps=300_000, jobs=1).policy
        states = [f"leg({n},true,true,true)" for n in (2, 6, 10)]
        assert max(domain.explain(policy, state).units for state in states) == 1


def test_one_action_among_hundreds_is_found_and_billed(write):
    text = """
        initial_state(s(Best)) :- random_between(1, 200, Best).
        legal_action(s(_), take(N)) :- between(1, 200, N).
        transition(s(Best), take(N), done, R) :- ( N == Best -> R = 10 ; R = 0 ).
        good(s(Best), Best).
        alike(s(Best), N) :- Best mod 2 =:= N mod 2.
        action(take(item)). test(good(+state, +item), [cost(0.01)]). test(alike(+state, +item)).
    """
    _, seen = learned(write("d.pl", text), episodes=500)
    assert seen.figures()["return"] == 10
    assert seen.units_per_decision == pytest.approx(0.505, abs=0.06)


def test_a_chain_of_four_tests_is_built(write):
    text = """
        initial_state(g(Next, Red)) :-
            numlist(1, 8, Nodes), random_permutation(Nodes, Next), random_member(Red, Nodes).
        legal_action(g(_, _), pick(N)) :- between(1, 8, N).
        transition(S, pick(N), done, R) :-
            ( edge(S, N, A), edge(S, A, B), edge(S, B, C), red(S, C) -> R = 1 ; R = 0 ).
        edge(g(Next, _), A, B) :- nth1(A, Next, B).
        red(g(_, Red), Red).
        action(pick(node)). test(edge(+state, +node, -node)). test(red(+state, +node)).
    """
    assert learned(write("d.pl", text), episodes=3000)[1].net_return == 1


def test_the_learner_chooses_cuts_and_pays_for_a_reading_once(write):
    text = """
        initial_state(s(X)) :- X is 100 * random_float - 50.
        legal_action(s(_), Action) :- member(Action, [yes, no]).
        transition(s(X), Action, done, R) :-
            ( X > -12.7, X < 31.4 -> Truth = yes ; Truth = no ),
            ( Action == Truth -> R = 1 ; R = 0 ).
        level(s(X), X).
        action(yes). action(no). test(level(+state, -number), [cost(0.1)]).
    """
    domain = write("d.pl", text)
    model, seen = learned(domain, episodes=8000)
    assert seen.figures()["return"] > 0.99
    assert seen.units_per_decision == pytest.approx(0.1)
    assert "level > -12." in csrl.show(model)
    exported, loaded = csrl.open_model(write("p.pl", csrl.show(model, "prolog")), domain)
    assert (csrl.evaluate(loaded, exported, episodes=300).outcomes == seen.outcomes).all()


@pytest.mark.parametrize(
    ("values", "count", "cuts"),
    [
        ([1, 1, 2, 3], 5, [1, 2]),
        ([5, 5, 5], 3, []),
        ([-0.3, -0.01, 0.02, 0.4], 3, [-0.2, 0, 0.2]),
        ([0] * 98 + [1, 2, 3], 1, [0]),
        ([1e-30, 3e-30], 1, [2e-30]),
    ],
)
def test_cuts_are_round_and_lie_between_values(values, count, cuts):
    assert choose_cuts(values, count) == cuts


@pytest.mark.parametrize("goal", ["X > pi", "Y > 1", "X > 1 + 1", "S > 1"])
def test_a_rule_compares_only_numbers(write, goal):
    tests = write("t.pl", "size(_, 3). test(size(+state, -number)).")
    rules = write("p.pl", f"policy(S, _) :- size(S, X), {goal}.")
    with pytest.raises(csrl.CsrlError, match="may only compare numbers"):
        csrl.open_model(rules, DOMAINS / "coin.pl", [tests])


def test_a_list_ends_in_a_choice_of_its_own_where_that_is_no_worse(write):
    text = """
        initial_state(s(X)) :- random_between(0, 1, X).
        legal_action(s(_), Action) :- member(Action, [a, b, c]).
        transition(s(X), Action, done, R) :- once(member(X-Action-R, [1-b-1, 0-b-(-1), _-_-0])).
        lit(s(1)).
        action(a). action(b). action(c). test(lit(+state)).
    """
    model, seen = learned(write("d.pl", text), episodes=2000)
    assert len(model.policy.tests()) == 1
    assert sum(rule.share for rule in model.policy.rules) == pytest.approx(1)
    assert seen.outcomes[:, 1].min() == 0


def test_a_random_choice_stays_where_every_fixed_one_is_worse(write):
    text = """
        initial_state(s(Door)) :- random_member(Door, [left, right]).
        legal_action(s(_), Action) :- member(Action, [left, right]).
        transition(s(Door), Action, Next, -1) :- ( Action == Door -> Next = out ; Next = s(Door) ).
        action(left). action(right).
    """
    assert learned(write("d.pl", text), steps=200_000)[0].policy.rules == []


def test_a_reward_that_random_play_misses_is_planned_for_in_a_few_worlds():
    assert learned(DOMAINS / "keys.pl", steps=500_000)[1].success_rate == 1


def test_a_rare_large_loss_is_not_forgotten_after_a_lucky_check(write):
    text = """
        initial_state(s(2, X)) :- X is random_float.
        legal_action(s(N, _), Action) :- N > 0, member(Action, [safe, risky]).
        transition(s(N, X), Action, s(M, X), R) :-
            M is N - 1, ( Action == safe -> R = 0.5 ; maybe(0.005) -> R = -1000 ; R = 1 ).
        action(safe). action(risky).
    """
    assert rule_lines(learned(write("d.pl", text), steps=200_000)[0]) == ["1. safe"]


def test_an_actions_own_number_is_cut(write):
    text = """
        initial_state(s). legal_action(s, bid(N)) :- between(1, 10, N).
        transition(s, bid(N), done, R) :- ( N =:= 7 -> R = 1 ; R = 0 ).
        action(bid(number)).
    """
    assert learned(write("d.pl", text), episodes=500)[1].net_return == 1


def test_a_gain_counts_the_episodes_that_are_over_at_once(write):
    text = """
        initial_state(N) :- random_member(N, [0, 2]).
        legal_action(N, Action) :- N > 0, member(Action, [good, bad]).
        transition(N, Action, M, R) :- M is N - 1, ( Action == good -> R = 1 ; R = -1 ).
        action(good). action(bad).
    """
    (rule,) = learned(write("d.pl", text), steps=200_000)[0].policy.rules
    assert rule.gain == pytest.approx(1, abs=0.1)


def test_a_test_is_taken_out_of_all_rules_and_chains_at_once():
    with csrl.Domain("rocksample_sensor") as domain:
        bias = domain.bias
    singles = single_tests(bias)
    (nearest,) = [f for f in singles if f.test.label.text.startswith("nearest") and f.new]
    near_rock = next(f for f in longer_chains(bias, nearest) if "within" in f.test.label.text)
    within = next(f for f in singles if f.test.label.text.startswith("within"))
    features = [bias.shapes[0], nearest, near_rock, within]
    # Condition 2i is feature i, and 2i + 1 is its negation.
    assert [*without_a_test(((0, 5), (2, 6), (6,)), features)] == [
        ((0, 3), (2,)),
        ((0, 5), (6,)),
    ]
