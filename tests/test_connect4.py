import random

import pyspiel
import pytest
from conftest import swipl
from oracles import Board, connect4_positions

import csrl
from csrl.domains.library import BUILT_IN


@pytest.fixture(scope="module")
def plain():
    with csrl.Domain("connect4", ["threats"], backend="prolog") as domain:
        yield domain


def holding(domain, state, test):
    return [action for action, tests in domain.query(state).items() if test in tests]


def test_twins_agree_with_their_prolog(plain):
    with csrl.Domain("connect4", ["threats"]) as native:
        for state in connect4_positions(300, seed=1):
            assert native.query(state) == plain.query(state), state


def test_prolog_agrees_with_plain_minimax(plain):
    seen = set()
    for state in connect4_positions(80, seed=2):
        board = Board(state.strip("-"))
        depths = (1, 2, 3) if len(state) > 22 else (1, 2)
        for action, tests in plain.query(state).items():
            expected = board.lines(int(action))
            expected |= {f"forcedWin({n})" for n in depths if board.forces(int(action), n)}
            expected |= {f"forcedLose({n})" for n in depths if board.loses(int(action), n)}
            searched = {f"forced{kind}({n})" for kind in ("Win", "Lose") for n in depths}
            assert {t for t in tests if t.startswith("makesLine") or t in searched} == expected, (
                state
            )
            seen |= expected
    assert {"forcedWin(3)", "forcedLose(3)", "makesLine(3,empty,o)"} <= seen


def test_rules_agree_with_openspiel(plain):
    chance = random.Random(3)
    for _ in range(15):
        game, moves = pyspiel.load_game("connect_four").new_initial_state(), ""
        while not game.is_terminal():
            tests = plain.query(moves or "-")
            assert list(tests) == [str(action + 1) for action in game.legal_actions()]
            game.apply_action(action := chance.choice(game.legal_actions()))
            moves += str(action + 1)
            assert ("makesLine(4)" in tests[moves[-1]]) == any(game.returns())
        assert plain.query(moves) == {}


def test_the_papers_opponent_picks_from_the_first_set_that_is_not_empty():
    states = [state for state in connect4_positions(60, seed=4) if state != "-"]
    goal = (
        f"forall((member(T, {states}), parse_state(T, B),"
        " opponent_choices(paper, B, S)), writeln(S))"
    )
    for state, found in zip(states, swipl(BUILT_IN["domain"]["connect4"], goal=goal), strict=True):
        board = Board(state)
        moves = board.moves()
        expected = (
            [move for move in moves if board.wins(move)]
            or [move for move in moves if board.forces(move, 1)]
            or [move for move in moves if not board.loses(move, 2)]
            or [move for move in moves if not board.loses(move, 1)]
            or moves
        )
        assert int(found) == sum(1 << move - 1 for move in expected), state


def test_edge_positions(connect4, plain):
    for domain in (connect4, plain):
        # . . . O O O .
        # . . . X X X .
        assert holding(domain, "445566", "makesLine(4)") == ["3", "7"]
        # X . . . . . .
        # X O . . . . .
        # X O . . . . .
        assert holding(domain, "12121", "forcedLose(1)") == list("234567")
        assert domain.query("1212121") == {}
        last_cell = "21113141657234567765432765432234567765432"
        assert holding(domain, last_cell, "makesLine(4)") == ["1"]


def test_threat_tests_mean_what_they_say(plain):
    # . . . . . . .
    # . . . O O O .      O wins at 3 or 7 in row 2
    # X . . X O X X
    state = "45641576"
    assert holding(plain, state, "blocks_four") == ["7"]
    assert holding(plain, state, "under_threat(opponent)") == ["3"]
    assert holding(plain, state, "odd_row") == ["2", "3", "4", "5", "6"]
    assert holding(plain, state, "near_centre(1)") == ["3", "4", "5"]
    # . . . O O . .
    # . . . X X . .
    assert holding(plain, "4455", "makes_threat(odd)") == ["2", "3", "6", "7"]
    assert holding(plain, "4455", "makes_threat(hanging)") == []


@pytest.mark.parametrize("state", ["8", "0", "1111111", "12121212", "4x", ""])
def test_impossible_positions_are_refused(connect4, state):
    with pytest.raises(csrl.CsrlError, match="not a state"):
        connect4.query(state)
