"""The exported module makes the engine's choice for the engine's bill."""

import ast
import csv
import sys
from itertools import permutations
from random import Random
from types import SimpleNamespace

import numpy as np
import pytest
from conftest import ROOT
from environments import Endless
from gymnasium import spaces

import csrl
from csrl.learners.direct.features import single_tests
from csrl.logic.cuts import readings, with_cut
from csrl.logic.plan import Condition, plan
from csrl.policies.model import Model, Training
from csrl.policies.rules import Rule, RuleList
from csrl.policies.tree import Leaf, Split, Tree

# The engine takes the actions in the order that the test has set.
IN_ORDER = """
test(always(+state)).
always(_).
:- wrap_predicate(csrl_meter:shuffled_actions(_, State, _, Order), in_order, _,
                  findall(Action, user:legal_action(State, Action), Order)).
"""
SHAPES = """
initial_state(0).
legal_action(Number, Action) :-
    findall(Order, permutation([wait, take(a), take(b), move(a, b)], Order), Orders),
    Place is Number mod 24, nth0(Place, Orders, Order), member(Action, Order).
transition(_, _, 0, 0).
horizon(1).
red(Number, Item) :- ( Item == a -> Number mod 3 =:= 0 ; Number mod 5 < 2 ).
big(Number, Least) :- Number > Least.
weight(Number, Item, Weight) :- ( Item == a -> Weight is Number mod 7 ; Weight = 3 ).
action(wait).  action(take(item)).  action(move(item, item)).
test(red(+state, +item), [cost(2)]).
test(big(+state, Least), [uses([scales])]) :- member(Least, [20, 50]).
test(weight(+state, +item, -number), [cost(0.5), uses([scales])]).
test((big(+state, 70), red(+state, +item)), [cost(1)]).
price(scales, 3).
"""
FUNCTIONS = {
    "red": lambda number, item: number % 3 == 0 if item == "a" else number % 5 < 2,
    "big": lambda number, least: number > least,
    "weight": lambda number, item: number % 7 if item == "a" else 3,
    "always": lambda _: True,
}


def exported(model):
    source, names = csrl.show(model, "python"), {}
    exec(source, names)
    nodes = list(ast.walk(ast.parse(source)))
    modules = {n.module for n in nodes if isinstance(n, ast.ImportFrom)}
    modules |= {a.name for n in nodes if isinstance(n, ast.Import) for a in n.names}
    assert modules <= sys.stdlib_module_names
    return SimpleNamespace(**names)


def random_models(domain, draws, count):
    bias = domain.bias
    singles = single_tests(bias)
    cuts = [with_cut(r, ">", cut) for r in readings(bias, singles) for cut in (0.1, 0.5, 3.0)]
    features = [each for each in singles if not each.new] + cuts
    tests = [each for each in features if not each.is_shape]

    def rule():
        chosen = [Condition(each, draws.random() < 0.4) for each in draws.sample(tests, 2)]
        shape = [Condition(draws.choice([f for f in features if f.is_shape]))] * draws.randrange(2)
        return Rule(plan([*shape, *chosen[: draws.randint(1, 2)]], bias))

    def tree():
        asked = [f.test for f in draws.sample([f for f in features if not f.new], 2)]
        splits = [
            Split(asked[0], 1, 2),
            Split(draws.choice(cuts).test, 3, 4),
            Split(asked[1], 5, 6),
        ]
        return Tree(bias.roots, splits + [Leaf(float(draws.randrange(3)), 1) for _ in range(4)])

    for number in range(count):
        budget = draws.choice([None, None, 0.0, 2.0, 4.0])
        policy = RuleList([rule() for _ in range(3)], budget) if number % 3 else tree()
        yield Model(cost=1, origin=domain.origin, policy=policy, training=Training("hand"))


def check(model, engine, action, units, order):
    """`action` and `order` are as the engine writes them."""
    assert units == pytest.approx(engine.units)
    values = {path.action: path.value for path in engine.paths}
    assert action == (max(order, key=values.get) if values else engine.action)


