"""The language bias: which tests can be asked, given the variables in scope."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from copy import copy
from dataclasses import dataclass, replace
from functools import cache
from itertools import combinations, count, islice, product

from msgspec import Struct, structs

from csrl.common.errors import CsrlError, did_you_mean
from csrl.logic.labels import label_of
from csrl.logic.literals import NUMBER, Body, Literal, conjunction, equality, once, variables
from csrl.logic.terms import ACTION, STATE, Term, Variable, unify

MAX_CANDIDATES = 10_000

Scope = tuple[Variable, ...]


class Slot(Struct, array_like=True, frozen=True):
    """A +type or -type place of a mode."""

    direction: str
    type: str
    conjunct: int


class Teaching(Struct, frozen=True):
    gives_action: bool
    """Otherwise it is given each action, and may approve of several."""
    is_priced: bool
    """Only then may a policy ask it."""


class Mode(Struct, frozen=True):
    """A declared test or root goal. In its terms, the slots are the variables _1, _2, ..."""

    kind: str
    goal: Term
    label: Term
    places: tuple[Slot, ...]
    cost: float
    uses: tuple[str, ...]
    level: int
    name: str
    location: str
    detail: int = 0
    """The least detail that a simplified state must keep for this test to be right."""
    teaching: Teaching | None = None
    """Set for a teacher, which runs as a test of the state and the action."""

    @property
    def gives_number(self) -> bool:
        """Its goal ends in a -number place."""
        is_last = bool(self.places) and self.goal.arguments[-1].text == f"_{len(self.places)}"
        return is_last and (self.places[-1].direction, self.places[-1].type) == ("out", NUMBER)


class Shape(Struct, frozen=True):
    goal: Term
    types: tuple[str, ...]
    location: str
    units: float = 0.0
    """What taking such an action costs, if it is the use of a sensor."""


class Declarations(Struct):
    modes: list[Mode]
    shapes: list[Shape]
    prices: list[tuple[str, float]]


@dataclass(frozen=True)
class Candidate:
    """A test on offer, or several that are linked by their variables."""

    literals: Body
    new: Scope = ()
    """The variables that it introduces."""
    mode: Mode | None = None
    """The mode of its last declared test. None for an action's shape, or an equality."""
    local: Scope = ()
    """Variables of its own that no further test may use."""

    @property
    def test(self) -> Literal:
        return conjunction(self.literals)

    @property
    def paid(self) -> bool:
        return any(literal.units > 0 for literal in self.literals)

    @property
    def family(self) -> tuple[str, Scope]:
        """A key that all the thresholds on one reading share."""
        goal = self.test.goal
        name = self.mode.name if self.mode else goal.text if self.is_shape else goal.frame[1]
        return name, variables(self.literals)

    @property
    def is_shape(self) -> bool:
        return self.literals[0].shape is not None


