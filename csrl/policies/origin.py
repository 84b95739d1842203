"""What a model records of its domain and its tests, and the guard on the files that it names."""

import os
from collections.abc import Iterable
from pathlib import Path

from msgspec import UNSET, Struct, UnsetType

from csrl.common.errors import CsrlError
from csrl.common.files import digest
from csrl.policies.schema import Schema
from csrl.policies.spaces import Spaces

EXPORT_MARKS = (
    b"\n% Q-tree for ",
    b"\n% Rule list for ",
    b"# Exported by csrl.\n",
    b"-- Exported by csrl.\n",
)
OUTPUT_MARKS = (
    *EXPORT_MARKS,
    b'"format_version"',
    b'{"kind":"',
    b"Q-tree for ",
    b"Rule list for ",
    b"digraph policy {",
    b'<!doctype html>\n<html lang="en">\n<head>\n',
    b"| taken at cost",
    b"| taken at price",
    b"No test was refused.",
)
"""Each file that a command writes has one of these near its start."""
MARK_WITHIN = 200


class Source(Struct, frozen=True):
    """A domain or a tests file. The name of a user's file is never a reason to load it."""

    name: str
    built_in: bool
    digests: dict[str, str] = {}
    """SHA-256 of a user's file and of the files that it read, by path from its folder."""
    module: str | None = None
    """The name in its module header."""
    only_teaches: bool | UnsetType = UNSET
    """It declares teachers and no test, so a policy that asks none can do without it."""

    @property
    def is_python(self) -> bool:
        return self.name.lower().endswith(("()", ".py"))


class DeclaredSensor(Struct, frozen=True):
    """A sensor of a Prolog domain, such as check(a). Its terms are text."""

    name: str
    cost: float
    keys: dict[str, float]
    stale_after: list[str]


class Origin(Struct, frozen=True):
    domain: Source
    tests: list[Source]
    settings: dict[str, str]
    levels: list[int]
    table: Schema | UnsetType = UNSET
    spaces: Spaces | UnsetType = UNSET
    """Of a Gymnasium environment."""
    has_sensors: bool | UnsetType = UNSET
    has_problems: bool | UnsetType = UNSET
    """It was measured on given planning problems, and not on fresh episodes."""
    sensors: list[DeclaredSensor] | UnsetType = UNSET

    @property
    def sources(self) -> list[Source]:
        return [self.domain, *self.tests]

    @property
    def has_unseen_inputs(self) -> bool:
        """A user's environment may read any file, in ways that csrl cannot see."""
        return bool(self.spaces) and not self.domain.built_in

    @property
    def runs_python(self) -> bool:
        return self.has_unseen_inputs or any(source.is_python for source in self.tests)

    @property
    def reads_data(self) -> bool:
        """Any further file may be data: a table, or a Prolog file of facts."""
        return self.runs_python or any(len(source.digests) > 1 for source in self.sources)

    def check_not_named(self, output: Path, folders: Iterable[Path] = ()) -> None:
        """Refuse to write over a file that the model names, or that its environment may read.

        A model does not know where its files are now. So they are known by their content, or
        once edited by their name, or by a link of that name in one of the folders.
        """
        if not output.is_file() or not output.stat().st_size or _has_mark(output, EXPORT_MARKS):
            return
        content = digest(output)
        places = [output.parent, output.resolve().parent, Path(), *folders]
        for source in self.sources:
            for name, expected in source.digests.items():
                namesakes = [place / each for place in places for each in (name, Path(name).name)]
                if content == expected or any(
                    os.path.isfile(path) and output.samefile(path)  # noqa: PTH113 (never raises)
                    for path in namesakes
                ):
                    raise CsrlError(
                        f"writing {output} would overwrite {name}, which the model was trained "
                        "with. Choose another file."
                    )
        if self.has_unseen_inputs and not _has_mark(output, OUTPUT_MARKS):
            raise CsrlError(
                f"writing {output} would overwrite a file that csrl did not write, and that "
                f"{self.domain.name} may need. Choose another file, or remove that one."
            )


def _has_mark(path: Path, marks: Iterable[bytes]) -> bool:
    with path.open("rb") as stream:
        start = stream.read(MARK_WITHIN)
    return any(mark in start for mark in marks)
