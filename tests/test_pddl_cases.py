"""The figures of PDDL plans are true: loops are counted, and costs follow the standard."""

import json
from random import Random

import pytest
from click.testing import CliRunner
from conftest import ROOT

import csrl
from csrl.cli.planning import plan
from csrl.policies.rules import RuleList
from csrl.views.measurements import evaluations
from csrl.worlds.protocol import RETURN, WON

CASES = ROOT / "tests/cases/pddl"
LINE = CASES / "line_d.pddl", CASES / "line_p.pddl"
METRIC = "(:metric minimize (total-cost))"
NO_RULES = RuleList([])


def evaluate(rules, domain, problems, tests=(), **options):
    model, opened = csrl.open_model(rules, domain, tests, problems=problems)
    with opened:
        return csrl.evaluate(opened, model, **options)


def increases(amounts):
    return " ".join(f"(increase (total-cost) {amount})" for amount in amounts)


def plan_one_step(write, fact="p", amounts=(), initial=0, metric=METRIC):
    domain = f"""(define (domain d) (:predicates ({fact}) (q)) (:functions (total-cost))
      (:action a :parameters () :precondition ({fact}) :effect (and (q) {increases(amounts)})))"""
    problem = f"""(define (problem p) (:domain d)
      (:init ({fact}) (= (total-cost) {initial})) (:goal (q)) {metric})"""
    with csrl.Domain(write("d.pddl", domain), problems=write("p.pddl", problem)) as opened:
        return next(opened.plans(NO_RULES))


def test_evaluate_says_that_the_rules_alone_loop():
    seen = evaluate(CASES / "away.pl", *LINE)
    assert seen.figures()["skipped"] == 3  # the way back from each of b, c and d
    assert seen.details()["problems"][0]["skipped"] == seen.to_frame()["skipped"][0] == 3
    assert "would not reach the goal" in seen.verdict()
    assert "loop" in seen.verdict()
    assert seen.verdict() in evaluations([("away.pl", seen)])


def test_plan_says_that_the_rules_alone_loop():
    arguments = [CASES / "away.pl", LINE[1], "--domain", LINE[0], "--json"]
    done = CliRunner().invoke(plan, list(map(str, arguments)))
    assert json.loads(done.stdout)["skipped"] == 3
    assert "3 skipped choices" in done.stderr
    assert "loop" in done.stderr


def test_rules_that_get_there_have_no_verdict(write):
    rules = write("r.pl", "policy(S, go(X, Y)) :- goal_at(S, G), nearer_road(S, X, Y, G).")
    seen = evaluate(rules, *LINE)
    assert (seen.success_rate, seen.figures()["skipped"], seen.verdict()) == (1, 0, None)


def test_a_step_that_is_taken_back_is_no_skip(write):
    fork = """(define (problem p) (:domain line) (:objects a b c)
      (:init (at a) (road a b) (road a c)) (:goal (at c)))"""
    rules = write("r.pl", "policy(_, go(_, b)). policy(_, go(_, c)).")
    seen = evaluate(rules, LINE[0], write("p.pddl", fork))
    assert (seen.figures()["backtracks"], seen.figures()["skipped"]) == (1, 0)
    assert seen.verdict().endswith(": some steps had to be taken back.")


@pytest.mark.parametrize(
    ("toll", "step", "initial", "units"),
    [(50_000, 1, 0, 0), (0, 0, 0, 10), (10**30, 0, 0, 0), (1, 1, 10**30, 0), (1, 1, 0, 10**15)],
)
def test_failing_never_scores_above_solving(write, toll, step, initial, units):
    text = (CASES / "toll_d.pddl").read_text().replace(") 1)", f") {step})")
    domain = write("d.pddl", text.replace("50000", str(toll)))
    problem = write("p.pddl", (CASES / "toll_p.pddl").read_text().replace(") 0)", f") {initial})"))
    tests = [write("t.pl", f"test(advised(+state), [cost({units})]). advised(_).")]
    solving = evaluate(write("r.pl", "policy(S, build) :- advised(S)."), domain, problem, tests)
    failing = evaluate(CASES / "fiddles.pl", domain, problem, limit=3)
    assert (solving.success_rate, failing.success_rate) == (1, 0)
    assert solving.figures()["return"] == -float(initial + toll) > failing.figures()["return"]
    assert solving.net_return > failing.net_return
    assert failing.versus(solving)["net_return"]["difference"] < 0


