"""A policy as a Python module that needs only the standard library."""

from types import ModuleType

from csrl.common.errors import CsrlError
from csrl.export import table
from csrl.export.sensors import MEMORY_TESTS, SensorWriter, described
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
        return _with_sensors(model)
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


def _with_sensors(model: Model) -> str:
    origin, writer = model.origin, SensorWriter()
    if not origin.sensors:
        raise CsrlError("the model is from before sensors were exported. Train or revise it again.")
    if model.policy.budget is not None:
        raise CsrlError("an export cannot keep a budget for each decision where there are sensors.")
    choose, sensors = writer.source(model.policy), dict(map(described, origin.sensors))
    calls = {name: own for name, own in writer.calls.items() if name not in MEMORY_TESTS}
    for name, *places in (each if isinstance(each, tuple) else [each] for each in sensors):
        calls[name] = ", ".join(["state", *(f"argument{i + 1}" for i in range(len(places)))])
    cap = origin.settings.get("episode_budget")
    return templates.get_template("sensors.py.jinja").render(
        heading=comment(words.heading(model)),
        measured=words.measured(model),
        calls=[comment(f"{name}({parameters})") for name, parameters in calls.items()],
        names=list(calls),
        memory_tests=[name for name in writer.calls if name in MEMORY_TESTS],
        prices=writer.prices | {k: p for each in origin.sensors for k, p in each.keys.items()},
        episode_budget=float(cap) if cap else None,
        sensors=sensors,
        choose=choose.rstrip(),
        meter=meter_source(choose),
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
