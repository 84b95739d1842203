"""A game between a person and a policy."""

from msgspec import Struct, convert

from csrl.domains.domain import FullSimulator
from csrl.policies.explanation import Explanation
from csrl.policies.model import Policy


class Position(Struct):
    state: str
    drawing: str
    actions: list[str]
    agent_starts: bool = False
    won: bool = False
    """By the side that has just moved."""


class Duel:
    def __init__(self, simulator: FullSimulator, policy: Policy, seed: int) -> None:
        simulator.use(policy)
        self._call = simulator.call
        self.position = convert(self._call("duel_open", seed), Position)

    def agent_moves(self) -> Explanation:
        reply = self._call("duel_agent", self.position.state)
        self.position = convert(reply, Position)
        return convert(reply["explanation"], Explanation)

    def person_moves(self, action: str) -> None:
        self.position = convert(self._call("duel_person", self.position.state, action), Position)
