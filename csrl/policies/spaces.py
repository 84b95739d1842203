"""What a model keeps of an environment: its readings with their prices, and its actions."""

from collections import Counter
from typing import Any

from msgspec import Struct

from csrl.policies.schema import Amount


class Reading(Struct, frozen=True, omit_defaults=True):
    """One number in an observation."""

    name: str
    path: tuple[int | str, ...]
    """The indices and keys that lead to it."""
    price: Amount = 0.0
    needs: tuple[str, ...] = ()
    """The fees that are paid with it."""
    label: str = ""

    def of(self, observation: Any) -> Any:
        for step in self.path:
            observation = observation[step]
        return observation


class Spaces(Struct, frozen=True):
    names: tuple[str, ...]
    """The names of all the numbers in an observation, in order."""
    readings: tuple[Reading, ...]
    """The readings that a policy may use."""
    fees: dict[str, Amount]
    actions: tuple[int | tuple[int, ...], ...]
    masked: bool = False
    """The environment says which actions are allowed."""

    def __post_init__(self) -> None:
        for reading in self.readings:
            if not self.fees.keys() >= set(reading.needs):
                raise ValueError(f"{reading.name} needs a fee that has no price")

    @property
    def prices(self) -> dict[str, float]:
        return {reading.name: reading.price for reading in self.readings} | self.fees

    @property
    def titles(self) -> dict[str, str]:
        """What each reading is shown as: its label, unless another reading is shown so too."""
        taken = Counter([*self.names, *(reading.label for reading in self.readings)])
        return {
            r.name: r.label if r.label and taken[r.label] == 1 else r.name for r in self.readings
        }

    @property
    def paid_with(self) -> dict[str, list[str]]:
        """For each key that a test may use, itself and the fees that it needs."""
        return {fee: [fee] for fee in self.fees} | {
            r.name: [r.name, *r.needs] for r in self.readings
        }

    def keys(self, reading: Reading) -> list[str]:
        """All that must be paid for to take a reading."""
        return [*([reading.name] if reading.price else []), *reading.needs]


def action_text(action: int | tuple[int, ...]) -> str:
    """As a Prolog term. An action of several parts is an atom, such as '(0, 2)'."""
    return str(action) if isinstance(action, int) else f"'{action}'"
