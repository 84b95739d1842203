import json
import random
from contextlib import contextmanager

import pytest
from conftest import DOMAINS, rule_list
from oracles import fewest_moves_by_search

import csrl
from csrl.experiments import blocks
from csrl.experiments.rivals import rover
from csrl.experiments.rover_gap import exact_value
from csrl.learners.direct.config import Config
from csrl.learners.direct.feature_store import Effort, FeatureStore
from csrl.learners.direct.features import single_tests
from csrl.learners.direct.sampling import Sampler
from csrl.worlds.pool import WorkerPool


def train(domain, cost, **options):
    return csrl.train(domain, "direct", cost=cost, **{"episodes": 6000, "jobs": 1, **options})


@contextmanager
def sampler_of(domain):
    with domain.borrow() as own, WorkerPool(own) as pool:
        yield Sampler(FeatureStore(pool, single_tests(own.bias), Config(), Effort()), length=1)


def goals(model):
    return [[literal.goal for literal in rule.body] for rule in model.policy.rules]


def test_a_test_that_changes_no_choice_is_bought_by_an_unpruned_tree_alone():
    with csrl.Domain(DOMAINS / "weather.pl") as domain:
        tree, rules = csrl.train(domain, "tg", cost=1, unpruned=True), train(domain, 1)
        assert csrl.evaluate(domain, tree).units_per_decision == 1
        assert csrl.evaluate(domain, rules).units_per_decision == 0
        assert domain.explain(rules.policy, "day(rain)").action == "square"
    assert [(r.test, r.reason) for r in rules.policy.refused] == [
        ("sunny", "changes no choice for the better")
    ]


@pytest.mark.parametrize(("cost", "best"), [(0.4, 0.6), (0.6, 0.5)])
def test_a_test_is_bought_only_when_it_pays(cost, best):
    with csrl.Domain(DOMAINS / "coin.pl") as domain:
        model = train(domain, cost / 1.5)  # finding the right call takes 1.5 peeks on average
        assert csrl.evaluate(domain, model, episodes=5000).net_return == pytest.approx(
            best, abs=0.02
        )


@pytest.mark.parametrize(
    ("problem", "cost", "best"),
    [("parity", 0.2, 0.6), ("rare", 0.3, 0.695), ("threshold", 0.2, 0.8)],
)
def test_hard_sensing_problems_are_solved(problem, cost, best):
    with csrl.Domain(DOMAINS / "sensors.pl", settings={"problem": problem}) as domain:
        model = train(domain, cost, episodes=12_000)
        assert csrl.evaluate(domain, model).net_return == pytest.approx(best, abs=0.01)


def test_a_plan_of_four_tests_that_pays_only_when_whole_is_found(write):
    text = """
        initial_state(s(Bits)) :- length(Bits, 6), maplist(random_between(0, 1), Bits).
        legal_action(s(_), Action) :- member(Action, [hold, bet]).
        transition(s(_), hold, done, 0).
        transition(s(Bits), bet, done, R) :-
            Bits = [_, A, B, _, C, D], ( A xor B xor C xor D =:= 1 -> R = 1 ; R = -1 ).
        bit(s(Bits), I) :- nth1(I, Bits, 1).
        action(hold). action(bet). test(bit(+state, I), [cost(1)]) :- between(1, 6, I).
    """
    with csrl.Domain(write("d.pl", text)) as domain:
        figures = csrl.evaluate(domain, train(domain, 0.01)).figures()
    assert figures["units_per_decision"] == 4
    assert figures["return"] == pytest.approx(0.5, abs=0.05)


@pytest.mark.parametrize("actions", [["high", "low"], ["high", "low", "quit"]])
def test_actions_that_reach_one_state_share_its_rollout(write, actions):
    text = f"""
        initial_state(20).
        legal_action(N, Action) :- N > 0, member(Action, {actions}).
        transition(_, quit, 0, 0).
        transition(N, Action, Next, R) :- Next is N - 1, nth1(R, [low, high], Action).
        action(high). action(low). action(quit).
    """
    with csrl.Domain(write("d.pl", text)) as domain, sampler_of(domain) as sampler:
        batch = sampler.sample(rule_list(["Action=high"]), 1e6, 64, 1, seed=0)
        table = sampler.store.table(batch.decisions, batch.episodes)
    for decision in batch.decisions:
        regrets = [-value for value in decision.values]
        assert regrets == [0, 1, 2 * int(decision.state)][: len(actions)]
    assert len(table.values) == 20
    assert table.weights.mean() == pytest.approx(1, abs=0.1)
    # Rolling out every action would take over 20 steps a decision.
    assert sampler.effort.steps / table.draws < (5 if len(actions) == 2 else 16)


def test_rewards_of_any_size_give_the_same_policy():
    found = []
    for scale in (1, 1024):
        with csrl.Domain(DOMAINS / "sensors.pl", settings={"scale": scale}) as domain:
            found.append(goals(train(domain, 0.1)))
    assert found[0] == found[1] != []


def test_a_budget_is_kept_in_training():
    with csrl.Domain(DOMAINS / "sensors.pl") as domain:
        assert train(domain, 0.01, budget=1).policy.tests() == []
        enough = train(domain, 0.01, budget=2)
        assert csrl.evaluate(domain, enough).net_return == pytest.approx(0.98)


def test_the_number_of_jobs_changes_nothing():
    with csrl.Domain("rover") as domain:
        one, two = (train(domain, 0.05, steps=100_000, jobs=jobs) for jobs in (1, 2))
    assert one.to_json() == two.to_json()
    assert one.policy.rules