@pytest.mark.parametrize(
    ("given", "cost"),
    [
        ({"amounts": [3, 3]}, 6),
        ({"amounts": [30], "initial": 5}, 35),
        ({"amounts": [30], "initial": 5, "metric": ""}, 1),
        ({"amounts": []}, 0),
    ],
    ids=["repeated", "initial", "no metric", "no increase"],
)
def test_costs_follow_the_standard(write, given, cost):
    assert plan_one_step(write, **given).cost == cost


@pytest.mark.parametrize("name", ["string", "rational", "get-char"])
def test_a_predicate_may_have_a_name_of_prologs(write, name):
    assert plan_one_step(write, name).actions == ["(a)"]


@pytest.mark.parametrize("seed", range(3))
def test_random_costs_in_plans_and_in_training(write, seed):
    """Each problem is a one-way road, with a free step into a dead end at every place."""
    draws = Random(seed)
    amounts = draws.choices([0, 0.5, 7, "(toll ?x)", "(toll ?x)"], k=5)
    domain = f"""(define (domain d) (:predicates (at ?x) (road ?x ?y))
      (:functions (total-cost) (toll ?x))
      (:action go :parameters (?x ?y) :precondition (and (at ?x) (road ?x ?y))
        :effect (and (not (at ?x)) (at ?y) {increases(amounts)}))
      (:action quit :parameters (?x) :precondition (at ?x) :effect (not (at ?x))))"""
    wanted = {}
    for number in range(10):
        tolls = draws.choices([0, 2, 10**6], k=draws.randint(1, 6))
        initial, metric = draws.choice([0, 11]), draws.choice([METRIC, METRIC, ""])
        places = " ".join(f"p{i}" for i in range(len(tolls) + 1))
        roads = " ".join(f"(road p{i} p{i + 1}) (= (toll p{i}) {t})" for i, t in enumerate(tolls))
        problem = f"""(define (problem p) (:domain d) (:objects {places})
          (:init (at p0) {roads} (= (total-cost) {initial})) (:goal (at p{len(tolls)})) {metric})"""
        paid = sum(toll if each == "(toll ?x)" else each for toll in tolls for each in amounts)
        wanted[write(f"{number}.pddl", problem)] = initial + paid if metric else len(tolls)
    with csrl.Domain(write("d.pddl", domain), problems=list(wanted)) as opened:
        assert {each.problem: each.cost for each in opened.plans(NO_RULES)} == wanted
        with opened.borrow() as simulator:
            won, returns = simulator.play(NO_RULES, seed, 200).outcomes[:, [WON, RETURN]].T
    assert returns[won == 1].min() > returns[won == 0].max()


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("(:action unset", "(:action set", r"d.pddl:\d: two actions are named set"),
        ("(:init", "(:init (= (total-cost) 4)", r"p.pddl:2: \(total-cost\) has two values"),
    ],
)
def test_what_would_be_misread_is_refused(write, old, new, message):
    domain, problem = (
        write(f"{kind}.pddl", (CASES / f"toll_{kind}.pddl").read_text().replace(old, new))
        for kind in "dp"
    )
    with pytest.raises(csrl.CsrlError, match=message):
        csrl.Domain(domain, problems=problem)


def test_the_prolog_export_plans_as_the_model_does(write):
    model, domain = csrl.open_model(CASES / "away.pl", LINE[0], problems=LINE[1])
    with domain:
        own = csrl.evaluate(domain, model)
    exported = evaluate(write("export.pl", csrl.show(model, "prolog")), *LINE)
    assert exported.plans == own.plans


def test_the_python_export_decides_as_the_model_does_or_stops(write):
    rules = write("r.pl", "policy(S, go(_, Y)) :- goal_at(S, Y). policy(_, go(b, a)).")
    problem = """(define (problem p) (:domain line) (:objects a b c)
      (:init (at b) (road b a) (road b c)) (:goal (at c)))"""
    model, domain = csrl.open_model(rules, LINE[0], problems=write("p.pddl", problem))
    with domain:
        assert domain.explain(model.policy, "p").action == "go(b,c)"
    exec(csrl.show(model, "python"), module := {})
    actions = [("go", "b", "a"), ("go", "b", "c")]
    assert module["act"](None, actions, {"goal_at": lambda _, place: place == "c"}) == actions[1]
    with pytest.raises(TypeError, match=r"give these functions.*goal_at"):
        module["act"](None, actions)
