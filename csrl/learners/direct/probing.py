"""Ask the features of sampled states, and make a table of the answers and the actions' values."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from csrl.common.statistics import Floats
from csrl.domains.pool import WorkerPool, pieces
from csrl.domains.protocol import DECISIONS, UNITS, Probe, Simulator, State
from csrl.learners.direct.answers import FREE, Columns, Rules, pack
from csrl.learners.direct.config import Config
from csrl.learners.direct.table import Table
from csrl.logic.bias import Candidate
from csrl.logic.literals import Body
from csrl.logic.plan import Condition, needed_roots, plan
from csrl.policies.rules import Rule, RuleList


@dataclass
class Effort:
    """What training has used so far."""

    steps_a_unit: float = 0.0
    steps: float = 0.0
    units: float = 0.0
    episodes: int = 0
    """Those that decisions were drawn from."""

    def count(self, outcomes: Floats) -> None:
        """Add the steps and the units of episodes, as `Played` has them."""
        self.steps += float(np.maximum(outcomes[:, DECISIONS], 1).sum())
        self.pay(float(outcomes[:, UNITS].sum()))

    def pay(self, units: float) -> None:
        self.units += units
        self.steps += units * self.steps_a_unit


class Decision(NamedTuple):
    """All the draws of a state that gave the same values. See Table."""

    state: State
    values: tuple[float, ...]
    weight: float
    square: float
    draws: float


def draw(decisions: Sequence[Decision], size: int, random: np.random.Generator) -> list[Decision]:
    """By their weights, in random order. A draw is noisy even where the values are exact."""
    weights = np.array([decision.weight for decision in decisions])
    drawn = Counter(random.choice(len(decisions), size, p=weights / weights.sum()).tolist())
    return [
        decisions[i]._replace(weight=times / size, square=times / size**2, draws=times)
        for i, times in drawn.items()
    ]


class Prober:
    """Remembers the answers, so that no state is asked twice."""

    def __init__(
        self, pool: WorkerPool, features: Sequence[Candidate], config: Config, effort: Effort
    ) -> None:
        self.pool, self.config, self.effort = pool, config, effort
        self.use(features)

    def use(self, features: Sequence[Candidate]) -> None:
        self.features, bias = features, self.pool.simulator.bias
        self.known: dict[State, Probe] = {}
        queries: dict[Body, int] = {}
        lines: dict[object, int] = {}
        self.billed: list[int] = []
        self.columns = Columns([], [], [])
        for feature in features:
            roots = () if feature.is_shape else needed_roots(bias.roots, feature.literals)
            negatable = queries.setdefault(roots, len(queries))
            holds = queries.setdefault(roots + feature.literals, len(queries))
            if feature.is_shape:  # a rule names the action that it takes, not one that it avoids
                negatable = holds
            first, *later = (part for each in feature.literals for part in each.parts or [each])
            # Thresholds on one reading make the same calls, so one of them is billed for all.
            alike = (roots, first.keys, first.goal if first.cost else None)
            line = holds if any(literal.units for literal in later) else alike
            if feature.paid and lines.setdefault(line, len(lines)) == len(self.billed):
                self.billed.append(holds)
            self.columns.holds.append(holds)
            self.columns.negatable.append(negatable)
            self.columns.billed.append(lines[line] if feature.paid else FREE)
        self.queries = list(queries)

    def probe(self, states: Iterable[State]) -> list[Probe]:
        states = list(states)
        new = [state for state in dict.fromkeys(states) if state not in self.known]
        parts = [new[piece.start : piece.stop] for piece in pieces(len(new))]

        def ask(simulator: Simulator, piece: list[State]) -> tuple[list[Probe], float]:
            return simulator.probe(piece, self.queries, self.billed)

        for piece, (probes, units) in zip(parts, self.pool.map(ask, parts), strict=True):
            self.known.update(zip(piece, probes, strict=True))
            questions = len(self.queries) * sum(probe.actions for probe in probes)
            self.effort.steps += questions / self.config.questions_a_step
            self.effort.pay(units)
        return [self.known[state] for state in states]

    def table(self, decisions: Sequence[Decision], episodes: int) -> Table:
        """Of decisions that were drawn from so many episodes."""
        states, values, *sums = zip(*decisions, strict=True)
        answers, observations = pack(self.probe(states), self.columns)
        numbers: dict[State, int] = {}
        numbered = np.array([numbers.setdefault(state, len(numbers)) for state in states])
        padded = np.zeros((len(decisions), answers.widths.max()))
        for row, own in zip(padded, values, strict=True):
            row[: len(own)] = own
        order = np.argsort(observations, kind="stable")
        weights, squares, draws = np.array(sums)[:, order]
        rows = observations[order], numbered[order], padded[order]
        scaled = weights / episodes, squares / episodes**2
        return Table(self.features, answers, *rows, *scaled, max(round(draws.sum()), 1))

    def policy(self, rules: Rules, order: Callable[..., Body] = plan) -> RuleList:
        bias, budget = self.pool.simulator.bias, self.config.budget
        conditions = (
            [Condition(self.features[c // 2], c % 2 == 1) for c in rule] for rule in rules
        )
        bodies = [Rule(order(each, bias)) for each in conditions]
        return RuleList(bodies, None if budget == np.inf else budget)
