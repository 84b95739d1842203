"""Measure a policy on PDDL problems. Each is played once."""

from collections import Counter
from dataclasses import dataclass
from typing import Any

import numpy as np
from msgspec import UNSET
from msgspec.structs import replace

from csrl.common.frames import data_frame
from csrl.common.statistics import Floats
from csrl.domains.pddl.plans import Plan, verdict
from csrl.evaluation.episodes import Evaluation
from csrl.policies.model import Measured

FAILURE = 1e9
"""An unsolved problem costs this many times its `cost_scale`, whatever the limit on steps."""


@dataclass(frozen=True, repr=False)
class PlanEvaluation(Evaluation):
    """A problem's return is minus the cost of its plan."""

    plans: list[Plan]

    @property
    def net_returns(self) -> Floats:
        """A solved problem loses at most half as much as a failure, however much its tests cost."""
        floors = [-FAILURE / 2 * plan.cost_scale if plan.solved else -np.inf for plan in self.plans]
        return np.maximum(super().net_returns, floors)

    def verdict(self) -> str | None:
        """A warning if the rules would not reach every goal without the search."""
        return verdict(self.plans)

    def measured(self) -> Measured:
        return replace(super().measured(), caveat=self.verdict() or UNSET)

    def figures(self) -> dict[str, Any]:
        solved = [plan for plan in self.plans if plan.solved]
        return {
            **super().figures(),
            "solved": len(solved),
            "length": sum(len(plan.actions) for plan in solved),
            "backtracks": sum(plan.backtracks for plan in self.plans),
            "skipped": sum(plan.skipped for plan in self.plans),
            "unruled": sum(plan.unruled for plan in solved),
            "planner_calls": sum(plan.planner_calls for plan in self.plans),
            "planner_steps": sum(plan.planner_steps for plan in solved),
        }

    def details(self) -> dict[str, Any]:
        return {"problems": [plan.figures() for plan in self.plans]}

    def to_frame(self) -> Any:
        return data_frame(self.details()["problems"])


def evaluate_plans(plans: list[Plan], cost: float) -> PlanEvaluation:
    rows = []
    for plan in plans:
        steps = sum(times for (kind, _), times in plan.tallies.items() if kind == "rule")
        paid = plan.cost if plan.solved else FAILURE * plan.cost_scale
        rows.append([plan.solved, -paid, plan.units, plan.units, steps, plan.ending == "limit"])
    tallies = sum((plan.tallies for plan in plans), Counter[tuple[str, Any]]())
    return PlanEvaluation(cost, True, np.array(rows, float), tallies, plans)
