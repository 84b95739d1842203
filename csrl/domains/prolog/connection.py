"""One engine with a domain loaded, and the queries that have been sent to it."""

import os
import threading
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from csrl.common.errors import CsrlError
from csrl.common.files import digest
from csrl.domains.prolog.engine import CallPython, Engine

Terms = tuple[float, float | None, int | None]
"""The cost and the budget of `Simulator.at_price`, and a number for that learner's work."""
NO_TERMS: Terms = (0.0, None, None)


class Connection:
    """Starts its engine on first use, and again after `close`.

    Each file that the engine reads is added to `digests`, which a domain's connections share.
    """

    def __init__(
        self, twins: str | None, load: Sequence[Any], digests: dict[Path, str], python: CallPython
    ) -> None:
        self._twins, self._load, self._digests, self._python = twins, load, digests, python
        self.queries: dict[tuple[str, ...], int] = {}
        self.pid = os.getpid()
        self._engine: Engine | None = None
        self._sent = 0
        self._busy = threading.Lock()

    def clone(self) -> "Connection":
        return Connection(self._twins, self._load, self._digests, self._python)

    def start(self) -> Any:
        """Load the domain in a new engine, and give its description."""
        self._engine, self._sent = Engine(self._twins, self._python), 0
        self._terms = NO_TERMS
        try:
            loaded = self._engine.call("load_domain", *self._load)
        except BaseException:
            self._engine.close()
            raise
        self._note(loaded["files"])
        return loaded

    def call(self, name: str, *arguments: Any, terms: Terms = NO_TERMS) -> Any:
        """Send a request to the runtime, after any queries that it has not yet seen."""
        with self._busy:
            if not (self._engine and self._engine.alive):
                self.start()
            assert self._engine
            if self._sent < len(self.queries):
                unsent = list(self.queries)[self._sent :]
                first, self._sent = self._sent, len(self.queries)
                try:
                    self._engine.call("add_queries", list(enumerate(unsent, first)))
                except CsrlError:
                    for goals in unsent:
                        del self.queries[goals]
                    self._engine.close()
                    raise
            if terms != self._terms:
                self._engine.call("set_terms", *terms)
                self._terms = terms
            return self._engine.call(name, *arguments)

    def note_files(self) -> None:
        """Ask the engine which files it has read, unless it is busy with a request."""
        if self._engine and self._engine.alive and self._busy.acquire(blocking=False):
            try:
                with suppress(CsrlError):  # the engine has crashed
                    self._note(self._engine.call("files_read"))
            finally:
                self._busy.release()

    def _note(self, files: list[str]) -> None:
        for file in map(Path, files):
            if file not in self._digests:
                with suppress(FileNotFoundError):  # a temporary file of the domain's own
                    self._digests[file] = digest(file)

    def close(self) -> None:
        """Stop the engine at once, even in the middle of a request."""
        self.note_files()
        if self._engine:
            self._engine.close()
