"""Ask the features of sampled states, and make a table of the answers and the actions' values."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

import numpy as np

from csrl.common.consulting import units_consulted
from csrl.common.statistics import Floats
from csrl.common.timing import phase
from csrl.learners.direct.answers import FREE, Columns, Rules, pack
from csrl.learners.direct.config import Config
from csrl.learners.direct.table import Table
from csrl.logic.bias import Candidate
from csrl.logic.literals import Body
from csrl.logic.plan import Condition, needed_roots, plan
from csrl.policies.rules import Rule, RuleList
from csrl.worlds.pool import WorkerPool, pieces
from csrl.worlds.protocol import DECISIONS, UNITS, Probe, State


class Effort:
    """What a search has used so far."""

    def __init__(self, steps_a_unit: float = 0.0) -> None:
        self.units = self._steps = 0.0
        self.episodes = 0
        """The episodes that decisions were drawn from."""
        self._steps_a_unit, self._consulted = steps_a_unit, units_consulted()

    @property
    def steps(self) -> float:
        """With those that look-ahead has simulated. An answer that was remembered takes none."""
        return self._steps + self._steps_a_unit * (units_consulted() - self._consulted)

    def add(self, steps: float) -> None:
        self._steps += steps

    def count(self, outcomes: Floats) -> None:
        """Add the steps and the units of episodes, as `Played` has them."""
        self.add(float(np.maximum(outcomes[:, DECISIONS], 1).sum()))
        self.pay(float(outcomes[:, UNITS].sum()))

    def pay(self, units: float) -> None:
        self.units += units


class Decision(NamedTuple):
    """A state with the values of its actions. It may stand for several equal draws."""

    state: State
    values: tuple[float, ...]
    """For each legal action, in units of reward, up to a constant."""
    weight: float
    """How often an episode meets it, discounted, summed over the episodes."""
    square: float
    """The sum of its draws' squared weights, which gives the noise. 0 for exact values."""
    draws: float


def draw(decisions: Sequence[Decision], size: int, random: np.random.Generator) -> list[Decision]:
    """A sample by weight, in random order. It counts as noisy even if the values are exact."""
    weights = np.array([decision.weight for decision in decisions])
    drawn = Counter(random.choice(len(decisions), size, p=weights / weights.sum()).tolist())
    return [
        decisions[i]._replace(weight=times / size, square=times / size**2, draws=times)
        for i, times in drawn.items()
    ]


class FeatureStore:
    """Asks the features of states. No state is asked the same test twice."""

    def __init__(
        self, pool: WorkerPool, features: Sequence[Candidate], config: Config, effort: Effort
    ) -> None:
        self.pool, self.config, self.effort = pool, config, effort
        self.features: list[Candidate] = []
        self.columns = Columns([], [], [])
        self.known: dict[State, Probe] = {}
        """A state's answers to as many of the queries as there were when it was last asked."""
        self._queries: dict[Body, int] = {(): 0}
        self._lines: dict[object, int] = {}
        self._billed: list[int] = []
        """For each line of the bill, the query whose calls it lists."""
        self.add(features)

    def add(self, features: Sequence[Candidate]) -> None:
        self.features = [*self.features, *features]  # a table keeps the list that it was made with
        bias, queries, lines = self.pool.simulator.bias, self._queries, self._lines
        for feature in features:
            roots = () if feature.is_shape else needed_roots(bias.roots, feature.literals)
            applies = queries.setdefault(roots, len(queries))
            holds = queries.setdefault(roots + feature.literals, len(queries))
            if feature.is_shape:  # a rule names the action that it takes, not one that it avoids
                applies = holds
            first, *later = (part for each in feature.literals for part in each.parts or [each])
            # Cuts on one number make the same calls, so one of them is billed for all.
            alike = (roots, first.keys, first.goal if first.cost else None)
            line = holds if any(literal.units for literal in later) else alike
            if feature.paid and lines.setdefault(line, len(lines)) == len(self._billed):
                self._billed.append(holds)
            self.columns.holds.append(holds)
            self.columns.applies.append(applies)
            self.columns.billed.append(lines[line] if feature.paid else FREE)

    def trying(self, features: Sequence[Candidate]) -> "FeatureStore":
        """A copy with more features, which starts from the answers that are known here."""
        trial = FeatureStore(self.pool, self.features, self.config, self.effort)
        trial.known = dict(self.known)
        trial.add(features)
        return trial

    def probe(self, states: Iterable[State]) -> list[Probe]:
        states = list(states)
        waiting = defaultdict[int, list[State]](list)
        for state in dict.fromkeys(states):
            waiting[self.known[state].queries if state in self.known else 0].append(state)
        for answered, own in waiting.items():
            if answered < len(self._queries):
                self._ask(own, answered)
        return [self.known[state] for state in states]

    @phase("asking tests")
    def _ask(self, states: list[State], first: int) -> None:
        """Ask the states every query from number `first` on."""
        queries = list(self._queries)[first:]
        billed = [place - first for place in self._billed if place >= first]
        parts = [states[piece.start : piece.stop] for piece in pieces(len(states))]
        replies = self.pool.map(lambda own, part: own.probe(part, queries, billed), parts)
        for part, (probes, units) in zip(parts, replies, strict=True):
            for state, probe in zip(part, probes, strict=True):
                self.known[state] = self.known[state].followed_by(probe) if first else probe
            questions = len(queries) * sum(probe.actions for probe in probes)
            self.effort.add(questions / self.config.questions_a_step)
            self.effort.pay(units)

    @phase("making tables")
    def table(self, decisions: Sequence[Decision], episodes: int, noise: float = 0.0) -> Table:
        """The table of some decisions, which were drawn from so many episodes."""
        states, values, *sums = zip(*decisions, strict=True)
        answers, observations = pack(self.probe(states), self.columns)
        numbers: dict[State, int] = {}
        numbered = np.array([numbers.setdefault(state, len(numbers)) for state in states])
        widest = answers.widths.max()
        # Padding repeats a value, so that a row's range is that of its legal actions.
        padded = np.array([own + own[:1] * (widest - len(own)) for own in values], float)
        order = np.argsort(observations, kind="stable")
        weights, squares, draws = np.array(sums)[:, order]
        rows = observations[order], numbered[order], padded[order]
        scaled = weights / episodes, squares / episodes**2
        return Table(self.features, answers, *rows, *scaled, max(round(draws.sum()), 1), noise)

    def policy(self, rules: Rules, order: Callable[..., Body] = plan) -> RuleList:
        return self.policy_of(self.conditions(rules), order)

    def conditions(self, rules: Rules) -> list[list[Condition]]:
        return [[Condition(self.features[c // 2], c % 2 == 1) for c in rule] for rule in rules]

    def numbered(self, conditions: Sequence[Sequence[Condition]]) -> Rules:
        """The inverse of `conditions`. It adds the features that are new."""
        wanted = dict.fromkeys(each.candidate for rule in conditions for each in rule)
        self.add([each for each in wanted if each not in self.features])
        places = {feature: place for place, feature in enumerate(self.features)}
        in_order = (sorted(rule, key=lambda each: each.candidate.paid) for rule in conditions)
        return tuple(tuple(2 * places[f] + negated for f, negated in rule) for rule in in_order)

    def policy_of(
        self, conditions: Sequence[Sequence[Condition]], order: Callable[..., Body] = plan
    ) -> RuleList:
        bias, budget = self.pool.simulator.bias, self.config.budget
        bodies = [Rule(order(each, bias)) for each in conditions]
        return RuleList(bodies, None if budget == np.inf else budget)
