"""The plans that rules lead to, with the help that they needed."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

LIMIT = 20_000
"""The steps that may be tried for one problem, those taken back included."""


@dataclass(frozen=True)
class Plan:
    problem: Path
    ending: str
    """`goal`, `limit`, `exhausted` if every state was tried, or `planner` if that found no plan."""
    actions: list[str]
    """Each is written (action object ...). The list is empty unless the goal was reached."""
    cost: float
    backtracks: int
    skipped: int
    """The rules' choices that were passed over to avoid a loop, each once for its state."""
    unruled: int
    """The steps that no rule chose."""
    units: float
    tallies: Counter[tuple[str, Any]]
    cost_scale: float
    """The largest of 1, the problem's initial cost and the most that a step can cost."""
    planner_calls: int = 0
    planner_steps: int = 0

    @property
    def solved(self) -> bool:
        return self.ending == "goal"

    def figures(self) -> dict[str, Any]:
        found = {"length": len(self.actions), "cost": self.cost, "unruled": self.unruled}
        return {
            "problem": str(self.problem),
            "solved": self.solved,
            **(found if self.solved else dict.fromkeys(found)),
            "backtracks": self.backtracks,
            "skipped": self.skipped,
            "planner_calls": self.planner_calls,
            "planner_steps": self.planner_steps,
            "units": self.units,
        }


def verdict(plans: Sequence[Plan]) -> str | None:
    """A sentence on where the search had to help the rules, or None if it never did."""
    helped = sum(any([p.skipped, p.backtracks, p.unruled, p.planner_calls]) for p in plans)
    if not helped:
        return None
    reasons = {
        "they go round a loop": any(plan.skipped for plan in plans),
        "some steps had to be taken back": any(plan.backtracks for plan in plans),
        "no rule chose some of the steps": any(plan.unruled for plan in plans),
    }
    where = f" in {helped:,} of {len(plans):,} problems" if len(plans) > 1 else ""
    why = ", and ".join(reason for reason, holds in reasons.items() if holds)
    if not why:
        return f"The rules alone would not reach the goal{where}, so the planner was asked."
    # Outside the search, ties and gaps in the rules are settled at random, and may go well.
    return f"The rules alone would not reach the goal{where}, except by chance: {why}."
