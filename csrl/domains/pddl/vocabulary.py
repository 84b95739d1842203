"""The Prolog names of a domain's predicates and actions, and the tests that they give."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain, product
from typing import NamedTuple

from csrl.domains.pddl.moves import movements
from csrl.domains.pddl.task import EQUALS, OBJECT, ActionModel, Atom, Types

TAKEN = """abolish action acyclic_term arg asserta assertz at_end_of_stream atom atom_chars
atom_codes atom_concat atom_length atomic bagof call callable catch catch_with_backtrace
char_code char_conversion clause close compare compound constant copy_term
current_char_conversion current_input current_op current_output current_predicate
current_prolog_flag discontiguous discount dynamic findall float flush_output functor get_byte
get_char get_code ground halt heuristic hidden_state horizon initial_state initialization integer
is key_needs keysort legal_action length message_queue_create message_queue_destroy
message_queue_property multifile mutex_create mutex_destroy mutex_lock mutex_property
mutex_trylock mutex_unlock nl nonvar number number_chars number_codes numbervars once op open
peek_byte peek_char peek_code phrase planner predicate_property price problem put_byte put_char
put_code rational read read_term repeat retract retractall root search_prefers sense sensor
set_input set_output set_prolog_flag set_stream_position setof settled sort stream_property
string sub_atom subsumes_term success table teacher term_variables test thread_create
thread_detach thread_get_message thread_peek_message thread_property thread_self
thread_send_message thread_signal throw transition unify_with_occurs_check unsettled var
with_mutex write write_canonical write_term writeq"""
"""Names that csrl uses, or that SWI-Prolog will not redefine or compiles in line.

A predicate with such a name gets an underscore after it.
"""

# The forms of test that a predicate or a type gives, as templates for the test's name.
NOW = "{}"
GOAL = "goal_{}"
LACKS = "lacks_{}"
UNWANTED = "unwanted_{}"
REACHES = "reaches_{}"
NEARER = "nearer_{}"
TYPE = "is_{}"
# And those that a movement gives.
WAY = "way_by_{}"
NEARER_BY = "nearer_by_{}"


class Test(NamedTuple):
    form: str
    about: str
    """The predicate, or for TYPE the types, or the name of a movement."""
    name: str
    sorts: tuple[str, ...]
    """The type of each argument in its mode."""


class Vocabulary:
    def __init__(self, model: ActionModel) -> None:
        self.model, self._taken = model, set(TAKEN.split())
        parameters = [types for each in model.schemas for types in each.variable_types()]
        self.movements = {each.name: each for each in movements(model)}
        self._sorts = _sorts(model, chain(parameters, *model.predicates.values()))
        self.kinds = {
            type_name(types): types for types in sorted({*parameters} - {OBJECT}, key=sorted)
        }
        self.kinds |= {"object": OBJECT}
        """The types that an action's parameter may need checked."""
        self.tests: dict[tuple[str, str], Test] = {}
        for form, about, sorts in sorted(self._offers(), key=lambda offer: offer[0] != NOW):
            self.tests[form, about] = Test(form, about, self._fresh(form.format(about)), sorts)
        self._taken = {"sense"}
        self.actions = {schema.name: self._fresh(schema.name) for schema in model.schemas}

    def sort(self, types: Types) -> str:
        """Modes have no subtypes, so types that can stand for each other share one name."""
        return self._sorts[min(types)].replace("-", "_")

    def name(self, predicate: str, form: str = NOW) -> str:
        return self.tests[form, predicate].name

    def conditions(self, atoms: Sequence[Atom], variables: Mapping[str, Types]) -> list[Atom]:
        """Atoms by their Prolog names, with a check of each variable's type."""
        found = {each for a in atoms if a.holds and a.name != EQUALS for each in a.arguments}
        checks = [
            Atom(self.name(type_name(wanted), TYPE), (variable,))
            for variable, wanted in variables.items()
            if wanted != OBJECT or variable not in found
        ]
        named = (a if a.name == EQUALS else a._replace(name=self.name(a.name)) for a in atoms)
        return [*named, *checks]

    def places(self, test: Test) -> tuple[Types, ...]:
        """The types that a test's arguments have in PDDL."""
        if test.form == TYPE:
            return (self.kinds[test.about],)
        if test.form in (WAY, NEARER_BY):
            return self._move_places(test.about, test.form)
        places = self.model.predicates[test.about]
        return places + places[1:] * (test.form == NEARER)

    def _move_places(self, name: str, form: str) -> tuple[Types, ...]:
        movement = self.movements[name]
        schema, before, _ = movement.moves[0]
        ends = [before.arguments[movement.place]] * (2 if form == WAY else 3)
        return tuple(schema.parameters[each] for each in (*movement.mover(before), *ends))

    def _offers(self) -> Iterator[tuple[str, str, tuple[str, ...]]]:
        fluents = self.model.fluents
        for predicate, places in self.model.predicates.items():
            sorts = tuple(map(self.sort, places))
            forms = [NOW, GOAL, LACKS, UNWANTED] if predicate in fluents else [NOW]
            yield from ((form, predicate, sorts) for form in forms)
            if len(sorts) == 2 and sorts[0] == sorts[1]:
                yield from ((REACHES, predicate, sorts), (NEARER, predicate, sorts[:1] * 3))
        yield from ((TYPE, name, (self.sort(types),)) for name, types in self.kinds.items())
        for name, form in product(self.movements, (WAY, NEARER_BY)):
            yield form, name, tuple(map(self.sort, self._move_places(name, form)))

    def _fresh(self, name: str) -> str:
        name = name.replace("-", "_")
        while name in self._taken:
            name += "_"
        self._taken.add(name)
        return name


def type_name(types: Types) -> str:
    return "_or_".join(sorted(types))


def _sorts(model: ActionModel, used: Iterable[Types]) -> dict[str, str]:
    """The name of each type's group. Types that can fill the same argument form one group."""
    kinds = sorted(model.types)
    names = {kind: kind for kind in kinds}
    for types in sorted(set(used), key=sorted):
        lumped = {names[kind] for kind in kinds if model.ancestors(kind) & types}
        top = min(lumped, key=lambda kind: (len(model.ancestors(kind)), kind))
        names = {kind: top if name in lumped else name for kind, name in names.items()}
    return {
        kind: f"{name}_" if name in ("state", "action", "number") else name
        for kind, name in names.items()
    }
