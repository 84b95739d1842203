"""The language bias: which tests can be asked, given the variables in scope."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations, count, islice

from msgspec import Struct

from csrl.errors import CsrlError, did_you_mean
from csrl.policies.literal import ACTION, Literal, rename

MAX_CANDIDATES = 10_000


class Slot(Struct, array_like=True, frozen=True):
    """A +type or -type place of a mode."""

    direction: str
    type: str
    conjunct: int


class Mode(Struct, frozen=True):
    """A declared test or root goal. In its texts, the slots are _1, _2, ..."""

    kind: str
    goal: str
    label: str
    places: tuple[Slot, ...]
    cost: float
    uses: tuple[str, ...]
    level: int
    name: str
    place: str


class Shape(Struct, frozen=True):
    goal: str
    types: tuple[str, ...]
    place: str


class Declarations(Struct):
    modes: list[Mode]
    shapes: list[Shape]
    prices: list[tuple[str, float]]


@dataclass(frozen=True)
class Variable:
    name: str
    type: str


Scope = tuple[Variable, ...]


@dataclass(frozen=True)
class Candidate:
    test: Literal
    new: Scope = ()
    """The variables that it introduces."""
    mode: Mode | None = None
    arguments: Scope = ()
    """The variable in each of the mode's slots."""


class Bias:
    def __init__(self, declared: Declarations) -> None:
        self.declared = declared
        self.prices = dict(declared.prices)
        self.modes = [mode for mode in declared.modes if mode.kind == "test"]
        self.shapes: list[Candidate] = []
        self.roots: list[Literal] = []
        self.scope: Scope = (Variable(ACTION, "action"),)
        for shape in declared.shapes:
            self._add_shape(shape)
        for mode in declared.modes:
            if mode.kind == "root":
                self._add_root(mode)
        self._check_types()
        self._check_size()

    @property
    def levels(self) -> list[int]:
        return sorted({0, *(mode.level for mode in self.modes)})

    def candidates(self, scope: Scope) -> list[Candidate]:
        """Every test on offer. Past the limit, the newest variables are left out of reach."""
        usable = scope
        while True:
            found = list(islice(self._offers(usable, scope), MAX_CANDIDATES + 1))
            if len(found) <= MAX_CANDIDATES:
                return found
            usable = usable[:-1]

    def instances(
        self, mode: Mode, usable: Scope, taken: Scope, fill: Scope = ()
    ) -> Iterator[Candidate]:
        """Each way to give a mode its variables. An output may also be one of `fill`."""

        def extend(chosen: Scope, new: Scope) -> Iterator[Candidate]:
            if len(chosen) == len(mode.places):
                yield Candidate(self._literal(mode, chosen), new, mode, chosen)
                return
            slot = mode.places[len(chosen)]
            if slot.direction == "out":
                fresh = Variable(fresh_name([*taken, *new]), slot.type)
                yield from extend((*chosen, fresh), (*new, fresh))
                options = [variable for variable in fill if variable not in chosen]
            else:
                before = zip(chosen, mode.places, strict=False)
                earlier = [v for v, place in before if v in new and place.conjunct < slot.conjunct]
                options = [*usable, *dict.fromkeys(earlier)]
            for variable in options:
                if variable.type == slot.type:
                    yield from extend((*chosen, variable), new)

        return extend((), ())

    def _offers(self, usable: Scope, taken: Scope) -> Iterator[Candidate]:
        for mode in self.modes:
            yield from self.instances(mode, usable, taken)
        if len(self.shapes) > 1 or (self.shapes and not self.shapes[0].new):
            yield from (Candidate(shape.test) for shape in self.shapes)
        for one, other in combinations(usable, 2):
            if one.type and one.type == other.type:
                equal = f"{one.name}={other.name}"
                yield Candidate(Literal(equal, equal, level=0), arguments=(one, other))

    def _literal(self, mode: Mode, arguments: Sequence[Variable]) -> Literal:
        names = _slot_names(arguments)
        keys = tuple((key, self.prices[key]) for key in mode.uses)
        goal, label = rename(mode.goal, names), rename(mode.label, names)
        return Literal(goal, label, mode.cost, keys, mode.level)

    def _add_shape(self, shape: Shape) -> None:
        new: Scope = ()
        for type_ in shape.types:
            new += (Variable(fresh_name([*self.scope, *new], "XYZUVW"), type_),)
        goal = rename(shape.goal, _slot_names(new))
        self.shapes.append(Candidate(Literal(goal, goal, level=0), new))
        if new:
            self.roots.append(Literal(goal, goal))
            self.scope += new

    def _add_root(self, mode: Mode) -> None:
        self._check_supplied(mode, {variable.type for variable in self.scope})
        usable = self.scope
        for position, _ in enumerate(list(self.instances(mode, usable, usable))):
            root = next(islice(self.instances(mode, usable, self.scope), position, None))
            self.roots.append(Literal(f"once({root.test.goal})", root.test.label))
            self.scope += root.new

    def _check_types(self) -> None:
        supplied = {variable.type for variable in self.scope}
        while more := {
            slot.type for mode in self.modes if not _missing(mode, supplied) for slot in mode.places
        }.difference(supplied):
            supplied |= more
        for mode in self.modes:
            self._check_supplied(mode, supplied)

    @staticmethod
    def _check_supplied(mode: Mode, supplied: set[str]) -> None:
        for type_ in _missing(mode, supplied):
            raise CsrlError(
                f"{mode.place}: {mode.kind} {mode.name} takes +{type_}, but no action, root goal "
                f"or -{type_} place supplies one." + did_you_mean(type_, [*supplied, "state"])
            )

    def _check_size(self) -> None:
        for excess in islice(self._offers(self.scope, self.scope), MAX_CANDIDATES, None):
            place = (excess.mode or self.declared.modes[-1]).place
            raise CsrlError(
                f"{place}: the bias offers more candidate tests than the limit of "
                f"{MAX_CANDIDATES:,}. Declare fewer tests, constants or + places."
            )


def fresh_name(taken: Iterable[Variable], letters: str = "ABCDEFGHIJKLMNOPQRST") -> str:
    used = {variable.name for variable in taken}
    names = (f"{letter}{round_ or ''}" for round_ in count() for letter in letters)
    return next(name for name in names if name not in used)


def _slot_names(arguments: Sequence[Variable]) -> dict[str, str]:
    return {f"_{number}": variable.name for number, variable in enumerate(arguments, 1)}


def _missing(mode: Mode, supplied: set[str]) -> list[str]:
    """The types of a mode's inputs that neither the scope nor its own earlier conjuncts give."""
    outputs = [slot for slot in mode.places if slot.direction == "out"]
    return [
        slot.type
        for slot in mode.places
        if slot.direction == "in"
        and slot.type not in supplied
        and not any(out.type == slot.type and out.conjunct < slot.conjunct for out in outputs)
    ]
