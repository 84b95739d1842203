"""A file of examples with its background knowledge, loaded into an engine."""

import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
import numpy as np

from csrl.common.errors import CsrlError, log
from csrl.common.files import digest
from csrl.common.statistics import Floats
from csrl.domains.prolog.engine import Engine
from csrl.logic.bias import Bias, Declarations
from csrl.logic.literals import term_from_text
from csrl.logic.terms import Variable
from csrl.policies.origin import Source
from csrl.policies.schema import Column

VALUE = Variable("Value_")
"""In the query of a column of numbers."""


class Solutions(NamedTuple):
    constants: list[str]
    examples: Any
    lows: Floats
    """By example and variable, the lowest of a number. NaN if some value is no number."""
    highs: Floats


class Knowledge:
    def __init__(self, path: Path, tests: Sequence[Path], limit: int, with_modes: bool) -> None:
        self.path, self.tests, self.engine = path, tests, Engine()
        loaded = self.engine.call("load_examples", str(path), [*map(str, tests)], limit, with_modes)
        for warning in loaded["warnings"] + loaded["passed_over"] * with_modes:
            log.warning(warning)
        self.target: str = loaded["target"]
        self.settings: dict[str, int] = dict(loaded["settings"])
        self._declared, self.files = loaded["bias"], list(map(Path, loaded["files"]))
        first: dict[str, tuple[int, str, str]] = {}
        for number, (name, class_, where) in enumerate(loaded["examples"]):
            _, known, earlier = first.setdefault(name, (number, class_, where))
            if known != class_:
                raise CsrlError(
                    f"{where}: the example {name} is of class {class_ or '_'} here, and of class "
                    f"{known or '_'} at {earlier}. Keep one."
                )
        if not first:
            raise CsrlError(f"{path.name} has no examples. Add some, such as example(d1, _).")
        self.names = list(first)
        self._numbers, self.classes, self.locations = map(list, zip(*first.values(), strict=True))

    @property
    def bias(self) -> Bias:
        return Bias(msgspec.convert(self._declared, Declarations, dec_hook=term_from_text))

    def source(self, main: Path) -> Source:
        own = [main] if main in self.tests else [f for f in self.files if f not in self.tests]
        return Source(main.name, False, {os.path.relpath(f, main.parent): digest(f) for f in own})

    def solutions(
        self,
        query: str,
        constants: Sequence[Variable] = (),
        numbers: Sequence[Variable] = (),
        among: Sequence[int] | None = None,
    ) -> list[Solutions] | None:
        """For each way to fill the constants. None if the query cannot find them itself."""
        asked = self._numbers if among is None else [self._numbers[each] for each in among]
        names = ([each.text for each in group] for group in (constants, numbers))
        if isinstance(reply := self.engine.call("solutions_by_example", query, *names, asked), str):
            return None
        tables = ((values, np.array(rows, float)) for values, rows in reply)
        return [
            Solutions(values, np.searchsorted(self._numbers, t[:, 0]), t[:, 1::2], t[:, 2::2])
            for values, t in tables
        ]

    def values(self, column: Column, among: Sequence[int]) -> Floats:
        """1 where its query holds and else 0, or its highest number, or NaN if it has none."""
        is_number = column.categories is None
        values = np.full(len(self.names), np.nan if is_number else 0.0)
        for found in self.solutions(column.query, (), [VALUE] * is_number, among) or ():
            for row in found.examples[np.isnan(found.highs).any(axis=1)]:
                subject = f"the {column.name} of {self.names[row]}"
                raise CsrlError(f"{self.locations[row]}: {subject} is not a number.")
            values[found.examples] = found.highs[:, 0] if is_number else 1
        return values[list(among)]


def holds_examples(path: Path) -> bool:
    """Whether it defines example/2 and no initial_state/1, itself or in a neighbour that it loads.

    This only picks the door, so it goes by the text and runs nothing.
    """
    files, text = [path], ""
    for file in (each for each in files if each.is_file()):
        text += (own := file.read_text("utf-8-sig", "replace")) + "\n"
        loads = re.findall(r"^:-\s*(?:\[|consult|ensure_loaded|include).*", own, re.MULTILINE)
        names = re.findall(r"[\w./-]+", " ".join(loads))
        beside = (file.parent / f"{name.removesuffix('.pl')}.pl" for name in names)
        files += [each for each in dict.fromkeys(map(Path.resolve, beside)) if each not in files]
    defined = set(re.findall(r"(?:^|\.\s)\s*(example|initial_state)\(", text, re.MULTILINE))
    return defined == {"example"}
