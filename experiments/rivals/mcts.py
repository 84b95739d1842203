"""OpenSpiel's Monte Carlo tree search (C++), with one random rollout a simulation."""

from typing import Any

import pyspiel

from csrl.domains.domain import Domain

from .arena import Board, contest

EXPLORATION = 2.0
MEMORY_MB = 1000


def measure(
    domain: Domain, episodes: int, seed: int, simulations: int, **_: object
) -> dict[str, Any]:
    game = pyspiel.load_game("connect_four")
    evaluator = pyspiel.RandomRolloutEvaluator(1, seed)
    bot = pyspiel.MCTSBot(game, evaluator, EXPLORATION, simulations, MEMORY_MB, True, seed, False)
    state, taken = game.new_initial_state(), 0

    def player(board: Board) -> int:
        nonlocal state, taken
        mover, other = board
        if not mover:
            state, taken = game.new_initial_state(), 0
        for cells in (mover & ~taken, other & ~taken):  # its own last move, then the reply
            if cells:
                state.apply_action((cells.bit_length() - 1) // 7)
        taken = mover | other
        return int(bot.step(state)) + 1

    return contest(domain, player, episodes, seed)
