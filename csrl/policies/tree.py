"""A first-order regression tree of Q-values."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any, ClassVar

from msgspec import Struct
from msgspec.structs import replace

from csrl.logic.literals import LEGAL, Body, Literal, negation, variables
from csrl.logic.plan import query
from csrl.logic.terms import ACTION, STATE, Variable
from csrl.policies.refusal import ROUNDING, Refusal, Verdict
from csrl.policies.rules import Rule


class Leaf(Struct, tag="leaf", tag_field="kind"):
    value: float
    count: int
    refused: list[Refusal] = []
    share: float | None = 0.0
    """The share of decisions in which some action gets here."""


class Split(Struct, tag="split", tag_field="kind"):
    test: Literal
    yes: int
    no: int
    gain: float = 0.0
    """The fall in standard deviation that earned the split."""
    units: float = 0.0
    """The test's cost, and the prices of its keys that no node above has used."""
    share: float | None = 0.0


class Tree(Struct, tag="tree", tag_field="kind"):
    """The action with the highest leaf is taken. Views use it as they do a RuleList."""

    title: ClassVar[str] = "Q-tree"
    budget: ClassVar[None] = None
    roots: list[Literal]
    """Goals whose variables every node may use: the actions' shapes, and the root goals."""
    nodes: list[Split | Leaf]
    """The top node is the first, and children come after their parent."""
    refused: list[Refusal] = []
    """One for each declared test that no split uses."""

    def __post_init__(self) -> None:
        edges = [
            (index, child)
            for index, node in enumerate(self.nodes)
            if isinstance(node, Split)
            for child in (node.yes, node.no)
        ]
        children = sorted(child for _, child in edges)
        whole = self.nodes and children == list(range(1, len(self.nodes)))
        if not whole or any(child <= parent for parent, child in edges):
            raise ValueError("the nodes do not form a tree")

    def walk(self) -> Iterator[tuple[int, tuple[tuple[Split, bool], ...]]]:
        """Each node's index and the edges above it, depth first and yes before no."""
        pending: list[tuple[int, tuple[tuple[Split, bool], ...]]] = [(0, ())]
        while pending:
            index, path = pending.pop()
            yield index, path
            node = self.nodes[index]
            if isinstance(node, Split):
                pending += [(node.no, (*path, (node, False))), (node.yes, (*path, (node, True)))]

    def queries(self) -> dict[int, Body]:
        """The conjunction that each split proves."""
        return {
            index: query(self.roots, [split.test for split, yes in path if yes], node.test)
            for index, path in self.walk()
            if isinstance(node := self.nodes[index], Split)
        }

    @property
    def size(self) -> int:
        return len(self.nodes)

    def tests(self) -> list[Literal]:
        return [node.test for node in self.nodes if isinstance(node, Split)]

    def literals(self) -> list[Literal]:
        return [*self.roots, *self.tests()]

    def map_literals(self, change: Callable[[Literal], Literal]) -> "Tree":
        nodes = [replace(n, test=change(n.test)) if isinstance(n, Split) else n for n in self.nodes]
        return replace(self, roots=list(map(change, self.roots)), nodes=nodes)

    def choices(self) -> object:
        """Everything that affects the tree's choices or its bill."""
        return [root.goal.text for root in self.roots], [
            (n.test.goal.text, n.yes, n.no) if isinstance(n, Split) else float(n.value)
            for n in self.nodes
        ]

    def without_figures(self) -> "Tree":
        nodes = [
            replace(n, share=None) if isinstance(n, Split) else Leaf(n.value, n.count, [], None)
            for n in self.nodes
        ]
        return Tree(self.roots, nodes)

    def is_random(self) -> bool:
        return len(self.nodes) == 1

    def as_rules(self) -> list[Rule]:
        """A rule for each leaf, best first: the same choices for no more tests."""
        ranked = []
        for index, path in self.walk():
            if isinstance(leaf := self.nodes[index], Leaf):
                body = [LEGAL]
                for depth, (split, yes) in enumerate(path):
                    above = [edge.test for edge, taken in path[:depth] if taken]
                    asked = query(self.roots, above, split.test)
                    # Each edge proves its own conjunction, so it gets variables of its own.
                    own = set(variables(asked)) - {STATE, ACTION}
                    names = {variable: Variable(f"{variable}_{depth}") for variable in own}
                    renamed = [literal.substitute(names) for literal in asked]
                    body += renamed if yes else [negation(renamed)]
                ranked.append((leaf.value, Rule(tuple(body))))
        return [rule for _, rule in sorted(ranked, key=lambda pair: -pair[0])]

    def by_test(self) -> dict[str, list[tuple[int, Refusal]]]:
        """The leaves' refusals, with the largest gain first."""
        leaves = ((i, node) for i, node in enumerate(self.nodes) if isinstance(node, Leaf))
        pairs = sorted(
            ((i, r) for i, leaf in leaves for r in leaf.refused), key=lambda p: -p[1].gain
        )
        scale = max(abs(node.value) for node in self.nodes if isinstance(node, Leaf))
        found: dict[str, list[tuple[int, Refusal]]] = {}
        for index, refusal in pairs:
            if refusal.gain > ROUNDING * scale:
                found.setdefault(refusal.family or refusal.test, []).append((index, refusal))
        return found

    def verdicts(self) -> list[Verdict]:
        by_test = self.by_test()
        return [Verdict(each, by_test.get(each.test, [])) for each in self.refused]

    def note_shares(self, shares: Callable[[str], Mapping[Any, float]]) -> None:
        paths = {index: [self.nodes[index], *(s for s, _ in path)] for index, path in self.walk()}
        for leaves, share in shares("leaves").items():
            for node in {id(node): node for leaf in leaves for node in paths[leaf]}.values():
                node.share = (node.share or 0.0) + share
