"""Means over seeds, with their intervals."""

from dataclasses import dataclass
from statistics import fmean
from typing import Any

from csrl.common.statistics import margin, share_interval
from csrl.policies import words
from csrl.sweeps.references import figures_for

FOOTNOTE = (
    "Means over seeds, with 95% intervals: over the seeds, or for one seed over its episodes."
)
MOST_KEYS_SHOWN = 4
SHARE = "success_rate"


@dataclass(frozen=True)
class Group:
    labels: dict[str, Any]
    rows: list[dict[str, Any]]

    def values(self, key: str) -> list[float]:
        return [row[key] for row in self.rows if row.get(key) is not None]

    def mean(self, key: str) -> float | None:
        return fmean(values) if (values := self.values(key)) else None

    def margin(self, key: str) -> float:
        if len(self.rows) > 1:
            return margin(self.values(key))
        return 1.96 * float(self.rows[0].get(f"{key}_se") or 0)

    def interval(self, key: str) -> tuple[float, float]:
        """The 95% interval of a figure that the group has. For a share, it lies in [0, 1]."""
        mean, arm = fmean(self.values(key)), self.margin(key)
        if key != SHARE:
            return mean - arm, mean + arm
        if len(self.rows) == 1 and (trials := self.rows[0].get("episodes")):
            return share_interval(mean, trials)
        return max(mean - arm, 0.0), min(mean + arm, 1.0)


def summary_table(
    groups: list[Group], reference: list[dict[str, Any]]
) -> tuple[list[str], list[list[str]]]:
    present = dict.fromkeys(key for group in groups for row in group.rows for key in row)
    levels = [key for key in present if key.startswith("level_")]
    keys = [key for key in present if key.startswith("use:")]
    labels = [key for key in (groups[0].labels if groups else ()) if _varies(groups, key)]
    rows = []
    for group in groups:
        row = {key: _label(group.labels[key]) for key in labels}
        row["% won"] = _won(group)
        for key in levels if len(levels) > 1 else ():
            row[key.replace("_", " ")] = _format(group.mean(key), 1, ".1f")
        for key in keys if len(keys) <= MOST_KEYS_SHOWN else ():
            row[f"% {key.removeprefix('use:')}"] = _format(group.mean(key), 100, ".1f")
        row["units a decision"] = words.number(group.mean("units_per_decision"))
        if "seconds_per_decision" in present:
            row["us a decision"] = _format(group.mean("seconds_per_decision"), 1e6, ",.1f")
        row["net return"] = _net_return(group)
        if any(any(each.values("cut_off")) for each in groups):
            row["% cut off"] = _format(group.mean("cut_off"), 100, ".3g")
        rows.append(row | figures_for(group.labels, reference))
    header = list(dict.fromkeys(key for row in rows for key in row))
    return header, [[row.get(key, "-") for key in header] for row in rows]


def _varies(groups: list[Group], key: str) -> bool:
    return key == "cost" or len({group.labels[key] for group in groups}) > 1


def _label(value: Any) -> str:
    return "-" if value in (None, "") else f"{value:g}" if isinstance(value, float) else str(value)


def _format(value: float | None, scale: float, spec: str) -> str:
    return "-" if value is None else format(scale * value, spec)


def _won(group: Group) -> str:
    if (mean := group.mean(SHARE)) is None:
        return "-"
    low, high = group.interval(SHARE)
    return f"{100 * mean:.1f} ({100 * low:.1f} to {100 * high:.1f})"


def _net_return(group: Group) -> str:
    mean = group.mean("net_return")
    return "-" if mean is None else f"{mean:.3f} ± {group.margin('net_return'):.3f}"
