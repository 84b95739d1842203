"""Connect-4 games between a rival and the domain's own opponent."""

import time
from collections.abc import Callable
from typing import Any

import numpy as np

from csrl.common.seeds import derive
from csrl.common.statistics import standard_error
from csrl.domains.domain import Domain

Board = tuple[int, int]
"""The cells of the side to move and of the other, as in prolog/domains/connect4/bits.pl."""
Player = Callable[[Board], int]


def play(domain: Domain, player: Player, seed: int) -> float:
    """One game, through the same transition/4 that the learners face. Gives its reward."""
    state, actions = domain.call("begin", seed)
    reward = 0.0
    while actions:
        mover, other, _ = state.removeprefix("board(").split(",")
        state, actions, reward = domain.call("act", state, str(player((int(mover), int(other)))))
    return reward


def contest(domain: Domain, player: Player, episodes: int, seed: int) -> dict[str, Any]:
    """The figures of results.csv. A rival declares no units, so it is measured in time."""
    seconds: list[float] = []

    def timed(board: Board) -> int:
        start = time.thread_time()
        column = player(board)
        seconds.append(time.thread_time() - start)
        return column

    rewards = np.array([play(domain, timed, derive(seed, "rival", n)) for n in range(episodes)])
    return {
        "episodes": episodes,
        "success_rate": float(np.mean(rewards > 0)),
        "return": float(rewards.mean()),
        "return_se": standard_error(rewards),
        "seconds_per_decision": float(np.mean(seconds)),
    }
