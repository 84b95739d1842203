"""Pick the subclass of `Domain`, or door, for a name.

Each door is imported when it is first needed, since it may need an optional package.
"""

from pathlib import Path
from typing import Any

from csrl.domains import library
from csrl.domains.domain import Domain as Domain
from csrl.domains.examples.knowledge import holds_examples
from csrl.policies.origin import Origin


def door_for(name: Any) -> type[Domain]:
    if callable(name) or str(name).startswith(library.GYM):
        from csrl.domains.gym.domain import GymDomain

        return GymDomain
    if str(name).lower().endswith((".csv", ".tsv", ".xlsx", ".parquet")):
        from csrl.domains.table.domain import TableDomain

        return TableDomain
    if str(name).lower().endswith(".pddl"):
        from csrl.domains.pddl.domain import PddlDomain

        return PddlDomain
    if str(name).endswith(".b") or (
        str(name).lower().endswith(".pl") and holds_examples(Path(name))
    ):
        from csrl.domains.examples.domain import ExamplesDomain

        return ExamplesDomain
    from csrl.domains.prolog.domain import PrologDomain

    return PrologDomain


def door_of(origin: Origin) -> type[Domain]:
    """The subclass for a model's domain. A data frame or a function has no suffix to go by."""
    if origin.table:
        return door_for(".b" if origin.table.of_examples else ".csv")
    return door_for(library.GYM if origin.spaces else ".pddl" if origin.has_problems else "")


Domain.door_for = staticmethod(door_for)
