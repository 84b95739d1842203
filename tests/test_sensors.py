"""Sensors whose readings are remembered."""

from functools import cache

import numpy as np
import pytest
from conftest import ROOT, swipl

import csrl
from csrl.experiments.rivals.battery import optimum
from csrl.logic.reader import read_term
from csrl.logic.values import constant

LISTENING = """
policy(S, open(Door)) :- leads(S, growl, _, 2), \\+ last_read(S, growl, Door).
policy(_, sense(growl)).
"""
BOX = """
horizon(4).
initial_state(box(Prize)) :- random_member(Prize, [left, right]).
legal_action(box(_), go(Side)) :- member(Side, [left, right]).
transition(box(Prize), go(Side), over, Reward) :- ( Side == Prize -> Reward = 10 ; Reward = 0 ).
peek(box(Prize), Prize).
action(go(side)).
price(torch, 2).
sensor(peek(+state, -side), [uses([torch])]).
"""


def evaluated(write, rules, domain, episodes=2000, **options):
    model, loaded = csrl.open_model(write("rules.pl", rules), domain, **options)
    with loaded:
        return csrl.evaluate(loaded, model, episodes=episodes)


def test_tiger_by_the_book(write):
    seen = evaluated(write, LISTENING, "tiger_sensor", 500)
    assert seen.net_return == pytest.approx(19.37, abs=3)
    assert seen.usage()["tests"]["sense(growl)"]["share_of_decisions"] == seen.units_per_decision


def test_check_leaves_out_the_counts_and_ages_of_readings():
    with csrl.Domain("tiger_sensor") as domain:
        shown = {each.test.partition("(")[0] for each in domain.check(5).tests}
    assert shown == {"unread", "last_read"}


def test_a_reading_is_one_discounted_step_and_keeps_to_a_budget(write):
    always = "policy(_, sense(growl))."
    seen = evaluated(write, always, "tiger_sensor", 1)
    assert (seen.decisions, seen.net_return) == (150, pytest.approx(-(1 - 0.95**150) / 0.05))
    assert evaluated(write, always, "tiger_sensor", 5, budget=0.5).units == 0


def test_sensing_drains_the_battery_as_the_exact_solution_has_it(write):
    rules = """
        policy(S, sense(lidar)) :- leg(S, Leg), Leg > 5, unread(S, lidar).
        policy(S, go_round) :- last_read(S, lidar, hazard).
        policy(_, drive).
    """
    by_hand = 10 - 0.3 * (1 + 2 + 3 + 4 + 5) - 3 * 0.3 * 1.5 - 9 * 0.02
    assert evaluated(write, rules, "battery_rover").net_return == pytest.approx(by_hand, abs=0.3)
    assert by_hand < optimum(0.02) < 10 - 8 * 0.3 * 1.5 + 0.5  # about what free sight would earn
    greedy = "policy(S, sense(lidar)) :- \\+ last_read(S, lidar, none). policy(_, drive)."
    assert evaluated(write, greedy, "battery_rover", 1).decisions == 3 + 8 + 8


def test_only_the_sampled_rocks_readings_go_stale(write):
    rules = """
        policy(S, sample(b)) :- read_within(S, check(b), 1).
        policy(S, sense(check(a))) :- unread(S, check(a)).
        policy(S, move(south)) :- read_within(S, check(a), 1).
        policy(S, move(east)) :- \\+ legal_action(S, sample(b)).
        policy(_, sense(check(b))).
    """
    model, domain = csrl.open_model(write("r.pl", rules), "rocksample_sensor")
    with domain:
        *_, sampling, after = domain.record(model, most=7).decisions
    assert sampling.action == "sample(b)"
    assert "check(b)" in sampling.drawing
    assert "check(b)" not in after.drawing
    assert "age 5" in after.drawing


