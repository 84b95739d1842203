"""Read a CSV file as people save it, and write one that a spreadsheet shows as it stands."""

import csv
import io
import re
import unicodedata
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from pathlib import Path

from csrl.common.arguments import LARGEST
from csrl.common.errors import CsrlError, did_you_mean
from csrl.common.files import read_text

MOST_BYTES, MOST_ROWS = 50_000_000, 500_000
HEADER_WITHIN = 30
DELIMITERS = ",;\t|"
BLANKS = {"", "?", "na", "n/a", "#n/a", "nan", "null"}
NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?", re.IGNORECASE)
WITH_COMMA, WITH_POINT = (re.compile(rf"[-+]?\d*[{mark}]\d+([eE][-+]?\d+)?") for mark in ",.")
THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2},\d{3}")
MINUS = "\N{MINUS SIGN}"


def fold(text: str) -> str:
    """The same for all spellings of a name: letter case and spacing do not count, and 1.0 is 1."""
    text = " ".join(unicodedata.normalize("NFKC", text).casefold().split())
    return re.sub(r"^(-?\d+)[.,]0{1,2}$", r"\1", text)


def is_blank(cell: str) -> bool:
    return cell.casefold() in BLANKS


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

    def where(self, row: int, column: int | None = None) -> str:
        place = f"{self.name}, {self.unit} {self.lines[row]}" if self.unit else self.name
        return place if column is None else f"{place}, column {self.header[column]}"

    def find(self, name: str) -> int | None:
        found = [place for place, each in enumerate(self.header) if each == name]
        found = found or [p for p, each in enumerate(self.header) if fold(each) == fold(name)]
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

    @cached_property
    def decimal_comma(self) -> bool:
        """One mark holds for the file. 1,234 is a decimal only where the file shows that it is."""
        cells = [cell for column in self.columns for cell in set(column)]
        commas = list(filter(WITH_COMMA.fullmatch, cells))
        if len(commas) <= sum(1 for cell in cells if WITH_POINT.fullmatch(cell)):
            return False
        return self.delimiter == ";" or not all(map(THOUSANDS.fullmatch, commas))

    def number(self, cell: str) -> float | None:
        cell = cell.replace(MINUS, "-")
        if self.decimal_comma:
            cell = "" if "." in cell else cell.replace(",", ".")
        return float(cell) if NUMBER.fullmatch(cell) and abs(float(cell)) < LARGEST else None

    def not_a_number(self, row: int, column: int, cure: str = "") -> CsrlError:
        example = "1234,5" if self.decimal_comma else "1234.5"
        return CsrlError(
            f"{self.where(row, column)}: {self.columns[column][row]!r} is not a number. "
            f"Write it like {example}{cure}."
        )


def read_sheet(path: Path, wanted: Collection[str]) -> Sheet:
    """The header is the line that has most of the wanted names. What stands above it is a title."""
    if path.is_file() and path.stat().st_size > MOST_BYTES:
        raise CsrlError(f"{path} is over the limit of {MOST_BYTES // 10**6} MB. Use fewer rows.")
    text = read_text(path)
    if text.count("\n") > MOST_ROWS + HEADER_WITHIN:
        raise CsrlError(f"{path} is over the limit of {MOST_ROWS:,} rows. Use fewer.")
    delimiter, above = _find_header(text, {fold(name) for name in wanted})
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
    rows, lines, line = [], [], 1
    try:
        for number, row in enumerate(reader):
            if number >= above and any(cells := [cell.strip() for cell in row]):
                rows.append(cells)
                lines.append(line)
            line = reader.line_num + 1
    except csv.Error as error:
        raise CsrlError(f"{path}, line {line}: {error}. Is a quote left open?") from None
    if not rows:
        raise CsrlError(f"{path} is empty. It needs a line of column names, and then the rows.")
    header = rows[0]
    width = max(place for place, name in enumerate(header, 1) if name)
    for line, row in zip(lines, rows, strict=True):
        if len(row) < width or any(row[len(header) :]):
            raise CsrlError(
                f"{path}, line {line}: the header on line {lines[0]} has {width} cells, and this "
                f"row has {len(row)}. Give each row a cell for each column, and put a cell "
                f"that holds {delimiter!r} in quotes."
            )
    columns = [[row[place] for row in rows[1:]] for place in range(width)]
    return Sheet(str(path), header[:width], columns, lines[1:], delimiter)


def _find_header(text: str, wanted: set[str]) -> tuple[str, int]:
    """The delimiter, and how many rows stand above the header."""
    best, found = (0, 0), (",", 0)
    for delimiter in DELIMITERS:
        start = io.StringIO(text[: csv.field_size_limit() - 1])
        reader = csv.reader(start, delimiter=delimiter, skipinitialspace=True)
        for number, row in enumerate(islice(reader, HEADER_WITHIN)):
            names = [name for name in map(fold, row) if name]
            if (merit := (len(wanted.intersection(names)), len(names))) > best:
                best, found = merit, (delimiter, number)
    return found


def write_sheet(rows: Iterable[Sequence[str]]) -> str:
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(map(_as_text, row) for row in rows)
    return text.getvalue()


def _as_text(cell: str) -> str:
    """A spreadsheet runs a cell that starts like a formula, unless an apostrophe comes first."""
    is_formula = cell.startswith(tuple("=+-@")) and len(cell) > 1 and not NUMBER.fullmatch(cell)
    return f"'{cell}" if is_formula else cell
