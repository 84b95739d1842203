"""Several simulators of one domain, to use every core."""

import os
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from queue import LifoQueue
from typing import Any, Self, TypeVar

from csrl.worlds.protocol import Simulator

Item = TypeVar("Item")
Result = TypeVar("Result")


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def pieces(count: int) -> list[range]:
    """Split range(count) into pieces, in the same way for any number of cores."""
    size = min(max(-(-count // 4), 20), 500)
    return [range(start, min(start + size, count)) for start in range(0, count, size)]


class WorkerPool:
    """Each piece of work carries its own seed, so results do not depend on the pool's size."""

    def __init__(self, simulator: Simulator, jobs: int | None = 1) -> None:
        self.simulator = simulator
        self.size = jobs or cores()
        self._members = [*(simulator.clone() for _ in range(self.size - 1)), simulator]
        self._idle: LifoQueue[Simulator] = LifoQueue()
        for member in self._members:
            self._idle.put(member)
        self._threads = ThreadPoolExecutor(self.size)
        self.in_threads: Callable[..., Iterator[Any]] = self._threads.map if self.size > 1 else map
        """A `map` for work that needs no simulator."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, failure: type[BaseException] | None, *_: object) -> None:
        self._threads.shutdown(wait=False, cancel_futures=True)
        # A closed simulator restarts if its work goes on, so close them until all are idle.
        while failure and self._idle.qsize() < self.size:
            for member in self._members:
                member.close()
            time.sleep(0.01)
        for member in self._members[:-1]:
            member.close()

    def map(
        self, work: Callable[[Simulator, Item], Result], items: Iterable[Item]
    ) -> Iterator[Result]:
        """Do the work on each item with whichever simulator is free. Results come in order."""

        context = copy_context()  # which holds what teachers have answered

        def do(item: Item) -> Result:
            member = self._idle.get()
            try:
                return context.copy().run(work, member, item)
            finally:
                self._idle.put(member)

        return self.in_threads(do, items)
