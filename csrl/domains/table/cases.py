"""Turn the cells of a table into numbers, and find out what kind each column is."""

import hashlib
import re
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from msgspec import structs
from numpy.typing import NDArray

from csrl.common.errors import CsrlError, did_you_mean, log
from csrl.common.statistics import Floats
from csrl.domains.table.prices import Entry, read_penalties, read_prices
from csrl.domains.table.sheet import Sheet, fold, is_blank
from csrl.policies.schema import Column, Schema

MOST_COLUMNS, MOST_ANSWERS, MOST_CATEGORIES = 500, 200, 30
FEWEST_OF_MANY = 5
"""Among too many categories, one with fewer cases may be a person's name, and is not kept."""
POSITIVE = {"yes", "y", "true", "1", "positive", "pos", "+"}
LIKE_A_NUMBER = re.compile(r"[$€£'(]?\s?[-+]?\d[\d.,'\s]*[%$€£)]?")
"""Such a cell was meant as a number, so it must not become a category unnoticed."""

Indices = NDArray[np.intp]


@dataclass(frozen=True)
class Cases:
    schema: Schema
    values: Floats
    """By case and column: a number, the place of a category, or NaN for a blank."""
    truth: Indices
    """The place of each case's class. Empty where the classes are not known."""

    def __len__(self) -> int:
        return len(self.values)

    def take(self, rows: NDArray[Any]) -> "Cases":
        return Cases(self.schema, self.values[rows], self.truth[rows])

    @cached_property
    def filled(self) -> Floats:
        """What the tests see."""
        typical = [column.typical for column in self.schema.columns]
        return np.asfortranarray(np.where(np.isnan(self.values), typical, self.values))

    def digest(self) -> str:
        rows = np.nan_to_num(np.column_stack([self.values, self.truth]), nan=np.inf)
        return hashlib.sha256(np.unique(rows, axis=0).tobytes()).hexdigest()

    def for_training(self) -> "Cases":
        """With a schema whose typical values come from these cases alone."""
        columns = []
        for column, values in zip(self.schema.columns, self.values.T, strict=True):
            known, typical = np.sort(values[~np.isnan(values)]), 0.0
            if len(known) and column.categories:
                typical = int(np.bincount(known.astype(int)).argmax())
            elif len(known):
                typical = known[(len(known) - 1) // 2]
            columns.append(structs.replace(column, typical=float(typical)))
        schema = structs.replace(self.schema, columns=tuple(columns), rows_digest=self.digest())
        return replace(self, schema=schema)


def training_cases(sheet: Sheet, target: str, prices: Any, penalty: Any) -> Cases:
    place = sheet.require(target)
    counts = _spellings(sheet.columns[place])
    if not 1 < len(counts) <= MOST_ANSWERS:
        raise CsrlError(
            f"{sheet.name}, column {target}: the target needs 2 to {MOST_ANSWERS} classes, and "
            f"has {len(counts):,}. Is it the right column?"
        )
    _warn_of_slips(sheet, place, counts)
    return read_cases(sheet, infer_schema(sheet, place, counts, prices, penalty)).for_training()


def infer_schema(
    sheet: Sheet, target: int | None, counts: dict[str, int], prices: Any, penalty: Any
) -> Schema:
    """`counts` has the number of cases of each class."""
    entries, fees = read_prices(prices, sheet, target)
    if len(entries) > MOST_COLUMNS:
        raise CsrlError(f"{sheet.name} is over the limit of {MOST_COLUMNS} priced columns.")
    classes, positive = list(counts), None
    if len(classes) == 2:
        positive = min((0, 1), key=lambda i: (fold(classes[i]) not in POSITIVE, counts[classes[i]]))
    return Schema(
        "" if target is None else sheet.header[target],
        tuple(_column(sheet, place, entry) for place, entry in entries.items()),
        {fee.name: fee.price for fee in fees},
        tuple(classes),
        *read_penalties(penalty, classes),
        positive,
    )


def _column(sheet: Sheet, place: int, entry: Entry) -> Column:
    column = Column(sheet.header[place], entry.price, entry.needs, entry.label)
    cells = {cell: n for cell, n in Counter(sheet.columns[place]).items() if not is_blank(cell)}
    numbers = [c for c in cells if sheet.number(c) is not None or LIKE_A_NUMBER.fullmatch(c)]
    # Either count will do: "<5" may fill most rows of a column that has many readings.
    mostly = 2 * sum(map(cells.__getitem__, numbers)) >= sum(cells.values())
    is_number = mostly or 2 * len(numbers) > len(cells)
    if entry.kind == "number" or (not entry.kind and cells and is_number):
        return column
    counts = _spellings(sheet.columns[place])
    kept = list(counts)
    if len(kept) > MOST_CATEGORIES:
        common = Counter(counts).most_common(MOST_CATEGORIES)
        kept = sorted(name for name, count in common if count >= FEWEST_OF_MANY)
    else:
        _warn_of_slips(sheet, place, counts)
    return structs.replace(column, categories=tuple(kept))


def _warn_of_slips(sheet: Sheet, place: int, counts: dict[str, int]) -> None:
    """A name that occurs once, and is much like a common one, is most likely misspelt."""
    common = [name for name, count in counts.items() if count >= FEWEST_OF_MANY]
    for name in (name for name, count in counts.items() if count == 1):
        if hint := did_you_mean(name, common):
            row = sheet.columns[place].index(name)
            log.warning(f"{sheet.where(row, place)}: no other case has {name!r}.{hint}")


def _spellings(cells: Iterable[str]) -> dict[str, int]:
    """How often each name occurs, under its commonest spelling."""
    spelt: dict[str, str] = {}
    counts = Counter[str]()
    for cell, count in Counter(cells).most_common():
        if not is_blank(cell):
            counts[spelt.setdefault(fold(cell), cell)] += count
    return {spelt[name]: counts[spelt[name]] for name in sorted(spelt)}


def read_values(sheet: Sheet, schema: Schema, wanted: Collection[int] | None = None) -> Cases:
    """Cases of unknown class. Only the wanted columns need be there; the others are left blank."""
    values = np.full((len(sheet.lines), len(schema.columns)), np.nan)
    for index, column in enumerate(schema.columns):
        if wanted is None or index in wanted:
            values[:, index] = _encode(sheet, sheet.require(column.name), column)
    return Cases(schema, values, np.zeros(0, np.intp))


def read_cases(sheet: Sheet, schema: Schema, wanted: Collection[int] | None = None) -> Cases:
    """The rows whose class is known."""
    values, place = read_values(sheet, schema, wanted).values, sheet.require(schema.target)
    cells = sheet.columns[place]
    truth, unknown = _codes(cells, schema.classes)
    if unknown:
        raise CsrlError(
            f"{sheet.where(cells.index(unknown[0]), place)}: {unknown[0]!r} is not a class of "
            f"the model. Write one of {', '.join(schema.classes)}."
        )
    if (blank := np.isnan(truth)).all():
        raise CsrlError(f"{sheet.name} has no row with a value in column {schema.target}.")
    if blank.any():
        log.warning(
            f"{sheet.where(int(blank.argmax()), place)}: a row with no class is left out "
            f"({blank.sum():,} in all)."
        )
    return Cases(schema, values[~blank], truth[~blank].astype(np.intp))


def _encode(sheet: Sheet, place: int, column: Column) -> Floats:
    cells = sheet.columns[place]
    if column.categories is None:
        numbers = {c: np.nan if is_blank(c) else sheet.number(c) for c in dict.fromkeys(cells)}
        for cell in (cell for cell, number in numbers.items() if number is None):
            raise sheet.not_a_number(cells.index(cell), place, ", or leave it blank")
        return np.array([numbers[cell] for cell in cells], float)
    codes, unknown = _codes(cells, column.categories)
    if unknown:
        names = ", ".join(map(repr, unknown[:5])) + f" and {len(unknown) - 5:,} more" * (
            len(unknown) > 5
        )
        log.warning(
            f"{sheet.where(cells.index(unknown[0]), place)}: treated as blank, since training "
            f"saw too few such cases or none: {names}."
            + did_you_mean(unknown[0], column.categories)
        )
    return codes


def _codes(cells: Sequence[str], names: Sequence[str]) -> tuple[Floats, list[str]]:
    """The place of each cell among the names, and the cells that are neither there nor blank."""
    places = {fold(name): place for place, name in enumerate(names)}
    codes = {cell: places.get(fold(cell), np.nan) for cell in dict.fromkeys(cells)}
    unknown = [cell for cell in codes if fold(cell) not in places and not is_blank(cell)]
    return np.array([codes[cell] for cell in cells], float), unknown
