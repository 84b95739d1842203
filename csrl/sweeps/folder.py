"""The result folder. Runs and models are written atomically, and named by a hash of inputs."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import msgspec
from filelock import FileLock, Timeout
from msgspec import Struct

from csrl.common.errors import CsrlError
from csrl.common.files import remove_drafts, write_text
from csrl.policies.migration import check_format, read_model
from csrl.policies.model import FORMAT_VERSION, Model
from csrl.sweeps.recipes import Recipe, Trial
from csrl.views.formats import show

BACK_TO_REPORT = '<nav><a href="../report.html">← Report</a></nav>'


class Record(Struct, kw_only=True):
    """One finished run."""

    format_version: int = FORMAT_VERSION
    recipe: Recipe
    trial: Trial
    digests: dict[str, str]
    """The digest of every file that the run read."""
    versions: dict[str, str]
    model: str | None
    """The model's path, relative to the result folder."""
    figures: dict[str, Any]


class Header(Struct):
    format_version: int


def model_path(name: str) -> str:
    return f"models/{name}.json"


class Folder:
    def __init__(self, path: Path) -> None:
        self.path = path

    @contextmanager
    def locked(self) -> Iterator[None]:
        lock = self.path / ".lock"
        try:
            if lock.exists() and lock.stat().st_size:  # locking would empty it
                raise CsrlError(f"{lock} was not written by csrl. Choose another folder with -o.")
            for part in ("runs", "models", "figures"):
                (self.path / part).mkdir(parents=True, exist_ok=True)
            held = FileLock(lock).acquire(timeout=0)
        except Timeout:
            raise CsrlError(f"another csrl run is using {self.path}. Wait for it to end.") from None
        except OSError as error:
            raise CsrlError(f"cannot write in {self.path}: {error.strerror}.") from None
        with held:
            for part in ("", "runs", "models", "figures", "reads", "earlier"):
                remove_drafts(self.path / part)
            yield

    def model(self, name: str) -> Model | None:
        content = self._read(model_path(name))
        with suppress(CsrlError):
            return read_model(content.decode(), name)
        return None

    def record(self, name: str) -> Record | None:
        with suppress(msgspec.MsgspecError):
            return msgspec.json.decode(self._read(f"runs/{name}.json"), type=Record)
        return None

    def records(self) -> list[Record]:
        """Every saved run, also those that the experiment no longer asks for."""
        names = (path.stem for path in self.path.glob("runs/*.json"))
        return [record for name in names if (record := self.record(name))]

    def reads(self, name: str) -> list[str]:
        """The files that a run read on first use."""
        try:
            content = (self.path / f"reads/{name}.json").read_bytes()
            return msgspec.json.decode(content, type=list[str])
        except (OSError, UnicodeError, msgspec.MsgspecError):
            return []

    def _read(self, relative: str) -> bytes:
        """A file's content. It is empty if the file is missing or damaged, and must be remade."""
        path = self.path / relative
        try:
            content = path.read_bytes().decode("utf-8-sig").encode()
            check_format(msgspec.json.decode(content, type=Header).format_version, str(path))
        except (FileNotFoundError, UnicodeError, msgspec.MsgspecError):
            return b""
        except OSError as error:
            raise CsrlError(f"cannot read {path}: {error.strerror}.") from None
        return content

    def save_model(self, name: str, text: str) -> None:
        (self.path / f"models/{name}.html").unlink(missing_ok=True)
        self.write(model_path(name), text)

    def save_record(self, name: str, record: Record) -> None:
        self.write(f"runs/{name}.json", msgspec.json.format(msgspec.json.encode(record)).decode())

    def save_reads(self, name: str, paths: list[str]) -> None:
        self.write(f"reads/{name}.json", msgspec.json.encode(paths).decode())

    def ensure_page(self, name: str, model: Model) -> None:
        if not (self.path / f"models/{name}.html").exists():
            page = show(model, "html").replace("<body>", f"<body>{BACK_TO_REPORT}", 1)
            self.write(f"models/{name}.html", page)

    def write(self, relative: str, text: str) -> None:
        with suppress(OSError):  # writing then fails too, with a clear message
            (self.path / relative).parent.mkdir(exist_ok=True)
        write_text(self.path / relative, text)
