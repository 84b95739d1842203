"""Measure a policy on PDDL problems. Each is played once."""

from collections import Counter
from dataclasses import dataclass
from typing import Any

import numpy as np

from csrl.common.frames import data_frame
from csrl.common.progress import Progress, silent
from csrl.common.statistics import Floats
from csrl.domains.pddl.plans import LIMIT as LIMIT
from csrl.domains.pddl.plans import Plan, verdict
from csrl.evaluation.episodes import Evaluation
from csrl.policies.model import Policy

FAILURE = 1e9
"""An unsolved problem costs this many times its `cost_scale`, whatever the limit on steps."""


@dataclass(frozen=True, repr=False)
class PlanEvaluation(Evaluation):
    """A problem's return is minus the cost of its plan."""

    plans: list[Plan]

    @property
    def net_returns(self) -> Floats:
        """Tests can cost any amount, so a plan is charged at most half of what failing is."""
        floors = [-FAILURE / 2 * plan.cost_scale if plan.solved else -np.inf for plan in self.plans]
        return np.maximum(super().net_returns, floors)

    def verdict(self) -> str | None:
        """A sentence that says so if the rules alone would not reach every goal."""
        return verdict(self.plans)

    def figures(self) -> dict[str, Any]:
        solved = [plan for plan in self.plans if plan.solved]
        return {
            **super().figures(),
            "solved": len(solved),
            "length": sum(len(plan.actions) for plan in solved),
            "backtracks": sum(plan.backtracks for plan in self.plans),
            "skipped": sum(plan.skipped for plan in self.plans),
            "unruled": sum(plan.unruled for plan in solved),
        }

    def details(self) -> dict[str, Any]:
        return {"problems": [plan.figures() for plan in self.plans]}

    def to_frame(self) -> Any:
        return data_frame(self.details()["problems"])


def evaluate_plans(
    domain: Any, policy: Policy, cost: float, limit: int = LIMIT, progress: Progress = silent
) -> PlanEvaluation:
    domain.vet()
    plans, rows, tallies = [], [], Counter[tuple[str, Any]]()
    for plan in domain.plans(policy, limit):
        steps = sum(times for (kind, _), times in plan.tallies.items() if kind == "rule")
        paid = plan.cost if plan.solved else FAILURE * plan.cost_scale
        rows.append([plan.solved, -paid, plan.units, plan.units, steps, plan.ending == "limit"])
        plans.append(plan)
        tallies += plan.tallies
        progress(len(plans) / len(domain.problems), plan.problem.name)
    return PlanEvaluation(cost, True, np.array(rows, float), tallies, plans)
