"""Read a table's file as text, and write CSV that is safe in a spreadsheet."""

import csv
import io
import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice
from operator import itemgetter
from pathlib import Path
from statistics import multimode

from csrl.common.errors import CsrlError, did_you_mean, log
from csrl.common.files import read_text
from csrl.domains.table.cells import DOUBTFUL, GROUPED, NUMBER, fold, number
from csrl.domains.table.typed_files import cell_text, check_size, parquet_columns, worksheets

MOST_BYTES = 50_000_000
HEADER_WITHIN = 30
DELIMITERS = ",;\t|"
HUNDREDS = re.compile(r"-?\d{3}")
OTHER_MARK = {".": ",", ",": "."}


@dataclass
class Sheet:
    """Cells as text, without the spaces around them."""

    name: str
    header: Sequence[str]
    columns: Sequence[Sequence[str]]
    lines: Sequence[int] = ()
    """The line of each row in its file."""
    delimiter: str = ","
    unit: str = "line"
    is_typed: bool = False
    """True if the cells came from Python values, whose numbers always use a decimal point."""

    def where(self, row: int, column: int | None = None) -> str:
        place = f"{self.name}, {self.unit} {self.lines[row]}" if self.unit else self.name
        return place if column is None else f"{place}, column {self.header[column]}"

    def find(self, name: str) -> int | None:
        found = [place for place, each in enumerate(self.header) if each == name]
        folded = "" if found else fold(name)
        found = found or [p for p, each in enumerate(self.header) if fold(each) == folded]
        if len(found) > 1:
            raise CsrlError(
                f"{self.name}: columns {found[0] + 1} and {found[1] + 1} are both named {name}. "
                "Rename one."
            )
        return found[0] if found else None

    def require(self, name: str) -> int:
        if (place := self.find(name)) is None:
            hint = did_you_mean(name, self.header) or f" It has {', '.join(self.header[:20])}."
            raise CsrlError(f"{self.name} has no column {name}.{hint}")
        return place

    def title(self, name: str) -> str:
        """A column's name as the header spells it."""
        return self.header[self.require(name)]

    @cached_property
    def has_na_among_numbers(self) -> bool:
        columns = (set(column) for column in self.columns if "NA" in column)
        return any(any(number(cell) is not None for cell in cells) for cells in columns)

    @cached_property
    def decimal(self) -> str:
        """The decimal mark that the file shows, or ""."""
        cells = (cell for column in self.columns for cell in set(column))
        return "." if self.is_typed else _decimal_of(cells)

    def marks(self, place: int) -> tuple[str, str]:
        """A column's decimal mark and thousands separator. The separator may be ""."""
        cells = list(dict.fromkeys(self.columns[place]))
        own, doubtful = _decimal_of(cells), list(filter(DOUBTFUL.fullmatch, cells))
        decimal = own or self.decimal or (self._settle(place, doubtful[0]) if doubtful else ".")
        grouped = [c for c in cells if (m := GROUPED.fullmatch(c)) and m[1] == OTHER_MARK[decimal]]
        # Among plain decimals such as 1,5 a lone 1.200 may be a slip, and is refused.
        is_sure = not own or not all(map(DOUBTFUL.fullmatch, grouped))
        return decimal, OTHER_MARK[decimal] if grouped and is_sure else ""

    def marks_given(self, place: int, decimal: str, thousands: str) -> tuple[str, str]:
        """The marks that a model learned for a column, unless this file shows others."""
        cells = set(self.columns[place])
        if not (doubtful := next(filter(DOUBTFUL.fullmatch, cells), "")):
            return decimal, thousands
        shown = _decimal_of(cells) or (decimal if thousands and not self.is_typed else self.decimal)
        if not shown and decimal == "." and self.delimiter == ";":
            shown = "," if doubtful[-4] == "," or any(map(HUNDREDS.fullmatch, cells)) else ""
        if shown in ("", decimal):
            return decimal, thousands
        return ("", "") if thousands else (shown, "")  # where the two clash, 2.235 is refused

    def _settle(self, place: int, doubtful: str) -> str:
        """Guess the decimal mark when every number that has a mark is ambiguous, like 2.235."""
        cells, mark = self.columns[place], doubtful[-4]
        usual = "," if self.delimiter == ";" else "."  # a decimal comma is why semicolons are used
        beside_hundreds = any(map(HUNDREDS.fullmatch, cells))
        doubt = (
            f"{self.where(cells.index(doubtful), place)}: {doubtful!r} is ambiguous, since its "
            f"mark may be for thousands or for decimals. Write {doubtful.replace(mark, '')} or "
            f"{doubtful}0, and the others likewise."
        )
        if mark == usual and beside_hundreds:
            raise CsrlError(doubt)
        if mark != usual and not beside_hundreds:
            log.warning(f"{doubt} It is read as {number(doubtful, '.', ','):g}.")
            return "."
        return usual


