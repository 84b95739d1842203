"""report.html and its figures."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from statistics import fmean

from csrl.policies.model import CurvePoint
from csrl.sweeps.outputs import PLOTS
from csrl.sweeps.plan import Experiment
from csrl.sweeps.summary import FOOTNOTE, Group, summary_table
from csrl.views.figures import Point, chart
from csrl.views.html import pages

AXES = {
    "cost": ("price of a unit", 1.0),
    "success_rate": ("% won", 100.0),
    "net_return": ("net return", 1.0),
    "units_per_decision": ("units a decision", 1.0),
    "seconds_per_decision": ("microseconds a decision", 1e6),
}


def report_files(
    experiment: Experiment,
    groups: list[Group],
    curves: Mapping[str, list[CurvePoint]],
    failures: list[str],
) -> dict[str, str]:
    """The text of the report and of each figure, by path from the result folder."""
    # A plot with a line for every way of testing could not be read, so it shows the first.
    plotted = [group for group in groups if _tested_as_usual(group, groups[0])]
    figures = {name: svg for name, axes in PLOTS.items() if (svg := _plot(plotted, *axes))}
    name_of = _namer(plotted, skip=())
    learning = {name_of(group): points for group in plotted if (points := _curve(group, curves))}
    if learning:
        ends = [points[-1].x for points in learning.values()]
        unlike = max(ends) > 10 * min(ends)  # or the short curves would be squashed
        figures["learning-curves"] = chart(learning, "training episodes", "net return", unlike)
    header, rows = summary_table(groups, experiment.reference)
    links = [
        [
            (row["seed"], Path(row["model"]).with_suffix(".html"))
            for row in group.rows
            if row["model"]
        ]
        for group in groups
    ]
    page = pages.get_template("report.html").render(
        title=experiment.title,
        header=header,
        rows=zip(rows, links, strict=True),
        footnote=FOOTNOTE,
        failures=failures,
        figures=figures,
    )
    return {"report.html": page} | {f"figures/{name}.svg": svg for name, svg in figures.items()}


def _tested_as_usual(group: Group, first: Group) -> bool:
    keys = [key for key in group.labels if key.startswith("test_set")]
    return all(group.labels[key] in (first.labels[key], None) for key in keys)


def _namer(groups: list[Group], skip: Iterable[str]) -> Callable[[Group], str]:
    keys = [key for key in (groups[0].labels if groups else ()) if key not in skip]
    varying = [key for key in keys if len({group.labels[key] for group in groups}) > 1]

    def name(group: Group) -> str:
        shown = [(key, group.labels[key]) for key in varying if group.labels[key] not in (None, "")]
        return ", ".join(f"{v}" if k in ("learner", "tests") else f"{k}={v}" for k, v in shown)

    return name


def _plot(groups: list[Group], x_key: str, y_key: str) -> str | None:
    (x_label, x_scale), (y_label, y_scale) = AXES[x_key], AXES[y_key]
    name_of = _namer(groups, skip=["cost", "variant"])
    series = defaultdict[str, list[Point]](list)
    for group in groups:
        x, y = group.mean(x_key), group.mean(y_key)
        if x is not None and y is not None:
            point = Point(x_scale * x, y_scale * y, y_scale * group.margin(y_key))
            series[name_of(group)].append(point)
    return chart(series, x_label, y_label, logarithmic=True) if series else None


def _curve(group: Group, curves: Mapping[str, list[CurvePoint]]) -> list[Point]:
    """The mean over seeds, for as long as all of them trained."""
    seeds = [curves[row["model"]] for row in group.rows if row["model"] in curves]
    return [
        Point(fmean(p.episodes for p in points), fmean(p.net_return for p in points))
        for points in zip(*seeds, strict=False)
    ]
