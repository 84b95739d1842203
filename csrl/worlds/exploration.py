"""TG's training episodes in a `World`."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from math import log
from random import Random

from csrl.logic.literals import Body
from csrl.policies.tree import Leaf, Tree
from csrl.worlds.protocol import Explored
from csrl.worlds.world import Choice, Seen, Tests, World


class Explorer:
    """Boltzmann exploration with a tree that grows between episodes."""

    def __init__(self, world: World, tests: Tests, draws: Random, cost: float) -> None:
        self.world, self.tests, self.draws, self.cost = world, tests, draws, cost
        self._candidates: dict[int, Sequence[Body]] = {}

    def update(self, tree: Tree, candidates: Mapping[int, Sequence[Body]]) -> None:
        self._candidates |= candidates
        self._values = {i: n.value for i, n in enumerate(tree.nodes) if isinstance(n, Leaf)}
        # Only the leaves that actions reach are wanted, so equal values spare compiling it again.
        level = [Leaf(0.0, 0) if isinstance(node, Leaf) else node for node in tree.nodes]
        self._sort_down = self.tests.runner(Tree(tree.roots, level))

    def episode(self, temperature: float, epsilon: float) -> Explored:
        world, steps, units = self.world, list[tuple[int, float, list[int]]](), 0.0
        read = 0.0
        asked: dict[int, list[Seen]] = defaultdict(list)
        _, paid, leaves = self._sort_down(world.observation, world.legal)
        while not (world.ended or world.cut_off):
            place = self._choose(leaves, temperature, epsilon)
            action, leaf = world.legal[place], leaves[place]
            asked[leaf].append(Seen(world.observation, [action]))
            fees = sum(world.fees(action).values()) if action >= world.first_reading else 0.0
            reward = world.step(action) - self.cost * fees
            units, read = units + paid + fees, read + fees
            ending: Choice = (0, 0.0, [])
            _, paid, leaves = (
                ending if world.ended else self._sort_down(world.observation, world.legal)
            )
            steps.append((leaf, reward, list(leaves)))
        replies = {n: self.tests.probe(seen, self._candidates[n], []) for n, seen in asked.items()}
        answers = {leaf: iter(probes) for leaf, (probes, _) in replies.items()}
        examples = [
            (leaf, reward, next(answers[leaf]).words.ravel().tolist(), after)
            for leaf, reward, after in steps
        ]
        totals = sum(reward for _, reward, _ in steps) + self.cost * read, units, units, len(steps)
        return Explored(
            examples, int(world.won), totals, units + sum(u for _, u in replies.values())
        )

    def _choose(self, leaves: Sequence[int], temperature: float, epsilon: float) -> int:
        """Adding Gumbel noise and taking the best samples from the softmax."""
        noise = [-log(-log(self.draws.random() or 0.5)) for _ in leaves]
        scores = [
            (self._values[n] + temperature * x, x) for n, x in zip(leaves, noise, strict=True)
        ]
        return noise.index(max(noise) if self.draws.random() < epsilon else max(scores)[1])
