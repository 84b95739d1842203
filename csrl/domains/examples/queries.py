"""The chains of tests that the modes allow, shortest first, each as a column of a table.

No class is looked at here, so cross-validation stays honest.
"""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from math import inf

import numpy as np

from csrl.common.errors import log
from csrl.common.statistics import Floats
from csrl.domains.examples.knowledge import VALUE, Knowledge, Solutions
from csrl.logic.bias import Candidate
from csrl.logic.chains import longer_chains
from csrl.logic.cuts import choose_cuts
from csrl.logic.labels import label_of, number_label
from csrl.logic.literals import NUMBER, Literal, simple_literals, variables
from csrl.logic.terms import STATE, Term, Variable, joined
from csrl.logic.values import functor, number_term, unquote
from csrl.policies.schema import Column

LINKS = 3
"""The most tests in a chain, unless Aleph's clauselength gives another."""
MOST_COLUMNS, MOST_CELLS = 4000, 20_000_000
MOST_QUERIES, MOST_PROOFS = 3000, 1_000_000
CUTS = 5
LEAST_SHARE = 0.02
"""A chain that holds of fewer examples than this, or of only one, would only name them."""

Rows = Sequence[int]


class Queries:
    def __init__(self, knowledge: Knowledge, prices: Mapping[str, float]) -> None:
        """`prices` are by predicate, and take the place of the declared costs."""
        self.knowledge, self.bias, self.prices = knowledge, knowledge.bias, prices
        self.count, self.is_aleph = len(knowledge.names), knowledge.path.suffix == ".b"
        self.fees: dict[str, float] = {}
        self.columns: dict[Column, Floats] = {}
        self._cheapest: dict[bytes, float] = {}
        self._names, self._lazy = set(knowledge.names), set[str]()
        self._measured: set[str] = set()
        """The types whose values have turned out to be numbers."""
        self._head = self.bias.shapes[0].new if self.is_aleph else ()

    @property
    def target(self) -> str:
        """With several arguments, it shows which of the rules' variables are those."""
        arguments = f"({','.join(map(str, self._head))})" * (len(self._head) > 1)
        return self.knowledge.target + arguments

    def find(self) -> None:
        bias, settings = self.bias, self.knowledge.settings
        offers = (each for each in bias.candidates(bias.scope) if each.mode)
        # Each chain goes with the examples that it can hold of, which are those of its stem.
        level: Iterable[tuple[Candidate, Rows]] = [
            (new, range(self.count)) for each in offers for new in bias.linked(each, bias.scope)
        ]
        queries = proofs = 0
        for _ in range(settings.get("clauselength", LINKS + 1) - 1):
            frequent: list[tuple[Candidate, Rows]] = []
            for chain, among in level:
                full = len(self.columns) >= min(MOST_COLUMNS, MOST_CELLS / self.count)
                if chain.literals[1:] and (
                    full or queries >= MOST_QUERIES or proofs >= MOST_PROOFS
                ):
                    return
                if self._is_allowed(chain):
                    queries, proofs = queries + 1, proofs + len(among)
                    frequent += self._ask(chain, among)
            frequent.sort(key=lambda each: -len(each[1]))
            level = (
                (new, among) for chain, among in frequent for new in longer_chains(bias, chain)
            )

    def _is_allowed(self, chain: Candidate) -> bool:
        """No example's own name is in it, and no variable is further than Aleph's i.

        Nor does it ask for two measurements to be equal, which they are only by chance.
        """
        uses = Counter(v for literal in chain.literals for v in literal.goal.variables)
        inputs = {slot.type for m in self.bias.modes for slot in m.places if slot.direction == "in"}
        numbers = {v for v in chain.new if v.type in self._measured - inputs}
        if any(uses[each] > 1 for each in numbers):
            return False
        depths: dict[Variable, int] = {}
        for literal in chain.literals:
            if not self._names.isdisjoint(_subterms(literal.goal)):
                return False
            depth = 1 + max((depths.get(each, 0) for each in literal.goal.variables), default=0)
            new = (v for v in literal.goal.variables if v in chain.new and not _is_constant(v))
            depths = dict.fromkeys(new, depth) | depths
        return max(depths.values(), default=0) <= self.knowledge.settings.get("i", inf)

    def _ask(self, chain: Candidate, among: Rows) -> Iterator[tuple[Candidate, Rows]]:
        """Add the chain's columns. Gives its versions with constants that hold often enough."""
        constants = [each for each in chain.new if _is_constant(each)]
        heads = {each.type for each in self._head}
        is_cut = (lambda v: v.type not in heads) if self.is_aleph else (lambda v: v.type == NUMBER)
        numbers = [each for each in chain.new if each not in constants and is_cut(each)]
        goal = self._goal(chain.literals, [*constants, *numbers])
        found = self.knowledge.solutions(goal, constants, numbers, among)
        if found is None and chain.mode and chain.mode.location not in self._lazy:
            self._lazy.add(chain.mode.location)
            log.warning(
                f"{chain.mode.location}: this mode cannot find its own constants, and is passed "
                "over. csrl chooses the cuts on numbers itself."
            )
        for each in found or ():
            if len(each.examples) >= max(2, LEAST_SHARE * self.count):
                # The space keeps Prolog from reading =- as one operator.
                space = " " * (not functor(chain.literals[-1].goal))
                terms = (Term([space + text]) for text in each.constants)
                values = dict(zip(constants, terms, strict=True))
                literals = tuple(literal.substitute(values) for literal in chain.literals)
                new = tuple(v for v in chain.new if v not in values)
                own = replace(chain, literals=literals, new=new)
                if self._is_allowed(own) and len(set(literals)) == len(literals):
                    self._add_columns(list(literals), numbers, each)
                    yield own, each.examples.tolist()

    def _add_columns(
        self, literals: list[Literal], numbers: list[Variable], found: Solutions
    ) -> None:
        holds = np.zeros(self.count)
        holds[found.examples] = 1
        self._add(literals, holds)
        for number, lows, highs in zip(numbers, found.lows.T, found.highs.T, strict=True):
            if np.isnan(lows).any():
                continue
            self._measured.add(number.type)
            if len(literals) == 1 and holds.all() and (lows == highs).all():
                self._add([literals[0].substitute({number: VALUE})], highs, is_number=True)
                continue
            # Some number is above a cut if the highest is, and likewise for the lowest.
            for operator, shown, ends in (">", ">", highs), ("=<", "≤", lows):
                for cut in choose_cuts(ends.tolist(), CUTS):
                    holds = np.zeros(self.count)
                    holds[found.examples] = ends > cut if operator == ">" else ends <= cut
                    goal, label = (
                        joined([number, number_term(cut)], f" {s} ") for s in (operator, shown)
                    )
                    place = 1 + next(
                        i for i, t in enumerate(literals) if number in t.goal.variables
                    )
                    self._add([*literals[:place], Literal(goal, label), *literals[place:]], holds)

    def _add(self, literals: list[Literal], values: Floats, is_number: bool = False) -> None:
        """A column is left out if an earlier one that costs no more says the same."""
        literals = self._free_first(literals)
        fees = dict(each for literal in literals for each in self._fees(literal))
        price = sum(fees.values())
        pattern = (values if is_number else values != values[0]).tobytes()
        rarer = self.count if is_number else min(values.sum(), self.count - values.sum())
        if rarer < 2 or not np.ptp(values) or self._cheapest.get(pattern, inf) <= price:
            return
        self._cheapest[pattern], name = price, self._label(literals, is_number)
        own = fees.pop(name, 0.0)  # a test that is a column by itself is paid for as that
        self.fees |= fees
        categories = None if is_number else ("no", "yes")
        query = self._goal(literals, [VALUE])
        if not is_number or all(name != each.name for each in self.columns):
            self.columns[Column(name, own, tuple(fees), "", categories, query=query)] = values

    def _free_first(self, literals: list[Literal]) -> list[Literal]:
        """A free test goes before the paid ones whose answers it does not need, to spare calls."""
        early, late = list[Literal](), list[Literal]()
        for literal in literals:
            only_filters = {*literal.goal.variables} <= {STATE, *self._head, *variables(early)}
            goes_ahead = (only_filters or not late) and not any(self._fees(literal))
            (early if goes_ahead else late).append(literal)
        return early + late

    def _fees(self, literal: Literal) -> Iterator[tuple[str, float]]:
        """A test's cost is paid once a case, however often it is called with the same constants."""
        for test in (each for each in simple_literals([literal]) if each.level is not None):
            label = test.label.substitute(dict.fromkeys(test.label.variables, STATE))
            if (name := functor(test.goal) or "") in self.prices:
                yield from [(name, self.prices[name])] * bool(self.prices[name])
            elif test.cost:
                yield label_of(label).text, test.cost
            yield from ((unquote(key), price) for key, price in test.keys)

    def _goal(self, literals: Sequence[Literal], wanted: Sequence[Variable]) -> str:
        """An example of several arguments is taken apart first."""
        goals, head = [each.goal for each in literals], self._head
        if head[1:]:
            goals.insert(0, Term([f"{STATE}=example(", *[","] * len(head[1:]), ")"], head))
        return self._tidy(goals, [STATE, *wanted], dict.fromkeys(head[: len(head) == 1], STATE))

    def _label(self, literals: list[Literal], is_number: bool) -> str:
        hidden = self._head if len(self._head) == 1 else ()
        labels = [label_of(each.label, hidden) for each in literals]
        if is_number and labels[0].arguments[-1:] == (VALUE,):
            labels = [number_label(labels[0])]
        return self._tidy(labels, [*self._head, VALUE], {})

    @staticmethod
    def _tidy(terms: list[Term], kept: list[Variable], names: dict[Variable, Variable]) -> str:
        """The terms as a conjunction, with `_` for each variable that links nothing."""
        whole = joined(terms, ", ").substitute(names)
        uses = Counter(_subterms(whole))
        alone = (each for each in whole.variables if uses[each.text] == 1 and each not in kept)
        return whole.substitute(dict.fromkeys(alone, Variable("_"))).text


def _is_constant(variable: Variable) -> bool:
    """It stands in a #type place of Aleph's."""
    return variable.type.startswith("#")


def _subterms(term: Term) -> Iterator[str]:
    for argument in term.arguments:
        yield argument.text.strip() * (not argument.arguments or not argument.variables)
        yield from _subterms(argument)
