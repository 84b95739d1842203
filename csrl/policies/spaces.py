"""What a model keeps of an environment: its readings with their prices, and its actions."""

from collections import Counter
from collections.abc import Callable
from typing import Any

from msgspec import UNSET, Struct, UnsetType
from msgspec.structs import replace

from csrl.logic.values import atom, numeral, operand, unquote
from csrl.policies.memory import Sensors
from csrl.policies.schema import Amount

Action = int | tuple[int | float, ...] | str
"""Text names a remembered reading, to take which is an action of the rules."""
MOST_COUNTED = 8
"""With more actions, the memory does not count how often each was taken since a reading."""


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


class Grid(Struct, frozen=True):
    """How a Box of actions was made discrete, and the array that its environment takes."""

    levels: int
    dtype: str
    shape: tuple[int, ...]


class Spaces(Struct, frozen=True):
    names: tuple[str, ...]
    """The names of all the numbers in an observation, in order."""
    readings: tuple[Reading, ...]
    """The readings that a policy may use."""
    fees: dict[str, Amount]
    actions: tuple[Action, ...]
    masked: bool = False
    """The environment says which actions are allowed."""
    action_names: tuple[str, ...] | UnsetType = UNSET
    grid: Grid | UnsetType = UNSET
    remembers: bool | UnsetType = UNSET
    """The priced readings are sensors, whose values are kept."""
    cap: Amount | UnsetType = UNSET
    """The most that they may cost in one episode."""

    def __post_init__(self) -> None:
        for reading in self.readings:
            if not self.fees.keys() >= set(reading.needs):
                raise ValueError(f"{reading.name} needs a fee that has no price")
        if self.action_names and len(self.action_names) != sum(
            not isinstance(each, str) for each in self.actions
        ):
            raise ValueError("the actions and their names differ in number")

    @property
    def action_terms(self) -> dict[Action, str]:
        """Each action as rules and Prolog write it."""
        named = dict(zip(self.actions, map(operand, self.action_names or ()), strict=False))
        return {action: named.get(action) or self._unnamed(action) for action in self.actions}

    @property
    def episode_budget(self) -> float | None:
        return None if self.cap is UNSET else self.cap

    @property
    def remembered(self) -> list[Reading]:
        return [each for each in self.readings if self.remembers and self.keys(each)]

    def sensors(self) -> Any:
        """The `Sensors` of memory.py."""
        own, prices, actions = self.remembered, self.prices, len(self.actions)
        fees = [{key: prices[key] for key in self.keys(each)} for each in own]
        counted = actions * (actions <= MOST_COUNTED)
        return Sensors([each.path for each in own], fees, counted, self.episode_budget)

    def for_rules(self) -> "Spaces":
        """What rules see. With a memory, an observation is a pair, and all in it is free."""
        if not self.remembers:
            return self
        sensors, titles = self.remembered, self.titles
        readings = [replace(r, path=(0, *r.path)) for r in self.readings if r not in sensors]
        for place, each in enumerate(sensors):
            title, terms = titles[each.name], list(self.action_terms.values())
            readings.append(Reading(each.name, (1, 0, place), label=each.label))
            readings.append(Reading(f"steps since {title}", (1, 1, place)))
            for action, term in enumerate(terms[: self.sensors().actions]):
                name = unquote(term) if self.action_names else f"action {unquote(term)}"
                readings.append(Reading(f"times {name} since {title}", (1, 2, place, action)))
        readings += [Reading("units left", (1, 3))] * (self.cap is not UNSET)
        return replace(
            self,
            names=tuple(each.name for each in readings),
            readings=tuple(readings),
            fees={},
            actions=(*self.actions, *(each.name for each in sensors)),
            remembers=UNSET,
        )

    def action_finder(self) -> Callable[[str], Action | None]:
        """A function from a term to its action, however Prolog has quoted or bracketed it."""
        actions = {_bare(term): action for action, term in self.action_terms.items()}
        return lambda term: actions.get(_bare(term))

    def _unnamed(self, action: Action) -> str:
        """An action of several parts is an atom, such as '(0, 2)'."""
        if isinstance(action, int | str):
            return f"sense({atom(action)})" if isinstance(action, str) else str(action)
        return numeral(action[0]) if self.grid and len(action) == 1 else f"'{action}'"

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


def _bare(term: str) -> str:
    term = term.strip()
    return unquote(term[1:-1] if term.startswith("(") else term)
