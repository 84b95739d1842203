"""The result folder. Each file in it is written whole, and is named for the inputs behind it."""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import msgspec
from filelock import FileLock, Timeout
from msgspec import Struct

from csrl import views
from csrl.errors import CsrlError
from csrl.files import remove_drafts, write_text
from csrl.policies.model import FORMAT_VERSION, Model
from csrl.sweeps.plan import Recipe, Trial


class Record(Struct, kw_only=True):
    """One finished run."""

    format_version: int = FORMAT_VERSION
    recipe: Recipe
    trial: Trial
    digests: dict[str, str]
    versions: dict[str, str]
    model: str | None
    """A path from the folder."""
    figures: dict[str, Any]


def fingerprint(*inputs: object) -> str:
    return hashlib.sha256(msgspec.json.encode(inputs, order="sorted")).hexdigest()[:16]


class Folder:
    def __init__(self, path: Path) -> None:
        self.path = path

    @contextmanager
    def locked(self) -> Iterator[None]:
        try:
            for part in ("runs", "models", "figures"):
                (self.path / part).mkdir(parents=True, exist_ok=True)
            held = FileLock(self.path / ".lock").acquire(timeout=0)
        except Timeout:
            raise CsrlError(f"another csrl run is using {self.path}. Wait for it to end.") from None
        except OSError as error:
            raise CsrlError(f"cannot write in {self.path}: {error.strerror}.") from None
        with held:
            remove_drafts(self.path)
            yield

    def model(self, name: str) -> Model | None:
        try:
            return Model.load(self.path / f"models/{name}.json")
        except CsrlError:
            return None

    def record(self, name: str) -> Record | None:
        try:
            return msgspec.json.decode((self.path / f"runs/{name}.json").read_bytes(), type=Record)
        except (OSError, msgspec.MsgspecError):
            return None

    def save_model(self, name: str, text: str) -> None:
        self.write(f"models/{name}.json", text)

    def save_record(self, name: str, record: Record) -> None:
        self.write(f"runs/{name}.json", msgspec.json.format(msgspec.json.encode(record)).decode())

    def ensure_page(self, name: str, model: Model) -> None:
        if not (self.path / f"models/{name}.html").exists():
            self.write(f"models/{name}.html", views.show(model, "html"))

    def write(self, relative: str, text: str) -> None:
        write_text(self.path / relative, text)
