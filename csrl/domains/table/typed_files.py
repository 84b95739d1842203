"""Read the rows of an Excel workbook or the columns of a Parquet file, whose cells have types."""

from collections.abc import Iterator
from datetime import date
from decimal import Decimal
from pathlib import Path
from typing import Any

import numpy as np

from csrl.common.errors import CsrlError, needs_extra

MOST_ROWS, MOST_CELLS = 500_000, 10_000_000


def check_size(path: Path, rows: int, columns: int) -> None:
    if rows > MOST_ROWS:
        raise CsrlError(f"{path} is over the limit of {MOST_ROWS:,} rows. Use fewer.")
    if rows * columns > MOST_CELLS:
        raise CsrlError(
            f"{path} is over the limit of {MOST_CELLS:,} cells. Use fewer rows or columns."
        )


def cell_text(value: Any) -> str:
    """As a CSV file would hold it."""
    if (
        isinstance(value, float | np.floating | Decimal)
        and abs(float(value)) < 1e16
        and value == int(value)
    ):
        return str(int(value))  # a workbook keeps the code 7 as 7.0
    if isinstance(value, date):
        return value.isoformat().removesuffix("T00:00:00")
    return "" if value is None else str(value).strip()


def worksheets(path: Path) -> Iterator[tuple[str, list[list[Any]]]]:
    """The name and the rows of each visible sheet that has any."""
    with needs_extra("tables", "an Excel file"):
        from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum
    try:
        book = CalamineWorkbook.from_path(path)
        for each in book.sheets_metadata:
            if each.visible == SheetVisibleEnum.Visible:
                sheet = book.get_sheet_by_name(each.name, load_merged_cells=True)
                check_size(path, sheet.height - 1, sheet.width)
                rows: list[list[Any]] = sheet.to_python(skip_empty_area=False)
                # A cell that is merged over several rows is meant for each of them.
                for (top, column), (bottom, _) in sheet.merged_cell_ranges if rows else ():
                    for row in rows[top + 1 : bottom + 1] if column < len(rows[0]) else ():
                        row[column] = rows[top][column]
                yield from [(each.name, rows)] * bool(rows)
    except (CalamineError, OSError) as error:
        raise CsrlError(f"cannot read {path} as an Excel file: {error}.") from None


def parquet_columns(path: Path) -> list[tuple[str, list[str]]]:
    with needs_extra("tables", "a Parquet file"):
        import pyarrow
        from pyarrow import parquet
    try:
        file = parquet.ParquetFile(path)
        check_size(path, file.metadata.num_rows, len(file.schema_arrow))
        table, columns = file.read(), []
        for name, column in zip(table.column_names, table.columns, strict=True):
            if pyarrow.types.is_float32(column.type):  # or 0.3 would be 0.30000001192
                column = column.cast(pyarrow.string()).cast(pyarrow.float64())
            texts: dict[str, str] = {}
            cells = [texts.setdefault(text, text) for text in map(cell_text, column.to_pylist())]
            columns.append((name.strip(), cells))
    except (pyarrow.ArrowException, OSError) as error:
        raise CsrlError(f"cannot read {path} as a Parquet file: {error}") from None
    return [each for each in columns if not each[0].startswith("__index_level_")]
