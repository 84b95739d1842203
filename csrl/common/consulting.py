"""The calls of teachers. In training they are counted and capped, and none is made twice."""

from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from hashlib import blake2b
from math import inf
from threading import Lock
from typing import Any, TypeVar

from csrl.common.errors import OutOfCallsError

Answer = TypeVar("Answer")


class Consultations:
    def __init__(self, most: int | None = None) -> None:
        self.most, self.calls, self.units = most, Counter[str](), 0.0
        self._answers: dict[bytes, Any] = {}
        self._counting = Lock()
        self._turns = [Lock() for _ in range(256)]
        """Threads that ask about one state take turns, so that only the first makes the call."""

    def ask(self, name: str, units: float, state: bytes, call: Callable[[], Answer]) -> Answer:
        key = blake2b(name.encode() + b"\0" + state, digest_size=16).digest()
        with self._turns[key[0]]:
            if key not in self._answers:
                with self._counting:
                    if self.calls.total() == self.most:
                        raise OutOfCallsError(f"the {self.most:,} calls of teachers are used up.")
                    self.calls[name] += 1
                    self.units += units
                self._answers[key] = call()
        return self._answers[key]


_current: ContextVar[Consultations | None] = ContextVar("consultations", default=None)


@contextmanager
def consulting(most: int | None) -> Iterator[Consultations]:
    """Within this block, and the threads that copy its context, `consult` remembers."""
    token = _current.set(own := Consultations(most))
    try:
        yield own
    finally:
        _current.reset(token)


def units_consulted() -> float:
    """What the calls that were really made in this training would cost."""
    return own.units if (own := _current.get()) else 0.0


def calls_made(name: str) -> int | None:
    """None outside training."""
    return own.calls[name] if (own := _current.get()) else None


def calls_left() -> float:
    own = _current.get()
    return own.most - own.calls.total() if own and own.most is not None else inf


def consult(name: str, units: float, state: bytes, call: Callable[[], Answer]) -> Answer:
    """Outside training every call is made, so that the bill counts real calls."""
    own = _current.get()
    return own.ask(name, units, state, call) if own else call()
