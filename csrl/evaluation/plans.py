"""Measure a policy on PDDL problems. Each is played once."""

from collections import Counter
from dataclasses import dataclass
from typing import Any

import numpy as np

from csrl.common.frames import data_frame
from csrl.common.progress import Progress, silent
from csrl.domains.pddl.plans import LIMIT as LIMIT
from csrl.domains.pddl.plans import Plan
from csrl.evaluation.episodes import Evaluation
from csrl.policies.model import Policy


@dataclass(frozen=True, repr=False)
class PlanEvaluation(Evaluation):
    """A problem's return is minus the cost of its plan."""

    plans: list[Plan]

    def figures(self) -> dict[str, Any]:
        solved = [plan for plan in self.plans if plan.solved]
        return {
            **super().figures(),
            "solved": len(solved),
            "length": sum(len(plan.actions) for plan in solved),
            "backtracks": sum(plan.backtracks for plan in self.plans),
            "unruled": sum(plan.unruled for plan in solved),
        }

    def details(self) -> dict[str, Any]:
        return {"problems": [plan.figures() for plan in self.plans]}

    def to_frame(self) -> Any:
        return data_frame(self.details()["problems"])


def evaluate_plans(
    domain: Any, policy: Policy, cost: float, limit: int = LIMIT, progress: Progress = silent
) -> PlanEvaluation:
    """An unsolved problem counts as if the whole limit were walked, so it never looks cheap."""
    domain.vet()
    plans, rows, tallies = [], [], Counter[tuple[str, Any]]()
    for plan in domain.plans(policy, limit):
        steps = sum(times for (kind, _), times in plan.tallies.items() if kind == "rule")
        paid = (
            plan.cost if plan.solved else max(plan.cost, limit * max(plan.cost / (steps or 1), 1))
        )
        rows.append([plan.solved, -paid, plan.units, plan.units, steps, plan.ending == "limit"])
        plans.append(plan)
        tallies += plan.tallies
        progress(len(plans) / len(domain.problems), plan.problem.name)
    return PlanEvaluation(cost, True, np.array(rows, float), tallies, plans)