@pytest.mark.parametrize("learner", ["direct", "tg"])
@pytest.mark.parametrize(("cost", "net"), [(1, 8), (4, 5)])
def test_both_learners_pay_for_a_reading_only_where_it_gains_more(write, learner, cost, net):
    options = (
        {"steps": 100_000, "taken_at": True}
        if learner == "direct"
        else {"episodes": 4000, "temperature": 0.5}
    )
    with csrl.Domain(write("box.pl", BOX)) as domain:
        model = csrl.train(domain, learner, cost=cost, **options)
        assert csrl.evaluate(domain, model).net_return == pytest.approx(net, abs=0.5)
    if learner == "direct" and cost == 4:
        (refusal,) = model.policy.refused
        assert (refusal.test, refusal.taken_at, refusal.refused_at) == ("sense(peek)", 2, 4)


def test_the_export_keeps_the_memory_and_can_be_read_back(write):
    rules = "policy(S, go(Side)) :- last_read(S, peek, Side). policy(_, sense(peek))."
    model, domain = csrl.open_model(write("r.pl", rules), box := write("box.pl", BOX))
    exported = write("out.pl", csrl.show(model, "prolog"))
    goal = """
        S = box(right), policy(S, [], First), remembered_step(S, [], First, S, Memory, _),
        policy(S, Memory, Second), print([First, Memory, Second])
    """
    assert swipl(box, exported, goal=goal) == ["[sense(peek),[peek-kept(0,[right])],go(right)]"]
    assert [r.body for r in domain.read_rules(exported).rules] == [
        r.body for r in model.policy.rules
    ]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("cheat(S) :- peek(S, left). test(cheat(+state)).", "test cheat calls the sensor peek"),
        ("sensor(peek(+state, +side), []).", "a sensor takes \\+state"),
        ("look(_, _, x). sensor(look(+state, +box, -t), []).", "\\+box has no constants"),
        ("sensor(peep(+state, -side), []).", "Did you mean peek/2"),
        ("l(_, x). sensor(l(+state, -t), [stale_afer([])]).", "Did you mean stale_after"),
        ("l(_, x). sensor(l(+state, -t), [stale_after([go(+u)])]).", "sensor's own places"),
        ("l(_, x). sensor(l(+state, -t), [stale_after([goo(_)])]).", "Did you mean go/1"),
    ],
)
def test_refusals(write, text, message):
    with pytest.raises(csrl.CsrlError, match=message), csrl.Domain(write("b.pl", BOX + text)) as d:
        d.vet()


def test_two_places_of_one_type(write):
    text = """
        horizon(4). initial_state(s). legal_action(s, fix(a, b)). transition(s, _, s, 0).
        constant(end, a). constant(end, b). wire(_, _, _, ok). action(fix(end, end)).
        sensor(wire(+state, +end, +end, -q), [cost(1), stale_after([fix(+end, +end)])]).
    """
    rules = "policy(S, sense(wire(a, b))) :- unread(S, wire(a, b)). policy(_, fix(a, b))."
    assert evaluated(write, rules, write("wires.pl", text), 1).units == 2


def test_a_policy_cannot_call_a_sensor(write):
    with pytest.raises(csrl.CsrlError, match="growl"):
        csrl.open_model(write("r.pl", "policy(S, open(left)) :- growl(S, right)."), "tiger_sensor")


def test_a_domains_own_facts_named_sensor_stay_its_own(write):
    text = (ROOT / "tests/domains/coin.pl").read_text() + "sensor(lidar, 5). sensor(a-b, [c])."
    with csrl.Domain(write("old.pl", text)) as domain:
        assert not domain.origin.has_sensors


