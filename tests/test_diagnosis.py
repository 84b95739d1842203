"""csrl diagnose, and the truth of what else is said about a policy."""

import json

import pytest
from conftest import DOMAINS, ROOT
from environments import Doors

import csrl
from csrl.policies import words
from csrl.policies.advice import advice
from csrl.views import text

TOWARDS = "policy(S, move(X)) :- target(S, A), towards(S, X, A)."
# The sign is right, but names the doors the other way round on odd days.
SIGNS = """
initial_state(day(Day, Door)) :- random_between(1, 2, Day), random_member(Door, [a, b]).
legal_action(day(_, _), Door) :- member(Door, [a, b]).
transition(day(_, Door), Chosen, over, Reward) :- ( Chosen == Door -> Reward = 5 ; Reward = 0 ).
test(pointed_at(+state, +action)).
"""
HONEST = "pointed_at(day(_, Door), Door)."
FICKLE = "pointed_at(day(Day, Door), Chosen) :- ( Day =:= 1 -> Chosen == Door ; Chosen \\== Door )."


def diagnosed(write, rules, domain, episodes=100):
    model, loaded = csrl.open_model(write("rules.pl", rules), domain)
    with loaded:
        return csrl.diagnose(loaded, model, episodes=episodes)


def test_taxi_loops_at_a_wall_and_lacks_a_test(cli, write):
    given = [write("r.pl", TOWARDS), "--domain", "taxi", "--episodes", 60]
    found = json.loads(cli("diagnose", *given, "--set", "middle_row=false", "--json").stdout)
    assert sum(found["endings"].values()) == pytest.approx(1)
    assert found["endings"]["loop"] > 0.6
    with csrl.Domain("taxi", settings={"middle_row": False}) as taxi:
        ((move,),) = [loop["moves"] for loop in found["loops"][:1]]
        assert "blocked(Dir)" in taxi.query(move["state"])[move["action"]]
        one, other = (taxi.query(move["state"]) for move in found["confusions"][0]["moves"])
    assert sorted(one.values()) == sorted(other.values())
    assert found["mistakes"][0]["loss"] == 1  # the step that a bump wastes


def test_actions_are_compared_by_their_answers_and_not_their_names(write):
    rules = "policy(S, A) :- pointed_at(S, A)."
    honest = diagnosed(write, rules, write("honest.pl", SIGNS + HONEST))
    assert (honest.confusions, honest.mistakes) == ([], [])
    assert honest.endings == {"won": None, "lost": None, "cut_off": 0, "loop": 0, "ended": 1}
    fickle = diagnosed(write, rules, write("fickle.pl", SIGNS + FICKLE))
    assert {move.state[:5] for move in fickle.confusions[0].moves} == {"day(1", "day(2"}
    assert fickle.confusions[0].loss == 5
    assert fickle.mistakes == []  # which no rule could have avoided


def test_a_mistake_has_its_better_action_and_its_loss(write):
    rules = "policy(S, A) :- \\+ pointed_at(S, A)."
    worst = diagnosed(write, rules, write("d.pl", SIGNS + HONEST)).mistakes[0]
    assert (worst.loss, worst.times, worst.better) == (5, pytest.approx(1), worst.state[-2])


def test_a_task_with_no_end_is_cut_off_and_a_loop_of_readings_is_a_loop(write):
    rules = (ROOT / "prolog/policies/tiger_rules.pl").read_text()
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("csrl.diagnosis.diagnosing.STEPS", 5000)
        assert diagnosed(write, rules, "tiger", 10).endings["cut_off"] == 1
        assert diagnosed(write, "policy(_, sense(growl)).", "tiger_sensor", 3).endings["loop"] == 1
        worst = diagnosed(write, "policy(_, 5).", Doors).mistakes[0]
    assert (worst.action, worst.better, worst.state[:8]) == ("5", "6", "sign = 1")


def test_a_table(write):
    table = write("t.csv", "a,class\n" + "0,no\n1,yes\n" * 20 + "1,no\n" * 2)
    with csrl.Domain(table, target="class", prices=0.1, penalty=10) as domain:
        found = csrl.diagnose(domain, csrl.train(domain))
    assert found.endings["lost"] == pytest.approx(2 / 42)
    assert [(m.state, m.better, m.loss) for m in found.mistakes] == [("a=1", "no", 10)]
    assert {move.action for move in found.confusions[0].moves} == {"yes", "no"}


