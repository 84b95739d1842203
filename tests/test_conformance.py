"""Every runner, behind every door, makes the oracle's choices and pays its bills.

test_billing.py does the same for Prolog's meter and the fit's kernel, over all that Prolog allows.
"""

import re
import subprocess
import sys
from collections import defaultdict
from functools import partial
from html import unescape
from itertools import permutations
from math import inf
from random import Random
from textwrap import dedent

import numpy as np
import pytest
from conftest import DOMAINS, ROOT, exported, swipl
from doors import DOORS, Environment, Table
from interpreter import Actions, decide, decide_by_tree

import csrl
from csrl.learners.direct.answers import pack
from csrl.learners.direct.config import Config
from csrl.learners.direct.feature_store import Decision, Effort, FeatureStore
from csrl.learners.direct.objective import Objective
from csrl.logic.literals import LEGAL, negation
from csrl.logic.reader import read_term
from csrl.logic.terms import Variable
from csrl.logic.values import unquote
from csrl.policies.model import Training
from csrl.policies.rules import Rule, RuleList
from csrl.policies.tree import Tree
from csrl.worlds.pool import WorkerPool
from csrl.worlds.simulation import moment


@pytest.fixture(scope="module")
def opened(tmp_path_factory):
    doors = {}

    def get(kind):
        if kind not in doors:
            folder = tmp_path_factory.mktemp(kind.__name__)
            doors[kind] = kind(
                lambda name, text: (folder / name).write_text(text) and folder / name
            )
        return doors[kind]

    yield get
    for door in doors.values():
        door.domain.close()


@pytest.fixture(params=DOORS)
def door(request, opened):
    return opened(request.param)


def by_oracle(door, policy, state, order):
    actions, solve = [read_term(each) for each in order], partial(door.solve, state)
    if isinstance(policy, Tree):
        action, units = decide_by_tree(policy, actions, solve)
    else:
        bodies, budget = (
            [r.body for r in policy.rules],
            inf if policy.budget is None else policy.budget,
        )
        listed = sorted(actions, key=str) if isinstance(door, Environment) else actions
        action, units, _ = decide(bodies, Actions(listed, actions), solve, budget)
    return action.text, pytest.approx(units)


def test_the_model_and_its_python_export_follow_the_oracle(door):
    draws = Random(0)
    for policy in door.random_policies(draws, 60):
        model = csrl.Model.from_json(door.model(policy).to_json())
        module = exported(model)
        for situation in door.situations(draws):
            expected = by_oracle(door, policy, *situation)
            assert door.decide(model.policy, *situation) == expected, csrl.show(model)
            assert door.by_module(module, *situation) == expected, csrl.show(model)


def test_the_prolog_export_follows_the_oracle(door, write):
    draws = Random(1)
    for policy in door.random_policies(draws, 16):
        asked = [each for each in door.situations(draws) if door.prolog_goal(*each)]
        goals = (f"\\+ \\+ (once({door.prolog_goal(*each)}), writeq(Action), nl)" for each in asked)
        program = write("policy.pl", csrl.show(door.model(policy), "prolog"))
        printed = swipl(*door.prolog_files, program, goal=", ".join(goals))
        expected = [unquote(by_oracle(door, policy, *each)[0]) for each in asked]
        assert printed == expected, program.read_text()


def test_the_fit_bills_the_mean_of_the_runner_over_all_orders(door):
    if not isinstance(door, Environment):
        pytest.skip("test_billing.py has Prolog domains, and a table has one order")
    draws, (features, chains, _) = Random(2), door.features()
    features = list(dict.fromkeys(features + chains[:9]))
    with door.domain.borrow() as own, WorkerPool(own) as pool:
        states = [visit.state for visit in own.sample(RuleList([]), 0, 1, 0.012)[1]]
        # Half of the features come later, so that the answers of two requests must add up.
        store = FeatureStore(pool, features[::2], Config(), Effort())
        store.probe(states)
        store.add(features[1::2])
        table = store.table([Decision(s, (0.0, 1.0, 4.0), 1, 0, 1) for s in states], 1)
        conditions = np.flatnonzero(table.answers.sets.any(axis=0)).tolist()
        for _ in range(30):
            store.config = Config(budget=draws.choice([inf, inf, 2.7, 4.0]))
            objective = Objective(table, store.config)
            rules = tuple(objective.tidy(draws.sample(conditions, 2)) for _ in range(3))
            runner = own.tests.runner(store.policy(rules))
            for number, *fitted in zip(
                table.states, *objective.score(rules).outcomes[:2], strict=True
            ):
                played = [
                    runner(moment(states[number]).observation, o) for o in permutations(range(3))
                ]
                assert fitted == pytest.approx(np.mean([(a * a, u) for a, u, _ in played], axis=0))


def test_a_new_feature_is_the_only_one_asked():
    calls = []

    def spy(name):
        return csrl.test(lambda state: calls.append(name) is None, name=name)

    tests = [spy("first"), spy("second")]
    with (
        csrl.Domain(DOMAINS / "lamp.pl", tests) as domain,
        domain.borrow() as own,
        WorkerPool(own) as pool,
    ):
        offers = {each.test.label.text: each for each in domain.bias.candidates(domain.bias.scope)}
        first, second = offers["first"], offers["second"]
        store = FeatureStore(pool, [first], Config(), Effort())
        store.probe(["lamp(on)"])
        calls.clear()
        store.add([second])
        answers, _ = pack(store.probe(["lamp(on)", "lamp(on)"]), store.columns)
    assert calls == ["second"]
    assert answers.sets.tolist() == [[3, 0, 3, 0]]


