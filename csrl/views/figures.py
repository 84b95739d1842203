"""Line charts as SVG."""

import io
import warnings
from collections.abc import Mapping, Sequence
from math import floor, log10
from typing import Any, NamedTuple

from matplotlib import rc_context
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter

STYLE: dict[Any, Any] = {
    "svg.hashsalt": "csrl",  # the same data gives the same file
    "svg.fonttype": "none",
    "font.sans-serif": ["DejaVu Sans", "Helvetica", "Arial"],
    "text.parse_math": False,  # a $ in a user's name is only a $
    "axes.spines.top": False,
    "axes.spines.right": False,
}
MARKERS = "osD^v<>"
MOST_IN_LEGEND = 14


class Point(NamedTuple):
    x: float
    y: float
    margin: float = 0.0


def chart(
    series: Mapping[str, Sequence[Point]], x_label: str, y_label: str, logarithmic: bool = False
) -> str:
    with rc_context(STYLE), warnings.catch_warnings(action="ignore"):  # of glyphs the font lacks
        figure = Figure(figsize=(7.5, 3.8) if len(series) > 1 else (6, 3), layout="constrained")
        axes = figure.subplots()
        handles: list[Any] = []
        for number, points in enumerate(series.values()):
            xs, ys, margins = zip(*sorted(points), strict=True)
            marker = MARKERS[number % len(MARKERS)] if len(points) < 20 else None
            handles.append(
                axes.errorbar(xs, ys, margins, marker=marker, markersize=4, elinewidth=0.8)
            )
        all_x = [point.x for points in series.values() for point in points]
        positive = [x for x in all_x if x > 0]
        if logarithmic and positive:
            if len(positive) < len(all_x):  # 0 gets a place at the left end
                axes.set_xscale("symlog", linthresh=10 ** floor(log10(min(positive))), linscale=0.7)
            else:
                axes.set_xscale("log")
            axes.xaxis.set_major_formatter(FuncFormatter(lambda x, _: f"{x:g}"))
            axes.xaxis.set_minor_formatter(FuncFormatter(lambda *_: ""))
        axes.set(xlabel=x_label, ylabel=y_label)
        axes.grid(alpha=0.25)
        if 1 < len(series) <= MOST_IN_LEGEND:
            figure.legend(handles, series, loc="outside right upper", frameon=False, fontsize=9)
        text = io.StringIO()
        figure.savefig(
            text, format="svg", metadata=dict.fromkeys(["Date", "Creator", "Format", "Type"])
        )
    return text.getvalue()[text.getvalue().index("<svg") :]
