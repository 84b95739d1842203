"""Turn the cells of a table into numbers."""

import hashlib
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
from msgspec import UNSET, structs
from numpy.typing import NDArray

from csrl.common.errors import CsrlError, did_you_mean, log
from csrl.common.statistics import Floats
from csrl.domains.table import identifiers
from csrl.domains.table.cells import is_blank, match, quantity
from csrl.domains.table.copies import Indices as Indices
from csrl.domains.table.copies import originals
from csrl.domains.table.kinds import count_names, warn_of_doubts, with_kind
from csrl.domains.table.prices import Entry, read_prices
from csrl.domains.table.roles import read_roles
from csrl.domains.table.sheet import Sheet
from csrl.domains.table.terms import Terms
from csrl.policies.schema import Column, Schema

MOST_COLUMNS, MOST_ANSWERS = 500, 200


@dataclass(frozen=True)
class Cases:
    schema: Schema
    values: Floats
    """Indexed by case and column: a number, the index of a category, or NaN for a blank."""
    truth: Indices = field(default_factory=lambda: np.zeros(0, np.intp))
    """The index of each case's class. Empty if the classes are not known."""
    by_role: dict[str, Floats] = field(default_factory=dict)
    """The values of the columns in the schema's roles, by name."""

    def __len__(self) -> int:
        return len(self.values)

    def take(self, rows: NDArray[Any]) -> "Cases":
        by_role = {name: values[rows] for name, values in self.by_role.items()}
        return Cases(self.schema, self.values[rows], self.truth[rows], by_role)

    def with_columns(self, places: Sequence[int]) -> "Cases":
        columns = tuple(self.schema.columns[place] for place in places)
        schema = structs.replace(self.schema, columns=columns)
        return replace(self, schema=schema, values=self.values[:, list(places)])

    @property
    def weights(self) -> Floats:
        """How much each case counts. The mean is 1."""
        given = self.by_role.get(self.schema.own_roles.weight, np.ones(len(self)))
        return given / (given.mean() or 1)

    @cached_property
    def penalties(self) -> Floats:
        """By case and answer."""
        penalties = np.array(self.schema.penalties, float)[self.truth]
        for truth, answer, name in self.schema.own_roles.penalties:
            penalties[self.truth == truth, answer] = self.by_role[name][self.truth == truth]
        return penalties

    @cached_property
    def filled(self) -> Floats:
        """The values that tests see: each blank is replaced by its column's typical value."""
        typical = [column.typical for column in self.schema.columns]
        return np.asfortranarray(np.where(np.isnan(self.values), typical, self.values))

    @cached_property
    def copies(self) -> Indices:
        """A number for each row, from 0, which the duplicates of one case share."""
        return np.unique(originals(self.schema, self.values, self.truth), return_inverse=True)[1]

    @cached_property
    def groups(self) -> Indices:
        """Likewise for rows that are no evidence for each other: the user's groups, or copies."""
        given = self.by_role.get(self.schema.own_roles.group)
        if self.schema.of_examples:  # each has a name of its own, however alike their answers are
            return np.arange(len(self))
        return self.copies if given is None else np.unique(given, return_inverse=True)[1]

    def digest(self, distinct: bool = False) -> str:
        """Earlier releases digested only the distinct rows, which two samples may well share."""
        rows = np.nan_to_num(np.column_stack([self.values, self.truth]), nan=np.inf)
        rows = np.unique(rows, axis=0) if distinct else rows[np.lexsort(rows.T[::-1])]
        return hashlib.sha256(rows.tobytes()).hexdigest()

    def for_training(self) -> "Cases":
        """These cases, with typical values and mean penalties that come from them alone."""
        columns = []
        for column, values in zip(self.schema.columns, self.values.T, strict=True):
            known, typical = np.sort(values[~np.isnan(values)]), 0.0
            if len(known) and column.categories:
                typical = int(np.bincount(known.astype(int)).argmax())
            elif len(known):
                typical = known[(len(known) - 1) // 2]
            flags = column.categories is None and bool(np.isin(known, (0, 1)).all())
            columns.append(structs.replace(column, typical=float(typical), flags=flags))
        penalties = np.array(self.schema.penalties, float)
        for truth, answer, name in self.schema.own_roles.penalties:
            weights = self.weights * (self.truth == truth)
            penalties[truth, answer] = weights @ self.by_role[name] / (weights.sum() or 1)
        schema = structs.replace(
            self.schema,
            columns=tuple(columns),
            penalties=tuple(map(tuple, penalties.tolist())),
            rows_digest=self.digest(),
        )
        return replace(self, schema=schema)


def training_cases(sheet: Sheet, terms: Terms) -> Cases:
    target, place = terms.target, sheet.require(terms.target)
    counts = count_names(sheet, place, is_target=True)
    if not 1 < len(counts) <= MOST_ANSWERS:
        raise CsrlError(
            f"{sheet.name}, column {target}: the target needs 2 to {MOST_ANSWERS} classes, and "
            f"has {len(counts):,}. Is it the right column?"
        )
    warn_of_doubts(sheet, place, counts)
    schema = infer_schema(sheet, place, sheet.columns[place], counts, terms)
    return read_cases(sheet, schema).for_training()


def infer_schema(
    sheet: Sheet,
    target: int | None,
    truth: Sequence[str],
    counts: dict[str, int],
    terms: Terms,
) -> Schema:
    """`truth` has the class of each row, and `counts` the number of cases of each class."""
    entries, fees = read_prices(terms.prices, sheet, target)
    bill = sum(each.price for each in [*entries.values(), *fees])
    stakes = terms.stakes(counts, sheet, bill)
    for name, role in stakes.own_roles.by_column.items():
        if (place := sheet.require(name)) == target:
            raise CsrlError(f"{name} is the target, so it cannot be the {role} too.")
        if (entry := entries.pop(place, None)) and entry.is_listed:
            log.warning(f"{entry.where}: {name} is the {role}, so it is never used as a test.")
    if len(entries) > MOST_COLUMNS:
        raise CsrlError(f"{sheet.name} is over the limit of {MOST_COLUMNS} priced columns.")
    columns = {
        sheet.header[place]: _column(sheet, place, entry, truth, len(counts))
        for place, entry in entries.items()
    }
    if left_out := tuple(name for name, column in columns.items() if column is None):
        log.warning(
            f"left out as a row number, an identifier or personal data: "
            f"{', '.join(map(repr, left_out))}. To use one, give it a kind in a price list."
        )
    return structs.replace(
        stakes,
        target="" if target is None else sheet.header[target],
        columns=tuple(filter(None, columns.values())),
        fees={fee.name: fee.price for fee in fees},
        left_out=left_out or UNSET,
    )


def _column(
    sheet: Sheet, place: int, entry: Entry, truth: Sequence[str], classes: int
) -> Column | None:
    """None if the column is an identifier. A `kind` in the price list overrides that guess."""
    title, cells = sheet.header[place], sheet.columns[place]
    column = Column(title, entry.price, entry.needs, entry.label)
    if identifiers.stands_for_the_class(cells, truth):
        return with_kind(column, sheet, place, entry.kind)
    # Check the title before the cells, since telephone numbers would fail to parse.
    if not entry.kind and identifiers.is_titled_identifier(title, len(set(cells))):
        return None
    column = with_kind(column, sheet, place, entry.kind)
    if column.categories is None:
        # A column that the user has priced by name is a measurement, and not a row number.
        if entry.is_listed or column.date:
            return column
        rest = zip(truth, *sheet.columns[:place], *sheet.columns[place + 1 :], strict=True)
        return None if identifiers.is_numbering(_encode(sheet, place, column), rest) else column
    counts = count_names(sheet, place)
    if not entry.kind and identifiers.is_personal(title, counts):
        return None
    if len(counts) <= identifiers.MOST_CATEGORIES:
        warn_of_doubts(sheet, place, counts)
    return structs.replace(column, categories=identifiers.kept_categories(counts, classes))


def read_values(sheet: Sheet, schema: Schema, wanted: Collection[int] | None = None) -> Cases:
    """Read cases without their classes. Columns that are not `wanted` are left blank."""
    values = np.full((len(sheet.lines), len(schema.columns)), np.nan)
    for index, column in enumerate(schema.columns):
        if wanted is None or index in wanted:
            place = sheet.require(column.name)
            if sheet.header[place] != column.name and sheet.header[place] in schema.places:
                raise CsrlError(f"{sheet.name} has no column {column.name}. Add it.")
            values[:, index] = _encode(sheet, place, column)
    return Cases(schema, values)


def read_cases(sheet: Sheet, schema: Schema, wanted: Collection[int] | None = None) -> Cases:
    """Read cases with their classes. Rows with no class are left out."""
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
    by_role = read_roles(sheet, schema.own_roles, np.flatnonzero(~blank).tolist())
    return Cases(schema, values[~blank], truth[~blank].astype(np.intp), by_role)


def _encode(sheet: Sheet, place: int, column: Column) -> Floats:
    cells = sheet.columns[place]
    if column.categories is None:
        decimal, thousands = sheet.marks_given(place, column.decimal, column.thousands)
        numbers = {}
        for cell in dict.fromkeys(cells):
            try:
                numbers[cell] = quantity(cell, column.flags, column.date, decimal, thousands)
            except ValueError as error:
                where = sheet.where(cells.index(cell), place)
                raise CsrlError(f"{where}: {error}, or leave it blank.") from None
        return np.array([numbers[cell] for cell in cells], float)
    codes, unknown = _codes(cells, column.categories)
    if unknown:
        more = f" and {len(unknown) - 5:,} more" if len(unknown) > 5 else ""
        names = ", ".join(map(repr, unknown[:5])) + more
        log.warning(
            f"{sheet.where(cells.index(unknown[0]), place)}: treated as blank, since training "
            f"saw too few such cases or none: {names}."
            + did_you_mean(unknown[0], column.categories)
        )
    return codes


def _codes(cells: Sequence[str], names: tuple[str, ...]) -> tuple[Floats, list[str]]:
    """Each cell's index in `names` or NaN, and the non-blank cells that match no name."""
    places = {name: place for place, name in enumerate(names)}
    codes = {cell: places.get(match(cell, names) or "", np.nan) for cell in dict.fromkeys(cells)}
    unknown = [cell for cell, code in codes.items() if np.isnan(code) and not is_blank(cell)]
    return np.array([codes[cell] for cell in cells], float), unknown
