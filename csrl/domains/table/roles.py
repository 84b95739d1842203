"""Columns that say how a case counts, and so give no test: its group, time, weight or penalty."""

from collections.abc import Sequence

import numpy as np

from csrl.common.errors import CsrlError
from csrl.common.statistics import Floats
from csrl.domains.table.cells import fold, is_blank, quantity
from csrl.domains.table.kinds import with_kind
from csrl.domains.table.sheet import Sheet
from csrl.policies.schema import Column, Roles


def read_roles(sheet: Sheet, roles: Roles, rows: Sequence[int]) -> dict[str, Floats]:
    """By column, the values in these rows. New cases need have no group and no time."""
    found = {}
    for name, role in roles.by_column.items():
        if role in ("group", "time") and sheet.find(name) is None:
            continue
        place = sheet.require(name)
        for row in (row for row in rows if is_blank(sheet.columns[place][row])):
            raise CsrlError(f"{sheet.where(row, place)}: the {role} is blank. Fill it in.")
        if role == "group":
            codes: dict[str, int] = {}
            cells = (fold(sheet.columns[place][row]) for row in rows)
            found[name] = np.array([codes.setdefault(cell, len(codes)) for cell in cells], float)
        else:
            found[name] = _numbers(sheet, place, rows, role)
    if roles.weight and not found[roles.weight].any():
        raise CsrlError(f"{sheet.name}, column {roles.weight}: every weight is 0.")
    return found


def _numbers(sheet: Sheet, place: int, rows: Sequence[int], role: str) -> Floats:
    form = with_kind(Column("", 0), sheet, place, "number")
    date, cells, numbers = form.date * (role == "time"), sheet.columns[place], dict[str, float]()
    for row in (row for row in rows if cells[row] not in numbers):
        try:
            numbers[cells[row]] = quantity(cells[row], False, date, form.decimal, form.thousands)
        except ValueError as error:
            hint = ", or as a date" * (role == "time" and not date)
            raise CsrlError(f"{sheet.where(row, place)}: the {role} {error}{hint}.") from None
        if numbers[cells[row]] < 0 and role != "time":
            raise CsrlError(f"{sheet.where(row, place)}: a {role} cannot be below 0.")
    return np.array([numbers[cells[row]] for row in rows])
