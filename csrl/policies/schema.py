"""What a model keeps of a table: its columns, prices and penalties, and totals over its cases."""

import re
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from datetime import datetime, timedelta
from functools import cached_property
from typing import Annotated

from msgspec import UNSET, Meta, Struct, UnsetType

Amount = Annotated[float, Meta(ge=0)]
Keys = tuple[tuple[str, float], ...]

LIKE_SYNTAX = re.compile(
    r'["\[\]<>≤+;·\N{MULTIPLICATION SIGN}]'
    r"|(^| )(-|and|if|is|not|otherwise|score \d+|the value of)( |$)"
)


def shown(name: str) -> str:
    """A name as a rule prints it: in quotes, if it could be taken for part of the rule."""
    # A page would show no difference between one space and two, or for a control character.
    seen = "".join(
        each if each.isprintable() and name[at : at + 2] != "  " else f"<{ord(each):x}>"
        for at, each in enumerate(name)
    )
    return '"' + seen.replace('"', '""') + '"' if LIKE_SYNTAX.search(seen) else seen


def digits(number: float) -> str:
    """A number with all its digits, so that two numbers never print alike."""
    return repr(float(number)).removesuffix(".0")


class Column(Struct, frozen=True, omit_defaults=True):
    name: str
    price: Amount
    needs: tuple[str, ...] = ()
    """The fees that are paid with it."""
    label: str = ""
    categories: tuple[str, ...] | None = None
    """None for a column of numbers. A case holds its category's place in this list."""
    typical: float = 0.0
    """What a blank counts as: the median, or the commonest category, of the cases with a value."""
    flags: bool = False
    """Its numbers are 0 and 1, which may also be given as false and true."""
    date: str = ""
    """For dates, the form that they had in training. A case holds the days since 1970 began."""
    decimal: str = "."
    thousands: str = ""
    """The marks that its numbers had in training, which settle what 2.235 means."""
    query: str = ""
    """For examples in Prolog, the goal about State that fills it. A number is its Value_."""

    @property
    def title(self) -> str:
        return self.label or self.name

    def spell(self, value: float) -> str:
        if self.categories:
            return self.categories[int(value)]
        if self.date:
            with suppress(OverflowError):
                moment = datetime(1970, 1, 1) + timedelta(days=value)
                return moment.isoformat().removesuffix("T00:00:00")
        return digits(value)


class Roles(Struct, frozen=True, omit_defaults=True):
    """The columns that say how a case counts. None of them gives a test."""

    group: str = ""
    time: str = ""
    weight: str = ""
    penalties: tuple[tuple[int, int, str], ...] = ()
    """A class, an answer, and the column that holds their penalty."""

    @property
    def by_column(self) -> dict[str, str]:
        own = {self.group: "group", self.time: "time", self.weight: "weight"}
        own |= {name: "penalty" for _, _, name in self.penalties}
        return {name: role for name, role in own.items() if name}


class Schema(Struct, frozen=True, dict=True):
    target: str
    columns: tuple[Column, ...]
    """The columns that have a price."""
    fees: dict[str, Amount]
    classes: tuple[str, ...]
    answers: tuple[str, ...]
    """The classes, and then any answers that are no class."""
    penalties: tuple[tuple[Amount, ...], ...]
    """By class and answer. One that a column holds is its mean over the cases of the class."""
    positive: int | None = None
    """The class whose detection is the sensitivity."""
    rows_digest: str = ""
    """Recognises the training rows in any order or spelling."""
    left_out: tuple[str, ...] | UnsetType = UNSET
    """The columns that identify a case. Nothing else is kept of them."""
    roles: Roles | UnsetType = UNSET
    sensitivity: float | UnsetType = UNSET
    """The share of the positive class that the protocol was asked to find."""
    of_examples: bool | UnsetType = UNSET
    """The cases are examples in Prolog, and each column has a query."""

    def __post_init__(self) -> None:
        if [len(row) for row in self.penalties] != [len(self.answers)] * len(self.classes):
            raise ValueError("there must be a penalty for each class and answer")
        cells = [(self.positive or 0, 0, ""), *self.own_roles.penalties]
        if not all(0 <= c < len(self.classes) and 0 <= a < len(self.answers) for c, a, _ in cells):
            raise ValueError("the positive class, or a penalty's class or answer, is unknown")
        for column in self.columns:
            if not self.fees.keys() >= set(column.needs):
                raise ValueError(f"{column.name} needs a fee that has no price")
            if column.categories and not 0 <= column.typical < len(column.categories):
                raise ValueError(f"the typical value of {column.name} is not a category")

    @property
    def own_roles(self) -> Roles:
        return self.roles or Roles()

    @cached_property
    def places(self) -> dict[str, int]:
        return {column.name: place for place, column in enumerate(self.columns)}

    def title(self, place: int) -> str:
        """A column as a rule prints it. One that shares its label shows its name too."""
        column = self.columns[place]
        if column.query:
            return column.name
        return shown(column.title) + f" [{shown(column.name)}]" * (self._titles[column.title] > 1)

    @cached_property
    def _titles(self) -> Counter[str]:
        return Counter(column.title for column in self.columns)

    def keys(self, places: Iterable[int]) -> Keys:
        """All that must be paid for to read these columns."""
        keys: dict[str, float] = {}
        for column in (self.columns[place] for place in places):
            keys |= {fee: self.fees[fee] for fee in column.needs} | {column.name: column.price}
        return tuple(keys.items())


class Tradeoff(Struct, frozen=True):
    """The cross-validated figures of the protocol that is learned for some sensitivity."""

    asked: float
    sensitivity: float | None
    specificity: float | None
    tests: float
    cost_per_case: float


class Estimate(Struct, frozen=True):
    """Means over cases, each of which was scored once."""

    cases: int
    cost_per_case: float
    margin: float
    """Half the width of its 95% interval."""
    units: float
    """The bill at the list's prices. `tests` is this times the model's cost."""
    tests: float
    mistakes: float
    accuracy: float
    constant_answer: str
    """The best answer to give with no test."""
    constant_cost: float
    positive: str | UnsetType = UNSET
    sensitivity: float | UnsetType | None = UNSET
    sensitivity_interval: tuple[float, float] | UnsetType = UNSET
    specificity: float | UnsetType | None = UNSET
    """Of the cases of the other classes, the share that get one of those as their answer."""
    specificity_interval: tuple[float, float] | UnsetType = UNSET
    tradeoffs: list[Tradeoff] | UnsetType = UNSET


class Flow(Struct, frozen=True):
    """How the training cases went through one rule."""

    reached: list[int]
    """How many came to each condition, and last to the answer."""
    paid: list[float]
    """What they paid at each condition, in all."""
    outcomes: list[int]
    """Of those that got the answer, how many were of each class."""
    right: int | UnsetType = UNSET
    """How many of them it was right for."""
