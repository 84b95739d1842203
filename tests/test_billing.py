"""The meter in Prolog, the interpreter and the fit choose alike and pay alike.

Each seed draws a domain: its declarations, and a few worlds of random facts. The domain's one
episode meets each world in every order of its actions, so the meter's mean over them is exact.
"""

from collections import Counter
from dataclasses import dataclass
from itertools import permutations, product
from math import inf
from random import Random

import numpy as np
import pytest
from interpreter import Actions, decide

import csrl
from csrl.learners.direct.config import Config
from csrl.learners.direct.feature_store import Decision, Effort, FeatureStore
from csrl.learners.direct.features import distinct, single_tests
from csrl.learners.direct.objective import Objective
from csrl.learners.direct.proposals import Proposer
from csrl.logic.chains import longer_chains
from csrl.logic.plan import Condition, binding_plan, plan
from csrl.logic.reader import read_term
from csrl.logic.terms import resolve, unify
from csrl.worlds.pool import WorkerPool

SEEDS = range(8, 14)
LISTS = 20
ITEMS = "abc"
TAKES = [f"take({item})" for item in ITEMS]
ACTIONS = {
    "take(item)": TAKES,
    "move(item, item)": [f"move({x},{y})" for x, y in permutations(ITEMS, 2)],
    "wait": ["wait"],
}
RELATIONS = {
    "alarm": [[]],
    "above": [["1"], ["2"]],
    "good": [[action] for actions in ACTIONS.values() for action in actions],
    "red": list(ITEMS),
    "best": list(ITEMS),
    "on": list(product(ITEMS, ITEMS)),
    "goal": list(ITEMS),
    "target": list(product(TAKES, ITEMS)),
}
"""What may follow the state in a fact."""
TESTS = [
    "alarm(+state)",
    "above(+state, #(level))",
    "good(+state, +action)",
    "red(+state, +item)",
    "best(+state, -item)",
    "on(+state, +item, -item)",
]
OPTIONAL_TESTS = [
    "best(+state, +item)",
    "on(+state, -item, +item)",
    "(alarm(+state), good(+state, +action))",
    "(on(+state, +item, -item), red(+state, +item))",
]
OPTIONAL_ROOTS = ["goal(+state, -item)", "target(+state, +action, -item)"]
WALK = """
initial_state(0).
legal_action(Turn, Action) :- turn(Turn, _, Order), member(Action, Order).
transition(Turn, Action, Next, Reward) :- Next is Turn + 1, reward(Turn, Action, Reward).
constant(level, 1).
constant(level, 2).
price(Key, Price) :- member(Key-Price, [camera-0.7, lidar-3]).
test(above(+state, 3), [uses([camera, lidar])]).

% The turn, and not chance, says in which order the meter takes the actions.
:- wrap_predicate(csrl_meter:shuffled_actions(_, Turn, _, Order), by_turn, _,
                  user:turn(Turn, _, Order)).
"""
WRITTEN = [
    "policy(S, A) :- good(S, A), alarm(S).",
    "policy(S, A) :- alarm(S), true, good(S, A).",
    "policy(S, A) :- alarm(S), good(S, A), \\+ above(S, 2).",
    "policy(S, A) :- \\+ (alarm(S), above(S, 1)), \\+ good(S, A).",
    "policy(S, take(X)) :- best(S, X), red(S, X).",
    "policy(S, take(X)) :- red(S, X), best(S, X).",
    "policy(S, take(X)) :- once(best(S, X)), \\+ on(S, X, _).",
    "policy(S, take(X)) :- on(S, X, Y), red(S, Y), X \\= Y.",
    "policy(S, take(X)) :- best(S, Y), on(S, Y, X).",
    "policy(S, take(X)) :- \\+ (on(S, X, Y), red(S, Y)).",
    "policy(S, take(a)) :- on(S, a, X), on(S, X, X).",
    "policy(S, A) :- best(S, X), A = take(X), good(S, A).",
    "policy(S, A) :- A \\= take(_), above(S, 3).",
    "policy(S, A) :- \\+ legal_action(S, take(b)), good(S, A).",
    "policy(S, A) :- legal_action(S, take(X)), red(S, X), good(S, A).",
]


