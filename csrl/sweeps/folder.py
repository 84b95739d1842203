"""The result folder. Each file in it is written whole, and is named for the inputs behind it."""

from codecs import BOM_UTF8
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

import msgspec
from filelock import FileLock, Timeout
from msgspec import Struct

from csrl import views
from csrl.errors import CsrlError
from csrl.files import remove_drafts, write_text
from csrl.policies.model import FORMAT_VERSION, Model, check_format
from csrl.sweeps.recipes import Recipe, Trial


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


class Header(Struct):
    format_version: int


Saved = TypeVar("Saved", Model, Record)


def model_path(name: str) -> str:
    return f"models/{name}.json"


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
        return self._read(model_path(name), Model)

    def record(self, name: str) -> Record | None:
        return self._read(f"runs/{name}.json", Record)

    def _read(self, relative: str, kind: type[Saved]) -> Saved | None:
        """None for a file that is missing or damaged, and so has to be made again."""
        path = self.path / relative
        try:
            content = path.read_bytes().removeprefix(BOM_UTF8)
            check_format(msgspec.json.decode(content, type=Header).format_version, str(path))
            return msgspec.json.decode(content, type=kind)
        except (FileNotFoundError, UnicodeError, msgspec.MsgspecError):
            return None
        except OSError as error:
            raise CsrlError(f"cannot read {path}: {error.strerror}.") from None

    def save_model(self, name: str, text: str) -> None:
        (self.path / f"models/{name}.html").unlink(missing_ok=True)
        self.write(model_path(name), text)

    def save_record(self, name: str, record: Record) -> None:
        self.write(f"runs/{name}.json", msgspec.json.format(msgspec.json.encode(record)).decode())

    def ensure_page(self, name: str, model: Model) -> None:
        if not (self.path / f"models/{name}.html").exists():
            self.write(f"models/{name}.html", views.show(model, "html"))

    def write(self, relative: str, text: str) -> None:
        write_text(self.path / relative, text)
