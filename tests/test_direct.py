import json
import random
from itertools import permutations

import numpy as np
import pytest
from conftest import DOMAINS
from oracles import fewest_moves_by_search

import csrl
from csrl.crew import Crew
from csrl.experiments import blocks
from csrl.experiments.rivals import rover
from csrl.experiments.rover_gap import exact_value
from csrl.learners.direct import kernels, screening
from csrl.learners.direct.features import action_variables
from csrl.learners.direct.objective import Objective, matrix
from csrl.learners.direct.sampling import Sampler
from csrl.learners.direct.search import Search
from csrl.learners.direct.tariff import Tariff
from csrl.learners.direct.tariff import tariff as tariff_of


def train(domain, cost, **options):
    return csrl.train(domain, "direct", cost=cost, **{"episodes": 6000, "jobs": 1, **options})


def goals(model):
    return [[literal.goal for literal in rule.body] for rule in model.policy.rules]


def simulate(sets, values, rules, prices, per_action, order):
    """One decision, by the letter of the rule-list semantics. Condition i is test i // 2."""
    asked, units = set(), 0.0
    for rule in rules:
        for action in order:
            for condition in rule:
                test = condition // 2
                call = (test, action if per_action[test] else None)
                units += 0 if call in asked else prices[test]
                asked.add(call)
                if not sets[condition] >> action & 1:
                    break
            else:
                return values[action], units
    return values[order[0]], units


def random_problem(chance):
    prices, per_action = [0.0, 0.0, 1.0, 5.0, 11.0], [True, False, True, True, False]
    holds = [chance.randrange(16) if each else 15 * chance.randrange(2) for each in per_action]
    sets = np.array([[mask for yes in holds for mask in (yes, 15 - yes)]])
    tariff = Tariff(
        np.array([0, 0, 0, 0, 0, 1, 2, 3, 4, 5, 6]),
        np.array([2, 2, 3, 3, 4, 4]),
        np.array(prices),
        np.array(per_action),
        np.arange(10) // 2,
    )
    rules = [tuple(sorted(chance.sample(range(10), chance.randint(1, 3)))) for _ in range(3)]
    return sets, np.array([[chance.random() for _ in range(4)]]), rules, tariff


def test_the_closed_form_equals_the_mean_over_all_orders():
    chance = random.Random(0)
    for _ in range(300):
        sets, values, rules, tariff = random_problem(chance)
        plays = [
            simulate(sets[0], values[0], rules, tariff.prices, tariff.per_action, order)
            for order in permutations(range(4))
        ]
        found = kernels.outcomes(
            sets, np.array([15]), np.array([0]), values, matrix(rules), tariff, np.inf
        )
        assert np.ravel(found) == pytest.approx(np.mean(plays, axis=0))


def test_screening_equals_evaluating_a_new_last_rule():
    chance, legal, row = random.Random(1), np.array([15]), np.array([0])
    for _ in range(100):
        sets, values, (first, second, stem), tariff = random_problem(chance)
        parts = matrix([first, second]), matrix([stem]), matrix([])
        value, units = kernels.outcomes(sets, legal, row, values, parts[0], tariff, np.inf)
        current = value - 0.1 * units
        gains = screening.scan(
            sets, legal, values, np.ones((1, 2)), current, *parts, tariff, 0.1, np.inf
        )[0, 0]
        for condition in set(range(10)) - set(stem):
            rule = (condition, *stem) if condition < 4 else (*stem, condition)
            rules = matrix([first, second, rule])
            value, units = kernels.outcomes(sets, legal, row, values, rules, tariff, np.inf)
            assert gains[condition] == pytest.approx(
                value[0] - 0.1 * units[0] - current[0], abs=1e-12
            )


def test_a_test_that_changes_no_choice_is_bought_by_tg_alone():
    with csrl.Domain(DOMAINS / "weather.pl") as domain:
        tree, rules = csrl.train(domain, cost=1), train(domain, 1)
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
    with csrl.Domain(write("d.pl", text)) as domain, Crew(domain) as crew:
        sampler = Sampler(crew)
        batch = sampler.sample(domain.rules([["Action=high"]]), 64, [0, 1, 0, 0, 1], seed=0)
        table = sampler.table([batch])
    for decision in batch.decisions:
        left = int(decision.situation.removeprefix("-(").split(",")[0])
        regrets = [decision.values[0] - value for value in decision.values]
        assert regrets == [0, 1, 2 * left][: len(actions)]
    assert (table.draws, len(table.values)) == (64 * 20, 20)
    assert table.weights == pytest.approx(1)
    assert table.squares == pytest.approx(1 / 64)
    # Rolling out every action would take over 20 steps a decision.
    assert sampler.steps / table.draws < (4 if len(actions) == 2 else 14)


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


