"""Several engines for one domain, to use every core."""

import os
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from queue import LifoQueue
from typing import Self, TypeVar

from csrl.domain import Domain

Item = TypeVar("Item")
Result = TypeVar("Result")


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class Crew:
    """Each piece of work carries its own seed, so results do not depend on the crew's size."""

    def __init__(self, domain: Domain, jobs: int | None = 1) -> None:
        self.domain = domain
        self.size = jobs or cores()
        self._members = [*(domain.twin() for _ in range(self.size - 1)), domain]
        self._idle: LifoQueue[Domain] = LifoQueue()
        for member in self._members:
            self._idle.put(member)
        self.threads = ThreadPoolExecutor(self.size)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, failure: type[BaseException] | None, *_: object) -> None:
        self.threads.shutdown(wait=False, cancel_futures=True)
        # Work that is under way would start its engine again, so keep at it until all has stopped.
        while failure and self._idle.qsize() < self.size:
            for member in self._members:
                member.close()
            time.sleep(0.01)
        for member in self._members[:-1]:
            member.close()

    def map(
        self, work: Callable[[Domain, Item], Result], items: Iterable[Item]
    ) -> Iterator[Result]:
        """Do the work on each item with whichever engine is free. Results come in order."""

        def do(item: Item) -> Result:
            member = self._idle.get()
            try:
                return work(member, item)
            finally:
                self._idle.put(member)

        return self.threads.map(do, items)
