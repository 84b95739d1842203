"""Where a job's time goes. Each phase is charged only for time that no inner phase took."""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from time import perf_counter

REST = "the rest"


class Stopwatch:
    def __init__(self) -> None:
        self.seconds: Counter[str] = Counter()
        self._phase, self._since = REST, perf_counter()

    def switch(self, name: str) -> str:
        """Start timing another phase, and give the name of the one that ends."""
        ended, now = self._phase, perf_counter()
        self.seconds[ended] += now - self._since  # type: ignore[assignment]
        self._phase, self._since = name, now
        return ended

    def report(self) -> str:
        self.switch(self._phase)
        total = self.seconds.total()
        lines = (f"{s:8.1f} s {s / total:4.0%}  {name}" for name, s in self.seconds.most_common())
        return "\n".join([*lines, f"{total:8.1f} s       in all"])


_running: ContextVar[Stopwatch | None] = ContextVar("stopwatch", default=None)


@contextmanager
def stopwatch() -> Iterator[Stopwatch]:
    """Time the phases that this thread goes through."""
    token = _running.set(watch := Stopwatch())
    try:
        yield watch
    finally:
        _running.reset(token)


@contextmanager
def phase(name: str) -> Iterator[None]:
    """Marks a block, or decorates a function. It does nothing unless a stopwatch is running."""
    watch = _running.get()
    outer = watch.switch(name) if watch else REST
    try:
        yield
    finally:
        if watch:
            watch.switch(outer)
