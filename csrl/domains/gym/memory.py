"""The options that give an environment a memory, and what they rule out."""

from collections.abc import Sequence
from typing import Any

from msgspec import UNSET

from csrl.common.arguments import check_cost, check_flag
from csrl.common.errors import CsrlError
from csrl.domains.functions import Mark
from csrl.domains.given import number_or_path
from csrl.domains.gym.making import read_value
from csrl.policies.spaces import Spaces


def terms(given: dict[str, Any], held: Spaces | None) -> dict[str, Any]:
    """The fields of `Spaces`. A cap on an episode's readings needs the memory too."""
    cap = given.get("episode_budget", held.episode_budget if held else None)
    cap = UNSET if cap is None else check_cost(number_or_path(cap), "the episode's budget")
    asked = given.get("remember", False)
    asked = check_flag("remember", read_value(asked) if isinstance(asked, str) else asked)
    remembers = asked or cap is not UNSET or bool(held and held.remembers)
    if held and remembers != bool(held.remembers):
        raise CsrlError("the model was trained without a memory. Train a new one.")
    return {"remembers": remembers or UNSET, "cap": cap}


def check(spaces: Spaces, marks: Sequence[Mark], has_prolog_tests: bool) -> None:
    if not spaces.remembered:
        raise CsrlError("only readings with a price are remembered. Give some with --prices.")
    if has_prolog_tests:
        raise CsrlError("with --remember, write your own tests in Python.")
    for mark in (mark for mark in marks if mark.uses):
        raise CsrlError(
            f"{mark.location}: with --remember, only the rules take priced readings. Remove "
            f"the uses of {mark.title}."
        )
    if len(set(names := spaces.for_rules().names)) < len(names):
        raise CsrlError("a reading has the name of a part of the memory. Rename it.")
