"""Moves: actions that swap one place of one fact, along facts that never change.

A move may also leave marks, such as `visited`: facts that no action asks about.
"""

from collections import defaultdict
from typing import NamedTuple

from csrl.domains.pddl.task import ActionModel, Atom, Schema, Types


class Move(NamedTuple):
    schema: Schema
    before: Atom
    after: Atom


class Movement(NamedTuple):
    """All the moves of one kind of position. Its other arguments are the *mover*."""

    predicate: str
    place: int
    moves: list[Move]

    @property
    def name(self) -> str:
        return "_or_".join(each.schema.name for each in self.moves)

    def mover(self, position: Atom) -> tuple[str, ...]:
        return position.arguments[: self.place] + position.arguments[self.place + 1 :]

    def at(self, position: Atom, place: str) -> Atom:
        return position._replace(
            arguments=(
                *position.arguments[: self.place],
                place,
                *position.arguments[self.place + 1 :],
            )
        )


def movements(model: ActionModel) -> list[Movement]:
    """Only those whose movers no other action shifts."""
    found = defaultdict[tuple[str, int, tuple[Types, ...]], list[Move]](list)
    for move in filter(None, (_as_move(model, each) for each in model.schemas)):
        pairs = list(zip(move.before.arguments, move.after.arguments, strict=True))
        if len(changed := [place for place, (old, new) in enumerate(pairs) if old != new]) == 1:
            mover = tuple(move.schema.parameters[old] for old, new in pairs if old == new)
            found[move.before.name, changed[0], mover].append(move)
    every = (Movement(name, place, moves) for (name, place, _), moves in found.items())
    return [each for each in every if _is_only_way(model, each)]


def _as_move(model: ActionModel, schema: Schema) -> Move | None:
    asked = {atom.name for each in model.schemas for atom in each.atoms}
    effects = [each for each in schema.effects if each.name in asked or not each.holds]
    if not schema.is_strips or sorted(each.holds for each in effects) != [False, True]:
        return None
    deleted, after = sorted(effects, key=lambda each: each.holds)
    before = deleted._replace(holds=True)
    changing = {each for each in schema.atoms if each.name in model.fluents}
    is_move = before.name == after.name and changing - {after._replace(holds=False)} == {before}
    has_constant = not schema.parameters.keys() >= {*before.arguments, *after.arguments}
    return Move(schema, before, after) if is_move and not has_constant else None


def _is_only_way(model: ActionModel, movement: Movement) -> bool:
    def may_be_alike(move: Move, schema: Schema, effect: Atom) -> bool:
        ours = (move.schema.parameters[each] for each in movement.mover(move.before))
        theirs = map((model.constants | schema.parameters).get, movement.mover(effect))
        return all(
            other is None or model.fits(own, other) or model.fits(other, own)
            for own, other in zip(ours, theirs, strict=True)
        )

    own = [each.schema for each in movement.moves]
    return not any(
        effect.name == movement.predicate and may_be_alike(move, schema, effect)
        for schema in model.schemas
        if schema not in own
        for effect in [*schema.effects, *(each.effect for each in schema.conditional)]
        for move in movement.moves
    )