def _decimal_of(cells: Iterable[str]) -> str:
    """The decimal mark of most of the numbers that show one, or ""."""
    shown = Counter[str]()
    for cell in cells:
        if (marks := re.findall("[.,]", cell)) and number(cell, "") is not None:
            shown[marks[-1] if marks.count(marks[-1]) == 1 else OTHER_MARK[marks[-1]]] += 1
    return max(".,", key=shown.__getitem__) if shown else ""


def read_sheet(path: Path, wanted: Collection[str], blank_rows: bool = False) -> Sheet:
    """The header is the line that has most of the wanted names. What stands above it is a title.

    With `blank_rows`, a row of blank cells is kept. An empty line is such a row only in a file of
    one column, and only above the last row.
    """
    if path.is_file() and path.stat().st_size > MOST_BYTES:
        raise CsrlError(f"{path} is over the limit of {MOST_BYTES // 10**6} MB. Use fewer rows.")
    folded = {fold(name) for name in wanted}
    if path.suffix.lower() == ".xlsx":
        return _worksheet(path, folded, blank_rows)
    if path.suffix.lower() == ".parquet":
        names, columns = zip(*parquet_columns(path) or [("", [])], strict=True)
        lines = range(1, len(columns[0]) + 1)
        return Sheet(str(path), names, columns, lines, unit="row", is_typed=True)
    text = read_text(path).rstrip("\n ")
    check_size(path, text.count("\n") - HEADER_WITHIN, 1)
    delimiter, above = _find_header(text, folded)
    return _gathered(path, _records(path, text, delimiter, above), delimiter, blank_rows)


def _worksheet(path: Path, wanted: set[str], blank_rows: bool) -> Sheet:
    """Of several sheets, the one that has most of the wanted names."""
    found = []
    for name, rows in worksheets(path):
        top = ([fold(cell_text(cell)) for cell in row] for row in rows[:HEADER_WITHIN])
        found.append((*_header_among(dict(enumerate(top)), wanted), name, rows))
    best = [each for each in found if each[0][0] == max(other[0][0] for other in found)]
    if best[1:]:
        raise CsrlError(
            f"{path}: the table may be on the sheet {best[0][2]!r} or on {best[1][2]!r}. "
            "Hide the sheets that are not meant, or save the table alone."
        )
    _, above, _, rows = best[0] if best else (0, 0, "", [])
    texts = (list(map(cell_text, row)) for row in rows[above:])
    sheet = _gathered(path, enumerate(texts, above + 1), "", blank_rows)
    return replace(sheet, unit="row", is_typed=True)


