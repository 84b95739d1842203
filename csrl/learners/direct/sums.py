"""The numbers that sums are made of, and the sums that valued decisions call for."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np

from csrl.common.arguments import LARGEST
from csrl.common.statistics import Floats
from csrl.learners.direct.answers import Integers
from csrl.learners.direct.feature_store import Decision, FeatureStore
from csrl.learners.scores import Fees, Score, scores
from csrl.logic.bias import Bias
from csrl.logic.cuts import NumberQuery, reading_query, readings, with_cut
from csrl.logic.extremes import extremes
from csrl.logic.literals import variables
from csrl.logic.plan import Condition
from csrl.logic.sums import can_add, rounded, weighted_sum
from csrl.logic.terms import ACTION, Term
from csrl.worlds.protocol import State


class Weighted(NamedTuple):
    """Holds if a weighted sum is above the cut. With no cut, if no action has a higher sum."""

    weights: Mapping[NumberQuery, float]
    cut: float | None = None

    def rounded(self, spreads: Mapping[NumberQuery, float]) -> tuple["Weighted", bool]:
        """As people would write it, and whether that reverses it.

        The number that matters most comes first, with a weight of 1.
        """
        sizes = {query: abs(weight) * spreads[query] for query, weight in self.weights.items()}
        order = sorted(filter(sizes.get, sizes), key=lambda query: -sizes[query])
        unit = self.weights[order[0]] if self.cut is not None else abs(self.weights[order[0]])
        weights = {query: rounded(self.weights[query] / unit) for query in order}
        spread = spreads[order[0]] / 3
        return Weighted(
            weights, None if self.cut is None else rounded(self.cut / unit, spread)
        ), unit < 0

    def condition(self, bias: Bias, negated: bool = False) -> Condition | None:
        """None if the actions cannot be compared by these numbers."""
        query = weighted_sum(bias, self.weights)
        if self.cut is not None:
            return Condition(with_cut(query, ">", self.cut), negated)
        most = list(extremes(bias, query))[-1:]
        return Condition(most[0], negated) if most else None


def addable(store: FeatureStore) -> dict[Term | None, list[NumberQuery]]:
    """The numbers that can be added up, by the action that they are about. None is the state."""
    bias, groups = store.pool.simulator.bias, defaultdict(list)
    for query in filter(can_add, readings(bias, store.features)):
        goals = reading_query(bias, query)
        about = [each.shape or ACTION for each in goals if ACTION in variables([each])]
        groups[about[0] if about else None].append(query)
    return {action: queries for action, queries in groups.items() if len(queries) > 1}


def read(store: FeatureStore, queries: Sequence[NumberQuery], states: Sequence[State]) -> Floats:
    """A row for each state and action, and a column for each query. NaN unless it is one number."""
    simulator, columns = store.pool.simulator, []
    for query in queries:
        lists, units = simulator.numbers(states, reading_query(simulator.bias, query), query[1])
        store.effort.steps += len(lists) / store.config.questions_a_step
        store.effort.pay(units)
        columns.append([each[0] if len(each) == 1 else np.nan for each in lists])
    values = np.array(columns, float).T
    return np.where(np.abs(values) < LARGEST, values, np.nan)


def fees(queries: Sequence[NumberQuery]) -> Fees:
    literals = [query[0].literals for query in queries]
    return [{k: price for t in own for k, price in [(t.goal, t.cost), *t.keys]} for own in literals]


def proposed_sums(
    store: FeatureStore, decisions: Sequence[Decision], random: np.random.Generator
) -> Iterator[Weighted]:
    """Sums of the state that tell two good shapes apart, and sums of an action that rank it."""
    states, config = [each.state for each in decisions], store.config
    starts = np.cumsum([0, *(len(each.values) for each in decisions)])[:-1]
    values = np.concatenate([each.values for each in decisions])
    weights = np.array([each.weight for each in decisions])
    for action, queries in addable(store).items():
        numbers = read(store, queries, states)
        if action is None:
            contrasts = [(numbers[starts], leads) for leads in _shape_leads(store, states, values)]
            row_weights = weights
        else:
            known = np.isfinite(numbers).all(axis=1, keepdims=True)
            both = _centred(np.where(known, np.column_stack([numbers, values]), np.nan), starts)
            contrasts = [(both[:, :-1], both[:, -1])]
            row_weights = np.repeat(weights, np.diff([*starts, len(values)]))
        for inputs, leads in contrasts:
            stakes = np.nan_to_num(row_weights * np.abs(leads))
            if not stakes.any():
                continue
            drawn = random.choice(len(stakes), config.sampled_states, p=stakes / stakes.sum())
            # A number that is sometimes missing becomes constant, and so joins no sum.
            inputs = np.nan_to_num(inputs[drawn]) * np.isfinite(inputs[drawn]).all(axis=0)
            spreads = dict(zip(queries, inputs.std(axis=0).tolist(), strict=True))
            worth = stakes.sum() / row_weights.sum() / config.cost if config.cost else np.inf
            for score in scores(
                inputs, np.where(leads[drawn] > 0, 1.0, 0.0), fees(queries), worth, config.budget
            ):
                if len(score.weights) > 1:
                    found = weighted(score, queries)
                    yield (found._replace(cut=None) if action else found).rounded(spreads)[0]


def weighted(score: Score, queries: Sequence[NumberQuery]) -> Weighted:
    return Weighted({queries[i]: weight for i, weight in score.weights.items()}, score.cut)


def _shape_leads(store: FeatureStore, states: Sequence[State], values: Floats) -> Iterator[Floats]:
    """For each two of the three shapes that are most often best: how far one leads, by state."""
    shapes = [store.columns.holds[i] for i, each in enumerate(store.features) if each.is_shape]
    probes = store.probe(states)
    holds = np.concatenate([probe.holds[:, shapes] for probe in probes])
    starts = np.cumsum([0, *(probe.actions for probe in probes)])[:-1]
    best = np.fmax.reduceat(np.where(holds, values[:, None], np.nan), starts)
    wins = (best == np.fmax.reduce(best, axis=1, keepdims=True, initial=-np.inf)).sum(axis=0)
    for one, other in combinations(np.argsort(-wins, kind="stable")[:3], 2):
        yield best[:, one] - best[:, other]


def _centred(rows: Floats, starts: Integers) -> Floats:
    """Each state's rows less their mean, of those that are not NaN."""
    sums, counts = (
        np.add.reduceat(x, starts) for x in (np.nan_to_num(rows), 1 * np.isfinite(rows))
    )
    return rows - np.repeat(sums / np.maximum(counts, 1), np.diff([*starts, len(rows)]), axis=0)
