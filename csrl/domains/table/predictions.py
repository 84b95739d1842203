"""What `csrl predict` writes."""

from collections.abc import Iterator, Sequence
from math import isnan
from pathlib import Path
from typing import NamedTuple

from csrl.domains.table.cases import Cases
from csrl.domains.table.running import Run

HEADER = ("answer", "tests", "price", "missing")


class Predictions(NamedTuple):
    cases: Cases
    run: Run
    keys: Sequence[str]
    """A column that names the cases, with its title first, or nothing."""
    files: Sequence[Path]
    """Those that were read."""

    def rows(self) -> Iterator[list[str]]:
        cases, run, keys, places = self.cases, self.run, self.keys, self.cases.schema.places
        turns = {key: each.tolist() for key, each in run.bought.items() if key in places}
        yield [*(f"{title} (id)" if title in HEADER else title for title in keys[:1]), *HEADER]
        for row, (answer, price) in enumerate(zip(run.answers, run.prices, strict=True)):
            read = sorted((k for k in turns if turns[k][row]), key=lambda key: turns[key][row])
            missing = [key for key in read if isnan(cases.values[row, places[key]])]
            cells = [cases.schema.answers[answer], ";".join(read), f"{price:.12g}"]
            yield [*keys[row + 1 : row + 2], *cells, ";".join(missing)]
