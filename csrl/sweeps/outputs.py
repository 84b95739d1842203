"""Write results.csv, report.html and the figures, but never over a user's file of that name."""

import os
from collections.abc import Iterable, Mapping
from contextlib import suppress
from hashlib import sha256
from itertools import count
from pathlib import Path

from csrl.common.errors import CsrlError, log
from csrl.common.files import digest
from csrl.sweeps.folder import Folder
from csrl.sweeps.migration import is_older_output

PLOTS = {
    "net-return-against-price": ("cost", "net_return"),
    "success-against-price": ("cost", "success_rate"),
    "success-against-units": ("units_per_decision", "success_rate"),
    "success-against-time": ("seconds_per_decision", "success_rate"),
}
OUTPUTS = ["results.csv", "report.html", *(f"figures/{n}.svg" for n in [*PLOTS, "learning-curves"])]
LEDGER = ".csrl-outputs"
"""The file that lists the digests of the outputs that csrl wrote."""


def check_outputs(folder: Folder, inputs: Iterable[str]) -> None:
    """Refuse a folder in which writing would replace an input, or a file of the user's."""
    files = [file for file in map(Path, set(inputs)) if file.is_absolute() and file.is_file()]
    for path in _present(folder):
        if any(path.samefile(file) for file in files):
            problem = "is an input of the experiment"
        elif not (path.is_file() and _written_by_csrl(folder, path)):
            problem = "was not written by csrl, or was edited since"
        else:
            continue
        raise CsrlError(
            f"{path} {problem}, so csrl will not replace it. "
            "Move it, or choose another folder with -o."
        )


def write_outputs(folder: Folder, texts: Mapping[str, str]) -> None:
    """Replace the outputs, and remove those that no longer apply. Call `check_outputs` first."""
    _keep_earlier_rows(folder, texts["results.csv"])
    old = [digest(path) for path in _present(folder)]
    new = [sha256(text.encode()).hexdigest() for text in texts.values()]
    folder.write(LEDGER, "\n".join([*old, *new]))  # both, since the writing may be cut short
    for name in OUTPUTS:
        if name in texts:
            folder.write(name, texts[name])
        else:
            (folder.path / name).unlink(missing_ok=True)


def _present(folder: Folder) -> list[Path]:
    return [path for name in OUTPUTS if (path := folder.path / name).exists()]


def _keep_earlier_rows(folder: Folder, table: str) -> None:
    """Keep a copy of results.csv if it would lose a row, which someone may have published."""
    if not (path := folder.path / "results.csv").exists():
        return
    earlier = path.read_bytes().decode()
    if set(earlier.splitlines()[1:]) - set(table.splitlines()):
        names = (f"earlier/results-{number}.csv" for number in count(1))
        name = next(name for name in names if not os.path.lexists(folder.path / name))
        folder.write(name, earlier)
        log.warning(f"results.csv had rows that are no longer current. It is kept as {name}.")


def _written_by_csrl(folder: Folder, path: Path) -> bool:
    if not (ledger := folder.path / LEDGER).exists():
        return is_older_output(folder, path)
    with suppress(OSError):
        return digest(path).encode() in ledger.read_bytes().split()
    return False