def printed(model, format):
    """The rules alone, as a reader sees them."""
    shown = csrl.show(model, format)
    if format == "html":
        shown = unescape(
            re.sub("<[^>]*>", "", shown[shown.index("<body>") : shown.rindex("<script>")])
        )
    return " ".join(shown.split())


def near_misses(body):
    """The body, and bodies that differ from it only in what a view might leave out."""
    yield body
    for place, literal in enumerate(body):
        before, after = body[:place], body[place + 1 :]
        for variable in (each for each in literal.goal.variables if each.type == "number"):
            yield (*before, literal.substitute({variable: Variable("Other")}), *after)
            other = (
                next((v for v in after[0].goal.variables if v.type == "number"), None)
                if after
                else None
            )
            if other:
                yield (*before, literal.substitute({variable: other}), *after)
        if after and LEGAL not in (literal, after[0]) and not (literal.shape or after[0].shape):
            yield (*before, negation([literal, after[0]]), *after[1:])
            yield (*before, negation([literal]), *after)


@pytest.mark.parametrize("format", ["text", "dot", "html"])
def test_lists_that_print_alike_decide_alike(door, format):
    draws, by_print, count = Random(3), defaultdict(set), 0
    situations = [each for _ in range(4) for each in door.situations(draws)]
    for policy in door.random_policies(draws, 12 if format == "html" else 40):
        if isinstance(policy, Tree):
            continue
        first, *rest = policy.rules
        bodies = [first.body] if isinstance(door, Table) else near_misses(first.body)
        for changed in (
            RuleList([Rule(b), *rest], budget) for b in bodies for budget in (None, 1.0)
        ):
            try:
                choices = tuple(by_oracle(door, changed, *each)[0] for each in situations)
            except (ValueError, KeyError, NameError):  # a variable that nothing binds
                continue
            by_print[printed(door.model(changed), format)].add(choices)
            count += 1
    assert len({choices for each in by_print.values() for choices in each}) > 5
    assert [text for text, ways in by_print.items() if len(ways) > 1] == []


def test_the_first_proof_and_the_first_action_are_shown(write):
    text = """
        initial_state(s). legal_action(s, go(X)) :- member(X, [a, b]). transition(s, _, done, 0).
        action(go(place)). near(_, X) :- member(X, [b, a]). safe(_, a).
        test(near(+state, -place)). test(safe(+state, +place)).
    """
    bodies = [
        "near(S, X), safe(S, X)",
        "once(near(S, X)), safe(S, X)",
        "legal_action(S, go(X)), near(S, X), safe(S, X)",
    ]
    clauses = [f"policy(S, go(X)) :- {body}." for body in bodies]
    with csrl.Domain(write("d.pl", text)) as domain:
        lists = [domain.read_rules(write("p.pl", each)) for each in clauses]
        models = [
            csrl.Model(cost=0, origin=domain.origin, policy=each, training=Training("hand"))
            for each in lists
        ]
    assert len({csrl.show(model) for model in models}) == 3


DOOR_OPTIONS = {
    "prolog": ("connect4", {}, {"episodes": 30, "steps": 3000}),
    "sensors": ("tiger_sensor", {}, {"episodes": 5, "steps": 5000}),
    "environment": ("gym:CartPole-v1", {"prices": 1}, {"episodes": 40, "steps": 5000}),
    "environment with Prolog": (
        "gym:Taxi-v4",
        {"tests": ROOT / "examples/taxi_tests.pl", "settings": {"max_episode_steps": 12}},
        {"episodes": 20, "steps": 2000},
    ),
    "pddl": (
        ROOT / "examples/parcels/domain.pddl",
        {"problems": ROOT / "examples/parcels/train/small1.pddl"},
        {"episodes": 20, "steps": 2000},
    ),
}


@pytest.mark.parametrize("learner", ["tg", "direct"])
@pytest.mark.parametrize("name", DOOR_OPTIONS)
def test_one_seed_gives_one_model_on_both_backends_and_any_jobs(name, learner):
    source, terms, effort = DOOR_OPTIONS[name]
    options = (
        {"episodes": effort["episodes"], "min_examples": 50}
        if learner == "tg"
        else {"steps": effort["steps"]}
    )
    saved = set()
    for backend, jobs in ("native", 1), ("prolog", 2):
        with csrl.Domain(source, backend=backend, **terms) as domain:
            cost = 0.01 if source == "connect4" else 0
            saved.add(csrl.train(domain, learner, cost=cost, jobs=jobs, **options).to_json())
    assert len(saved) == 1


def test_an_environment_and_a_table_need_no_prolog(write):
    write(
        "tests.py", "import csrl\n@csrl.test(uses=['obs_2'])\ndef tilt(seen): return float(seen[2])"
    )
    write("rows.py", "import csrl\n@csrl.test(uses=['a'])\ndef odd(row): return row['a'] % 2 == 1")
    write("t.csv", "a,y\n" + "".join(f"{a % 9},{a % 9 % 2}\n" for a in range(0, 120, 2)))
    script = """
        import csrl, csrl.domains.prolog.engine as engine
        engine.Engine.__init__ = None
        with csrl.Domain("gym:CartPole-v1", "tests.py", prices=1) as domain:
            model = csrl.train(domain, cost=0.01, steps=3000)
            domain.check(5), domain.query("[0,0,0,0]"), domain.explain(model, "[0,0,0,0]")
            print(csrl.evaluate(domain, model, episodes=3).decisions > 0)
        with csrl.Domain("t.csv", "rows.py", target="y") as domain:
            print(csrl.evaluate(domain, csrl.train(domain)).success_rate)
    """
    done = subprocess.run(
        [sys.executable, "-c", dedent(script)],
        cwd=write("x", "").parent,
        capture_output=True,
        text=True,
    )
    assert done.stdout.split() == ["True", "1.0"], done.stderr
