"""Connect-4 on sets of cells, compiled. The layout is that of prolog/domains/connect4/bits.pl."""

from csrl.common.compiling import jit

BOTTOM = 0x40810204081
ALL = BOTTOM * 63
EMPTY, ACCESSIBLE, OPPONENT, OFF_BOARD = range(4)


@jit()
def landing_cells(taken: int) -> int:
    return (taken + BOTTOM) & ALL


@jit()
def landing_cell(taken: int, column: int) -> int:
    """0 if the column is full or off the board."""
    return landing_cells(taken) & (63 << 7 * (column - 1)) if 1 <= column <= 7 else 0


@jit()
def winning(pieces: int, taken: int) -> int:
    cells = (pieces << 1) & (pieces << 2) & (pieces << 3)
    for step in (6, 7, 8):
        behind = (pieces << step) & (pieces << 2 * step)
        ahead = (pieces >> step) & (pieces >> 2 * step)
        cells |= behind & ((pieces << 3 * step) | (pieces >> step))
        cells |= ahead & ((pieces >> 3 * step) | (pieces << step))
    return cells & ALL & ~taken


@jit()
def unrefuted(mover: int, other: int) -> int:
    """The moves that do not let the other side win at once."""
    taken = mover | other
    moves, threats = landing_cells(taken), winning(other, taken)
    blocks = moves & threats
    if blocks & (blocks - 1):
        return 0
    return (blocks or moves) & ~(threats >> 1)


@jit("boolean(int64, int64, int64)")
def loses_within(mover: int, other: int, n: int) -> bool:
    """Whatever the side to move does, the other wins within n moves of its own."""
    taken = mover | other
    if n < 1 or taken == ALL or landing_cells(taken) & winning(mover, taken):
        return False
    moves = unrefuted(mover, other)
    if n == 1:
        return moves == 0
    while moves:
        moved = mover | (moves & -moves)
        moves &= moves - 1
        replies = unrefuted(other, moved)
        while replies and not loses_within(moved, other | (replies & -replies), n - 1):
            replies &= replies - 1
        if not replies:
            return False
    return True


@jit()
def wins_by(mover: int, other: int, cell: int, n: int) -> bool:
    if not cell:
        return False
    return bool(cell & winning(mover, mover | other)) or loses_within(other, mover | cell, n)


@jit()
def loses_by(mover: int, other: int, cell: int, n: int) -> bool:
    if not cell or n < 1 or cell & winning(mover, mover | other):
        return False
    moved = mover | cell
    taken = moved | other
    if landing_cells(taken) & winning(other, taken):
        return True
    replies = unrefuted(other, moved) if n > 1 else 0
    while replies and not loses_within(moved, other | (replies & -replies), n - 1):
        replies &= replies - 1
    return replies != 0


@jit()
def end_kind(other: int, taken: int, cell: int) -> int:
    if not cell & ALL:
        return OFF_BOARD
    if cell & other:
        return OPPONENT
    return ACCESSIBLE if cell & landing_cells(taken) else EMPTY


@jit()
def makes_run(mover: int, other: int, cell: int, length: int, end1: int, end2: int) -> bool:
    taken = mover | other | cell
    for step in (1, 7, 6, 8):
        high, low, run = cell << step, cell >> step, 1
        while high & mover:
            high, run = high << step, run + 1
        while low & mover:
            low, run = low >> step, run + 1
        if run == length:
            ends = end_kind(other, taken, high), end_kind(other, taken, low)
            if ends == (end1, end2) or ends == (end2, end1):
                return True
    return False
