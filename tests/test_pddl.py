"""PDDL domains, and plans."""

import json
from random import Random

import pytest
from conftest import ROOT
from oracles import reaches_goal

import csrl
from csrl.learners.direct.features import single_tests
from csrl.logic.chains import longer_chains
from csrl.logic.plan import Condition, plan
from csrl.policies.rules import Rule, RuleList

PARCELS = ROOT / "examples/parcels"
DOMAIN, TOWN = PARCELS / "domain.pddl", PARCELS / "test/town.pddl"
BY_HAND = """
policy(S, deliver(X, P)) :- goal_at(S, X, P).
policy(S, collect(X, _)) :- unsettled(S, X).
policy(S, ride(A, B)) :- carrying(S, X), goal_at(S, X, G), nearer_street(S, A, B, G).
policy(S, ride(A, B)) :- lacks_at(S, X, _), at(S, X, P), nearer_street(S, A, B, P).
"""
# Constants, a supertype, equality, negative conditions and goals, costs, and awkward names.
VAULT = """; a comment with (or
(DEFINE (DOMAIN Vault)
  (:REQUIREMENTS :typing :action-costs)
  (:types room - place place)
  (:constants Hall - room)
  (:predicates (in ?p - place) (open ?a ?b - place) (length ?p - place) (Alarm))
  (:functions (total-cost) - number (far ?a ?b - place) - number)
  (:action Go-To :parameters (?a - place ?b - room)
    :precondition (and (in ?a) (open ?a ?b) (not (= ?a ?b)))
    :effect (and (not (in ?a)) (in ?b) (length ?b) (alarm) (increase (total-cost) (far ?a ?b))))
  (:action reset :parameters () :precondition (and (in hall) (alarm))
    :effect (and (not (alarm)) (increase (total-cost) 0.5))))
"""
RAID = """(define (problem raid) (:domain VAULT) (:objects cell safe - room yard - place)
  (:init (in hall) (open hall hall) (open hall yard) (open hall cell) (open hall safe)
    (open safe hall) (= (total-cost) 0) (= (far hall hall) 1) (= (far hall yard) 1)
    (= (far hall cell) 1) (= (far hall safe) 3) (= (far safe hall) 4))
  (:goal (and (length safe) (not (alarm))))
  (:metric minimize (total-cost)))
"""


def test_rules_by_hand_solve_a_large_problem(cli, write):
    done = cli("plan", write("r.pl", BY_HAND), TOWN, "--domain", DOMAIN)
    assert reaches_goal(DOMAIN.read_text(), TOWN.read_text(), done.stdout)
    assert not reaches_goal(DOMAIN.read_text(), TOWN.read_text(), done.stdout.split("\n", 1)[1])
    assert "0 backtracks and 0 steps that no rule chose" in done.stderr
    stopped = cli("plan", "r.pl", TOWN, "--domain", DOMAIN, "--limit", 50, status=1)
    assert (stopped.stdout, "raise --limit" in stopped.stderr) == ("", True)


def test_all_of_strips_and_backing_out_of_a_dead_end(cli, write):
    files = [write("r.pl", "policy(_, go_to(_, cell))."), write("p.pddl", RAID)]
    done = cli("plan", *files, "--domain", write("d.pddl", VAULT), "--json")
    found = json.loads(done.stdout)
    assert found["plan"] == ["(go-to hall safe)", "(go-to safe hall)", "(reset)"]
    assert (found["cost"], found["backtracks"], found["unruled"]) == (7.5, 3, 3)
    write("p.pddl", RAID.replace("(length safe)", "(length yard)"))  # which is no room
    assert "has no plan" in cli("plan", *files, "--domain", "d.pddl", status=1).stderr


def test_learning_and_searching_with_costs_and_a_dead_end(write):
    given = {"problems": write("p.pddl", RAID)}
    with csrl.Domain(write("d.pddl", VAULT), "lookahead", **given) as domain:
        model = csrl.train(domain, steps=30_000)
        figures = csrl.evaluate(domain, model).figures()
    searching, domain = csrl.open_model(
        "always_search_100", write("d.pddl", VAULT), "lookahead", **given
    )
    with domain:
        assert domain.explain(searching.policy, "p").action == "go_to(hall,safe)"
    assert (figures["solved"], figures["return"], figures["backtracks"]) == (1, -7.5, 0)