def test_an_environments_policies(write):
    calls = []

    @csrl.test(cost=2, uses=["obs_1"])
    def fits(observation, action):
        calls.append("fits")
        return observation[1] % 3 == action

    @csrl.test(cost=0.5)
    def total(observation):
        calls.append("total")
        return None if observation[1] == 2 else observation[0].sum()

    space, draws = spaces.Tuple([spaces.Box(0, 1, (2,)), spaces.Discrete(5)]), Random(0)
    prices = write("p.csv", "name,price,needs\nobs_0_0,1,lamp\nobs_0_1,0,\nobs_1,1,lamp\nlamp,0.7,")
    tests = [fits, total, write("order.pl", IN_ORDER)]
    functions = FUNCTIONS | {"fits": fits, "total": total}
    with csrl.Domain(lambda: Endless(space, spaces.Discrete(3)), tests, prices=prices) as domain:
        for model in random_models(domain, draws, 45):
            module = exported(model)
            with domain.borrow() as own:
                own.use(model.policy)
                for order in [*permutations(range(3)), (2, 0), (1,)]:
                    # 0.1 in single precision is above the cut at 0.1.
                    seen = (
                        np.float32([draws.choice([0.1, 0.9]), draws.random()]),
                        draws.randrange(5),
                    )
                    calls.clear()
                    engine = own._explain([seen[0].tolist(), seen[1]], order, 0)
                    by_engine, mask = sorted(calls), [each in order for each in range(3)]
                    calls.clear()
                    every = [*order, *{0, 1, 2}.difference(order)]
                    action, units = module.decide(seen, mask, functions, every, shuffle=False)
                    check(model, engine, str(action), units, list(map(str, order)))
                    assert sorted(calls) == by_engine


def test_policies_over_the_parts_of_an_action(write):
    actions, draws = ["wait", ("take", "a"), ("take", "b"), ("move", "a", "b")], Random(1)
    texts = dict(zip(actions, ["wait", "take(a)", "take(b)", "move(a,b)"], strict=True))
    with csrl.Domain(write("shapes.pl", SHAPES + IN_ORDER)) as domain:
        for model in random_models(domain, draws, 60):
            module = exported(model)
            for state in draws.sample(range(100), 6):
                order = list(permutations(actions))[state % 24]
                action, units = module.decide(state, order, FUNCTIONS, shuffle=False)
                engine = domain.explain(model, str(state))
                check(model, engine, texts[action], units, [texts[each] for each in order])


def test_the_compiled_policy_plays_the_episodes_that_prolog_plays(write):
    rules = """
        policy(S, 0) :- reading(S, obs_2, Angle), Angle < -0.05.
        policy(S, 1) :- reading(S, obs_3, Spin), Spin > 0.
        policy(_, 0).
    """
    seen = []
    for backend in ("native", "prolog"):
        given = {"settings": {"prices": 1}, "backend": backend}
        model, domain = csrl.open_model(write("r.pl", rules), "gym:CartPole-v1", **given)
        with domain, domain.borrow() as own:
            seen.append(own.play(model.policy, 0, 5).outcomes.tolist())
    assert seen[0] == seen[1]


def test_a_tables_protocol(cli, tmp_path):
    table, prices = ROOT / "examples/clinic.csv", ROOT / "examples/prices.csv"
    with csrl.Domain(table, target="pneumonia", prices=prices, penalty=2000) as domain:
        model = csrl.train(domain)
    model.save(tmp_path / "m.json")
    module, printed = exported(model), cli("predict", "m.json", table).stdout
    with table.open() as stream:
        pairs = zip(csv.DictReader(stream), csv.DictReader(printed.splitlines()), strict=True)
        for row, wanted in pairs:
            read = {name: row[name] for name in wanted["tests"].split(";")}  # and no other
            assert module.decide(read) == (wanted["answer"], pytest.approx(float(wanted["price"])))


def test_a_policy_that_needs_backtracking_is_refused_by_name(write):
    rules = write("r.pl", "policy(S, move(X, _)) :- on(S, X, Below), floor(Below).")
    model, domain = csrl.open_model(rules, "blocks")
    with domain, pytest.raises(csrl.CsrlError, match=r"on\(X,Below\) has the .*--format prolog"):
        csrl.show(model, "python")


def test_a_users_text_stays_text():
    name = 'a"\'\\\n"""\nraise SystemExit#'
    with csrl.Domain(lambda: Endless(spaces.Dict({name: spaces.Discrete(2)})), prices=1) as domain:
        (test,) = [each for each in single_tests(domain.bias) if not each.is_shape]
        rules = RuleList([Rule(plan([Condition(test)], domain.bias))])
        model = Model(cost=1, origin=domain.origin, policy=rules, training=Training(name))
    assert exported(model).decide({name: 1})[1] == 1
