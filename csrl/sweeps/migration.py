"""Recognise the outputs of release 0.2.0, which kept no list of the files that it wrote."""

import csv
import io
from contextlib import suppress
from pathlib import Path

from csrl.common.errors import CsrlError
from csrl.common.files import read_text
from csrl.sweeps.folder import Folder


def is_older_output(folder: Folder, path: Path) -> bool:
    """Whether the file's content shows that csrl wrote it."""
    with suppress(OSError, CsrlError, csv.Error):
        if path.name == "results.csv":
            return _lists_the_records(folder, read_text(path))
        report = read_text(folder.path / "report.html")
        made_by_csrl = 'Every run is in <a href="results.csv">' in report
        return made_by_csrl and (text := read_text(path)) != "" and text in report
    return False


def _lists_the_records(folder: Folder, table: str) -> bool:
    """Whether each row, from the `seed` column on, matches a saved run."""
    header, *rows = [*csv.reader(io.StringIO(table))] or [[]]
    if header[:2] != ["learner", "cost"] or "seed" not in header or not rows:
        return table == "model\n"  # every run had failed
    first = header.index("seed")
    saved = [{"seed": r.recipe.seed, **r.figures, "model": r.model} for r in folder.records()]
    cells = {
        tuple("" if row.get(key) is None else str(row[key]).lstrip("'") for key in header[first:])
        for row in saved
    }
    return all(tuple(cell.lstrip("'") for cell in row[first:]) in cells for row in rows)
