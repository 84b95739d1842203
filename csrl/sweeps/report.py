"""report.html and its figures."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from pathlib import Path
from statistics import fmean

from markupsafe import Markup

from csrl.policies.model import CurvePoint
from csrl.sweeps.findings import findings, namer, tested_as_usual
from csrl.sweeps.outputs import PLOTS
from csrl.sweeps.plan import Experiment
from csrl.sweeps.summary import FOOTNOTE, SHARE, Group, summary_table
from csrl.views.figures import Point, chart
from csrl.views.html import pages

AXES = {
    "cost": ("cost (the reward that one unit costs)", 1.0),
    "success_rate": ("% won", 100.0),
    "net_return": ("net return", 1.0),
    "units_per_decision": ("units a decision", 1.0),
    "seconds_per_decision": ("microseconds a decision", 1e6),
}
TERMS = {"% won": "% won", "% cut off": "cut off", "level": "level", "us a decision": "us"}
"""Glossary terms, by the start of a column's name. Each is explained only if it has a column."""


def report_files(
    experiment: Experiment,
    groups: list[Group],
    curves: Mapping[str, list[CurvePoint]],
    failures: list[str],
) -> dict[str, str]:
    """The text of the report and of each figure, by path from the result folder."""
    # Plot only the first test_set, since a line for each would make the plots unreadable.
    plotted = tested_as_usual(groups)
    figures = {name: svg for name, axes in PLOTS.items() if (svg := _plot(plotted, *axes))}
    name_of = namer(plotted, skip=())
    learning = {name_of(group): points for group in plotted if (points := _curve(group, curves))}
    if learning:
        ends = [points[-1].x for points in learning.values()]
        unlike = max(ends) > 10 * min(ends)  # then a log scale keeps short curves readable
        figures["learning-curves"] = chart(learning, "training episodes", "net return", unlike)
    header, rows = summary_table(groups, experiment.reference)
    terms = [term for start, term in TERMS.items() if any(n.startswith(start) for n in header)]
    page = pages.get_template("report.html").render(
        title=experiment.title,
        header=[*header, "models, by seed"],
        rows=[[*row, _links(group)] for row, group in zip(rows, groups, strict=True)],
        terms=["units", "cost", "net return", *terms, "95% interval", "seed"],
        footnote=FOOTNOTE,
        findings=list(findings(groups)),
        failures=failures,
        figures=figures,
    )
    return {"report.html": page} | {f"figures/{name}.svg": svg for name, svg in figures.items()}


def _links(group: Group) -> Markup:
    return Markup(" ").join(
        Markup('<a href="{}">{}</a>').format(Path(row["model"]).with_suffix(".html"), row["seed"])
        for row in group.rows
        if row["model"]
    )


def lines(groups: list[Group]) -> dict[str, list[Group]]:
    """The groups on each line of a plot. A line varies the cost, or else a rival's variant."""
    family_of, name_of = namer(groups, ["cost", "variant"]), namer(groups, ["cost"])
    sizes = Counter(map(name_of, groups))
    by_cost = {family_of(group) for group in groups if sizes[name_of(group)] > 1}
    found = defaultdict[str, list[Group]](list)
    for group in groups:
        found[name_of(group) if family_of(group) in by_cost else family_of(group)].append(group)
    return found


def _plot(groups: list[Group], x_key: str, y_key: str) -> str | None:
    (x_label, x_scale), (y_label, y_scale) = AXES[x_key], AXES[y_key]
    series = defaultdict[str, list[Point]](list)
    for name, line in lines(groups).items():
        for group in line:
            x, y = group.mean(x_key), group.mean(y_key)
            if x is not None and y is not None:
                low, high = (y_scale * end for end in group.interval(y_key))
                series[name].append(Point(x_scale * x, y_scale * y, interval=(low, high)))
    if not series:
        return None
    return chart(series, x_label, y_label, logarithmic=True, percent=y_key == SHARE)


def _curve(group: Group, curves: Mapping[str, list[CurvePoint]]) -> list[Point]:
    """The mean over seeds, for as long as all of them trained."""
    seeds = [curves[row["model"]] for row in group.rows if row["model"] in curves]
    return [
        Point(fmean(p.episodes for p in points), fmean(p.net_return for p in points))
        for points in zip(*seeds, strict=False)
    ]
