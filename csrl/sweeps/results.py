"""An experiment's results: results.csv, the summary table and the report."""

import csv
import io
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import msgspec

from csrl.common.frames import data_frame
from csrl.policies.model import CurvePoint
from csrl.sweeps.findings import findings
from csrl.sweeps.folder import Folder, Record
from csrl.sweeps.outputs import check_outputs, write_outputs
from csrl.sweeps.plan import Experiment
from csrl.sweeps.recipes import Run
from csrl.sweeps.summary import FOOTNOTE, Group, summary_table
from csrl.views.tables import table

Row = dict[str, Any]


@dataclass(repr=False)
class Results:
    experiment: Experiment
    folder: Folder
    finished: list[tuple[Run, Record]]
    failures: list[str]

    def __repr__(self) -> str:
        return (
            f"<Results in {self.folder.path}: {len(self.rows)} runs, {len(self.failures)} failures>"
        )

    def to_frame(self) -> Any:
        """A pandas data frame with a row for each run."""
        return data_frame(self.rows)

    @cached_property
    def rows(self) -> list[Row]:
        """The rows of results.csv."""
        return [
            {**run.labels, "seed": run.recipe.seed, **record.figures, "model": record.model}
            for run, record in self.finished
        ]

    @cached_property
    def groups(self) -> list[Group]:
        """The runs that differ only in their seed."""
        groups: dict[str, Group] = {}
        for (run, _), row in zip(self.finished, self.rows, strict=True):
            labels = {key: row[key] for key in run.labels}
            recipe = msgspec.structs.replace(run.recipe, seed=0, cost=row["cost"])
            group = groups.setdefault(repr((labels, recipe, run.trial)), Group(labels, []))
            # One run may be asked for in two ways, as with a cost that is also the default.
            if all(other["seed"] != row["seed"] for other in group.rows):
                group.rows.append(row)
        return list(groups.values())

    def table(self) -> str:
        header, rows = summary_table(self.groups, self.experiment.reference)
        found, figures = "\n".join(findings(self.groups)), table(header, rows, left=())
        return "\n\n".join(filter(None, [self.experiment.title, found, figures, FOOTNOTE]))

    def write(self) -> None:
        from csrl.sweeps.report import report_files  # matplotlib is slow to import

        curves: dict[str, list[CurvePoint]] = {}
        for path in dict.fromkeys(row["model"] for row in self.rows if row["model"]):
            if model := self.folder.model(Path(path).stem):
                self.folder.ensure_page(Path(path).stem, model)
                curves[path] = model.training.curve
        report = report_files(self.experiment, self.groups, curves, self.failures)
        # The runs may have taken hours, and have read more than was known at the start.
        check_outputs(self.folder, (path for _, record in self.finished for path in record.digests))
        write_outputs(self.folder, {"results.csv": _csv(self.rows), **report})


def _csv(rows: list[Row]) -> str:
    columns = list(dict.fromkeys(key for row in rows for key in row if key != "model"))
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(map(_as_text, [*columns, "model"]))
    writer.writerows([_as_text(row.get(key)) for key in [*columns, "model"]] for row in rows)
    # Without a byte order mark, a spreadsheet misreads accents.
    return ("" if text.getvalue().isascii() else "\ufeff") + text.getvalue()


def _as_text(cell: Any) -> Any:
    """Quote text that starts like a formula, since a spreadsheet would run it."""
    formula = isinstance(cell, str) and cell.lstrip().startswith(("=", "+", "-", "@"))
    return f"'{cell}" if formula else cell
