"""Gather training decisions: what each action is worth, and which conditions it passes."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import isclose
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from csrl.crew import Crew
from csrl.domain import Domain
from csrl.learners.direct.features import Feature, action_variables, chains, single_tests
from csrl.learners.direct.table import Table
from csrl.policies.model import Policy
from csrl.seeds import derive

PIECES = 16
"""A round is cut into this many pieces of work, whatever the number of cores."""
PROBED_AT_ONCE = 200
QUESTIONS_A_STEP = 40
"""Answering this many queries takes about as long as one step of an episode."""
CHAIN_TRIAL = 300


class Decision(NamedTuple):
    """As value_decisions/4 gives it: all the draws that came out exactly alike."""

    situation: str
    values: list[float]
    taken: int
    draws: int
    weight: float
    square: float

    @property
    def row(self) -> tuple[str, *tuple[float, ...]]:
        return self.situation, *self.values


@dataclass(frozen=True)
class Batch:
    """One round's decisions."""

    episodes: int
    decisions: list[Decision]

    @property
    def draws(self) -> int:
        return sum(decision.draws for decision in self.decisions)

    @property
    def draws_a_row(self) -> float:
        return max(self.draws, 1) / max(len({decision.row for decision in self.decisions}), 1)

    @property
    def flawless(self) -> bool:
        """No other action would have done better in any decision."""
        return all(isclose(max(d.values), d.values[d.taken]) for d in self.decisions)


class Sampler:
    def __init__(self, crew: Crew) -> None:
        self.crew = crew
        self.bias = crew.domain.bias
        self.features = single_tests(self.bias)
        self.steps = self.units = 0.0
        self._chained = False
        self._sets: dict[str, NDArray[np.int64]] = {}

    def sample(self, policy: Policy, episodes: int, plan: Sequence[float], seed: int) -> Batch:
        """`plan` is that of value_decisions/4."""

        def piece(domain: Domain, number: int) -> Any:
            domain.use(policy)
            count = len(range(number, episodes, PIECES))
            return domain.call("value_decisions", derive(seed, number), count, plan)

        self.crew.domain.use(policy)
        decisions: list[Decision] = []
        for steps, units, drawn in self.crew.map(piece, range(min(PIECES, episodes))):
            self.steps += steps
            self.units += units
            decisions += map(Decision._make, drawn)
        return Batch(episodes, decisions)

    def table(self, batches: Sequence[Batch]) -> Table:
        decisions = [decision for batch in batches for decision in batch.decisions]
        widths = {decision.situation: len(decision.values) for decision in decisions}
        if not self._chained:
            self._add_chains(dict(list(widths.items())[:CHAIN_TRIAL]))
        new = [text for text in widths if text not in self._sets]
        self._sets.update(zip(new, self._conditions(new, widths), strict=True))
        self._sets = {text: self._sets[text] for text in widths}
        numbers = {text: number for number, text in enumerate(widths)}
        rows: dict[tuple[str, *tuple[float, ...]], int] = {}
        places = [rows.setdefault(decision.row, len(rows)) for decision in decisions]
        padded = np.zeros((len(rows), max(widths.values())))
        for padded_row, (_, *row) in zip(padded, rows, strict=True):
            padded_row[: len(row)] = row
        episodes = sum(batch.episodes for batch in batches)
        weights, squares = np.zeros((2, len(rows)))
        np.add.at(weights, places, [decision.weight / episodes for decision in decisions])
        np.add.at(squares, places, [decision.square / episodes**2 for decision in decisions])
        return Table(
            np.array(list(self._sets.values())),
            np.array([(1 << width) - 1 for width in widths.values()]),
            np.array([numbers[text] for text, *_ in rows]),
            padded,
            weights,
            squares,
            sum(batch.draws for batch in batches),
        )

    def _conditions(self, situations: list[str], widths: dict[str, int]) -> list[NDArray[np.int64]]:
        """A negated feature holds only where its roots do."""
        queries = [feature.query(self.bias) for feature in self.features]
        guards = [tuple(feature.roots(self.bias)) for feature in self.features]
        columns = {query: column for column, query in enumerate(dict.fromkeys(queries + guards))}
        answers = self._probe(situations, widths, list(columns))
        holds = answers[:, [columns[query] for query in queries]]
        fails = answers[:, [columns[guard] for guard in guards]] & ~holds
        if len(self.bias.shapes) <= 2:  # "not one" reads worse than "the other"
            fails[:, [feature.is_shape for feature in self.features]] = 0
        return [row.ravel().copy() for row in np.stack([holds, fails], axis=2)]

    def _probe(
        self, situations: list[str], widths: dict[str, int], queries: list[tuple[str, ...]]
    ) -> NDArray[np.int64]:
        ids = [self.crew.domain.query_id(query) for query in queries]

        def piece(domain: Domain, first: int) -> tuple[float, NDArray[np.int64]]:
            rows = domain.call("probe", situations[first : first + PROBED_AT_ONCE], ids)
            return sum(row[0] for row in rows), np.array([row[1:] for row in rows], np.int64)

        answers = [np.empty((0, len(ids)), np.int64)]
        for units, sets in self.crew.map(piece, range(0, len(situations), PROBED_AT_ONCE)):
            self.units += units
            answers.append(sets)
        self.steps += len(ids) * sum(widths[text] for text in situations) / QUESTIONS_A_STEP
        return np.concatenate(answers)

    def _add_chains(self, widths: dict[str, int]) -> None:
        """Chains are many, so keep those that tell something new on a first sample."""
        self._chained = True
        if not (offered := chains(self.bias)):
            return
        situations, singles = list(widths), list(self.features)
        queries = [feature.query(self.bias) for feature in singles + offered]
        answers = self._probe(situations, widths, queries).T
        legal = np.array([(1 << width) - 1 for width in widths.values()])
        known = {(0 * legal).tobytes(), legal.tobytes()}
        for position, (feature, sets) in enumerate(zip(singles + offered, answers, strict=True)):
            if position >= len(singles) and sets.tobytes() not in known:
                self.features.append(self._priced(feature, widths))
            if not feature.paid:
                known.add(sets.tobytes())

    def _priced(self, chain: Feature, widths: dict[str, int]) -> Feature:
        if any(test.cost > 0 for test in chain.tests):
            before = self.units
            self._probe(list(widths), widths, [chain.query(self.bias)])
            per_action = chain.variables & action_variables(self.bias)
            questions = sum(widths.values()) if per_action else len(widths)
            chain.measured_units = (self.units - before) / questions
        return chain
