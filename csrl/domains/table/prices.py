"""Read a price list, and the penalties for wrong answers."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from csrl.common.arguments import check_cost
from csrl.common.errors import CsrlError, did_you_mean
from csrl.domains.table.cells import fold, is_blank, match, number
from csrl.domains.table.sheet import Sheet, read_sheet

PRICE_COLUMNS = ("name", "price", "needs", "label", "kind")
PENALTY_COLUMNS = ("truth", "answer", "penalty")
KINDS = ("number", "category")


class Entry(NamedTuple):
    """A row of a price list."""

    name: str
    price: float
    where: str = "prices"
    needs: tuple[str, ...] = ()
    label: str = ""
    kind: str = ""
    is_listed: bool = True
    """False if the user gave one price for all columns, and no list."""


def read_prices(
    prices: Any, table: Sheet, target: int | None
) -> tuple[dict[int, Entry], list[Entry]]:
    """The entries of the priced columns, by column index, and the entries of the shared fees.

    `prices` is a file, a mapping, one number for all columns, or None for no charge.
    """
    if isinstance(prices, str | os.PathLike):
        entries = _entries(read_sheet(Path(prices), PRICE_COLUMNS))
    elif isinstance(prices, Mapping):
        entries = [Entry(str(n), check_cost(p, f"the price of {n}")) for n, p in prices.items()]
    else:
        price = check_cost(0 if prices is None else prices, "prices")
        names = (name for place, name in enumerate(table.header) if name and place != target)
        entries = [Entry(name, price, is_listed=False) for name in names]
    needed = {fold(name) for entry in entries for name in entry.needs}
    columns: dict[int, Entry] = {}
    fees: dict[str, Entry] = {}
    for entry in entries:
        place, name = table.find(entry.name), entry.name
        if place in columns or fold(name) in fees:
            raise CsrlError(f"{entry.where}: {name} has a price already. Keep one.")
        if place is None and fold(name) not in needed:
            hint = did_you_mean(name, [*table.header, *needed]) or " Correct or remove it."
            raise CsrlError(
                f"{entry.where}: {name} is no column of {table.name}, nor a fee that a row "
                f"needs.{hint}"
            )
        if place is None:
            fees[fold(name)] = entry
        elif place == target:
            raise CsrlError(f"{entry.where}: {name} is the target, not a test. Remove its price.")
        else:
            columns[place] = entry
    priced = {p: e._replace(needs=_fees_of(e, fees)) for p, e in sorted(columns.items())}
    return priced, list(fees.values())


def _fees_of(entry: Entry, fees: Mapping[str, Entry]) -> tuple[str, ...]:
    """The names of the fees that an entry needs, directly or through other fees."""
    found = [entry]
    for each in found:
        for name in each.needs:
            if (fee := fees.get(fold(name))) is None:
                raise CsrlError(
                    f"{each.where}, column needs: {name} is not a fee. A fee has a row in the "
                    "price list, and is no column of the table." + did_you_mean(name, fees)
                )
            if fee not in found:
                found.append(fee)
    return tuple(fee.name for fee in found[1:])


def _entries(sheet: Sheet) -> list[Entry]:
    name, price = sheet.require("name"), sheet.require("price")
    places = [sheet.find(each) for each in PRICE_COLUMNS[2:]]
    absent = [each for each, place in zip(PRICE_COLUMNS[2:], places, strict=True) if place is None]
    for title in sheet.header:  # a misspelt `needs` would drop the fees unnoticed
        if fold(title) not in PRICE_COLUMNS and (hint := did_you_mean(fold(title), absent)):
            raise CsrlError(f"{sheet.name}: a price list has no column {title}.{hint}")
    if not sheet.lines:
        raise CsrlError(f"{sheet.name} has no prices. Add a row for each column that may be used.")
    entries, marks = [], sheet.marks(price)
    for row, title in enumerate(sheet.columns[name]):
        cells = ("" if place is None else sheet.columns[place][row] for place in places)
        needs, label, kind = ("" if is_blank(cell) else cell for cell in cells)
        if not title:
            raise CsrlError(f"{sheet.where(row, name)}: the name is blank. Fill it in.")
        if kind and fold(kind) not in KINDS:
            raise CsrlError(f"{sheet.where(row, places[2])}: write number or category, not {kind}.")
        fees = tuple(filter(None, map(str.strip, needs.split(";"))))
        amount = _amount(sheet, row, price, marks)
        entries.append(Entry(title, amount, sheet.where(row), fees, label, fold(kind)))
    return entries


def _amount(sheet: Sheet, row: int, column: int, marks: tuple[str, str], hint: str = "") -> float:
    where, cell = sheet.where(row, column), sheet.columns[column][row]
    if (amount := number(cell, *marks)) is None:
        raise CsrlError(f"{where}: {cell!r} is not a number. Write it like 1234{marks[0]}5.{hint}")
    return check_cost(amount, f"{where}: the amount")


class Penalties(NamedTuple):
    answers: tuple[str, ...]
    cells: list[list[float | str]]
    """By class and answer: an amount, or the name of the column that holds it."""


def read_penalties(penalty: Any, classes: Sequence[str], table: Sheet) -> Penalties:
    """`penalty` is a number, a file, or a column of the table."""
    is_named = isinstance(penalty, str | os.PathLike)
    if not is_named or (not Path(penalty).exists() and table.find(str(penalty)) is not None):
        wrong = table.title(str(penalty)) if is_named else check_cost(penalty, "the penalty")
        return Penalties(
            tuple(classes), [[0.0 if a == c else wrong for a in classes] for c in classes]
        )
    if not Path(penalty).exists() and (hint := did_you_mean(str(penalty), table.header)):
        raise CsrlError(f"the penalty {penalty} is neither a file nor a column.{hint}")
    sheet = read_sheet(Path(penalty), PENALTY_COLUMNS)
    truths, given, column = map(sheet.require, PENALTY_COLUMNS)
    marks, amounts = sheet.marks(column), list[float | str]()
    for row, cell in enumerate(sheet.columns[column]):
        if cell and number(cell, "") is None and table.find(cell) is not None:
            amounts.append(table.title(cell))
        else:
            amounts.append(_amount(sheet, row, column, marks, did_you_mean(cell, table.header)))
    answers, found = list(classes), dict[tuple[str, str], float | str]()
    for row, truth in enumerate(sheet.columns[truths]):
        answer = sheet.columns[given][row]
        if (known := match(truth, tuple(classes))) is None:
            raise CsrlError(
                f"{sheet.where(row, truths)}: {truth!r} is not a class of the table. "
                f"Write one of {', '.join(classes)}."
            )
        if not answer:
            raise CsrlError(f"{sheet.where(row, given)}: the answer is blank. Fill it in.")
        pair = known, match(answer, tuple(classes)) or match(answer, tuple(answers)) or answer
        if pair[1] not in answers:
            answers.append(answer)
        if pair in found:
            raise CsrlError(
                f"{sheet.where(row)}: {truth},{answer} has a penalty already. Keep one."
            )
        found[pair] = amounts[row]
    for truth in classes:
        for answer in answers:
            if truth != answer and (truth, answer) not in found:
                raise CsrlError(
                    f"{sheet.name} has no penalty for the answer {answer} when the truth is "
                    f"{truth}. Add a row for it, or correct the spelling."
                )
    return Penalties(tuple(answers), [[found.get((c, a), 0.0) for a in answers] for c in classes])
