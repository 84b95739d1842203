"""The exported Python module. test_conformance.py holds it to the model's choices and bills."""

import csv

import pytest
from conftest import ROOT, exported
from environments import Endless
from gymnasium import spaces

import csrl
from csrl.learners.direct.features import single_tests
from csrl.logic.plan import Condition, plan
from csrl.logic.reader import read_term
from csrl.logic.values import constant
from csrl.policies.model import Model, Training
from csrl.policies.rules import Rule, RuleList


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


MIXED_ACTIONS = """
initial_state(start).
legal_action(start, Action) :- member(Action, [none, bid(pass), bid(2), bid(7), 1, 9]).
transition(start, _, over, 0).
action(bid(amount)).
"""


@pytest.mark.parametrize(
    ("head", "body", "chosen"),
    [
        ("bid(X)", "legal_action(S, bid(X)), X > 3", ("bid", 7)),
        ("bid(X)", "legal_action(S, bid(X)), Sum is 2*X, Sum < 5", ("bid", 2)),
        ("bid(X)", "legal_action(S, bid(X)), R is floor(X) mod 2, R =:= 1", ("bid", 7)),
        ("A", "legal_action(S, A), A > 3", 9),
        ("A", "legal_action(S, A), 3 > A", 1),
    ],
)
def test_only_a_number_passes_a_comparison(write, head, body, chosen):
    rules = write("r.pl", f"policy(S, {head}) :- {body}.")
    model, domain = csrl.open_model(rules, write("d.pl", MIXED_ACTIONS))
    actions = ["none", ("bid", "pass"), ("bid", 2), ("bid", 7), 1, 9]
    with domain:
        assert constant(read_term(domain.explain(model, "start").action)) == chosen
    assert exported(model).decide("start", actions, shuffle=False)[0] == chosen
