"""Rules from regression, and a planner where they do not reach."""

import json
import subprocess
import sys
import time

import psutil
import pytest
from conftest import ROOT
from oracles import reaches_goal

import csrl

PARCELS = ROOT / "examples/parcels"
DOMAIN, TOWN = PARCELS / "domain.pddl", PARCELS / "test/town.pddl"
# Either kind of job can take a fine sheet, but a photo can take no other. So photos must go first.
SHOP = """(define (domain shop) (:types letter photo - job sheet)
  (:predicates (blank ?s - sheet) (fine ?s - sheet) (loaded ?s - sheet) (printed ?j - job))
  (:action load :parameters (?s - sheet) :precondition (blank ?s)
    :effect (and (loaded ?s) (not (blank ?s))))
  (:action print-letter :parameters (?j - letter ?s - sheet) :precondition (loaded ?s)
    :effect (and (printed ?j) (not (loaded ?s))))
  (:action print-photo :parameters (?j - photo ?s - sheet) :precondition (and (loaded ?s) (fine ?s))
    :effect (and (printed ?j) (not (loaded ?s)))))"""
# Each press turns a lamp and its neighbour over.
LAMPS = """(define (domain lamps) (:predicates (lit ?l) (next ?a ?b))
  (:action press :parameters (?a ?b) :precondition (next ?a ?b)
    :effect (and (when (lit ?a) (not (lit ?a))) (when (not (lit ?a)) (lit ?a))
                 (when (lit ?b) (not (lit ?b))) (when (not (lit ?b)) (lit ?b)))))"""


def shop(size):
    def each(pattern):
        return " ".join(pattern.replace("#", str(i)) for i in range(size))

    return f"""(define (problem p) (:domain shop)
      (:objects {each("l# - letter p# - photo a# b# - sheet")})
      (:init {each("(blank a#) (blank b#) (fine a#)")})
      (:goal (and {each("(printed l#) (printed p#)")})))"""


def lamps(size):
    names = [f"l{i}" for i in range(size)]
    links = " ".join(f"(next l{i} l{i + 1})" for i in range(size - 1))
    return f"""(define (problem p) (:domain lamps) (:objects {" ".join(names)}) (:init {links})
      (:goal (and {" ".join(f"(lit {each})" for each in names)})))"""


def test_play_orders_the_rules_from_regression_and_they_read_in_the_domains_types(write):
    domain, small = write("d.pddl", SHOP), [write(f"{n}.pddl", shop(n)) for n in (1, 2, 3)]
    with csrl.Domain(domain, problems=small) as opened:
        model = csrl.train(opened)
    with csrl.Domain(domain, problems=write("large.pddl", shop(200))) as opened:
        (plan,) = opened.plans(model)
    assert (len(plan.actions), plan.skipped, plan.backtracks, plan.unruled) == (800, 0, 0, 0)
    assert reaches_goal(SHOP, shop(200), " ".join(plan.actions))
    assert "print_photo(Photo,Sheet) if lacks_printed(Photo)" in csrl.show(model)


def learned_plan(write, domain, problem, sizes, large):
    domain = write("d.pddl", domain)
    with csrl.Domain(domain, problems=[write(f"{n}.pddl", problem(n)) for n in sizes]) as opened:
        model = csrl.train(opened, steps=20_000)
    with csrl.Domain(domain, problems=write("large.pddl", problem(large))) as opened:
        (plan,) = opened.plans(model)
    assert (plan.solved, plan.skipped, plan.backtracks, plan.unruled) == (True, 0, 0, 0)
    assert reaches_goal(domain.read_text(), problem(large), " ".join(plan.actions))
    return model


def test_two_kinds_of_mover_share_one_predicate(write):
    domain = """(define (domain post) (:types van boat - vehicle vehicle sack - thing port - town)
      (:predicates (at ?x - thing ?t - town) (in ?s - sack ?v - vehicle) (road ?a ?b - town))
      (:action load :parameters (?s - sack ?v - vehicle ?t - town)
        :precondition (and (at ?s ?t) (at ?v ?t)) :effect (and (in ?s ?v) (not (at ?s ?t))))
      (:action unload :parameters (?s - sack ?v - vehicle ?t - town)
        :precondition (and (in ?s ?v) (at ?v ?t)) :effect (and (at ?s ?t) (not (in ?s ?v))))
      (:action drive :parameters (?v - van ?a ?b - town)
        :precondition (and (at ?v ?a) (road ?a ?b)) :effect (and (at ?v ?b) (not (at ?v ?a))))
      (:action sail :parameters (?v - boat ?a ?b - port)
        :precondition (at ?v ?a) :effect (and (at ?v ?b) (not (at ?v ?a)))))"""

    def problem(size):
        def each(pattern):
            return " ".join(pattern.format(i, (i + 1) % size) for i in range(size))

        return f"""(define (problem p) (:domain post)
          (:objects b - boat {each("p{0} - port t{0} - town v{0} - van s{0} - sack")})
          (:init (at b p0) {each("(road p{0} t{0}) (road t{0} p{0})")}
            {each("(at v{0} p{0}) (at s{0} t{0})")})
          (:goal (and {each("(at s{0} t{1})")})))"""

    learned_plan(write, domain, problem, (2, 3, 4), 12)


