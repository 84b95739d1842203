"""Play a world in other processes too, since Python steps only one at a time in each.

A worker loads the domain again, and is used only if its copy behaves like the original. Whatever
fails in a worker is done again here, so results and errors are the same with and without workers.
"""

import os
import pickle
import subprocess
import sys
import time
import weakref
from collections.abc import Callable
from contextlib import AbstractContextManager, suppress
from functools import cached_property
from multiprocessing import Pipe
from multiprocessing.connection import Connection
from typing import Any, Protocol, TypeVar

from csrl.common.children import worker_environment
from csrl.common.orphans import exit_with_parent

Result = TypeVar("Result")
SECONDS_TO_START = 0.5
"""A worker takes about this long to start, so it is not started for less work than that."""


class Copyable(Protocol):
    def borrow(self) -> AbstractContextManager[Any]: ...

    def fingerprint(self) -> str:
        """A digest of what the world and its tests do."""

    @property
    def is_portable(self) -> bool:
        """Every state saved so far means the same in another process."""


class Crew:
    """What the workers of one job share."""

    def __init__(self, domain: Copyable, dumps: Callable[[Any], bytes]) -> None:
        self._domain, self._dumps = domain, dumps
        self.seconds, self.is_wanted, self.has_failed = 0.0, False, False

    @cached_property
    def briefing(self) -> bytes:
        return self._dumps((self._domain, self._domain.fingerprint()))


class Worker:
    def __init__(self, crew: Crew) -> None:
        self.crew, self.is_ready = crew, False
        self._pipe: Connection | None = None
        self._stop: Callable[[], object] = lambda: None

    def another(self) -> "Worker":
        self.crew.is_wanted = True
        return Worker(self.crew)

    def close(self) -> None:
        self._pipe, self.is_ready = None, False
        self._stop()

    def run(self, request: tuple[Any, ...], here: Callable[[], Result]) -> Result:
        """The worker's reply, or until it is ready the result of doing the work `here`."""
        try:
            if pipe := self._ready_pipe():
                pipe.send(request)
                return pipe.recv()
        except BaseException as error:
            self.close()
            if not isinstance(error, Exception):
                raise
            self.crew.has_failed = True
        start, result = time.perf_counter(), here()
        self.crew.seconds += time.perf_counter() - start
        return result

    def _ready_pipe(self) -> Connection | None:
        crew = self.crew
        if crew.has_failed or not crew.is_wanted or crew.seconds < SECONDS_TO_START:
            return None
        pipe = self._pipe or self._start()
        self.is_ready = self.is_ready or (pipe.poll() and pipe.recv())
        return pipe if self.is_ready else None

    def _start(self) -> Connection:
        self._pipe, theirs = Pipe()
        with theirs:
            process = subprocess.Popen(
                [sys.executable, "-P", "-m", __name__, str(os.getpid()), str(theirs.fileno())],
                pass_fds=[theirs.fileno()],
                stdin=subprocess.DEVNULL,
                stdout=2,  # what a user's code prints must stay out of the results
                env=worker_environment(),
                start_new_session=True,  # Ctrl-C is for the parent to act on
            )
        self._stop = weakref.finalize(self, _kill, process)
        self._pipe.send_bytes(self.crew.briefing)
        return self._pipe


def _kill(process: subprocess.Popen[bytes]) -> None:
    process.kill()
    process.wait()


def serve(pipe: Connection) -> None:
    domain, fingerprint = pickle.loads(pipe.recv_bytes())
    with domain, domain.borrow() as simulation:
        if domain.fingerprint() != fingerprint:
            return
        reply: Any = True
        while domain.is_portable:
            pipe.send(reply)
            name, cost, terms, named = pipe.recv()
            reply = getattr(simulation.at_price(cost, None), name)(*terms, **named)


if __name__ == "__main__":
    exit_with_parent(int(sys.argv[1]))
    with suppress(Exception):  # the parent meets the same fault, and reports it
        serve(Connection(int(sys.argv[2])))
