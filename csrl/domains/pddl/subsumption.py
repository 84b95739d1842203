"""Drafts of rules from regression, without needless conditions and without needless drafts."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from csrl.domains.pddl import vocabulary as forms
from csrl.domains.pddl.task import EQUALS, Atom, Schema, Types
from csrl.domains.pddl.vocabulary import Vocabulary, type_name

MOST_RULES = 60
"""With more, the goals do not come apart, and nobody could read the list."""
ANYTHING = "*"


class Draft(NamedTuple):
    """A rule whose atoms have the names of tests. The first is the goal that is lacking."""

    left: int
    """How far its action is from the goal."""
    action: Atom
    atoms: tuple[Atom, ...]
    given: tuple[Atom, ...]
    """What holds of any legal action of that shape."""

    @classmethod
    def of(
        cls,
        words: Vocabulary,
        left: int,
        schema: Schema,
        arguments: tuple[str, ...],
        atoms: Sequence[Atom],
        types: Iterable[tuple[str, Types]],
    ) -> "Draft":
        """With a check of each type that no test implies, and with its variables numbered."""
        values = dict(zip(schema.parameters, arguments, strict=True))
        given = [a.substitute(values) for a in words.conditions(schema.atoms, schema.parameters)]
        tests = {test.name: test for test in words.tests.values()}
        known = [
            pair
            for atom in (*atoms, *given)
            if atom.holds and atom.name != EQUALS
            for pair in zip(atom.arguments, words.places(tests[atom.name]), strict=True)
        ]
        found = {name for name, _ in known}
        kept = [a for a in atoms if all(n in found or not _is_variable(n) for n in a.arguments)]
        for name, wanted in types:
            is_implied = (n == name and words.model.implies(own, wanted) for n, own in known)
            if name in found and _is_variable(name) and not any(is_implied):
                kept.append(Atom(words.name(type_name(wanted), forms.TYPE), (name,)))
        kept = [each for each in dict.fromkeys(kept) if each not in given]
        met = dict.fromkeys([*arguments, *(name for each in kept for name in each.arguments)])
        names = {name: f"?{place}" for place, name in enumerate(filter(_is_variable, met))}
        action = Atom(schema.name, arguments).substitute(names)
        for way in (test for test in tests.values() if test.form == forms.WAY):
            mover = [ANYTHING] * (len(way.sorts) - 2)  # it has a way to where it stands
            given += [Atom(way.name, (*mover, each, each)) for each in met]
        return cls(
            left, action, *(tuple(a.substitute(names) for a in each) for each in (kept, given))
        )


def general_ones(drafts: Iterable[Draft]) -> list[Draft]:
    """In order of the steps left, without any that an earlier one subsumes."""
    kept: list[Draft] = []
    for draft in sorted(dict.fromkeys(drafts), key=lambda each: (each.left, len(each.atoms))):
        if not any(_subsumes(each, draft) for each in kept):
            core = _core(draft)
            kept = [each for each in kept if each.left < core.left or not _subsumes(core, each)]
            kept.append(core)
        if len(kept) > MOST_RULES:
            return []
    return kept


def _core(draft: Draft) -> Draft:
    """Without the atoms that the others imply."""
    for atom in reversed(draft.atoms[1:]):
        shorter = draft._replace(atoms=tuple(each for each in draft.atoms if each != atom))
        draft = shorter if _subsumes(draft, shorter) else draft
    return draft


def _subsumes(general: Draft, special: Draft) -> bool:
    """Whether the one allows an action wherever the other does."""
    if (names := _matched(general.action, special.action, {})) is None:
        return False
    return _maps_into(general.atoms, (*special.atoms, *special.given), names)


def _maps_into(atoms: Sequence[Atom], targets: Sequence[Atom], names: dict[str, str]) -> bool:
    if not atoms:
        return True
    options = {a: [n for t in targets if (n := _matched(a, t, names)) is not None] for a in atoms}
    hardest = min(atoms, key=lambda each: len(options[each]))
    rest = [each for each in atoms if each != hardest]
    return any(_maps_into(rest, targets, each) for each in options[hardest])


def _matched(atom: Atom, target: Atom, names: dict[str, str]) -> dict[str, str] | None:
    if atom.name != target.name or atom.holds != target.holds:
        return None
    names = dict(names)
    for own, other in zip(atom.arguments, target.arguments, strict=True):
        if other == ANYTHING:
            continue
        if (names.setdefault(own, other) if _is_variable(own) else own) != other:
            return None
    return names


def _is_variable(name: str) -> bool:
    return name.startswith("?")
