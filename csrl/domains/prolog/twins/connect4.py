"""Twins of predicates in prolog/domains/connect4/bits.pl and search.pl, which document them."""

from csrl.domains.prolog.twins.bitboards import (
    ALL,
    landing_cell,
    loses_by,
    makes_run,
    winning,
    wins_by,
)
from csrl.domains.prolog.twins.foreign import integers, predicate, unify

Term = int


@predicate(3)
def winning_cells(pieces_: Term, taken_: Term, cells: Term) -> bool:
    ok, pieces, taken, _ = integers(pieces_, taken_, taken_)
    return bool(ok and unify(cells, winning(pieces, taken)))


@predicate(3)
def completes_four(mover_: Term, other_: Term, column_: Term) -> bool:
    ok, mover, other, column = integers(mover_, other_, column_)
    return bool(ok and landing_cell(mover | other, column) & winning(mover, mover | other))


@predicate(5)
def drop(mover_: Term, other_: Term, column_: Term, moved: Term, status: Term) -> bool:
    ok, mover, other, column = integers(mover_, other_, column_)
    taken = mover | other
    cell = landing_cell(taken, column) if ok else 0
    code = 1 if cell & winning(mover, taken) else 2 if taken | cell == ALL else 0
    return bool(cell and unify(moved, mover | cell) and unify(status, code))


@predicate(6)
def run_with_ends(
    mover_: Term, other_: Term, column_: Term, length_: Term, end1_: Term, end2_: Term
) -> bool:
    ok, mover, other, column = integers(mover_, other_, column_)
    cell = landing_cell(mover | other, column) if ok else 0
    if not cell:
        return False
    ok, length, end1, end2 = integers(length_, end1_, end2_)
    return bool(ok and makes_run(mover, other, cell, length, end1, end2))


@predicate(4)
def new_winning_cells(mover_: Term, other_: Term, column_: Term, cells: Term) -> bool:
    ok, mover, other, column = integers(mover_, other_, column_)
    taken = mover | other
    cell = landing_cell(taken, column) if ok else 0
    return bool(cell and unify(cells, winning(mover | cell, taken | cell) & ~winning(mover, taken)))


@predicate(4)
def move_wins(mover_: Term, other_: Term, column_: Term, n_: Term) -> bool:
    ok, mover, other, column = integers(mover_, other_, column_)
    if not ok:
        return False
    ok, n, _, _ = integers(n_, n_, n_)
    return bool(ok and wins_by(mover, other, landing_cell(mover | other, column), n))


@predicate(4)
def move_loses(mover_: Term, other_: Term, column_: Term, n_: Term) -> bool:
    ok, mover, other, column = integers(mover_, other_, column_)
    if not ok:
        return False
    ok, n, _, _ = integers(n_, n_, n_)
    return bool(ok and loses_by(mover, other, landing_cell(mover | other, column), n))


@predicate(4)
def winning_columns(mover_: Term, other_: Term, n_: Term, columns: Term) -> bool:
    ok, mover, other, n = integers(mover_, other_, n_)
    found = 0
    for column in range(7 if ok else 0):
        if wins_by(mover, other, landing_cell(mover | other, column + 1), n):
            found |= 1 << column
    return bool(ok and unify(columns, found))


@predicate(4)
def safe_columns(mover_: Term, other_: Term, n_: Term, columns: Term) -> bool:
    ok, mover, other, n = integers(mover_, other_, n_)
    found = 0
    for column in range(7 if ok else 0):
        cell = landing_cell(mover | other, column + 1)
        if cell and not loses_by(mover, other, cell, n):
            found |= 1 << column
    return bool(ok and unify(columns, found))


TWINS = [
    *[
        ("connect4_bits", twin)
        for twin in (winning_cells, completes_four, drop, run_with_ends, new_winning_cells)
    ],
    *[("connect4_search", twin) for twin in (move_wins, move_loses, winning_columns, safe_columns)],
]
