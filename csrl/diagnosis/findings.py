"""What a diagnosis finds. Each finding says what to try."""

from msgspec import Struct

SHOWN = 3
"""The most findings of each kind."""


class Move(Struct):
    state: str
    action: str


class Loop(Struct):
    share: float
    """The share of all episodes that end in this loop."""
    moves: list[Move]
    advice: str


class Mistake(Struct):
    state: str
    action: str
    better: str
    loss: float
    """The net return that this decision loses."""
    margin: float
    """Half the width of its 95% interval."""
    times: float
    """How often an episode makes this mistake, in any state with the same free test answers."""
    advice: str


class Confusion(Struct):
    """Two moves that are each right, although no test tells their states apart.

    Where they are `of_one_state`, the first is right and the second is wrong.
    """

    moves: tuple[Move, Move]
    loss: float
    """What any rule must lose in one of the two."""
    advice: str
    of_one_state: bool = False


class Diagnosis(Struct):
    episodes: int
    endings: dict[str, float | None]
    """Each ending's share. In a domain with no wins, `won` and `lost` are None: see `ended`."""
    loops: list[Loop]
    mistakes: list[Mistake]
    confusions: list[Confusion]
    notes: list[str]