def _gathered(
    path: Path, rows: Iterator[tuple[int, list[str]]], delimiter: str, blank_rows: bool
) -> Sheet:
    """The first row is the header."""
    first, header = next(rows, (0, []))
    if not (width := _width(header)):
        raise CsrlError(f"{path} is empty. It needs a line of column names, and then the rows.")
    kept, texts = {}, dict[str, str]()  # equal cells share one string
    for line, row in rows:
        if not any(row):
            if blank_rows and (len(row) > 1 or len(header) == 1):
                kept[line] = [""] * width
        elif not delimiter and any(row[width:]):
            raise CsrlError(f"{path}, row {line}: a cell lies beyond the header. Name its column.")
        elif len(row) < width or any(row[len(header) :]):
            raise CsrlError(
                f"{path}, line {line}: the header on line {first} has {width} cells, and this "
                f"row has {len(row)}. Give each row a cell for each column, and put a cell "
                f"that holds {delimiter!r} in quotes."
            )
        else:
            kept[line] = list(map(texts.setdefault, row, row))
            check_size(path, len(kept), width)
    columns = [[row[place] for row in kept.values()] for place in range(width)]
    return Sheet(str(path), header[:width], columns, list(kept), delimiter)


def _records(path: Path, text: str, delimiter: str, above: int) -> Iterator[tuple[int, list[str]]]:
    """The rows from the header on, each with its first line."""
    # The strict reader would refuse the padding after a closing quote.
    lines = io.StringIO(re.sub(rf'(?m)" +(?=[{delimiter}]|$)', '"', text)).readlines()[above:]
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)
    start = 0
    try:
        for row in reader:
            # A second stray quote closes the first, and makes one valid cell of the rows between.
            spanned = [line for line in lines[start : reader.line_num] if line.strip()]
            if spanned[1:] and all(line.count(delimiter) >= len(row) - 1 for line in spanned):
                raise csv.Error(f"it takes in the rows down to line {above + reader.line_num}")
            yield above + start + 1, [cell.strip() for cell in row]
            start = reader.line_num
    except csv.Error as error:
        raise CsrlError(
            f"{path}, line {above + start + 1}: a quote is left open or misplaced ({error}). "
            "Close it at the end of its cell, and double any quote within."
        ) from None


def _find_header(text: str, wanted: set[str]) -> tuple[str, int]:
    """The delimiter, and how many lines stand above the header."""
    found = []
    for delimiter in DELIMITERS:
        start = io.StringIO(text[: csv.field_size_limit() - 1])
        reader = csv.reader(start, delimiter=delimiter, skipinitialspace=True)
        rows, above = {}, 0
        for row in islice(reader, HEADER_WITHIN):
            rows[above], above = list(map(fold, row)), reader.line_num
        if rows:
            merit, line = _header_among(rows, wanted)
            found.append((merit, (delimiter, line)))
    return max(found, key=itemgetter(0))[1] if found else (",", 0)


def _header_among(rows: dict[int, list[str]], wanted: set[str]) -> tuple[tuple[int, int], int]:
    """How many wanted names and cells the header has, and its line."""
    usual = max(multimode(_width(row) for row in rows.values() if any(row)), default=0)
    # A case may hold a wanted name too, so take the first line that is as wide as the table.
    merits = {n: (len(wanted.intersection(row)), _width(row) >= usual) for n, row in rows.items()}
    line = max(merits, key=merits.__getitem__)
    return (merits[line][0], _width(rows[line])), line


def _width(row: Sequence[str]) -> int:
    """The length of a row without its trailing empty cells."""
    return max((place for place, cell in enumerate(row, 1) if cell), default=0)


def write_sheet(rows: Iterable[Sequence[str]], delimiter: str = ",") -> str:
    text = io.StringIO()
    writer = csv.writer(text, delimiter=delimiter, lineterminator="\n")
    writer.writerows(map(_as_text, row) for row in rows)
    return text.getvalue()


def _as_text(cell: str) -> str:
    """A spreadsheet runs a cell that starts like a formula, unless an apostrophe comes first."""
    is_formula = cell.startswith(tuple("=+-@")) and len(cell) > 1 and not NUMBER.fullmatch(cell)
    return f"'{cell}" if is_formula else cell
