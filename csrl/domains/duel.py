"""A game between a person and a policy."""

from collections.abc import Callable
from typing import Any

from msgspec import convert

from csrl.policies.explanation import Explanation


class Duel:
    def __init__(self, call: Callable[..., Any], seed: int) -> None:
        """`call` makes the requests of prolog/runtime/stepping.pl, with the policy in force."""
        self._call = call
        self.agent_moves, self.drawing, self._state, self.actions = self._call("duel_open", seed)
        self.won = False
        """Whether the side that has just moved has won."""

    def agent_choice(self) -> Explanation:
        return convert(self._call("duel_choice", self._state), Explanation)

    def move(self, action: str) -> None:
        reply = self._call("duel_move", self._state, action)
        self.won, self.drawing, self._state, self.actions = reply
        self.agent_moves = not self.agent_moves
