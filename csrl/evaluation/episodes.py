"""Measure a policy on fresh episodes."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import islice, product
from typing import Any

import numpy as np

from csrl.common.arguments import check_type
from csrl.common.errors import CsrlError
from csrl.common.frames import data_frame
from csrl.common.progress import Progress, silent
from csrl.common.seeds import derive
from csrl.common.statistics import Floats, margin, standard_error
from csrl.policies.model import Measured, Policy
from csrl.worlds.pool import WorkerPool
from csrl.worlds.protocol import (
    CUT_OFF,
    DECISIONS,
    DISCOUNTED_UNITS,
    RETURN,
    UNITS,
    WON,
    Played,
    Simulator,
)

EPISODES = 1000
BATCH = 250


@dataclass(frozen=True, repr=False)
class Evaluation:
    cost: float
    has_success: bool
    outcomes: Floats
    """This and `tallies` are as in `Played`."""
    tallies: Counter[tuple[str, Any]]

    def __repr__(self) -> str:
        net = f"{self.net_return:.4g} ± {margin(self.net_returns):.3g}"
        return f"<Evaluation of {len(self.outcomes):,} episodes: net return {net}>"

    def __add__(self, other: "Evaluation") -> "Evaluation":
        outcomes = np.concatenate([self.outcomes, other.outcomes])
        return replace(self, outcomes=outcomes, tallies=self.tallies + other.tallies)

    @property
    def lengths(self) -> Floats:
        return self.outcomes[:, DECISIONS]

    @property
    def returns(self) -> Floats:
        return self.outcomes[:, RETURN]

    @property
    def wins(self) -> Floats:
        return self.outcomes[:, WON]

    @property
    def net_returns(self) -> Floats:
        return self.returns - self.cost * self.outcomes[:, DISCOUNTED_UNITS]

    @property
    def success_rate(self) -> float | None:
        return float(self.wins.mean()) if self.has_success else None

    @property
    def net_return(self) -> float:
        return float(self.net_returns.mean())

    @property
    def units(self) -> float:
        return float(self.outcomes[:, UNITS].sum())

    @property
    def decisions(self) -> int:
        return int(self.lengths.sum())

    @property
    def units_per_decision(self) -> float:
        return self.units / max(self.decisions, 1)

    @property
    def cut_off(self) -> float:
        """The share of episodes that the horizon ended."""
        return float(self.outcomes[:, CUT_OFF].mean())

    def shares(self, kind: str) -> dict[Any, float]:
        """The tallies of one kind, each divided by the number of decisions."""
        counts = sorted((name, n) for (each, name), n in self.tallies.items() if each == kind)
        return {name: n / self.decisions for name, n in counts}

    def figures(self) -> dict[str, Any]:
        return {
            "episodes": len(self.outcomes),
            "success_rate": self.success_rate,
            "return": float(self.returns.mean()),
            "net_return": self.net_return,
            "net_return_se": standard_error(self.net_returns),
            "units_per_decision": self.units_per_decision,
            "cut_off": self.cut_off,
        }

    def measured(self) -> Measured:
        """The figures that a model file keeps."""
        doubt = float(margin(self.net_returns))
        return Measured(len(self.outcomes), self.net_return, doubt, self.success_rate, self.cut_off)

    def to_frame(self) -> Any:
        """A pandas data frame with a row for each episode."""
        return data_frame(
            {
                "return": self.returns,
                "net_return": self.net_returns,
                "units": self.outcomes[:, UNITS],
                "decisions": self.lengths.astype(int),
                "cut_off": self.outcomes[:, CUT_OFF] > 0,
                **({"won": self.wins > 0} if self.has_success else {}),
            }
        )

    def details(self) -> dict[str, Any]:
        """Adds the figures that are not single numbers."""
        return {}

    def usage(self) -> dict[str, Any]:
        """How often each paid test ran, and each key was bought."""
        calls = self.shares("calls")
        tests = {
            name: {"share_of_decisions": share, "calls_per_decision": calls[name]}
            for name, share in self.shares("test").items()
        }
        return {"tests": tests, "keys": self.shares("key")}

    def versus(self, other: "Evaluation") -> dict[str, Any]:
        """This minus the other on the same episodes, each difference with its 95% interval.

        Both net returns are taken at the other's cost.
        """
        check_type("the other", other, Evaluation, "what evaluate gives")
        if len(self.outcomes) != len(other.outcomes):
            raise CsrlError(
                f"cannot compare {len(self.outcomes):,} episodes with {len(other.outcomes):,}. "
                "Evaluate both with the same episodes and seed."
            )

        def difference(values: Floats) -> dict[str, Any]:
            mean, half = float(values.mean()), margin(values)
            return {"difference": mean, "interval": [mean - half, mean + half]}

        return {
            "cost": other.cost,
            "net_return": difference(
                replace(self, cost=other.cost).net_returns - other.net_returns
            ),
            "success_rate": difference(self.wins - other.wins) if self.has_success else None,
        }


def play(
    pool: WorkerPool,
    policy: Policy,
    cost: float,
    episodes: int,
    seed: int,
    tally: bool = False,
    progress: Progress = silent,
) -> Evaluation:
    return play_all(pool, [policy], cost, episodes, seed, tally, progress)[0]


def play_all(
    pool: WorkerPool,
    policies: Sequence[Policy],
    cost: float,
    episodes: int,
    seed: int,
    tally: bool = False,
    progress: Progress = silent,
) -> list[Evaluation]:
    """Each policy on the same episodes."""

    def batch(simulator: Simulator, task: tuple[Policy, int]) -> Played:
        policy, first = task
        return simulator.play(policy, derive(seed, first), min(BATCH, episodes - first), tally)

    firsts, seen = range(0, episodes, BATCH), []
    batches = pool.map(batch, product(policies, firsts))
    for _ in policies:
        outcomes, tallies = [], Counter[tuple[str, Any]]()
        for played in islice(batches, len(firsts)):
            outcomes.append(played.outcomes)
            tallies.update(played.tallies)
            progress(len(outcomes) / len(firsts), "")
        has_success = pool.simulator.facts.has_success
        seen.append(Evaluation(cost, has_success, np.concatenate(outcomes), tallies))
    return seen