@dataclass(frozen=True)
class World:
    actions: list[str]
    facts: list[str]

    def solve(self, goal):
        return (resolve(goal, bindings) for bindings in self._proofs([goal], {}))

    def _proofs(self, goals, bindings):
        if not goals:
            yield bindings
        elif goals[0].frame[0] == "(":  # a declared conjunction
            yield from self._proofs([*goals[0].arguments, *goals[1:]], bindings)
        else:
            for fact in self.facts:
                if (more := unify(goals[0], read_term(fact), bindings)) is not None:
                    yield from self._proofs(goals[1:], more)


class Drawn:
    """A random domain."""

    def __init__(self, seed):
        self.random = Random(seed)
        self.shapes = ["take(item)", *self._some(["move(item, item)", "wait"])]
        sizes = [1, 2, 2, 3, 3, 3, 3, 4, 4 if seed % 3 else 5]  # 5 actions have 120 orders
        self.worlds = [self._world(size) for size in sizes]
        self.turns = [
            (world, order) for world in self.worlds for order in permutations(world.actions)
        ]
        self.rewards = [{a: self.random.random() for a in order} for _, order in self.turns]

    def text(self):
        lines = [WALK, f"horizon({len(self.turns)})."]
        lines += [f"action({shape})." for shape in self.shapes]
        lines += [f"root({root})." for root in self._some(OPTIONAL_ROOTS)]
        lines += [f"test({test}, {self._price()})." for test in TESTS + self._some(OPTIONAL_TESTS)]
        for name, (first, *_) in RELATIONS.items():
            rest = "".join(f", X{place}" for place in range(len(first)))
            lines.append(f"{name}(T{rest}) :- turn(T, W, _), fact(W, {name}(state{rest})).")
        for number, world in enumerate(self.worlds):
            lines += [f"fact({number}, {fact.replace('State', 'state')})." for fact in world.facts]
        for turn, (world, order) in enumerate(self.turns):
            lines.append(f"turn({turn}, {self.worlds.index(world)}, [{','.join(order)}]).")
            lines += [f"reward({turn}, {a}, {r})." for a, r in self.rewards[turn].items()]
        return "\n".join(lines)

    def budget(self):
        return self.random.choice([inf, inf, inf, 0.0, 1.0, 2.7, 4.0, 7.0, 12.0])

    def features(self, bias):
        singles = single_tests(bias)
        chains = list(distinct(bias, (c for each in singles for c in longer_chains(bias, each))))
        return singles + self.random.sample(chains, len(singles) // 2)

    def rules(self, objective):
        """Of conditions that some action passes, since the learner has no use for others."""
        features = objective.table.features
        conditions = np.flatnonzero(objective.table.answers.sets.any(axis=0)).tolist()
        lengths = self.random.choices([1, 2, 2, 3], k=self.random.randint(1, 4))
        rules = [self.random.sample(conditions, length) for length in lengths]
        # A chain that holds must not be proved again when a later test fails. That is rarely drawn.
        paid = [c for c in conditions if features[c // 2].paid]
        chains = [c for c in paid if c % 2 == 0 and features[c // 2].literals[1:]]
        chains = [c for c in chains if features[c // 2].literals[-1].units]
        if chains and self.random.random() < 0.4:
            rules.insert(0, [self.random.choice(chains), self.random.choice(paid)])
        return tuple(map(objective.tidy, rules))

    def _some(self, options):
        return [option for option in options if self.random.random() < 0.6]

    def _price(self):
        keys = self.random.choice(["", "", "", "camera", "lidar", "camera, lidar"])
        return f"[cost({self.random.choice([0, 0, 0, 0.1, 1, 2, 5])}), uses([{keys}])]"

    def _world(self, size):
        actions = [action for shape in self.shapes for action in ACTIONS[shape]]
        chosen = self.random.sample(actions, min(size, len(actions)))
        facts = [
            f"{name}({','.join(['State', *row])})"
            for name, rows in RELATIONS.items()
            for row in rows
            if self.random.random() < 0.45
        ]
        # Prolog's standard order: by the number of arguments, and then by name.
        return World(sorted(chosen, key=lambda a: (len(read_term(a).arguments), a)), facts)


@pytest.fixture(scope="module", params=SEEDS)
def loaded(request, tmp_path_factory):
    drawn = Drawn(request.param)
    (path := tmp_path_factory.mktemp("drawn") / "drawn.pl").write_text(drawn.text())
    with csrl.Domain(path) as domain, domain.borrow() as own, WorkerPool(own) as pool:
        yield drawn, domain, pool


@pytest.fixture
def drawn(loaded, request):
    loaded[0].random.seed(request.node.name)
    return loaded[0]


@pytest.fixture
def domain(loaded):
    return loaded[1]


@pytest.fixture
def pool(loaded):
    return loaded[2]


def learner_lists(drawn, pool):
    """Random lists, each with its objective and the store that writes it out.

    The table has a row for each action of each world, in which that action alone is worth 1. So
    the value of the row is the chance that the action is chosen.
    """
    store = FeatureStore(pool, drawn.features(pool.simulator.bias), Config(), Effort())
    met = [world for world, _ in drawn.turns]
    decisions = [
        Decision(str(met.index(world)), tuple(values), 1, 0, 1)
        for world in drawn.worlds
        for values in np.eye(len(world.actions))
    ]
    table = store.table(decisions, 1)
    for _ in range(LISTS):
        store.config = Config(budget=drawn.budget())
        objective = Objective(table, store.config)
        yield drawn.rules(objective), objective, store


def metered(drawn, pool, policy):
    """Each decision as the meter explains it, which must add up to what it does in quick play."""
    decisions = pool.simulator.record(policy, 0, len(drawn.turns)).decisions
    ((_, reward, _, units, *_),) = pool.simulator.play(policy, 0, 1).outcomes
    assert reward == pytest.approx(sum(each.reward for each in decisions)), shown(policy)
    assert units == pytest.approx(sum(each.units for each in decisions)), shown(policy)
    return list(zip(drawn.turns, decisions, strict=True))


def assert_interpreted_alike(drawn, policy, decisions):
    bodies = [rule.body for rule in policy.rules]
    budget = inf if policy.budget is None else policy.budget
    for (world, order), meter in drawn.random.sample(decisions[:60], 12):
        actions = Actions(list(map(read_term, world.actions)), list(map(read_term, order)))
        action, units, rule = decide(bodies, actions, world.solve, budget)
        expected = meter.action, pytest.approx(meter.units), meter.rule
        assert (action.text, units, rule) == expected, f"{shown(policy)}\n{order}\n{world}"


def choices(decisions):
    return {(id(world), each.action, each.rule) for (world, _), each in decisions}


def shown(policy):
    rules = (", ".join(literal.goal.text for literal in rule.body) for rule in policy.rules)
    return "\n".join([*rules, f"budget {policy.budget}"])


def test_the_fit_bills_the_mean_of_the_meter_over_all_orders(drawn, pool):
    for rules, objective, store in learner_lists(drawn, pool):
        policy, table = store.policy(rules), objective.table
        decisions = metered(drawn, pool, policy)
        chances, units, _ = objective.score(rules).outcomes
        for number, world in enumerate(drawn.worlds):
            own = [decision for (met, _), decision in decisions if met is world]
            chosen = Counter(decision.action for decision in own)
            rows, context = table.states == number, f"{shown(policy)}\n{world}"
            shares = [chosen[world.actions[i]] / len(own) for i in table.values[rows].argmax(1)]
            assert chances[rows] == pytest.approx(shares), context
            assert units[rows] == pytest.approx(np.mean([each.units for each in own])), context


def test_the_interpreter_runs_both_plans_as_the_meter_does(drawn, pool):
    for rules, _, store in learner_lists(drawn, pool):
        planned, bound = store.policy(rules), store.policy(rules, binding_plan)
        decisions = metered(drawn, pool, planned)
        assert_interpreted_alike(drawn, planned, decisions)
        if bound != planned:
            others = metered(drawn, pool, bound)
            assert_interpreted_alike(drawn, bound, others)
            if planned.budget is None:  # it is the same list, and only breaks ties another way
                assert choices(others) <= choices(decisions), shown(bound)


def test_the_interpreter_runs_a_written_list_as_the_meter_does(drawn, domain, pool, write):
    for _ in range(10):
        clauses, budget = drawn.random.sample(WRITTEN, 3), drawn.budget()
        clauses += [f"budget({budget})."] if budget < inf else []
        policy = domain.read_rules(write("policy.pl", "\n".join(clauses)))
        assert_interpreted_alike(drawn, policy, metered(drawn, pool, policy))


def test_two_tests_that_spell_a_conjunction_stay_two_in_a_file(write):
    text = """
        initial_state(s). legal_action(s, go). transition(s, go, done, 0).
        hot(_). wet(_).
        test(hot(+state), [cost(1)]).
        test(wet(+state), [cost(2)]).
        test((hot(+state), wet(+state)), [cost(10)]).
    """
    with csrl.Domain(write("d.pl", text)) as domain:
        hot, wet, both = map(Condition, single_tests(domain.bias))
        for conditions, units in ([hot, wet], 3), ([both], 10):
            goals = ", ".join(literal.goal.text for literal in plan(conditions, domain.bias))
            policy = domain.read_rules(write("p.pl", f"policy(State, Action) :- {goals}."))
            assert domain.explain(policy, "s").units == units


SHELF = """
% In the state shelf(N, Good), the actions are 1 to N.
initial_state(shelf(1, [])).
legal_action(shelf(N, _), Action) :- between(1, N, Action).
transition(_, _, done, 0).
even(_, Action) :- Action mod 2 =:= 0.
good(shelf(_, Good), Action) :- memberchk(Action, Good).
stocked(shelf(_, [_|_])).
test(even(+state, +action)).
test(good(+state, +action), [cost(2), uses([scanner])]).
test(stocked(+state), [cost(3)]).
price(scanner, 7).
"""
EVEN, ODD, GOOD, BAD, STOCKED, EMPTY = range(6)


@pytest.fixture(scope="module")
def shelves(tmp_path_factory):
    """Gives the objective on some shelves, where an action is worth its number, or 0 if bad."""
    (path := tmp_path_factory.mktemp("shelf") / "shelf.pl").write_text(SHELF)
    with csrl.Domain(path) as domain, domain.borrow() as own, WorkerPool(own) as pool:
        store = FeatureStore(pool, single_tests(domain.bias), Config(), Effort())

        def objective(states, **config):
            decisions = [
                Decision(
                    f"shelf({n},{good})", tuple(a * (a in good) for a in range(1, n + 1)), 1, 0, 1
                )
                for n, good in states
            ]
            return Objective(store.table(decisions, 1), Config(**config))

        yield objective


@pytest.mark.parametrize("width", [63, 64, 126, 127, 200])
def test_a_state_with_many_actions_is_billed_right(shelves, width):
    """If k of n actions pass, a search in random order asks (n + 1) / (k + 1) of them."""
    good = [2, 61, width - 1, width]
    even, objective = [a for a in good if a % 2 == 0], shelves([(width, good)])

    def outcome(*rules):
        return pytest.approx(objective.score(rules).outcomes[:2, 0].tolist())

    assert outcome() == [sum(good) / width, 0]
    assert outcome((GOOD,)) == [np.mean(good), 7 + 2 * (width + 1) / 5]
    assert outcome((EVEN, GOOD)) == [np.mean(even), 7 + 2 * (width // 2 + 1) / 3]
    # The first rule asks about every action, and the second pays for none of them again.
    assert outcome((GOOD, EMPTY), (GOOD,)) == [np.mean(good), 7 + 2 * width + 3]


def test_a_budget_over_many_actions_is_billed_near_its_mean(shelves):
    """It affords 50 of 100 actions. If the good one is not among them, the first is taken."""
    objective = shelves([(100, [90])], budget=7 + 2 * 50, orders=4000)
    value, units, _ = objective.score(((GOOD,),)).outcomes[:, 0]
    assert value == pytest.approx(90 / 2, rel=0.05)
    assert units == pytest.approx(7 + 2 * (25.5 + 50) / 2, rel=0.02)


@pytest.mark.parametrize("rules", [(), ((EVEN,),), ((GOOD,),), ((EMPTY,), (ODD,))])
@pytest.mark.parametrize("stem", [(), (EVEN,), (STOCKED,)])
def test_screening_estimates_the_gain_of_a_new_rule(shelves, rules, stem):
    states = [(6, []), (6, [3]), (9, [2, 7]), (12, [4, 6, 11]), (70, [5, 68])]
    objective = shelves(states, cost=0.1)
    for place in range(len(rules) + 1):
        (estimates,), _, _ = Proposer(objective, rules).screen(place, [stem])
        for condition in (EVEN, ODD, GOOD, BAD):
            longer = (*rules[:place], objective.tidy((*stem, condition)), *rules[place:])
            exact = objective.value(longer) - objective.value(rules)
            assert estimates[condition] == pytest.approx(exact, rel=0.05, abs=0.1), longer