@pytest.mark.parametrize("answers", [["a", "b"], ["a", "b", "c"]])
def test_a_noisy_sensor_is_read_until_one_answer_leads(write, answers):
    text = f"""
        horizon(40).
        kind(K) :- member(K, [{", ".join(answers)}]).
        initial_state(K) :- findall(Each, kind(Each), All), random_member(K, All).
        legal_action(State, name(K)) :- kind(State), kind(K).
        transition(K, name(Guess), done, Reward) :- ( K == Guess -> Reward = 10 ; Reward = -30 ).
        hint(K, Seen) :- ( maybe(0.6) -> Seen = K ; initial_state(Seen) ).
        action(name(kind)).
        constant(kind, K) :- kind(K).
        sensor(hint(+state, -kind), [cost(1)]).
    """
    right = 0.6 + 0.4 / len(answers)
    wrong = (1 - right) / (len(answers) - 1)

    @cache
    def optimum(counts):
        """By backward induction on the counts of the answers."""
        odds = np.array([(right / wrong) ** each for each in counts])
        belief = odds / odds.sum()
        stop = 40 * belief.max() - 30
        if sum(counts) == 25:
            return stop
        chances = wrong + (right - wrong) * belief
        later = (np.add(counts, step) for step in np.eye(len(counts), dtype=int))
        return max(stop, chances @ [optimum(tuple(sorted(each.tolist()))) for each in later] - 0.2)

    with csrl.Domain(write("d.pl", text)) as domain:
        model = csrl.train(domain, cost=0.2, steps=500_000, jobs=1)
        seen = csrl.evaluate(domain, model, episodes=5000)
    assert seen.net_return > 0.92 * optimum((0,) * len(answers)), csrl.show(model)


DRIFT = """
horizon(40).
constant(tank, a).
constant(tank, b).
initial_state(Start) :- random_between(0, 99, Start).
legal_action(_, drain(Tank)) :- constant(tank, Tank).
transition(Before, _, After, 0) :- After is (Before * 7 + 3) mod 101.
sensing(Before, _, After, 0) :- After is (Before * 5 + 1) mod 101.
smell(State, Tank, Smell) :-
    State mod 5 > 0,
    ( State mod 3 =:= 0, Tank == a -> Smell = sour ; Smell = sweet ).
gauge(State, Level) :- Level is State mod 11.
odd(State) :- State mod 2 =:= 1.
action(drain(tank)).
price(lamp, 0.5).
test(odd(+state), [uses([lamp])]).
sensor(smell(+state, +tank, -smell), [cost(1), uses([lamp]), stale_after([drain(+tank)])]).
sensor(gauge(+state, -number), [cost(2), stale_after([drain(_)])]).
"""
DRIFT_RULES = """
policy(S, drain(a)) :- leads(S, smell(a), sweet, 2), \\+ read_within(S, gauge, 1).
policy(S, drain(b)) :- read_at_least(S, smell(_), 3), mean_read(S, gauge, N), N > 4.
policy(S, sense(gauge)) :- unread(S, gauge), odd(S).
policy(S, sense(smell(b))) :- last_read(S, gauge, N), N > 6, \\+ last_read(S, smell(_), sour).
policy(S, sense(gauge)) :- read_within(S, smell(a), 2), \\+ read_at_least(S, gauge, 2).
policy(_, sense(smell(a))).
policy(_, drain(b)).
"""


@pytest.mark.parametrize("cap", [None, 20])
def test_the_python_agent_makes_the_choices_and_pays_the_bill_of_the_model(write, cap):
    settings = {"episode_budget": cap} if cap else {}
    files = write("r.pl", DRIFT_RULES), write("drift.pl", DRIFT)
    model, domain = csrl.open_model(*files, settings=settings)
    exec(csrl.show(csrl.Model.from_json(model.to_json()), "python"), module := {})
    tests = {
        "odd": lambda s: s % 2 == 1,
        "gauge": lambda s: s % 11,
        "smell": lambda s, t: (
            None if s % 5 == 0 else "sour" if s % 3 == 0 and t == "a" else "sweet"
        ),
    }
    with domain:
        episodes, rules = [domain.record(model, seed).decisions for seed in range(12)], set()
    for decisions in episodes:
        agent = module["Agent"](tests)
        for each in decisions:
            before, state = agent.units, int(each.drawing.split()[0])
            action = agent.act(state, [("drain", "a"), ("drain", "b")])
            assert (action, agent.units - before) == (constant(read_term(each.action)), each.units)
            rules.add(each.rule)
    assert rules >= set(range(1, 8 if cap else 7))


def test_a_value_that_the_memory_hands_on_is_refused_in_python(write):
    rules = "policy(S, sense(growl)) :- last_read(S, growl, D), leads(S, growl, D, 2)."
    with pytest.raises(csrl.CsrlError, match="which another test finds"):
        csrl.show(csrl.open_model(write("r.pl", rules), "tiger_sensor")[0], "python")
