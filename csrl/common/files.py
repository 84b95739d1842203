"""Reading and writing files, so that a failure is clear and damages nothing."""

import errno
import hashlib
import os
import secrets
import shutil
import site
import sys
import sysconfig
from collections.abc import Iterable
from pathlib import Path

from csrl.common.errors import CsrlError

MOST_LINKS = 40


def read_text(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise CsrlError(f"cannot read {path}: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise CsrlError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None


def write_text(path: Path, text: str) -> None:
    """Replace the file whole, or leave it as it was."""
    try:
        if (descriptor := _descriptor(path)) is not None:
            sys.stdout.flush()
            with open(descriptor, "wb", closefd=False) as stream:
                stream.write(text.encode())
        elif path.exists() and not path.is_file():  # a device or a pipe must not be replaced
            path.write_text(text, encoding="utf-8")
        else:
            _replace(path.resolve(), text.encode())
    except OSError as error:
        raise CsrlError(f"cannot write {path}: {error.strerror}.") from None


def _descriptor(path: Path) -> int | None:
    """The open stream that a path such as /dev/stdout stands for. It may be a redirected log."""
    for _ in range(MOST_LINKS):
        if path.name.isdecimal() and path.parent.resolve() == Path("/dev/fd").resolve():
            return int(path.name)
        if not path.is_symlink():
            return None
        path = path.parent / path.readlink()
    raise OSError(errno.ELOOP, os.strerror(errno.ELOOP))


def _replace(path: Path, content: bytes) -> None:
    draft = path.with_name(f".{secrets.token_hex(6)}.draft")
    try:
        with draft.open("xb") as stream:
            stream.write(content)
            stream.flush()
            os.fsync(stream.fileno())
        if path.exists():
            shutil.copymode(path, draft)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def remove_drafts(folder: Path) -> None:
    """Clear away what a killed writer left."""
    for draft in folder.glob(f".{'[0-9a-f]' * 12}.draft"):
        draft.unlink()


def check_writable(path: Path) -> None:
    """Refuse an output path before the work starts rather than after."""
    if path.is_dir():
        raise CsrlError(f"cannot write {path}: it is a folder.")
    if not path.parent.is_dir():
        raise CsrlError(f"cannot write {path}: there is no folder {path.parent}.")
    if not os.access(path if path.exists() else path.parent, os.W_OK):
        raise CsrlError(f"cannot write {path}: permission denied.")


def check_not_input(output: Path, inputs: Iterable[Path]) -> None:
    """Refuse to write over any of the inputs, under whatever name or link."""
    if output.is_file():
        for file in inputs:
            if file.is_file() and output.samefile(file):
                raise CsrlError(
                    f"writing {output} would overwrite the input {file}. Choose another file."
                )


def digest(path: Path) -> str:
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def is_installed(path: str | Path) -> bool:
    """True if the file belongs to Python, to an installed package or to the system."""
    python = [sysconfig.get_path("stdlib"), *site.getsitepackages(), site.getusersitepackages()]
    system = ["/dev", "/etc", "/proc", "/sys", "/usr/lib", "/usr/share"]
    return any(Path(path).is_relative_to(folder) for folder in [*python, *system])