def test_a_rules_gain_is_what_playing_without_it_loses():
    model, domain = csrl.open_model("cartpole_rules", "cartpole")
    with domain:
        model = csrl.learners.training.describe(domain, model.policy, 0, model.training)
        whole, first = csrl.evaluate(domain, model, episodes=20), model.policy.rules.pop(0)
        without = csrl.evaluate(domain, model, episodes=20)
    assert first.gain == pytest.approx(whole.net_return - without.net_return, abs=first.margin + 30)


@pytest.mark.parametrize(
    ("domain", "test", "cost", "options"),
    [
        ("rover", "lidar_alarm", 0.2, {"steps": 100_000}),
        ("connect4", "forcedWin(1)", 0.1, {"learner": "tg", "episodes": 150}),
    ],
)
def test_retraining_bears_out_the_cost_at_which_a_test_is_taken(domain, test, cost, options):
    def takes(at):
        policy = csrl.train(loaded, cost=at, jobs=1, **options).policy
        return any(test in each.label.text for each in policy.tests())

    with csrl.Domain(domain) as loaded:
        model = csrl.train(loaded, cost=cost, jobs=1, taken_at=True, **options)
        (said,) = [each for each in model.policy.refused if each.test == test]
        assert takes(said.taken_at)
        assert not takes(said.refused_at)
        assert said.refused_at <= 2.5 * said.taken_at


def test_a_column_is_read_at_the_price_that_is_stated_for_it(write):
    """The assay alone tells the class, so it saves half the penalty, which is 50."""
    cases = write("cases.csv", "assay,ill\n" + "high,yes\nlow,no\n" * 40)

    def trained(rows, **options):
        prices = write("prices.csv", "name,price,needs\n" + rows)
        return csrl.train(csrl.Domain(cases, target="ill", prices=prices, penalty=100), **options)

    model = trained("draw,200,\nassay,10,draw\n", taken_at=True)
    (said,) = model.policy.refused
    assert (said.taken_at, said.refused_at) == (30, 50)
    assert "30, not 50, for it and draw" in csrl.show(model, "html")
    assert [bool(trained(f"assay,{at},\n").policy.tests()) for at in (30, 50)] == [True, False]
    (said,) = trained("draw,25,\nassay,100,draw\n", taken_at=True).policy.refused
    assert words.taken_at(said) == "20, not 30"


def test_a_dear_test_is_called_dear_once(connect4):
    verdicts = csrl.train(connect4, "tg", cost=1, episodes=200).policy.verdicts()
    assert len({each.summary.test for each in verdicts}) == len(verdicts)
    leaves = [refusal for each in verdicts for _, refusal in each.leaves]
    assert {each.reason for each in leaves if each.units} == {"too dear"}
    assert min(each.gain for each in leaves) > 1e-10


def test_a_recording_says_why_it_stops(write):
    model, domain = csrl.open_model(write("r.pl", "policy(_, pickup)."), "taxi")
    with domain:
        assert "the episode goes on" in words.ending(domain.record(model, most=60))
        assert "cut off at the horizon, and is not won" in words.ending(domain.record(model))
        with pytest.raises(csrl.CsrlError, match=r"mistyped: a first state looks like taxi\("):
            domain.explain(model, "taxy(0-0, r, g)")


def test_advice_where_no_reward_was_met(write):
    corridor = """
        horizon(30). initial_state(0). success(25).
        legal_action(At, Step) :- At < 25, member(Step, [on, back]).
        transition(At, Step, Next, Reward) :-
            ( Step == on -> Next is At + 1 ; Next = 0 ), ( Next =:= 25 -> Reward = 1 ; Reward = 0 ).
        action(on). action(back).
    """
    for path, met in ((write("far.pl", corridor), False), (DOMAINS / "coin.pl", True)):
        with csrl.Domain(path) as domain:
            model = csrl.train(domain, "tg", episodes=20)
        assert ("met no reward" in advice(model)) != met


def test_explain_fits_a_terminal(connect4, tree_model):
    shown = text.explanation(tree_model.policy, connect4.explain(tree_model, "4455"), 0.0001)
    assert max(map(len, shown.splitlines())) <= 80
    assert len(shown.splitlines()) <= 45