class Bias:
    def __init__(self, declared: Declarations) -> None:
        self.declared = declared = _with_distinct_labels(declared)
        self.prices = dict(declared.prices)
        self.modes = [mode for mode in declared.modes if mode.kind == "test" and not mode.teaching]
        teachers = (Candidate((self.literal(m),), (), m) for m in declared.modes if m.teaching)
        self.teachers = sorted(teachers, key=lambda each: each.test.units)
        """The cheapest first. They are no `candidates`, since a call may cost real money."""
        self._paid_goals = {mode.goal for mode in self.modes if mode.cost or mode.uses}
        self.shapes: list[Candidate] = []
        self.roots: list[Literal] = []
        self.scope: Scope = (ACTION,)
        for shape in declared.shapes:
            self._add_shape(shape)
        for mode in declared.modes:
            if mode.kind == "root":
                self._add_root(mode)
        self._check_types()
        self._check_size()

    @property
    def levels(self) -> list[int]:
        asked = (each.test.level or 0 for each in self.priced_teachers)
        return sorted({0, *asked, *(mode.level for mode in self.modes)})

    @property
    def priced_teachers(self) -> list[Candidate]:
        priced = [m for m in self.declared.modes if m.teaching and m.teaching.is_priced]
        return [each for each in self.teachers if each.mode in priced]

    @property
    def detail(self) -> int:
        return max((mode.detail for mode in self.modes), default=0)

    def up_to(self, detail: int) -> "Bias":
        """Without the tests that need more detail."""
        fewer = copy(self)
        fewer.modes = [mode for mode in self.modes if mode.detail <= detail]
        return fewer

    def cheaper_than(self, units: float) -> "Bias":
        fewer = copy(self)
        fewer.modes = [mode for mode in self.modes if self.literal(mode).units < units]
        fewer.teachers = [each for each in self.teachers if each.test.units < units]
        return fewer

    def candidates(self, scope: Scope) -> list[Candidate]:
        """Every test on offer. Past the limit, the newest variables are left out of reach."""
        usable = scope
        while True:
            found = list(islice(self._offers(usable, scope), MAX_CANDIDATES + 1))
            if len(found) <= MAX_CANDIDATES:
                return found
            usable = usable[:-1]

    def instances(self, mode: Mode, usable: Scope, taken: Scope) -> Iterator[Candidate]:
        """Each way to give a mode its inputs from `usable`, with new variables for its outputs."""

        def extend(chosen: Scope, new: Scope) -> Iterator[Candidate]:
            if len(chosen) == len(mode.places):
                yield Candidate((self.literal(mode, chosen),), new, mode)
                return
            slot = mode.places[len(chosen)]
            if slot.direction == "out":
                fresh = fresh_variable([*taken, *new], slot.type)
                yield from extend((*chosen, fresh), (*new, fresh))
                return
            before = zip(chosen, mode.places, strict=False)
            earlier = [v for v, place in before if v in new and place.conjunct < slot.conjunct]
            for variable in [*usable, *dict.fromkeys(earlier)]:
                if variable.type == slot.type:
                    yield from extend((*chosen, variable), new)

        return extend((), ())

    def linked(self, candidate: Candidate, scope: Scope) -> Iterator[Candidate]:
        """The candidate, and each way to ask whether its outputs are variables in scope."""
        unused = [v for v in scope if v.type and v not in candidate.test.goal.variables]
        options = ([new, *(v for v in unused if v.type == new.type)] for new in candidate.new)
        for chosen in (chosen for chosen in product(*options) if len(set(chosen)) == len(chosen)):
            links = {new: v for new, v in zip(candidate.new, chosen, strict=True) if new != v}
            if candidate.mode and candidate.mode.goal in self._paid_goals:
                # With its outputs left open, one call of its own mode serves every action.
                checks = (equality(new, variable) for new, variable in links.items())
                yield replace(candidate, literals=(*candidate.literals, *checks))
            else:
                literals = tuple(literal.substitute(links) for literal in candidate.literals)
                new = tuple(new for new in candidate.new if new not in links)
                yield Candidate(literals, new, candidate.mode)

    def finds_for_free(self, test: Literal, unbound: Iterable[Variable]) -> bool:
        """True if a mode of a free test has these variables in its - places."""
        for mode in self.modes:
            slots = unify(mode.goal, test.goal, {}) or {}
            if mode.goal.substitute(slots) == test.goal and mode.goal not in self._paid_goals:
                places = zip(_slot_variables(len(mode.places)), mode.places, strict=True)
                inputs = [slots[slot] for slot, place in places if place.direction == "in"]
                if not {*inputs, *mode.goal.variables}.intersection(unbound):
                    return True
        return False

    def _offers(self, usable: Scope, taken: Scope) -> Iterator[Candidate]:
        for mode in self.modes:
            yield from self.instances(mode, usable, taken)
        if len(self.shapes) > 1 or (self.shapes and not self.shapes[0].new):
            yield from (Candidate(shape.literals) for shape in self.shapes)
        for one, other in combinations(usable, 2):
            if one.type and one.type == other.type:
                yield Candidate((equality(one, other),))

    def literal(self, mode: Mode, arguments: Sequence[Variable] = ()) -> Literal:
        keys = tuple((key, self.prices[key]) for key in mode.uses)
        level = mode.level if mode.kind == "test" else None
        slots = dict(zip(_slot_variables(len(arguments)), arguments, strict=True))
        literal = Literal(mode.goal, mode.label, mode.cost, keys, level, (), mode.gives_number)
        if mode.teaching:
            gives_action = mode.teaching.gives_action
            return structs.replace(literal, teaches=True, gives_action=gives_action)
        return literal.substitute(slots)

    def instance(self, mode: Mode, goal: Term) -> Literal:
        """The literal for a goal that fits the mode."""
        slots = dict(_matches(mode.goal, goal))
        return structs.replace(self.literal(mode), goal=goal, label=mode.label.substitute(slots))

    def _add_shape(self, shape: Shape) -> None:
        new: Scope = ()
        for type_ in shape.types:
            new += (fresh_variable([*self.scope, *new], type_),)
        goal = shape.goal.substitute(dict(zip(_slot_variables(len(new)), new, strict=True)))
        self.shapes.append(Candidate((Literal(goal, goal),), new))
        if new:
            self.roots.append(Literal(goal, goal))
            self.scope += new

    def _add_root(self, mode: Mode) -> None:
        self._check_supplied(mode, {variable.type for variable in self.scope})
        usable = self.scope
        for position, _ in enumerate(list(self.instances(mode, usable, usable))):
            root = next(islice(self.instances(mode, usable, self.scope), position, None))
            self.roots.append(once(root.literals))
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
                f"{mode.location}: {mode.kind} {mode.name} takes +{type_}, but no action, root "
                f"goal or -{type_} place supplies one." + did_you_mean(type_, [*supplied, "state"])
            )

    def _check_size(self) -> None:
        for excess in islice(self._offers(self.scope, self.scope), MAX_CANDIDATES, None):
            location = (excess.mode or self.declared.modes[-1]).location
            raise CsrlError(
                f"{location}: the bias offers more candidate tests than the limit of "
                f"{MAX_CANDIDATES:,}. Declare fewer tests, constants or + places."
            )


