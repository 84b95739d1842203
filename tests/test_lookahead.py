"""Look-ahead for any domain."""

import pytest
from conftest import ROOT
from environments import Doors

import csrl

# A comb of 100 cells: a corridor, and a dead end from each of its cells.
MAZE = """
horizon(60).
initial_state(0-0).
legal_action(Cell, Way) :- Cell \\== 19-1, member(Way, [east, north, south, west]).
transition(X-Y, Way, Next, Reward) :-
    nb_getval(transitions, Count), More is Count + 1, nb_setval(transitions, More),
    memberchk(Way-(DX-DY), [east-(1-0), west-(-1-0), north-(0-1), south-(0-(-1))]),
    X1 is X + DX, Y1 is Y + DY,
    ( between(0, 19, X1), between(0, 4, Y1), ( DX =:= 0 ; Y =:= 0 ), \\+ slips
    -> Next = X1-Y1 ; Next = X-Y ),
    ( Next == 19-1 -> Reward = 1 ; Reward = 0 ).
:- nb_setval(transitions, 0).
"""
COUNTING = """
test(spent(+state, Effort, -number), [cost(0)]) :- member(Effort, [10, 100, 1000]).
spent(State, Effort, Count) :-
    nb_setval(transitions, 0), lookahead:preferred(State, Effort, _), nb_getval(transitions, Count).
"""
SURE, SLIPPERY = "slips :- fail.", "slips :- maybe(0.2)."
COIN = """
initial_state(toss).
legal_action(toss, Call) :- member(Call, [heads, tails, pass]).
transition(toss, Call, over, Reward) :-
    random_member(Side, [heads, tails]),
    ( Call == pass -> Reward = 0.2 ; Call == Side -> Reward = 1 ; Reward = -1 ).
"""


def always(effort, domain, episodes=1):
    model, loaded = csrl.open_model(f"always_search_{effort}", domain, "lookahead")
    with loaded:
        return csrl.evaluate(loaded, model, episodes=episodes)


def test_it_finds_a_reward_20_moves_away_and_is_paid_once_a_decision(write):
    seen = always(1000, write("maze.pl", MAZE + SURE))
    assert (seen.returns[0], seen.decisions, seen.units) == (1, 20, 20 * 1000)


def test_it_finds_the_far_end_of_a_corridor_where_each_step_costs(write):
    text = """
        horizon(200). initial_state(60).
        legal_action(At, Step) :- At > 1, member(Step, [-1, 1]).
        transition(At, Step, Next, -1) :- Next is min(At + Step, 120).
    """
    assert always(1000, write("corridor.pl", text)).decisions == 59


def test_it_handles_chance(write):
    seen = always(10000, write("maze.pl", MAZE + SLIPPERY), 20)
    assert seen.lengths.mean() == pytest.approx(20 / 0.8, rel=0.1)


def test_a_heuristic_lets_a_small_effort_do(write):
    assert always(10, write("blind.pl", MAZE + SURE)).returns[0] == 0
    guided = write("maze.pl", MAZE + SURE + " heuristic(X-Y, Value) :- Value is (X - Y) / 40.")
    assert always(10, guided).decisions == 20


def test_it_keeps_to_its_effort(write):
    with (
        csrl.Domain(write("m.pl", MAZE + SURE + COUNTING), "lookahead") as domain,
        domain.borrow() as own,
    ):
        ((start, _, _),) = own.starts(0, 1)
        asked = [c for c in domain.bias.candidates(domain.bias.scope) if c.new]
        spent = [own.numbers([start], c.literals, c.new[0])[0][0][0] for c in asked]
    assert spent == [8, 100, 96 * 4]  # whole nodes, and three cells lie behind the goal


def test_it_never_foresees_the_episodes_numbers(write):
    coin = write("coin.pl", COIN)
    assert abs(always(10, coin, 1000).returns.mean()) < 0.21  # foresight would earn 1
    assert always(10000, coin, 5).returns.tolist() == [0.2] * 5


@pytest.mark.parametrize("domain", ["rover", "tiger", "rocksample", "tiger_sensor", Doors, "table"])
def test_it_is_refused_where_the_state_is_not_known(domain):
    table = {"target": "pneumonia"} if domain == "table" else {}
    with pytest.raises(csrl.CsrlError, match="simulates from the true state"):
        csrl.Domain(ROOT / "examples/clinic.csv" if table else domain, "lookahead", **table).check()


def test_training_leaves_a_dear_search_alone_and_revising_sheds_it():
    model, domain = csrl.open_model("always_search_1000", "nim", "lookahead")
    with domain:
        learned = csrl.train(domain, cost=0.01, steps=60_000)
        revised = csrl.revise(domain, model, cost=0.01, steps=100_000)
        assert csrl.evaluate(domain, revised, episodes=300).net_return > 0.5  # always: -35
    assert learned.training.teacher_calls["search_prefers(1000)"] < 119  # Nim's states
