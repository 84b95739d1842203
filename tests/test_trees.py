"""A tree's answers are those of plain Prolog on the same conjunctions."""

import random

from conftest import swipl

import csrl
from csrl.logic.reader import read_term
from csrl.policies.tree import Leaf, Split, Tree

GRAPH = """
initial_state(g([], [])).
legal_action(g(_, _), pick(N)) :- between(1, 4, N).
transition(_, _, done, 0).
edge(g(Edges, _), A, B) :- member(A-B, Edges).
red(g(_, Red), N) :- member(N, Red).
first_red(g(_, [N|_]), N).
action(pick(node)).
root(first_red(+state, -node)).
test(edge(+state, +node, -node), [cost(1)]).
test(edge(+state, +node, +node), [cost(1)]).
test(red(+state, +node)).
"""


def random_tree(bias, chance):
    """The tree, and the same as one if-then-else that proves every yes-edge again."""
    nodes = []

    def grow(scope, above, depth):
        index = len(nodes)
        nodes.append(Leaf(float(index), 1))
        if depth == 0:
            return f"Leaf = {index}"
        offers = bias.candidates(scope)
        chosen = chance.choice([offer for offer in offers if offer.new] if depth % 2 else offers)
        goals = [*above, chosen.test.goal.text]
        yes_index, yes = len(nodes), grow(scope + chosen.new, goals, depth - 1)
        no_index, no = len(nodes), grow(scope, above, depth - 1)
        nodes[index] = Split(chosen.test, yes_index, no_index)
        uses_root = any(read_term("Node2") in read_term(goal).variables for goal in goals)
        roots = ["Action = pick(Node)", *(["first_red(State, Node2)"] if uses_root else [])]
        return f"( \\+ \\+ ({', '.join(roots + goals)}) -> {yes} ; {no} )"

    body = grow(bias.scope, [], 5)
    return Tree(bias.roots, nodes), body


def random_graph(chance):
    pairs = [f"{a}-{b}" for a in range(1, 5) for b in range(1, 5)]
    red = chance.sample(range(1, 5), chance.randint(0, 3))
    return f"g([{','.join(chance.sample(pairs, 7))}], {red})"


def test_random_trees_agree_with_plain_prolog(write):
    chance, path = random.Random(0), write("graph.pl", ":- discontiguous test/1, test/2.\n" + GRAPH)
    with csrl.Domain(path) as domain:
        for _ in range(15):
            tree, body = random_tree(domain.bias, chance)
            states = [random_graph(chance) for _ in range(20)]
            program = write(
                "p.pl", f":- style_check(-singleton).\nleaf(State, Action, Leaf) :- {body}."
            )
            goal = (
                f"forall((member(S, [{','.join(states)}]), legal_action(S, A)),"
                " (leaf(S, A, L), writeln(L)))"
            )
            ours = [str(p.leaf) for state in states for p in domain.explain(tree, state).paths]
            assert ours == swipl(path, program, goal=goal)


def test_a_later_binding_succeeds_where_the_first_fails(write):
    with csrl.Domain(write("graph.pl", GRAPH)) as domain:
        bias = domain.bias
        edge = next(
            c for c in bias.candidates(bias.scope) if c.test.label.text == "edge(Node,Node3)"
        )
        red = next(
            c for c in bias.candidates(bias.scope + edge.new) if c.test.label.text == "red(Node3)"
        )
        nodes = [Split(edge.test, 1, 2), Split(red.test, 3, 4), Leaf(0, 1), Leaf(1, 1), Leaf(0, 1)]
        decision = domain.explain(Tree(bias.roots, nodes), "g([1-2, 1-3, 4-2], [3])")
    assert decision.action == "pick(1)"
    assert decision.paths[0].nodes[1].bindings == {"Node": "1", "Node3": "3"}
    assert decision.units == 4  # one charge buys all of a call's solutions
