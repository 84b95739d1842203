"""TD-leaf (Baxter, Tridgell and Weaver 2000): a linear evaluation under fixed-depth search.

The evaluation is tanh(weights . features). After each game against the opponent, the weights move
so that the value at the leaf of each principal variation predicts those of the later ones.
"""

from typing import Any

import numpy as np
from numba import njit

from csrl.common.compiling import popcount
from csrl.common.seeds import derive
from csrl.common.statistics import Floats
from csrl.domains.domain import Domain
from csrl.domains.prolog.twins.bitboards import ALL, BOTTOM, landing_cell, landing_cells, winning

from .arena import Board, contest, play

LAMBDA, STEP_SIZE = 0.7, 0.02
WIN = 1000.0
FEATURES = 17
ODD_ROWS = BOTTOM * 0b010101


@njit
def features(agent: int, opponent: int, out: Floats) -> None:
    """For each side: open pairs, winning cells by kind, and pieces by distance from the centre."""
    taken = agent | opponent
    for side, (own, other) in enumerate(((agent, opponent), (opponent, agent))):
        room, pairs = ALL & ~other, 0
        for step in (1, 6, 7, 8):
            a, b, c, d = own, own >> step, own >> 2 * step, own >> 3 * step
            lines = room & room >> step & room >> 2 * step & room >> 3 * step
            pairs += popcount(lines & ((a | b) & (c | d) | a & b | c & d))
        cells = winning(own, taken)
        hanging = cells & ~landing_cells(taken)
        at = 8 * side
        out[at] = pairs / 8
        out[at + 1] = popcount(hanging & ODD_ROWS) / 2
        out[at + 2] = popcount(hanging & ~ODD_ROWS) / 2
        out[at + 3] = popcount(cells & ~hanging) / 2
        out[at + 4] = popcount(cells & cells >> 1)
        for distance in range(3):
            columns = 63 << 7 * (3 - distance) | 63 << 7 * (3 + distance)
            out[at + 5 + distance] = popcount(own & columns) / 4
    out[16] = 1.0


@njit
def search(
    mover: int, other: int, plies: int, alpha: float, beta: float, weights: Floats, scratch: Floats
) -> tuple[float, int, int, int]:
    """Alpha-beta to an even depth: the value, the column, and the leaf (0, 0 if the game ends)."""
    taken = mover | other
    wins = winning(mover, taken) & landing_cells(taken)
    if taken == ALL:
        return 0.0, 0, 0, 0
    if plies == 0 and not wins:
        features(mover, other, scratch)
        value = 0.0
        for index in range(FEATURES):
            value += weights[index] * scratch[index]
        return value, 0, mover, other
    best = (-2 * WIN, 0, 0, 0)
    for column in (4, 3, 5, 2, 6, 1, 7):
        cell = landing_cell(taken, column)
        if cell & wins:
            return WIN + plies, column, 0, 0
        if cell and not wins and best[0] < beta:
            floor = max(alpha, best[0])
            reply = search(other, mover | cell, plies - 1, -beta, -floor, weights, scratch)
            if -reply[0] > best[0]:
                best = (-reply[0], column, reply[2], reply[3])
    return best


def train(domain: Domain, plies: int, games: int, seed: int) -> Floats:
    weights, scratch = np.zeros(FEATURES), np.zeros(FEATURES)
    values: list[float] = []
    gradients: list[Floats] = []

    def player(board: Board) -> int:
        score, column, *leaf = search(*board, plies, -3 * WIN, 3 * WIN, weights, scratch)
        values.append(float(np.tanh(score)))
        gradients.append(np.zeros(FEATURES))
        if any(leaf):
            features(*leaf, gradients[-1])
            gradients[-1] *= 1 - values[-1] ** 2
        return int(column)

    for game in range(games):
        values.clear()
        gradients.clear()
        reward, trace = play(domain, player, derive(seed, "td-leaf", game)), 0.0
        for change, gradient in zip(np.diff([*values, reward])[::-1], gradients[::-1], strict=True):
            trace = change + LAMBDA * trace
            weights += STEP_SIZE * (1 - game / games) * trace * gradient
    return weights


def measure(
    domain: Domain, episodes: int, seed: int, plies: int, games: int, **_: object
) -> dict[str, Any]:
    weights, scratch = train(domain, plies, games, seed), np.zeros(FEATURES)

    def player(board: Board) -> int:
        return int(search(*board, plies, -3 * WIN, 3 * WIN, weights, scratch)[1])

    return contest(domain, player, episodes, seed)
