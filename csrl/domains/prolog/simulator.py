"""The `Simulator` protocol for a Prolog domain, as requests to prolog/runtime."""

from array import array
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from itertools import count, pairwise
from pathlib import Path
from typing import Any, Self

import msgspec
import numpy as np

from csrl.common.arguments import check_cost
from csrl.common.statistics import Floats
from csrl.domains.prolog.connection import NO_TERMS, Connection, Terms
from csrl.logic.bias import Bias
from csrl.logic.cuts import as_cut
from csrl.logic.literals import LEGAL, TRUE, Body, Literal, negation, once
from csrl.logic.plan import kept_apart
from csrl.logic.reader import read_term
from csrl.logic.terms import Variable
from csrl.logic.values import unquote
from csrl.policies.explanation import Episode
from csrl.policies.model import Policy
from csrl.policies.rules import Rule, RuleList
from csrl.policies.tree import Leaf, Tree
from csrl.worlds.protocol import (
    Bill,
    Call,
    Explored,
    Facts,
    Line,
    Outcome,
    Played,
    Probe,
    Rollout,
    State,
    Valued,
    Visit,
    packed_sets,
)

MODES = 1 << 14
"""The meter logs a call as its hash * MODES + the number of its mode."""


_learners = count()


class PrologSimulator:
    def __init__(
        self, connection: Connection, bias: Bias, facts: Facts, terms: Terms = NO_TERMS
    ) -> None:
        self.connection, self.bias, self.facts, self._terms = connection, bias, facts, terms

    def call(self, name: str, *arguments: Any) -> Any:
        return self.connection.call(name, *arguments, terms=self._terms)

    def clone(self) -> Self:
        return type(self)(self.connection.clone(), self.bias, self.facts, self._terms)

    def at_price(self, cost: float, budget: float | None) -> Self:
        return type(self)(self.connection, self.bias, self.facts, (cost, budget, next(_learners)))

    def close(self) -> None:
        self.connection.close()

    def play(self, policy: Policy, seed: int, episodes: int, tally: bool = False) -> Played:
        self.use(policy)
        if not tally:
            return Played(np.array(self.call("play_episodes", seed, episodes), float), Counter())
        reply = self.call("profile_episodes", seed, episodes)
        tallies = {
            (kind, tuple(name) if isinstance(name, list) else name): times
            for kind, name, times in reply["tallies"]
        }
        return Played(np.array(reply["episodes"], float), Counter(tallies))

    def sample(
        self, policy: Policy, seed: int, episodes: int, rate: float
    ) -> tuple[Floats, list[Visit]]:
        self.use(policy)
        finite_rate = None if rate == np.inf else float(rate)
        outcomes, visits = self.call("sample_states", seed, episodes, finite_rate)
        return np.array(outcomes, float), list(map(Visit._make, visits))

    def roll_out(
        self, policy: Policy, seed: int, rollouts: Sequence[Rollout], cost: float
    ) -> Valued:
        self.use(policy)
        return Valued(*self.call("roll_out", seed, rollouts, cost))

    def probe(
        self, states: Sequence[State], queries: Sequence[Body], billed: Sequence[int]
    ) -> tuple[list[Probe], float]:
        asked: list[list[Any]] = []
        for place, query in enumerate(queries):
            if place in billed or not (cut := as_cut(query)):
                asked.append([*self.query_ids([query]), place in billed])
                continue
            # One proof of a number answers all the cuts on it that follow each other.
            head = [*self.query_ids([cut.query]), cut.number.text]
            if not asked or asked[-1][:2] != head:
                asked.append([*head, []])
            asked[-1][2].append([cut.operator, cut.value])
        bills: dict[tuple[int, ...], Bill] = {}
        probes, total = [], 0.0
        for actions, units, sets, log in self.call("probe", states, asked):
            if (key := (actions, *log)) not in bills:
                bills[key] = self._bill(actions, log)
            probes.append(Probe(actions, packed_sets(actions, sets), bills[key]))
            total += units
        return probes, total

    def numbers(
        self, states: Sequence[State], query: Body, variable: Variable
    ) -> tuple[list[list[float]], float]:
        return self.call("read_numbers", states, *self.query_ids([query]), variable.text)

    def starts(self, seed: int, count: int) -> list[Outcome]:
        return self.call("draw_starts", seed, count)

    def successors(
        self, seed: int, draws: Sequence[tuple[State, int]]
    ) -> list[list[list[Outcome]]]:
        return self.call("successors", seed, draws)

    def simplified(self, states: Sequence[State], detail: int) -> list[State]:
        return self.call("simplified", states, detail)

    def explore(
        self,
        tree: Tree,
        changed: Iterable[int],
        candidates: Mapping[int, Sequence[Body]],
        temperature: float,
        epsilon: float,
        seed: int | None,
    ) -> Explored:
        if seed is not None:
            self.use(tree)
            self.call("seed_random", seed)
        asked = [[leaf, self.query_ids(queries)] for leaf, queries in candidates.items()]
        nodes = self._nodes(tree, changed)
        return Explored(*self.call("explore", nodes, asked, temperature, epsilon))

    def record(self, policy: Policy, seed: int, most: int) -> Episode:
        self.use(policy)
        reply = self.call("record_episode", seed, most)
        won = bool(reply["won"]) if self.facts.has_success else None
        return msgspec.convert({**reply, "won": won}, Episode)

    def describe(self, state: State) -> tuple[str, list[str]]:
        return self.call("describe_state", state)

    def seconds_per_decision(self, policy: Policy, seed: int, episodes: int) -> float:
        self.use(policy)
        return float(self.call("time_decisions", seed, episodes))

    def read_rules(self, path: Path) -> RuleList:
        reply = self.call("read_policy", str(path))
        bodies = [kept_apart(self._literals(steps), self.bias) for steps in reply["rules"]]
        if bodies[-1] == (LEGAL,):  # "any legal action" is the implicit last rule of every list
            bodies.pop()
        return RuleList(list(map(Rule, bodies)), reply["budget"])

    def use(self, policy: Policy) -> None:
        """Make this the engine's policy. Refuses one with any goal outside the declared modes."""
        if isinstance(policy, Tree):
            self.call("set_tree", self._nodes(policy, range(len(policy.nodes))))
        else:
            budget = None if policy.budget is None else check_cost(policy.budget, "the budget")
            self.call("set_rules", [_texts(rule.body) for rule in policy.rules], budget)

    def query_ids(self, queries: Iterable[Body]) -> list[int]:
        """The numbers by which the runtime knows conjunctions about State and Action."""
        known = self.connection.queries
        return [known.setdefault(_texts(body), len(known)) for body in queries]

    def _literals(self, steps: list[Any]) -> Body:
        """A rule's body, from the steps that read_policy/2 gives."""
        return tuple(map(self._literal, steps)) or (TRUE,)

    def _literal(self, step: list[Any]) -> Literal:
        if len(step) == 2:
            return {"not": negation, "once": once}[step[0]](self._literals(step[1]))
        goal, label, id_ = read_term(step[0]), read_term(step[1]), step[2]
        if id_ is None:
            return Literal(goal, label)
        return self.bias.instance(self.bias.declared.modes[id_], goal)

    def _nodes(self, tree: Tree, indices: Iterable[int]) -> list[list[Any]]:
        queries: dict[int, Body] = {}
        nodes: list[list[Any]] = []
        for index in indices:
            if isinstance(node := tree.nodes[index], Leaf):
                nodes.append([index, node.value])
            else:
                queries = queries or tree.queries()
                nodes.append([index, *self.query_ids([queries[index]]), node.yes, node.no])
        return nodes

    def _bill(self, actions: int, log: list[int]) -> Bill:
        """In the log, a 0 ends the calls of each action."""
        ends = [place + 1 for place, entry in enumerate(log) if not entry][actions - 1 :: actions]
        calls = {entry: self._paid_call(entry) for entry in set(log) - {0}}
        lines = []
        for start, end in pairwise([0, *ends]):
            paid = [entry for entry in dict.fromkeys(log[start:end]) if calls.get(entry)]
            places = {entry: place for place, entry in enumerate([0, *paid])}
            own = array("i", [places[entry] for entry in log[start:end] if entry in places])
            lines.append(Line(tuple(filter(None, map(calls.get, paid))), own.tobytes()))
        return tuple(lines)

    def _paid_call(self, entry: int) -> Call | None:
        mode = self.bias.declared.modes[entry % MODES]
        keys = tuple((unquote(key), self.bias.prices[key]) for key in mode.uses)
        return Call(entry, mode.cost, keys) if mode.cost or keys else None


def _texts(body: Body) -> tuple[str, ...]:
    return tuple(literal.goal.text for literal in body)
