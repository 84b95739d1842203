"""Bills, budgets and rule lists written by hand."""

import json

import psutil
import pytest
from oracles import connect4_positions

import csrl

SHOP = """
initial_state(s).
legal_action(s, buy(N)) :- ( var(N) -> format("listing~n") ; true ), between(1, 5, N).
transition(s, buy(N), done, N).
even(s, buy(N)) :- format("ran~n"), N mod 2 =:= 0.
never(s, _) :- format("ran~n"), fail.
open(s) :- format("ran~n").
best(s, N) :- format("ran~n"), member(N, [9, 5]).
level(s, T) :- T < 3.
action(buy(item)).
test(even(+state, +action), [cost(10)]).
test(never(+state, +action), [cost(1)]).
test(open(+state), [cost(100)]).
test(best(+state, -item), [cost(7)]).
test((open(+state), level(+state, 1)), [cost(3)]).
test(level(+state, T), [uses([gauge, power])]) :- between(1, 4, T).
price(gauge, 0.25).
price(power, 0.5).
"""


@pytest.fixture
def decide(write):
    def explain(rules, budget=None, seed=0):
        model, domain = csrl.open_model(write("p.pl", rules), write("d.pl", SHOP), budget=budget)
        with domain:
            decision = domain.explain(model.policy, "s", seed)
        assert sum(step.units for step in decision.steps) == decision.units
        return decision

    return explain


def test_steps_are_the_tests_that_ran(decide, capfd):
    decision = decide("""
        policy(S, A) :- open(S), never(S, A).
        policy(S, A) :- even(S, A), never(S, A).
        policy(S, A) :- open(S), even(S, A).
    """)
    assert decision.units == 100 + 5 * 1 + 5 * 10
    assert decision.rule == 3
    assert capfd.readouterr().err.count("ran") == len(decision.steps) == 11
    assert decision.steps[0].action is None


def test_a_rule_stops_at_the_first_action_that_passes(decide):
    decision = decide("policy(S, A) :- \\+ never(S, A).")
    assert [(step.action, step.units) for step in decision.steps] == [(decision.action, 1)]


def test_keys_are_paid_once(decide):
    decision = decide("policy(S, buy(1)) :- level(S, 4).\npolicy(S, buy(2)) :- level(S, 2).")
    assert (decision.action, [step.units for step in decision.steps]) == ("buy(2)", [0.75, 0])


def test_a_conjunction_pays_its_own_cost(decide):
    assert decide("policy(S, buy(1)) :- open(S), level(S, 1).").units == 3


def test_a_bound_action_is_checked_and_not_listed(decide, capfd):
    decision = decide("policy(S, buy(N)) :- best(S, N).")
    assert (decision.action, decision.units) == ("buy(5)", 7)
    assert capfd.readouterr().err.count("listing") == 1  # only to see that the episode goes on


def test_an_unaffordable_test_abandons_its_rule_even_under_negation(decide):
    rules = "policy(S, buy(1)) :- \\+ open(S).\npolicy(S, buy(2)) :- level(S, 2)."
    assert decide(rules).units == 100.75
    decision = decide(rules, budget=99)
    assert (decision.action, decision.units) == ("buy(2)", 0.75)


def test_the_budget_is_never_exceeded():
    model, domain = csrl.open_model("search3", "connect4", budget=110)
    with domain:
        bills = [domain.explain(model.policy, s).units for s in connect4_positions(100, seed=0)]
    assert 100 < max(bills) <= 110


def test_quick_and_careful_episodes_agree(tree_model):
    """A small inference limit sends every episode down the guarded path."""
    rules, quick = csrl.open_model("search2", "connect4")
    with quick, csrl.Domain("connect4", inference_limit=500) as careful:
        for model in (rules, tree_model):
            one, other = (csrl.evaluate(domain, model, episodes=40) for domain in (quick, careful))
            assert (one.outcomes == other.outcomes).all()
            assert one.usage() == other.usage()


def test_costs_are_discounted_with_rewards(write):
    text = """
        initial_state(0). legal_action(N, go) :- N < 2. transition(N, go, M, 8) :- M is N + 1.
        discount(0.5). look(_). test(look(+state), [cost(4)]).
    """
    model, domain = csrl.open_model(write("p.pl", "policy(S, go) :- look(S)."), write("d.pl", text))
    figures = csrl.evaluate(domain, model, cost=0.5, episodes=3).figures()
    assert (figures["return"], figures["net_return"]) == (12, 9)
    assert (figures["units_per_decision"], figures["success_rate"]) == (4, None)


