"""A first-order regression tree of Q-values."""

from collections.abc import Iterator, Sequence

from msgspec import Struct

from csrl.policies.literal import Literal, Refusal, variables


class Leaf(Struct, tag="leaf", tag_field="kind"):
    value: float
    count: int
    refused: list[Refusal] = []
    share: float = 0.0
    """The share of decisions in which some action gets here."""


class Split(Struct, tag="split", tag_field="kind"):
    test: Literal
    yes: int
    no: int
    gain: float = 0.0
    """The fall in standard deviation that earned the split."""
    units: float = 0.0
    """The test's cost, and the prices of its keys that no node above has used."""
    share: float = 0.0


class Tree(Struct, tag="tree", tag_field="kind"):
    roots: list[Literal]
    """Goals whose variables every node may use: the actions' shapes, and the root goals."""
    nodes: list[Split | Leaf]
    """The top node is the first, and children come after their parent."""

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

    def queries(self) -> dict[int, tuple[str, ...]]:
        """The conjunction that each split proves."""
        return {
            index: conjunction(self.roots, [split.test for split, yes in path if yes], node.test)
            for index, path in self.walk()
            if isinstance(node := self.nodes[index], Split)
        }

    def tests(self) -> list[Literal]:
        return [node.test for node in self.nodes if isinstance(node, Split)]


def conjunction(
    roots: Sequence[Literal], above: Sequence[Literal], test: Literal
) -> tuple[str, ...]:
    """The goals that decide a test: itself, and the roots and yes-edges linked to it.

    The other yes-edges hold whatever the test binds, so proving them again would change nothing.
    """
    fixed = frozenset().union(*(variables(root.goal) for root in roots))
    linked = {test.goal}
    shared = variables(test.goal) - fixed
    while more := {edge.goal for edge in above if variables(edge.goal) & shared} - linked:
        linked |= more
        shared = shared.union(*map(variables, more)) - fixed
    goals = [*(edge.goal for edge in above if edge.goal in linked), test.goal]
    return tuple(dict.fromkeys([*needed_roots(roots, goals), *goals]))


def needed_roots(roots: Sequence[Literal], goals: Sequence[str]) -> list[str]:
    """The roots that introduce the variables of the goals, and those that they need in turn."""
    wanted = frozenset().union(*map(variables, goals))
    needed = []
    for position, root in reversed(list(enumerate(roots))):
        earlier = (variables(other.goal) for other in roots[:position])
        if variables(root.goal).difference(*earlier) & wanted:
            needed.append(root.goal)
            wanted |= variables(root.goal)
    return needed[::-1]
