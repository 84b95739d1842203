"""The numbers that sums are made of, and the sums that valued decisions call for."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np

from csrl.common.arguments import LARGEST
from csrl.common.statistics import Floats
from csrl.learners.direct.answers import Integers
from csrl.learners.direct.config import Config
from csrl.learners.direct.feature_store import Decision, FeatureStore
from csrl.learners.scores import LEAST_EXPLAINED, Fees, Score, scores
from csrl.logic.bias import Bias, Candidate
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
        store.effort.add(len(lists) / store.config.questions_a_step)
        store.effort.pay(units)
        columns.append([each[0] if len(each) == 1 else np.nan for each in lists])
    values = np.array(columns, float).T
    return np.where(np.abs(values) < LARGEST, values, np.nan)


def fees(queries: Sequence[NumberQuery]) -> Fees:
    literals = [query[0].literals for query in queries]
    return [{k: price for t in own for k, price in [(t.goal, t.cost), *t.keys]} for own in literals]


def proposed_sums(
    store: FeatureStore, decisions: Sequence[Decision], random: np.random.Generator
) -> Iterator[tuple[Weighted, bool]]:
    """Sums of the state that tell two good shapes apart, and sums of an action that rank it."""
    states = [each.state for each in decisions]
    starts = np.cumsum([0, *(len(each.values) for each in decisions)])[:-1]
    values = np.concatenate([each.values for each in decisions])
    weights = np.array([each.weight for each in decisions])
    for action, queries in addable(store).items():
        numbers = read(store, queries, states)
        if action is None:
            for one, other in combinations([*_shape_values(store, states, values).values()][:3], 2):
                leads = one - other
                yield from _sums(store.config, queries, numbers[starts], leads, weights, random)
        else:
            known = np.isfinite(numbers).all(axis=1, keepdims=True)
            both = _centred(np.where(known, np.column_stack([numbers, values]), np.nan), starts)
            by_action = np.repeat(weights, np.diff([*starts, len(values)]))
            terms = both[:, :-1], both[:, -1], by_action, random
            yield from _sums(store.config, queries, *terms, has_cut=False)


def controller(
    store: FeatureStore, decisions: Sequence[Decision], random: np.random.Generator
) -> list[tuple[Candidate, list[tuple[Weighted, bool]]]]:
    """The shapes that are most often best, each with a sum that sets it against each later one."""
    queries, states = addable(store).get(None), [each.state for each in decisions]
    if not queries:
        return []
    starts = np.cumsum([0, *(len(each.values) for each in decisions)])[:-1]
    inputs, weights = read(store, queries, states)[starts], np.array([d.weight for d in decisions])
    best = _shape_values(store, states, np.concatenate([each.values for each in decisions]))
    order = list(best)[: store.config.beam][::-1]

    def against(one: Candidate, other: Candidate) -> list[tuple[Weighted, bool]]:
        leads = best[one] - best[other]
        return list(_sums(store.config, queries, inputs, leads, weights, random, is_whole=True))[
            -1:
        ]

    return [
        (one, [each for other in order[place + 1 :] for each in against(one, other)])
        for place, one in enumerate(order)
    ]


def _sums(
    config: Config,
    queries: Sequence[NumberQuery],
    inputs: Floats,
    leads: Floats,
    weights: Floats,
    random: np.random.Generator,
    has_cut: bool = True,
    is_whole: bool = False,
) -> Iterator[tuple[Weighted, bool]]:
    """Sums of ever more numbers that tell the rows with a lead from those that are behind."""
    if not (stakes := np.nan_to_num(weights * np.abs(leads))).any():
        return
    drawn = random.choice(len(stakes), config.sampled_states, p=stakes / stakes.sum())
    # A number that is sometimes missing becomes constant, and so joins no sum.
    inputs = np.nan_to_num(inputs[drawn]) * np.isfinite(inputs[drawn]).all(axis=0)
    spreads = dict(zip(queries, inputs.std(axis=0).tolist(), strict=True))
    worth = stakes.sum() / weights.sum() / config.cost if config.cost else np.inf
    # Under a teacher the numbers move together, so one that explains little may still matter.
    least = 0.0 if is_whole else LEAST_EXPLAINED
    target = np.where(leads[drawn] > 0, 1.0, 0.0)
    for score in scores(inputs, target, fees(queries), worth, config.budget, least):
        if len(score.weights) > 1 or is_whole:
            found = weighted(score, queries)
            yield (found if has_cut else found._replace(cut=None)).rounded(spreads)


def weighted(score: Score, queries: Sequence[NumberQuery]) -> Weighted:
    return Weighted({queries[i]: weight for i, weight in score.weights.items()}, score.cut)


def _shape_values(
    store: FeatureStore, states: Sequence[State], values: Floats
) -> dict[Candidate, Floats]:
    """For each shape, by state, the value of its best action. The most often best comes first."""
    shapes = [i for i, each in enumerate(store.features) if each.is_shape]
    columns = [store.columns.holds[i] for i in shapes]
    probes = store.probe(states)
    holds = np.concatenate([probe.holds[:, columns] for probe in probes])
    starts = np.cumsum([0, *(probe.actions for probe in probes)])[:-1]
    best = np.fmax.reduceat(np.where(holds, values[:, None], np.nan), starts)
    wins = (best == np.fmax.reduce(best, axis=1, keepdims=True, initial=-np.inf)).sum(axis=0)
    return {store.features[shapes[i]]: best[:, i] for i in np.argsort(-wins, kind="stable")}


def _centred(rows: Floats, starts: Integers) -> Floats:
    """Each state's rows less their mean, of those that are not NaN."""
    sums, counts = (
        np.add.reduceat(x, starts) for x in (np.nan_to_num(rows), 1 * np.isfinite(rows))
    )
    return rows - np.repeat(sums / np.maximum(counts, 1), np.diff([*starts, len(rows)]), axis=0)
