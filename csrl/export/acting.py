"""`Model.act`: by the model's exported module where that will do, and else by its domain."""

from collections.abc import Mapping
from copy import copy
from types import ModuleType
from typing import Any

from csrl.common.errors import CsrlError
from csrl.domains.functions import mark_of, marked
from csrl.export import python
from csrl.policies.model import Model
from csrl.policies.program import NeedsBacktrackingError


def act(model: Model, observation: Any, mask: Any, tests: Any) -> Any:
    domain, module = vars(model).get("domain"), _module(model)
    given = tests if isinstance(tests, Mapping) else {mark_of(marked(f)).name: f for f in tests}
    if module and given.keys() >= set(module.TESTS):
        try:
            if model.origin.table:
                return module.predict(observation, given)
            return module.act(observation, mask, given)
        except (LookupError, TypeError, ValueError) as error:
            raise CsrlError(f"cannot act on {observation!r}: {error!r}") from error
    if domain:
        return domain.act(model.policy, observation, mask)
    lacking = [name for name in module.TESTS if name not in given] if module else []
    cure = f"Give {', '.join(lacking)} in `tests`, or open" if lacking else "Open"
    raise CsrlError(f"the model needs its tests to act. {cure} it with csrl.open_model.")


def _module(model: Model) -> ModuleType | None:
    """Made once, unless the policy is changed. None if Prolog has to run it."""
    held = vars(model)
    if held.get("exported") != model.policy:
        held["exported"], held["module"] = copy(model.policy), None
        if model.origin.table or model.origin.spaces:
            try:
                exec(python.render(model), vars(module := ModuleType("policy")))
                held["module"] = module
            except NeedsBacktrackingError:
                pass
    return held["module"]
