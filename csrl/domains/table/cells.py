"""Read one cell. A Python export holds a copy of this file, and so reads as csrl does."""

import re
import unicodedata
from collections import Counter
from contextlib import suppress
from datetime import datetime, timedelta, timezone
from functools import cache

BLANKS = {"", "?", "na", "n/a", "#n/a", "<na>", "nan", "nat", "null"}
FLAGS = dict.fromkeys(["yes", "y", "true", "t", "1"], 1)
FLAGS |= dict.fromkeys(["no", "n", "false", "f", "0"], 0)

NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?", re.IGNORECASE)
GROUPED = re.compile(r"[-+]?[1-9]\d{0,2}([.,'\s])\d{3}(\1\d{3})*((?!\1)[.,]\d+)?")
"""A number with thousands separators."""
DOUBTFUL = re.compile(r"[-+]?[1-9]\d{0,2}([.,])\d{3}")
"""A number such as 2.235, whose separator may be for decimals or for thousands."""
LARGEST = 1e150

ISO = "ISO"
TIMES = ("", " %H:%M", " %H:%M:%S", " %I:%M %p", " %I:%M:%S %p")
EPOCH = datetime(1970, 1, 1, tzinfo=timezone.utc)  # noqa: UP017 (an export may run on Python 3.9)


def is_blank(cell: str) -> bool:
    return cell.casefold() in BLANKS


def tidy(text: str) -> str:
    """Normalise Unicode and spaces, and write 1.0 as 1."""
    text = " ".join(unicodedata.normalize("NFKC", text).split())
    return re.sub(r"^(-?\d+)[.,]0{1,2}$", r"\1", text)


def fold(text: str) -> str:
    """Normalise as `tidy` does, and ignore letter case too."""
    return tidy(text).casefold()


def match(cell: str, names: tuple[str, ...]) -> "str | None":
    """The name that the cell spells exactly, or else the only one that it matches loosely."""
    exact, loose = spellings(names)
    return exact.get(tidy(cell), loose.get(fold(cell)))


@cache
def spellings(names: tuple[str, ...]) -> tuple[dict[str, str], dict[str, str]]:
    """Two look-ups of the names: by tidy spelling, and by unambiguous folded spelling."""
    pairs = [(fold(name), name) for name in names]
    if all(word in FLAGS for word, _ in pairs):
        pairs = [(word, name) for own, name in pairs for word in FLAGS if FLAGS[word] == FLAGS[own]]
    fits = Counter(word for word, _ in pairs)
    loose = {word: name for word, name in pairs if fits[word] == 1}
    folded = Counter(map(fold, names))
    loose |= {fold(name): name for name in names if folded[fold(name)] == 1}
    return {tidy(name): name for name in names}, loose


def number(cell: str, decimal: str = ".", thousands: str = "") -> "float | None":
    """Parse a number. `decimal` and `thousands` matter only for a cell such as 2.235."""
    cell = cell.replace("\N{MINUS SIGN}", "-")
    if doubtful := DOUBTFUL.fullmatch(cell):
        if doubtful[1] not in (decimal, thousands):
            return None
        cell = cell if doubtful[1] == decimal else cell.replace(thousands, "")
    elif grouped := GROUPED.fullmatch(cell):
        cell = cell.replace(grouped[1], "")
    cell = cell.replace(",", ".")
    return float(cell) if NUMBER.fullmatch(cell) and abs(float(cell)) < LARGEST else None


def day(cell: str, form: str = ISO) -> "float | None":
    """Parse a date as days since 1970-01-01. Try ISO 8601, then the strptime format `form`."""
    moment = None
    with suppress(ValueError):
        moment = datetime.fromisoformat(cell)
    for time in () if moment or form == ISO else TIMES:
        with suppress(ValueError):
            moment = moment or datetime.strptime(cell, form + time)
    if moment is None:
        return None
    return (moment.replace(tzinfo=moment.tzinfo or EPOCH.tzinfo) - EPOCH) / timedelta(days=1)


def quantity(cell: object, flags: bool, date: str, decimal: str, thousands: str) -> float:
    """Parse a cell of a column of numbers or dates. A blank gives NaN."""
    text = "" if cell is None else str(cell).strip()
    if is_blank(text):
        return float("nan")
    if not isinstance(cell, str):
        # A Python float has a decimal point. If the column writes 2235 as 2.235, refuse 2.235.
        decimal, thousands = "" if thousands == "." else ".", ""
        flags = True  # Python's True is 1
    found = day(text, date) if date else number(text, decimal, thousands)
    if found is None and flags:
        found = FLAGS.get(text.casefold())
    if found is None and not date and DOUBTFUL.fullmatch(text):
        whole = re.sub("[.,]", "", text)
        raise ValueError(f"{text!r} is ambiguous in this column. Write {whole} or '{text}0'")
    if found is None:
        like = "2021-03-25" if date else f"1234{decimal or ','}5"
        raise ValueError(f"{text!r} is not a {'date' if date else 'number'}. Write it like {like}")
    return found