def test_a_flawless_list_is_shortened_by_mending_two_rules():
    """On up to 5 blocks, the highest block can stand in for those above the goal's."""
    with csrl.Domain("blocks") as domain, Crew(domain) as crew:
        sampler, bias = Sampler(crew), domain.bias
        shape, roots = ([root.goal] for root in bias.roots)
        moves = [[*shape, *roots, f"above(State,X,{end})", "floor(Y)"] for end in "AB"]
        best = domain.rules([*moves, [*shape, *roots, "X=A", "Y=B"]])
        table = sampler.table([sampler.sample(best, 500, [1, 1, 0, 0, 1], seed=0)])
        features = sampler.features
        numbers = {", ".join(test.label for test in f.tests): 2 * i for i, f in enumerate(features)}
        prices = tariff_of(features, action_variables(bias))
        objective = Objective(table, features, prices, cost=1, budget=np.inf)
        roundabout = ["on(X,B) floor(Y)", "on(X,A) floor(Y)", "X=A Y=B", "floor(Y) highest(X)"]
        start = tuple(objective.tidy([numbers[t] for t in rule.split()]) for rule in roundabout)
        search = Search(objective, start, 15, crew.threads, seed=0)
        search.compress()
    assert len(search.rules) == 3
    assert objective.net(search.rules) == pytest.approx(objective.net(start))


def test_the_rover_oracle_describes_the_rover(write):
    rules = """
        policy(S, go_round) :- camera_alarm(S), sonar_alarm(S), lidar_alarm(S).
        policy(S, creep) :- terrain(S, slope).
        policy(_, fast).
    """
    model, domain = csrl.open_model(write("p.pl", rules), "rover")
    figures = csrl.evaluate(domain, model, episodes=10_000).figures()
    assert abs(figures["net_return"] - exact_value(domain, model)) < 3 * figures["net_return_se"]


def test_the_rover_optimum_is_neared():
    with csrl.Domain("rover") as domain:
        reached = exact_value(domain, train(domain, 0.05, steps=800_000, episodes=50_000))
    never, always, best = (
        rover.net(rover.solve(s, 0.05), 0.05) for s in ("never", "always", "optimally")
    )
    assert 0.85 < (reached - max(never, always)) / (best - max(never, always)) < 1 + 1e-9


def test_ctrl_c_keeps_the_best_policy_so_far():
    def interrupt(fraction, status):
        if fraction > 0.2:
            raise KeyboardInterrupt

    with csrl.Domain(DOMAINS / "coin.pl") as domain:
        model = train(domain, 0.1, progress=interrupt)
        assert model.training.interrupted
        assert csrl.evaluate(domain, model).success_rate == 1


def test_revising_a_tree_drops_what_does_not_pay(cli):
    domain = DOMAINS / "weather.pl"
    cli("train", domain, "-o", "tree.json", "--cost", 0)
    options = ["--domain", domain, "--cost", 2, "--episodes", 2000, "--jobs", 1, "--json"]
    compared = json.loads(cli("revise", "tree.json", "-o", "rules.json", *options).stdout)
    assert compared["after"]["return"] == compared["before"]["return"]
    assert compared["after"]["net_return"] == pytest.approx(compared["before"]["net_return"] + 2)


def test_revision_with_too_little_work_is_no_worse_than_its_start():
    with csrl.Domain("blocks") as domain:
        tree = csrl.train(domain, episodes=1500)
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
        revised = csrl.revise(domain, csrl.train(domain), cost=1, episodes=1, jobs=1)
        assert [csrl.evaluate(domain, model).net_return for model in (learned, revised)] == [1, 1]
        learned.policy = domain.read_rules(write("p.pl", csrl.show(learned, "prolog")))
        assert csrl.evaluate(domain, learned).net_return == 1
