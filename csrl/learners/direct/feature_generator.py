"""Add the features that the sampled decisions call for."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, combinations, islice, pairwise

import numpy as np

from csrl.common.timing import phase
from csrl.learners.direct.answers import Rules
from csrl.learners.direct.feature_store import Decision, FeatureStore, draw
from csrl.learners.direct.features import distinct, paths, single_tests
from csrl.learners.direct.objective import Objective
from csrl.learners.direct.proposals import Proposer
from csrl.learners.direct.sums import Weighted, controller, proposed_sums
from csrl.learners.direct.table import Table
from csrl.logic.bias import Bias, Candidate
from csrl.logic.chains import longer_chains
from csrl.logic.cuts import NumberQuery, choose_cuts, reading_query, readings, with_cut
from csrl.logic.extremes import extremes
from csrl.logic.literals import Body, negation
from csrl.logic.plan import Condition
from csrl.logic.sums import remainder


class FeatureGenerator:
    def __init__(self, store: FeatureStore) -> None:
        self.store, self.config, self.bias = (
            store,
            store.config,
            store.pool.simulator.bias.up_to(0),
        )
        self.has_chains = any(next(longer_chains(self.bias, each), None) for each in store.features)
        self._links, self._offered = 1, self.config.offered
        self._paths: list[Candidate] = []
        """The chains to try first, where the tests are the bare relations of a planning domain."""
        if store.pool.simulator.facts.grows:
            self._paths = list(islice(paths(self.bias), self.config.offered))
        self.cuts: dict[NumberQuery, dict[Candidate, float]] = {}
        self.sums: dict[Candidate, Weighted] = {}
        """The features that are about a weighted sum."""

    @property
    def can_generate(self) -> bool:
        return self.has_chains or any(readings(self.bias, self.store.features))

    def reveal(self, detail: int) -> None:
        """Add the tests that need up to so much detail in a state."""
        known, self.bias = self.bias.detail, self.store.pool.simulator.bias.up_to(detail)
        if new := [f for f in single_tests(self.bias) if f.mode and f.mode.detail > known]:
            self.store.add(new)

    def take_over(self, other: "FeatureGenerator", rules: Rules) -> Rules:
        """Another search's list, in the features of this one. Its cuts and sums stay tunable."""
        conditions = other.store.conditions(rules)
        used = {each.candidate for rule in conditions for each in rule}
        self.sums |= {feature: each for feature, each in other.sums.items() if feature in used}
        for query, cuts in other.cuts.items():
            if not used.isdisjoint(cuts):
                self.cuts.setdefault(query, {}).update(cuts)
                self.store.numbered([[Condition(each) for each in cuts]])
        return self.store.numbered(conditions)

    @phase("making features")
    def controller(self, decisions: Sequence[Decision], seed: int) -> Rules:
        """A list of sums that are fitted together. The fit would take them one by one, or not."""
        rules, random = [], np.random.default_rng(seed)
        drawn = draw(decisions, self.config.beam * self.config.sampled_states, random)
        for shape, sums in controller(self.store, drawn, random):
            self._new_sums(sums)
            made = (each.condition(self.bias, reverses) for each, reverses in sums)
            rules.append([Condition(shape), *filter(None, made)])
        return self.store.numbered(rules)

    @phase("making features")
    def generate(
        self,
        decisions: Sequence[Decision],
        rules: Rules,
        chains: bool,
        seed: int,
    ) -> bool:
        """Add cuts, and perhaps chains and sums, after the old features. True if any."""
        old, random = self.store.features, np.random.default_rng(seed)
        drawn = [
            decisions[i] for i in random.permutation(len(decisions))[: self.config.sampled_states]
        ]
        if self._paths:
            drawn = draw(decisions, self.config.sampled_states, random)
        features = [
            *old,
            *(self._new_chains(drawn, rules, random) if chains and self.has_chains else ()),
        ]
        used = {old[condition // 2] for rule in rules for condition in rule}
        found = list(readings(self.bias, features))
        # Exact values come from a graph, which lists rare states as often as common ones.
        weights = np.array([1.0 if each.square else each.weight for each in drawn])
        typical = drawn
        if np.ptp(weights):
            typical = [
                drawn[i] for i in random.choice(len(drawn), len(drawn), p=weights / weights.sum())
            ]
        for reading in found:
            features += self._new_cuts(reading, typical, used, len(found))
        features += self._new_extremes(found, rules)
        features += self._new_sums(proposed_sums(self.store, drawn, random) if chains else ())
        self.store.add(features[len(old) :])
        return len(features) > len(old)

    def _new_sums(self, proposed: Iterable[tuple[Weighted, bool]]) -> list[Candidate]:
        new = {made.candidate: each for each, _ in proposed if (made := each.condition(self.bias))}
        features = [each for each in new if each not in self.sums]
        self.sums |= new
        return features

    def _new_extremes(self, queries: Sequence[NumberQuery], rules: Rules) -> list[Candidate]:
        """The least and the most of each number: of all actions, or of those that pass a test."""
        old, filters = self.store.features, list[Body]([()])
        for condition in sorted({condition for rule in rules for condition in rule}):
            feature = old[condition // 2]
            if not (feature.new or feature.local or feature.is_shape or feature.test.teaches):
                filters.append((negation(feature.literals),) if condition % 2 else feature.literals)
        pairs = ((q, f) for q in queries for f in filters if len(q[0].literals) + len(f) <= 2)
        offers = (each for pair in pairs for each in extremes(self.bias, *pair))
        known = set(old)
        return [each for each in dict.fromkeys(offers) if each not in known]

    def _new_cuts(
        self,
        reading: NumberQuery,
        decisions: Sequence[Decision],
        used: set[Candidate],
        reading_count: int,
    ) -> list[Candidate]:
        """Cut where many values lie between two cuts, and more finely next to a cut in use."""
        store, config, known = self.store, self.config, self.cuts.setdefault(reading, {})
        in_use = {cut for feature, cut in known.items() if feature in used}
        is_chain = len(reading[0].literals) > 1  # chains are many, and slow to ask
        if is_chain and known and not in_use:
            return []
        if (is_chain or known) and not in_use:
            decisions = decisions[: len(decisions) // 8 + 100]
        asked = [decision.state for decision in decisions], reading_query(self.bias, reading)
        lists, units = store.pool.simulator.numbers(*asked, reading[1])
        store.effort.add(len(lists) / config.questions_a_step)
        store.effort.pay(units)
        values = np.array([number for numbers in lists for number in numbers])
        # With several numbers for one action, "some is at most" is not "none is above".
        operators = (">", "=<") if any(len(set(numbers)) > 1 for numbers in lists) else (">",)
        groups = np.clip(
            config.cuts**2 // reading_count, 4, config.cuts + 1
        )  # fewer for many numbers
        groups = 4 if is_chain else groups
        new: dict[Candidate, float] = {}
        for low, high in pairwise([-np.inf, *sorted(set(known.values())), np.inf]):
            between = values[(low < values) & (values <= high)]
            count = round(groups * len(between) / max(len(values), 1) / (2 if known else 1)) - 1
            if in_use & {low, high} and len(between) > len(values) / config.cuts / 4:
                count = max(count, config.cuts // 4)
            for cut in choose_cuts(between.tolist(), count) if count > 0 else ():
                new |= {with_cut(reading, operator, cut): cut for operator in operators}
        known |= new
        is_count = np.array_equal(values, values.round())
        return [*new, *(self._periodic(reading, in_use) if is_count else ())]

    def _periodic(self, reading: NumberQuery, cuts: set[float]) -> Iterator[Candidate]:
        """A list that cuts a count in several places may be spelling out a regular interval."""
        gaps = {abs(one - other) for one, other in combinations(cuts, 2)}
        for period in (p for p in range(2, self.config.cuts) if any(g % p == 0 for g in gaps)):
            rest = remainder(self.bias, reading, period)
            phases = (with_cut(rest, "=:=", phase) for phase in range(period))
            yield from (each for each in phases if each not in self.store.features)

    def _new_chains(
        self, decisions: Sequence[Decision], rules: Rules, random: np.random.Generator
    ) -> list[Candidate]:
        """Try chains on some of the decisions, and keep those that promise most."""
        store, config, old = self.store, self.config, self.store.features
        used = [old[condition // 2] for rule in rules for condition in rule]
        first, self._links = self._links == 1, min(self._links + 1, config.depth)
        links, most = (0, config.offered // 5) if self._paths else (self._links, self._offered)
        others = _chains(self.bias, links, used, most, random)
        offers = distinct(self.bias, chain(old, self._paths, others))
        features = list(islice(offers, len(old) + (config.offered if self._paths else most)))
        if len(features) == len(old):
            return []
        store.effort.add((len(features) - len(old)) * config.steps_a_request / 2)
        actions = sum(len(decision.values) for decision in decisions) / len(decisions)
        questions = config.task_steps * config.questions_a_step * (1 if self._paths else 1 / 3)
        size = int(np.clip(questions / (len(features) * actions), 30, 300))
        table = store.trying(features[len(old) :]).table(decisions[:size], 1)
        numeric = {candidate for candidate, _ in readings(self.bias, features[len(old) :])}
        new = _informative(table, len(old))
        if len(new) > config.taken or (new and not first):
            best = Proposer(Objective(table, config), rules).additions()
            promises = np.array([each.promise for each in best]).reshape(-1, 2).max(axis=1)
            # Every state has to be asked again, so later chains must outdo the features at hand.
            bar = (
                -np.inf if first else 1.1 * max(promises[: len(old)].max(), 1e-3 * table.attainable)
            )
            new = [i for i in new if promises[i] > bar]
            new.sort(key=lambda i: -promises[i] / len(features[i].literals))
        self._offered = self._offered if new else self._offered // 3  # a trial in vain
        # A chain that finds a number tells something only once it is cut.
        to_cut = [i for i, each in enumerate(features) if each in numeric][
            : config.taken // (8 if first else 16)
        ]
        return [features[i] for i in sorted({*new[: config.taken], *to_cut})]


def _chains(
    bias: Bias,
    links: int,
    used: Sequence[Candidate],
    most: int,
    random: np.random.Generator,
) -> Iterator[Candidate]:
    """Chains that extend a feature in use, then all others with up to so many links."""
    yield from islice((longer for each in used for longer in longer_chains(bias, each)), most // 2)
    level = single_tests(bias)
    for _ in range(links):
        parents = (level[i] for i in random.permutation(len(level)))
        longer = (new for each in parents for new in longer_chains(bias, each))
        level = list(islice(distinct(bias, longer), most))
        yield from (level[i] for i in random.permutation(len(level))[: most // 2])


def _informative(table: Table, old: int) -> list[int]:
    """The new features whose answers are neither constant nor those of one that costs no more."""
    sets, new = table.answers.sets.T, []
    cheapest: dict[bytes, float] = {}
    for number, feature in enumerate(table.features):
        holds, fails = sets[2 * number : 2 * number + 2]
        known = min(cheapest.get(each.tobytes(), np.inf) for each in (holds, fails))
        if feature.test.units < known:
            cheapest[holds.tobytes()] = feature.test.units
            new += [number] if number >= old and holds.any() and fails.any() else []
    return new
