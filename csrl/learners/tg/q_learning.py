"""RRL-TG: Q-learning whose Q-function is a TG tree."""

from math import ceil, inf

from msgspec.structs import replace

from csrl.common.progress import Progress
from csrl.common.seeds import derive
from csrl.learners.tg.checking import Checker
from csrl.learners.tg.growth import TG
from csrl.policies.model import CurvePoint
from csrl.policies.tree import Tree
from csrl.worlds.protocol import Explored

CURVE_POINTS = 40
TRACE_DECAY = 0.9
"""The λ of Watkins's Q(λ)."""

# Training to convergence. It counts steps, and so many answers of candidates as one more.
ANSWERS_A_STEP = 20
FIRST_ROUND, GROWTH = 5000, 1.3
MOST_STEPS = 1_200_000
FIRST_PATIENCE, PATIENCE = 800_000, 200_000
"""The steps to wait for a first gain, which in Taxi may take 500,000, and for another."""
FEWEST_EPISODES = 1000
"""Before so many, a tree that does not split may only lack examples."""
CHECK_SHARE = 0.15
"""What each of two trees plays in a check, as a share of the round's steps."""
CLEAR = 2.0
"""The standard errors of a gain that counts as progress."""


class QLearning:
    def __init__(self, tg: TG, checker: Checker, progress: Progress) -> None:
        self.tg, self.checker, self.progress = tg, checker, progress
        self.simulator, self.training = checker.pool.simulator, checker.training
        self.best: Tree | None = None
        """Of the trees that were checked. Q-learning with a tree may get worse as it goes on."""
        self.curve: list[CurvePoint] = []
        self.episodes, self.steps, self.moves, self._largest_reward = 0, 0.0, 0, 0.0
        self._restart(derive(self.training.seed, "explore"))

    @property
    def tree(self) -> Tree:
        return self.best or self.tg.finish()

    def play_exactly(self, episodes: int) -> None:
        while self.episodes < episodes:
            self._play(min(self.episodes + ceil(episodes / CURVE_POINTS), episodes), inf)
            self._report(self.episodes / episodes)

    def converge(self) -> str:
        """Play ever longer rounds, and check the tree after each. Gives the reason to stop."""
        changed_at, end = 0.0, float(FIRST_PATIENCE)
        while self.steps < MOST_STEPS:
            size, moves = self.tg.tree.size, self.moves
            self._play(inf, min(max(GROWTH * self.steps, FIRST_ROUND), MOST_STEPS))
            self._report(min(self.steps / min(end, MOST_STEPS), 1))
            if self._check(CHECK_SHARE * (self.moves - moves)) > CLEAR:
                changed_at, end = self.steps, max(self.steps, PATIENCE) + PATIENCE
            elif self.tg.tree.size > size:
                changed_at = self.steps
            played = f"{self.episodes:,} episodes"
            if self.episodes >= FEWEST_EPISODES and self.steps > 3 * changed_at:
                return f"the tree had stopped growing and improving, after {played}"
            if self.steps >= end:
                return f"more play no longer improved the tree, after {played}"
        return f"it had used its steps, in {self.episodes:,} episodes. --episodes can ask for more"

    def _check(self, steps: float) -> float:
        """Keep the tree unless it is behind the best. Gives its lead, in standard errors.

        If they earn exactly the same, the earlier stays: being smaller, it carries over better.
        """
        tree = self.tg.finish()
        tree = replace(tree, nodes=[replace(node) for node in tree.nodes])
        lead = self.checker.leads([tree], self.best, steps)[0][1] if self.best else 0.0
        if self.best is None or (lead != 0 and lead > -CLEAR / 2):
            self.best = tree
        self._restart(derive(self.training.seed, "explore", self.episodes))
        return lead

    def _restart(self, seed: int) -> None:
        """The simulator has to be told the whole tree again, after it has played another."""
        self._seed: int | None = seed
        self._changed = self._renewed = list(self.tg.growing)

    def _play(self, episodes: float, steps: float) -> None:
        """Learn until either count is reached, and add a point to the learning curve."""
        tg, training, played, wins, net_return = self.tg, self.training, 0, 0, 0.0
        while self.episodes < episodes and self.steps < steps:
            explored = self.simulator.explore(
                tg.tree,
                self._changed,
                {leaf: tg.queries(leaf) for leaf in self._renewed},
                tg.settings.temperature * self._largest_reward,
                tg.settings.epsilon,
                self._seed,
            )
            _learn(tg, explored)
            examples, won, totals, units = explored
            self._largest_reward = max([self._largest_reward, *(abs(each[1]) for each in examples)])
            visited = sorted({example[0] for example in examples})
            self._renewed = [leaf for index in visited for leaf in tg.grow(index)]
            self._changed, self._seed = [*visited, *self._renewed], None

            training.units += units
            self.episodes, self.moves = self.episodes + 1, self.moves + len(examples)
            self.steps += 1 + sum(1 + len(each[2]) / ANSWERS_A_STEP for each in examples)
            played, wins = played + 1, wins + won
            net_return += totals[0] - tg.cost * totals[1]
        success = wins / played if self.simulator.facts.has_success else None
        self.curve.append(CurvePoint(self.episodes, net_return / played, success))

    def _report(self, done: float) -> None:
        latest = self.curve[-1].net_return
        self.progress(done, f"net return {latest:.3g}, {len(self.tg.growing)} leaves")


def _learn(tg: TG, episode: Explored) -> None:
    """Update from the last move backwards, so that one episode carries a reward to the start."""
    discount, growing = tg.settings.discount, tg.growing
    taken, later_return = None, 0.0
    for leaf, reward, answers, next_leaves in reversed(episode.examples):
        best = max((growing[other].leaf.value for other in next_leaves), default=0.0)
        target, correction = reward + discount * best, 0.0
        # Cut the trace after an exploring move, which says nothing of the greedy policy.
        if taken is not None and growing[taken].leaf.value == best:
            correction = discount * TRACE_DECAY * (later_return - best)
        tg.add(leaf, answers, target, correction)
        taken, later_return = leaf, target + correction
