"""Drop the splits of a finished tree whose tests cost more than they earn.

The paper's criterion buys a test that explains Q, even if it changes no choice.
"""

from collections.abc import Collection, Iterator
from enum import Enum, auto

from msgspec.structs import replace

from csrl.common.timing import phase
from csrl.learners.tg.checking import Checker
from csrl.logic.literals import variables
from csrl.logic.terms import ACTION, STATE, Variable
from csrl.policies.refusal import DROPPED, Refusal
from csrl.policies.tree import Leaf, Split, Tree

SCREENING_STEPS, CONFIRMING_STEPS = 2000, 20_000
MOST_PARTS = 12
"""The subtrees that are tried one at a time, from the top. Each takes three trials."""
MOST_ROUNDS = 20


class Keep(Enum):
    """What takes the place of a split."""

    NO = auto()
    YES = auto()
    MEAN = auto()


@phase("pruning the tree")
def prune(tree: Tree, checker: Checker) -> Tree:
    pruned = tree
    for _ in range(MOST_ROUNDS):
        options = [without(pruned, part, keep) for part in _paid_parts(pruned) for keep in Keep]
        options = list({repr(each.choices()): each for each in options}.values())
        if not (options and checker.cost):
            break
        screened = zip(checker.leads(options, pruned, SCREENING_STEPS), options, strict=True)
        hopeful = sorted((pair for pair in screened if pair[0][1] > -1), key=lambda p: -p[0][0])
        if not (finalists := [each for _, each in hopeful[: len(Keep)]]):
            break
        leads = checker.leads(finalists, pruned, CONFIRMING_STEPS)
        if max(leads)[0] <= 0:
            break
        pruned = finalists[leads.index(max(leads))]
    return in_place_of(tree, pruned)


def in_place_of(tree: Tree, cheaper: Tree) -> Tree:
    """The cheaper tree, with the reasons for all the tests that it does without."""
    left = {test.label.text for test in cheaper.tests()}
    splits = (node for node in tree.nodes if isinstance(node, Split) and node.test.units)
    dropped = {
        name: Refusal(name, split.gain, split.units, DROPPED)
        for split in sorted(splits, key=lambda each: each.gain)
        if (name := split.test.label.text) not in left
    }
    own = {each.test for each in cheaper.refused} | dropped.keys() | left
    others = (each for each in tree.refused if each.test not in own)
    kept = (each for each in cheaper.refused if each.test not in dropped)
    return replace(cheaper, refused=[*dropped.values(), *kept, *others])


def _paid_parts(tree: Tree) -> Iterator[Collection[int]]:
    """Sets of paid splits: all, all that share a price, and those within one subtree.

    Several actions may lead to one price, so dropping a single split often saves nothing.
    """
    paid = {i: n.test for i, n in enumerate(tree.nodes) if isinstance(n, Split) and n.test.units}
    if not paid:
        return
    yield paid
    prices = {
        index: {*dict(test.keys), *[test.goal.frame[0]] * bool(test.cost)}
        for index, test in paid.items()
    }
    for price in sorted(set().union(*prices.values())):
        yield [index for index in paid if price in prices[index]]
    paths = {index: {id(split) for split, _ in path} for index, path in tree.walk()}
    within = (
        tuple(each for each in paid if each == index or id(tree.nodes[index]) in paths[each])
        for index in sorted(paths, key=lambda each: len(paths[each]))
    )
    yield from list(dict.fromkeys(filter(None, within)))[:MOST_PARTS]


def without(tree: Tree, splits: Collection[int], keep: Keep) -> Tree:
    """A yes-branch that needs the split's variables cannot be kept, and becomes its mean."""
    nodes: list[Split | Leaf] = []

    def copy(index: int, bound: set[Variable], keys: set[str]) -> int:
        node, place = tree.nodes[index], len(nodes)
        if isinstance(node, Leaf):
            nodes.append(replace(node))
            return place
        found = set(node.test.goal.variables) - bound
        if index not in splits:
            nodes.append(node)
            units = node.test.cost + sum(p for key, p in node.test.keys if key not in keys)
            keys = keys | dict(node.test.keys).keys()
            yes, no = copy(node.yes, bound | found, keys), copy(node.no, bound, keys)
            nodes[place] = replace(node, yes=yes, no=no, units=units)
            return place
        tests = (each.test for each in _below(tree, node.yes) if isinstance(each, Split))
        if keep is Keep.NO or (keep is Keep.YES and found.isdisjoint(variables(tests))):
            return copy(node.yes if keep is Keep.YES else node.no, bound, keys)
        leaves = [each for each in _below(tree, index) if isinstance(each, Leaf)]
        examples = sum(leaf.count for leaf in leaves)
        nodes.append(Leaf(sum(leaf.value * leaf.count for leaf in leaves) / examples, examples))
        return place

    copy(0, {STATE, ACTION, *variables(tree.roots)}, set())
    return Tree(tree.roots, nodes)


def _below(tree: Tree, index: int) -> Iterator[Split | Leaf]:
    yield (node := tree.nodes[index])
    for child in (node.yes, node.no) if isinstance(node, Split) else ():
        yield from _below(tree, child)
