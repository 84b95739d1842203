"""The exported Python module. test_conformance.py holds it to the model's choices and bills."""

import csv

import pytest
from conftest import ROOT, exported
from environments import Endless
from gymnasium import spaces

import csrl
from csrl.learners.direct.features import single_tests
from csrl.logic.plan import Condition, plan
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