def test_the_formula_for_the_fewest_moves_agrees_with_search():
    chance = random.Random(0)
    for task in ["unstack", "stack", "on"] * 30:
        towers, goal = blocks.random_start("2-5", task, chance)
        state = frozenset(map(tuple, towers))
        assert blocks.fewest_moves(towers, goal) == fewest_moves_by_search(state, goal)


def test_blocks_rules_are_optimal_on_many_blocks_and_run_few_tests():
    with csrl.Domain("blocks", settings={"task": "stack"}) as domain:
        policy = train(domain, 1, steps=1_000_000).policy
        assert blocks.optimal_share(domain, policy, "30", 5, seed=0) == 1
        flat = f"blocks({[[f'b{n}'] for n in range(30)]}, stack)"
        assert len(domain.explain(policy, flat).steps) <= 30


def test_the_rover_oracle_describes_the_rover(write):
    rules = """
        policy(S, go_round) :- camera_alarm(S), sonar_alarm(S), lidar_alarm(S).
        policy(S, creep) :- terrain(S, slope).
        policy(_, fast).
    """
    model, domain = csrl.open_model(write("p.pl", rules), "rover")
    figures = csrl.evaluate(domain, model, episodes=10_000).figures()
    assert abs(figures["net_return"] - exact_value(domain, model)) < 3 * figures["net_return_se"]


def test_the_rover_optimum_is_reached():
    with csrl.Domain("rover") as domain:
        reached = exact_value(domain, csrl.train(domain, "direct", cost=0.05))
    assert reached == pytest.approx(rover.net(rover.solve("optimally", 0.05), 0.05))


def test_a_cheap_test_that_spares_a_dear_one_is_asked_first():
    with csrl.Domain(DOMAINS / "gate.pl") as domain:
        policy = train(domain, 1).policy
        quiet, alarmed = (domain.explain(policy, f"s({alarm},c)") for alarm in ("off", "on"))
    assert (quiet.units, alarmed.units, alarmed.action) == (1, 51, "take(c)")


def test_a_goal_with_two_modes_is_asked_in_the_cheaper():
    with csrl.Domain(DOMAINS / "two_modes.pl") as domain:
        assert csrl.evaluate(domain, train(domain, 1)).net_return == pytest.approx(19.45, abs=0.03)


def test_a_short_run_learns_to_win_at_connect4(connect4):
    seen = csrl.evaluate(connect4, train(connect4, 0.001, steps=120_000))
    assert seen.success_rate > 0.25  # random play wins 1%


def test_long_episodes_keep_within_the_steps(write, capfd):
    text = (DOMAINS / "long.pl").read_text() + "horizon(2000)."
    counted = text.replace("M is N+1,", "M is N+1, put_char('.'),")
    with csrl.Domain(write("d.pl", counted)) as domain:
        domain.vet()
        capfd.readouterr()
        train(domain, 1, steps=20_000)
    # Finishing the list, and measuring it beside its baselines, take about 20 of these episodes.
    assert 10_000 < capfd.readouterr().err.count(".") < 64_000


def test_ctrl_c_keeps_the_best_policy_so_far():
    def interrupt(fraction, status):
        if "1 rules" in status:
            raise KeyboardInterrupt

    with csrl.Domain(DOMAINS / "coin.pl") as domain:
        model = train(domain, 0.1, progress=interrupt)
        assert model.training.interrupted
        assert csrl.evaluate(domain, model).success_rate == 1


def test_revising_a_tree_drops_what_does_not_pay(cli):
    domain = DOMAINS / "weather.pl"
    cli("train", domain, "--learner=tg", "-o", "tree.json", "--cost", 0)
    options = ["--domain", domain, "--cost", 2, "--episodes", 2000, "--jobs", 1, "--json"]
    compared = json.loads(cli("revise", "tree.json", "-o", "rules.json", *options).stdout)
    assert compared["after"]["return"] == compared["before"]["return"]
    assert compared["after"]["net_return"] == pytest.approx(compared["before"]["net_return"] + 2)


def test_revision_with_too_little_work_is_no_worse_than_its_start():
    with csrl.Domain("blocks") as domain:
        tree = csrl.train(domain, "tg", episodes=1500)
        revised = csrl.revise(domain, tree, cost=1, episodes=1, jobs=1)
        before, after = (csrl.evaluate(domain, model) for model in (tree, revised))
    assert after.net_return == pytest.approx(before.net_return, abs=0.01)
    assert before.net_return > 0.9


def test_free_tests_stay_free_beside_a_dear_conjunction_of_them(write):
    text = """
        initial_state(s(A, B)) :- random_between(0, 1, A), random_between(0, 1, B).
        legal_action(s(_, _), Action) :- member(Action, [yes, no]).
        transition(s(A, B), Action, done, R) :- ( Action == yes -> R is A * B ; R is 1 - A * B ).
        p(s(1, _)). q(s(_, 1)). action(yes). action(no). test(p(+state)). test(q(+state)).
        test((p(+state), q(+state)), [cost(50)]). test((q(+state), p(+state)), [cost(50)]).
    """
    with csrl.Domain(write("d.pl", text)) as domain:
        learned = train(domain, 1, episodes=1000)
        revised = csrl.revise(domain, csrl.train(domain, "tg"), cost=1, episodes=1, jobs=1)
        assert [csrl.evaluate(domain, model).net_return for model in (learned, revised)] == [1, 1]
        learned.policy = domain.read_rules(write("p.pl", csrl.show(learned, "prolog")))
        assert csrl.evaluate(domain, learned).net_return == 1