def test_planning_chooses_what_the_meter_would_for_random_rules():
    draws = Random(0)
    with csrl.Domain(DOMAIN, problems=PARCELS / "train/small5.pddl") as domain:
        singles, problem = single_tests(domain.bias), domain.problems[0].path
        chains = [each for first in singles for each in longer_chains(domain.bias, first)]
        shape = next(each for each in singles if each.is_shape and "ride" in each.test.goal.text)
        own = {*shape.test.goal.variables}
        fitting = [
            each
            for each in singles + chains
            if not each.is_shape and {*each.test.goal.variables} & {*domain.bias.scope} <= own
        ]
        for _ in range(40):
            chosen = [Condition(each, draws.random() < 0.5) for each in draws.sample(fitting, 2)]
            policy = RuleList([Rule(plan([Condition(shape), *chosen], domain.bias))])
            (first_step,) = domain.plans(policy, limit=1)
            assert (domain.explain(policy, "small5").rule is None) == bool(first_step.unruled)
            (whole,) = domain.plans(policy)
            assert reaches_goal(DOMAIN.read_text(), problem.read_text(), " ".join(whole.actions))


def test_a_users_tests_in_prolog_and_python(write):
    @csrl.test(cost=2)
    def wanted(state, action):
        return action[0] == "deliver" and ("at", *action[1:]) in state["goals"]

    tests = write("t.pl", "test(idle(+state), [cost(1)]). idle(S) :- hands_free(S).")
    rules = BY_HAND.replace("goal_at(S, X, P).", "\\+ idle(S), wanted(S, deliver(X, P)).")
    given = {"problems": [PARCELS / "train/small1.pddl"]}
    model, domain = csrl.open_model(write("r.pl", rules), DOMAIN, [tests, wanted], **given)
    with domain:
        seen = csrl.evaluate(domain, model)
    assert (seen.figures()["unruled"], seen.success_rate) == (0, 1)
    assert seen.usage()["tests"].keys() == {"idle", "wanted"}


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("(:action reset", "(:durative-action reset", ":11: .* needs :durative-actions"),
        ("(:action reset", "(:derived (alarm) (in hall)) (:action a", ":11: .* needs :derived"),
        ("(in hall) (alarm)", "(> (total-cost) 3)", ":11: > needs :numeric-fluents"),
        ("(increase (total-cost) 0.5)", "(increase (far hall hall) 1)", ":12: .* needs :numeric"),
        (":effect (and (not (alarm", ":efect (and (not (alarm", r"d.pddl:12: syntax error"),
        ("(in hall) (alarm)", "(in hall) (alarn)", "d.pddl:11: alarn is not declared. Did you"),
        ("(open safe hall)", "(open safe hal)", "p.pddl:3: hal is not declared. Did you mean"),
        ("(open safe hall)", "(open safe)", r"p.pddl:3: \(open safe\) needs 2 arguments"),
        ("(:domain VAULT)", "(:domain bank)", "is for the domain bank"),
        ("minimize (total-cost)))", "minimize (total-cost))", r"p.pddl:\d: syntax error"),
    ],
)
def test_refusals(write, old, new, message):
    files = write("d.pddl", VAULT.replace(old, new)), write("p.pddl", RAID.replace(old, new))
    with pytest.raises(csrl.CsrlError, match=message):
        csrl.Domain(files[0], problems=files[1])


def test_problems_are_needed_and_may_be_a_pattern(cli, write):
    given = [write("r.pl", BY_HAND), "--domain", DOMAIN]
    assert "--problems" in cli("evaluate", *given, status=1).stderr
    done = cli("evaluate", *given, "--problems", *sorted(PARCELS.glob("train/*.pddl"))[:3])
    assert "solves 3 of 3 problems" in done.stdout
    done = cli("evaluate", *given, "--problems", PARCELS / "train", PARCELS / "test/town.pddl")
    assert "of 7 problems" in done.stdout
