"""Line charts as SVG."""

import io
import warnings
from collections.abc import Mapping, Sequence
from math import floor, log10
from textwrap import fill
from typing import Any, NamedTuple

import numpy as np
from matplotlib import colormaps, rc_context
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
DASHES = ("-", "--", ":", "-.")
"""These and the hollow markers let a line show through another that lies on it."""
MOST_IN_LEGEND = 30
WIDTH, HEIGHT, LEGEND_LINE = 5.2, 3.1, 0.21
"""In inches. A wider chart could not be read on a phone, so the legend goes below."""


class Point(NamedTuple):
    x: float
    y: float
    margin: float = 0.0
    interval: tuple[float, float] | None = None
    """An asymmetric interval, which is drawn in place of the margin."""

    @property
    def arms(self) -> tuple[float, float]:
        if self.interval is None:
            return self.margin, self.margin
        return max(self.y - self.interval[0], 0), max(self.interval[1] - self.y, 0)


def steps_chart(
    lines: Mapping[str, Sequence[float | None]], marked: Mapping[int, float | None], y_label: str
) -> str:
    """Values that hold for a step each, with a dot at each step that was paid for."""
    with rc_context(STYLE), warnings.catch_warnings(action="ignore"):
        figure = Figure(figsize=(WIDTH, HEIGHT), layout="constrained")
        axes = figure.subplots()
        for (name, values), style in zip(lines.items(), ("-", "--"), strict=True):
            axes.step(
                range(1, len(values) + 1), np.array(values, float), style, where="post", label=name
            )
        axes.plot(
            [*marked], np.array([*marked.values()], float), "ko", markersize=4, label="paid for"
        )
        axes.set(xlabel="step", ylabel=y_label)
        figure.legend(loc="outside lower left", frameon=False, ncols=3)
        return _svg(figure)


def chart(
    series: Mapping[str, Sequence[Point]],
    x_label: str,
    y_label: str,
    logarithmic: bool = False,
    percent: bool = False,
) -> str:
    names = [fill(name, 56) for name in series] if 1 < len(series) <= MOST_IN_LEGEND else []
    height = HEIGHT + LEGEND_LINE * sum(name.count("\n") + 1 for name in names)
    with rc_context(STYLE), warnings.catch_warnings(action="ignore"):  # about missing glyphs
        figure = Figure(figsize=(WIDTH, height), layout="constrained")
        axes = figure.subplots()
        handles: list[Any] = []
        for number, points in enumerate(series.values()):
            xs, ys, arms = zip(*sorted((p.x, p.y, p.arms) for p in points), strict=True)
            marker = MARKERS[number % len(MARKERS)] if len(points) < 20 else None
            bars = list(zip(*arms, strict=True))
            look: Any = {
                "marker": marker,
                "fillstyle": "none",
                "linestyle": DASHES[number % len(DASHES)],
            }
            colour = _colour(number, len(series))
            handles.append(axes.errorbar(xs, ys, bars, color=colour, elinewidth=0.8, **look))
        if percent:
            low, high = axes.get_ylim()
            room = 0.03 * (high - low)  # for a marker at 0 or 100
            axes.set_ylim(max(low, -room), min(high, 100 + room))
        all_x = [point.x for points in series.values() for point in points]
        positive = [x for x in all_x if x > 0]
        if logarithmic and positive:
            if len(positive) < len(all_x):  # 0 gets a place at the left end
                least = 10 ** floor(log10(min(positive)))
                axes.set_xscale("symlog", linthresh=least, linscale=0.7)
                axes.set_xlim(-least / 8, 1.4 * max(positive))
            else:
                axes.set_xscale("log")
            axes.xaxis.set_major_formatter(FuncFormatter(lambda x, _: f"{x:g}"))
            axes.xaxis.set_minor_formatter(FuncFormatter(lambda *_: ""))
        axes.set(xlabel=x_label, ylabel=y_label)
        axes.grid(alpha=0.25)
        if names:
            figure.legend(handles, names, loc="outside lower left", frameon=False, fontsize=9.5)
        return _svg(figure)


def _colour(number: int, lines: int) -> Any:
    usual = colormaps["tab10"]
    return usual(number) if lines <= usual.N else colormaps["turbo"](number / (lines - 1))


def _svg(figure: Figure) -> str:
    text = io.StringIO()
    figure.savefig(
        text, format="svg", metadata=dict.fromkeys(["Date", "Creator", "Format", "Type"])
    )
    return text.getvalue()[text.getvalue().index("<svg") :]
