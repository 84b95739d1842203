"""An episode with sensors, step by step: what was true, what was kept, and what was paid."""

from typing import NamedTuple

from csrl.policies.explanation import Explanation
from csrl.policies.model import Model
from csrl.policies.words import number
from csrl.views.figures import steps_chart

MOST_CHARTS = 6


class TimeLine(NamedTuple):
    header: list[str]
    rows: list[list[str]]
    charts: list[str]


def time_line(model: Model) -> TimeLine | None:
    decisions = model.training.episode.decisions if model.training.episode else []
    if decisions and decisions[0].tracked:
        return _of_readings(decisions)
    if not (decisions and model.origin.has_sensors):
        return None
    # A Prolog domain draws its own true state, and then the readings that are kept.
    rows = [
        [str(step), each.drawing.replace("\n", "; "), each.action, number(each.units)]
        for step, each in enumerate(decisions, 1)
    ]
    return TimeLine(["step", "the state, and what is kept", "action", "units"], rows, [])


def _of_readings(decisions: list[Explanation]) -> TimeLine:
    """A step ends with an action of the environment, and has the readings before it."""
    steps, bills, paid = list[Explanation](), list[float](), 0.0
    for each in decisions:
        paid += each.units
        if not each.action.startswith("sense("):
            steps, bills, paid = [*steps, each], [*bills, paid], 0.0
    sensors = range(len(decisions[0].tracked))
    read = [i for i in sensors if any(not step.tracked[i].age for step in steps)]
    header, charts = ["step"], list[str]()
    for sensor in read:
        own, name = [step.tracked[sensor] for step in steps], steps[0].tracked[sensor].name
        header += [name, f"{name}, kept"]
        if len(charts) < MOST_CHARTS:
            lines = {"true": [each.true for each in own], "kept": [each.kept for each in own]}
            fresh = {time: each.kept for time, each in enumerate(own, 1) if not each.age}
            charts.append(steps_chart(lines, fresh, name))
    rows = [
        [
            str(time),
            *(number(v) for i in read for v in (step.tracked[i].true, step.tracked[i].kept)),
            step.action,
            number(bill),
        ]
        for time, (step, bill) in enumerate(zip(steps, bills, strict=True), 1)
    ]
    return TimeLine([*header, "action", "units"], rows, charts)