@pytest.mark.parametrize(
    ("rules", "message"),
    [
        ("policy(S, A) :- evn(S, A).", r"p.pl:1: evn.* not a declared test. Did you mean even"),
        ("\npolicy(_, _) :- shell('touch hacked').", r"p.pl:2: shell.* not a declared test"),
        (":- shell('touch hacked').", "only policy"),
        ("policy(S, A) :- even(A, S).", "breaks its mode"),
        ("policy(S, _) :- S = s.", "may only compare"),
        ("policy(S, _) :- level(S, 9).", "not a declared test"),
        ("policy(S, A) :- ( open(S) ; even(S, A) ).", "not a declared test"),
        ("policy(S, A) :- \\+ \\+ call(open, S).", "not a declared test"),
        ("policy(S, _) :- G = open(S), G.", "may only compare"),
        ("policy(S, A :- .", "p.pl:1: syntax error"),
        ("policy(S, by(1)) :- open(S).", r"fits no action/1 declaration. Did you mean buy"),
        ("policy(S, _) :- not(open(S)).", "for not"),
        ("% nothing", "no policy"),
    ],
)
def test_a_rule_list_holds_only_declared_tests(decide, rules, message):
    with pytest.raises(csrl.CsrlError, match=message):
        decide(rules)


def test_policies_are_compared_on_the_same_episodes(cli):
    names = ["search1", "search1", "search2"]
    out = cli("evaluate", *names, "--domain", "connect4", "--episodes", 300, "--json").stdout
    first, same, deeper = map(json.loads, out.splitlines())
    assert same["versus"]["net_return"] == {"difference": 0, "interval": [0, 0]}
    assert deeper["versus"]["success_rate"]["interval"][0] > 0
    calls = [usage["calls_per_decision"] for usage in first["usage"]["tests"].values()]
    assert sum(calls) == pytest.approx(first["units_per_decision"])


def test_true_keeps_two_tests_from_being_one_conjunction(decide):
    assert decide("policy(S, buy(1)) :- open(S), true, level(S, 1).").units == 100.75
    assert decide("policy(S, buy(1)) :- \\+ (open(S), true, level(S, 1)).").units == 100.75


def test_a_conjunction_on_the_action_stays_whole(write):
    domain = write("d.pl", SHOP + "test((open(+state), even(+state, +action)), [cost(2)]).")
    model, loaded = csrl.open_model(write("p.pl", "policy(S, A) :- open(S), even(S, A)."), domain)
    assert {step.units for step in loaded.explain(model.policy, "s").steps} == {2}


def test_legal_action_can_ask_about_other_actions(decide):
    rules = """
        policy(S, buy(1)) :- \\+ legal_action(S, buy(2)).
        policy(S, buy(3)) :- legal_action(S, buy(4)), \\+ legal_action(S, buy(9)).
    """
    assert decide(rules).action == "buy(3)"


def test_a_goal_may_spell_out_the_heads_action(decide):
    rules = "policy(S, buy(N)) :- legal_action(S, buy(N)), \\+ even(S, buy(N)), best(S, N)."
    assert decide(rules).action == "buy(5)"


def test_prices_that_add_up_to_the_budget_fit_in_it(write):
    tests = "p(_). q(_). test(p(+state), [cost(0.1)]). test(q(+state), [cost(0.2)])."
    rules = write("p.pl", "policy(S, buy(1)) :- p(S), q(S).")
    model, domain = csrl.open_model(rules, write("d.pl", SHOP + tests), budget=0.3)
    decision = domain.explain(model.policy, "s")
    assert (decision.rule, decision.units) == (1, 0.3)


def test_finished_meters_do_not_pile_up(write):
    text = """
        initial_state(s(X)) :- X is random_float.
        legal_action(s(_), N) :- between(1, 500, N).
        transition(s(_), _, done, 0).
        never(_, _, _) :- fail.
        test(never(+state, +action, N), [cost(1)]) :- between(1, 500, N).
    """
    others = set(psutil.Process().children())
    model, domain = csrl.open_model(
        write("p.pl", "policy(S, A) :- never(S, A, 1)."), write("d.pl", text)
    )
    with domain:
        (engine,) = set(psutil.Process().children()) - others
        csrl.evaluate(domain, model, episodes=500)
        before = engine.memory_info().rss
        assert csrl.evaluate(domain, model, episodes=2500).units_per_decision == 500
        csrl.train(domain, "tg", cost=0, episodes=2500)
        assert engine.memory_info().rss - before < 80e6  # each call would keep 150 MB