def fresh_variable(taken: Iterable[Variable], type: str) -> Variable:
    """Named for its type: Block, and then Block2."""
    used = {STATE.text, ACTION.text, *[variable.text for variable in taken]}
    return next(each for n in count(1) if (each := _numbered(type, n)).text not in used)


@cache
def _numbered(type: str, number: int) -> Variable:
    stem = "".join(word[:1].upper() + word[1:] for word in type.split("_"))
    stem = stem if stem.isidentifier() and stem[0].isupper() else "Value"
    return Variable(f"{stem}{number}" if number > 1 else stem, type)


def _with_distinct_labels(declared: Declarations) -> Declarations:
    """Where near(State) and near(State,Action) would both read `near`, the action is shown."""
    goals = Counter(label for label, _ in {(mode.label, mode.goal) for mode in declared.modes})
    modes = [
        structs.replace(mode, label=label_of(mode.goal, [STATE])) if goals[mode.label] > 1 else mode
        for mode in declared.modes
    ]
    return structs.replace(declared, modes=modes)


def _matches(pattern: Term, term: Term) -> Iterator[tuple[Variable, Term]]:
    """What stands in the term for each variable of the pattern."""
    if isinstance(pattern, Variable):
        yield pattern, term
    for pair in zip(pattern.arguments, term.arguments, strict=False):
        yield from _matches(*pair)


def _slot_variables(slots: int) -> list[Variable]:
    return [Variable(f"_{number}") for number in range(1, slots + 1)]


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
