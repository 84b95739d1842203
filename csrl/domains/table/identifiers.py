"""Detect columns that identify a case, such as row numbers and names, so as to leave them out.

A rule on a row number or a name cannot hold for new cases, and a model must hold no one's name.
"""

import re
from collections.abc import Hashable, Iterable, Mapping, Sequence
from itertools import compress

import numpy as np

from csrl.common.statistics import Floats
from csrl.domains.table.kinds import COMMON

IDENTIFIER = re.compile(
    r"(.* )?(id|identifier|uuid|guid|ssn|mrn|passport|email|e mail|phone|telephone)( no| number)?"
    r"|id .*|(patient|case|subject|customer|user|record|row|sample)id|unnamed \d+"
    r"|(patient|case|subject|customer|record|row|serial|account|hospital|nhs) (no|nr|num|number)"
)
"""Column titles that mark an identifier."""
PERSON = re.compile(
    r"((first|last|full|given|family|sur|fore|user) ?)?name|address|who"
    r"|(patient|person|subject|participant|customer|client|employee|student|doctor)( ?name)?"
)
"""Column titles that mark a text column as personal data."""
EMAIL = re.compile(r"\S@\S+\.[a-z]{2}", re.IGNORECASE)
FEW = 4
"""A column with at most this many values is categorical whatever its title, such as site_id."""
ENOUGH = 10
"""With fewer values than this, a column may look like row numbers or names by chance."""
MOST_CATEGORIES = 30
LONGEST = 6
"""The most words in a category. A longer cell is free text."""


def is_titled_identifier(title: str, values: int) -> bool:
    return values > FEW and bool(IDENTIFIER.fullmatch(_words(title)))


def is_numbering(values: Floats, rest: Iterable[Hashable]) -> bool:
    """Whether the values are row numbers: distinct integers, too dense to be measurements.

    `rest` gives the other cells of each row, since the copy of a row has the same number.
    """
    known = ~np.isnan(values)
    values, count = values[known], len(np.unique(values[known]))
    if count < ENOUGH or (values % 1).any():
        return False
    if count < len(values):
        others: dict[float, Hashable] = {}
        rows = zip(values.tolist(), compress(rest, known), strict=True)
        if any(others.setdefault(value, row) != row for value, row in rows):
            return False
        # Where the other cells hardly tell the rows apart, equal rows need not be copies.
        if 2 * len(set(others.values())) < count:
            return False
    span = np.ptp(values) + 1
    # Ascending numbers may have gaps, if random measurements would have had over 20 ties.
    return bool(span < 1.5 * count or ((np.diff(values) > 0).all() and count**2 / (2 * span) > 20))


def is_personal(title: str, counts: Mapping[str, int]) -> bool:
    """Whether a column of text holds names, addresses, codes of cases or free text."""
    if any(EMAIL.search(cell) for cell, count in counts.items() if count >= COMMON):
        return True
    if len(counts) <= FEW:
        return False
    rare = sum(count for count in counts.values() if count < COMMON)
    names = sum(map(_may_be_private, counts))
    return (
        bool(PERSON.fullmatch(_words(title)))
        or 2 * rare > sum(counts.values())
        # Places and illnesses may be spelt as names are, but hardly ever nearly all of them.
        or (len(counts) >= ENOUGH and names >= 0.9 * len(counts))
    )


def stands_for_the_class(cells: Sequence[str], classes: Sequence[str]) -> bool:
    """Whether the values map one-to-one to the classes, and so reveal nothing personal."""
    return len(set(cells)) == len(set(zip(cells, classes, strict=True))) == len(set(classes))


def kept_categories(counts: Mapping[str, int], classes: int) -> tuple[str, ...]:
    """The categories to keep: no rare ones, which may identify a person, and not too many."""
    most, cases = max(MOST_CATEGORIES, 2 * classes), sum(counts.values())
    fewest = COMMON if len(counts) > MOST_CATEGORIES else 2 if cases >= ENOUGH else 1
    kept = [
        name
        for name, count in counts.items()
        if count >= (COMMON if _may_be_private(name) else fewest)
    ]
    commonest = sorted(kept, key=lambda name: -counts[name])[:most]
    return tuple(name for name in kept if name in commonest)


def _words(title: str) -> str:
    """patientID and Patient_Id are both "patient id"."""
    return " ".join(re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", title))).lower()


def _may_be_private(cell: str) -> bool:
    """Whether a cell is an e-mail address, free text, or a name like Ann Lee (not Ward B)."""
    words = cell.split()
    if len(words) > LONGEST or EMAIL.search(cell):
        return True
    return len(words) > 1 and all(w[0].isupper() and w[1:] != w[1:].upper() for w in words)
