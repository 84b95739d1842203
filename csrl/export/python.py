"""A policy as a Python module that needs only the standard library."""

from types import ModuleType

from csrl.common.errors import CsrlError
from csrl.export import table
from csrl.export.templating import comment, templates
from csrl.policies import words
from csrl.policies.model import Model
from csrl.policies.program import (
    EnvironmentWriter,
    NeedsBacktrackingError,
    Writer,
    memory_source,
    meter_source,
)


def render(model: Model) -> str:
    if model.origin.table:
        return table.python(model)
    if model.origin.has_sensors:
        raise CsrlError("the policy needs the memory of its sensors. Use --format prolog.")
    policy, spaces = model.policy, model.origin.spaces
    writer = EnvironmentWriter(spaces.for_rules()) if spaces else Writer()
    choose = writer.source(policy)
    template, parts = "module.py.jinja", {}
    if spaces and spaces.remembers:
        template, parts = "agent.py.jinja", {"sensors": spaces.sensors(), "memory": memory_source()}
    return templates.get_template(template).render(
        **parts,
        heading=comment(words.heading(model)),
        measured=words.measured(model),
        calls=[comment(f"{name}({parameters})") for name, parameters in writer.calls.items()],
        names=list(writer.calls),
        prices=writer.prices,
        budget=policy.budget,
        choose=choose.rstrip(),
        meter=meter_source(choose),
        spaces=spaces,
    )


def as_module(model: Model) -> ModuleType | None:
    """The Python export as a loaded module. None if the model's states or tests need Prolog."""
    if not (model.origin.table or model.origin.spaces):
        return None
    try:
        exec(render(model), vars(module := ModuleType("policy")))
    except NeedsBacktrackingError:
        return None
    return module
