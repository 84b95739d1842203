"""Stop waiting for a user's function that hangs. Python cannot kill it, so its thread is left."""

from collections.abc import Callable
from concurrent.futures import Future
from queue import SimpleQueue
from threading import Thread
from typing import Any, TypeVar

Result = TypeVar("Result")


class Patience:
    """Runs one call at a time in a daemon thread. An executor's thread would block the exit."""

    def __init__(self) -> None:
        self._thread: Thread | None = None

    def call(self, work: Callable[[], Result], seconds: float) -> "Future[Result] | None":
        """The finished call, or None if it is still running after so many seconds."""
        if not (self._thread and self._thread.is_alive()):
            self._calls = SimpleQueue[Any]()
            self._thread = Thread(target=_serve, args=(self._calls,), daemon=True)
            self._thread.start()
        self._calls.put((work, future := Future[Result]()))
        try:
            future.exception(seconds)
        except TimeoutError:
            return None
        finally:
            if not future.done():
                self._thread = None
        return future


def _serve(calls: SimpleQueue[Any]) -> None:
    while True:
        work, future = calls.get()
        try:
            future.set_result(work())
        except BaseException as error:
            future.set_exception(error)