def test_a_move_may_leave_a_mark_and_untyped_objects_are_named_by_their_kind(write):
    domain = """(define (domain tour) (:predicates (at ?x) (seen ?x) (door ?x ?y) (room ?x))
      (:action go :parameters (?x ?y) :precondition (and (at ?x) (door ?x ?y) (room ?x) (room ?y))
        :effect (and (at ?y) (seen ?y) (not (at ?x)))))"""

    def problem(size):
        rooms = [f"r{i}" for i in range(1, size)]
        doors = (f"(door r{i} r{i // 2}) (door r{i // 2} r{i})" for i in range(2, size))
        return f"""(define (problem p) (:domain tour) (:objects {" ".join(rooms)})
          (:init (at r1) (seen r1) {" ".join([*doors, *(f"(room {r})" for r in rooms)])})
          (:goal (and {" ".join(f"(seen {each})" for each in rooms)})))"""

    model = learned_plan(write, domain, problem, (4, 6, 8), 100)
    assert "go(Room,Room2) if lacks_seen(Room2)" in csrl.show(model)


def plan_with_planner(cli, rules, problem=TOWN, domain=DOMAIN, *more, **options):
    given = [rules, problem, "--domain", domain, "--tests", "planner", "--json", *more]
    return json.loads(cli("plan", *given, **options).stdout)


def test_the_planner_goes_on_where_the_rules_stop_and_is_called_once(cli, write):
    rules = write("r.pl", "policy(S, collect(X, _)) :- unsettled(S, X).")
    problem = PARCELS / "train/small6.pddl"
    found = plan_with_planner(cli, rules, problem)
    assert reaches_goal(DOMAIN.read_text(), problem.read_text(), " ".join(found["plan"]))
    assert (found["planner_calls"], found["units"], found["unruled"]) == (1, 1, 0)
    assert 0 < found["planner_steps"] <= found["length"]


def test_the_planner_starts_again_if_the_rules_lead_into_a_dead_end(cli, write):
    rules = write("r.pl", "policy(S, print_letter(_, X)) :- fine(S, X). policy(_, load(_)).")
    found = plan_with_planner(cli, rules, write("p.pddl", shop(2)), write("d.pddl", SHOP))
    assert reaches_goal(SHOP, shop(2), " ".join(found["plan"]))
    assert (found["planner_calls"], found["planner_steps"]) == (2, found["length"])


def test_rules_that_get_there_pay_no_planner(cli):
    cli("train", DOMAIN, "--problems", PARCELS / "train", "--tests", "planner", "-o", "m.json")
    found = plan_with_planner(cli, "m.json")
    assert (found["solved"], found["planner_calls"], found["units"]) == (True, 0, 0)


def test_the_planner_teaches_where_regression_has_nothing_to_say(write):
    domain, problems = write("d.pddl", LAMPS), [write(f"{n}.pddl", lamps(n)) for n in (14, 16)]
    with csrl.Domain(domain, "planner", problems=problems) as opened:
        model = csrl.train(opened, steps=100_000)
    assert 0 < sum(model.training.teacher_calls.values()) < 100
    with csrl.Domain(domain, problems=write("large.pddl", lamps(60))) as opened:
        (plan,) = opened.plans(model)
    assert len(plan.actions) == 30


@pytest.mark.parametrize("is_killed", [False, True])
def test_the_planner_keeps_to_its_time_and_leaves_no_process(write, is_killed):
    """An odd row of lamps has no plan, and the proof takes a search of 2^40 states."""
    files = [write("r.pl", "policy(_, press(a, a))."), write("p.pddl", lamps(41))]
    options = ["--domain", write("d.pddl", LAMPS), "--tests", "planner"]
    options += ["--set", f"planner_seconds={100 if is_killed else 4}"]
    command = [sys.executable, "-m", "csrl", "plan", *files, *options]
    process, family = psutil.Popen(command, stderr=subprocess.PIPE, text=True), []
    while process.poll() is None and len(family) < 4:  # Prolog, a watcher, the driver, its part
        family = process.children(recursive=True)
        time.sleep(0.02)
    if is_killed:
        process.kill()
    else:
        assert "planner" in process.communicate(timeout=60)[1]
        assert process.returncode == 1
    _, alive = psutil.wait_procs(family, timeout=10)
    assert len(family) >= 4
    assert [each for each in alive if each.status() != psutil.STATUS_ZOMBIE] == []


def test_the_planner_is_for_pddl():
    with pytest.raises(csrl.CsrlError, match="planner is for a PDDL domain"):
        csrl.Domain("nim", "planner")
