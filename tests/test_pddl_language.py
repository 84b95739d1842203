"""The PDDL that people have is read, and means what unified-planning takes it to mean."""

import re
from random import Random

import pytest
from conftest import ROOT
from unified_planning.engines import UPSequentialSimulator
from unified_planning.io import PDDLReader

import csrl
from csrl.policies.rules import RuleList

CASES = ROOT / "tests/cases/pddl"
TYPES = {"box": ["b1", "b2", "crate1"], "crate": ["crate1"], "room": ["hall", "r1"]}
PREDICATES = {"p": [], "q": ["box"], "r": ["box", "room"], "s": ["room"], "fixed": ["box", "box"]}


def plan_of(domain, problem):
    with csrl.Domain(domain, problems=problem) as opened:
        return next(opened.plans(RuleList([])))


class RandomTask:
    def __init__(self, seed):
        self.draws, self.count = Random(seed), 0

    def variable(self, scope):
        self.count += 1
        name, kind = f"?v{self.count}", self.draws.choice(list(TYPES))
        return f"{name} - {kind}", scope | {name: kind}

    def term(self, kind, scope):
        fitting = [name for name, own in scope.items() if TYPES[own][0] in TYPES[kind]]
        return self.draws.choice(fitting or [{"box": "b1", "room": "hall"}[kind]])

    def literal(self, scope, names):
        name = self.draws.choice(names)
        kinds = PREDICATES.get(name, ["box", "box"])
        atom = f"({name} {' '.join(self.term(kind, scope) for kind in kinds)})"
        return atom if self.draws.random() < 0.6 else f"(not {atom})"

    def condition(self, scope, depth):
        form = self.draws.choice(["and", "or", "or", "imply", "not", "exists", "forall", ""])
        if not depth or not form:
            return self.literal(scope, [*PREDICATES, "="])
        if form in ("exists", "forall"):
            declared, inner = self.variable(scope)
            return f"({form} ({declared}) {self.condition(inner, depth - 1)})"
        parts = (self.condition(scope, depth - 1) for _ in range(1 if form == "not" else 2))
        return f"({form} {' '.join(parts)})"

    def effect(self, scope):
        declared, inner = self.variable(scope) if self.draws.random() < 0.4 else ("", scope)
        effect = self.literal(inner, list("pqrs"))
        if self.draws.random() < 0.6:
            effect = f"(when {self.condition(inner, 1)} {effect})"
        return f"(forall ({declared}) {effect})" if declared else effect

    def action(self, number):
        first, scope = self.variable({})
        second, scope = self.variable(scope)
        effects = " ".join(self.effect(scope) for _ in range(3))
        return f"""(:action a{number} :parameters ({first} {second})
          :precondition {self.condition(scope, 2)} :effect (and {effects}))"""

    def files(self):
        domain = f"""(define (domain d) (:requirements :adl) (:types box room - object crate - box)
          (:constants b1 - box hall - room)
          (:predicates (p) (q ?b - box) (r ?b - box ?r - room) (s ?r - room) (fixed ?a ?b - box))
          {" ".join(self.action(number) for number in range(4))})"""
        facts = ["(p)", "(q b2)", "(r b1 r1)", "(s hall)", "(fixed b1 b2)", "(fixed crate1 b1)"]
        goal = " ".join(self.condition({}, 2) for _ in range(3))
        return (
            domain,
            f"""(define (problem p) (:domain d)
          (:objects b2 - box crate1 - crate r1 - room)
          (:init {" ".join(self.draws.sample(facts, 4))}) (:goal (and {goal})))""",
        )


def words(text):
    return tuple(re.findall(r"\w+", text))


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
@pytest.mark.parametrize("seed", range(12))
def test_transitions_equal_those_of_unified_planning(write, seed):
    domain, problem = map(write, ("d.pddl", "p.pddl"), RandomTask(seed).files())
    task, draws = PDDLReader().parse_problem(str(domain), str(problem)), Random(seed)
    oracle = UPSequentialSimulator(task)
    with csrl.Domain(domain, problems=problem) as opened, opened.borrow() as own:
        ours, theirs = own.starts(0, 1)[0][0], oracle.get_initial_state()
        start, fluents = opened.problems[0].facts, opened.words.model.fluents
        fixed = {(each.name, *each.arguments) for each in start if each.name not in fluents}
        for _ in range(8):
            legal = () if oracle.is_goal(theirs) else oracle.get_applicable_actions(theirs)
            legal = {(a.name, *map(str, objects)): (a, objects) for a, objects in legal}
            assert (ours is None) == (not legal)  # the episode has ended
            if not legal:
                break
            drawing, actions = own.describe(ours)
            facts = {words(each) for each in drawing.partition("\n")[2].split()}
            true = (each for each in task.initial_values if theirs.get_value(each).is_true())
            assert facts | fixed == {words(str(each)) for each in true}
            assert sorted(map(words, actions)) == sorted(legal)
            choice = draws.randrange(len(actions))
            theirs = oracle.apply(theirs, *legal[words(actions[choice])])
            ours = own.successors(0, [(ours, 1)])[0][choice][0][0]


@pytest.mark.parametrize("name", ["nopre", "objtype", "roottype", "twoparents", "adl"])
def test_common_ways_of_writing_get_a_plan(name):
    assert plan_of(CASES / f"{name}_d.pddl", CASES / f"{name}_p.pddl").actions


def test_sections_in_another_order_and_equality_in_a_goal(write):
    domain = """(define (domain d) (:action light :effect (lit ?l) :parameters (?l - lamp))
      (:predicates (lit ?l - lamp)) (:types lamp) (:requirements :durative-actions))"""
    problem = """(define (problem p) (:goal (exists (?l - lamp) (and (lit ?l) (not (= ?l a)))))
      (:init) (:objects a b - lamp) (:domain d))"""
    assert plan_of(write("d.pddl", domain), write("p.pddl", problem)).actions[-1] == "(light b)"


def test_check_finds_an_object_of_the_wrong_type(cli):
    given = [CASES / "wrongtype_d.pddl", "--problems", CASES / "wrongtype_p.pddl"]
    done = cli("check", *given, status=1)
    assert (
        "wrongtype_p.pddl:4: b has the type fuse, and lit takes lamp" in done.stdout + done.stderr
    )
