"""How often a policy learned on 3 to 5 blocks takes the fewest moves, on any number of blocks.

Usage: python -m csrl.experiments.blocks tg|direct SEEDS
"""

import random
import sys

import csrl
from csrl.policies.model import Policy
from csrl.views.tables import table

Towers = list[list[str]]
Goal = str | tuple[str, str]
SIZES = {"tg": ["3-5", "7", "10"], "direct": ["4-7", "50"]}


def fewest_moves(towers: Towers, goal: Goal) -> int:
    """Every block that is in the way moves once, and no other."""
    blocks = sum(map(len, towers))
    if goal == "unstack":
        return blocks - len(towers)
    if goal == "stack":
        return blocks - max(map(len, towers))
    upper, lower = goal[0], goal[1]
    if any(t[i : i + 2] == [lower, upper] for t in towers for i in range(len(t))):
        return 0
    in_the_way = {b for t in towers for end in goal if end in t for b in t[t.index(end) + 1 :]}
    return len(in_the_way) + 1


def random_start(size: str, task: str, chance: random.Random) -> tuple[Towers, Goal]:
    least, _, most = size.partition("-")
    names = [f"b{number}" for number in range(chance.randint(int(least), int(most or least)))]
    while True:
        towers: Towers = []
        for name in chance.sample(names, len(names)):
            place = chance.randrange(len(towers) + 1)
            towers += [[]] if place == len(towers) else []
            towers[place].append(name)
        upper, lower = chance.sample(names, 2)
        goal = (upper, lower) if task == "on" else task
        if fewest_moves(towers, goal):
            return towers, goal


def is_optimal(domain: csrl.Domain, policy: Policy, towers: Towers, goal: Goal, seed: int) -> bool:
    goal_text = goal if isinstance(goal, str) else f"on({goal[0]},{goal[1]})"
    for left in reversed(range(fewest_moves(towers, goal))):
        action = domain.explain(policy, f"blocks({towers},{goal_text})", seed).action
        block, target = action.removeprefix("move(").removesuffix(")").split(",")
        lifted = [[b for b in tower if b != block] for tower in towers]
        towers = [[*tower, block] if target in tower else tower for tower in lifted if tower]
        towers += [[block]] if target == "floor" else []
        if fewest_moves(towers, goal) != left:
            return False
    return True


def optimal_share(domain: csrl.Domain, policy: Policy, size: str, starts: int, seed: int) -> float:
    chance, task = random.Random(seed), domain.origin.settings["task"]
    trials = (random_start(size, task, chance) for _ in range(starts))
    return sum(is_optimal(domain, policy, *start, seed) for start in trials) / starts


def main(learner: str, seeds: int) -> None:
    rows = []
    for task in ("unstack", "stack", "on"):
        with csrl.Domain("blocks", settings={"task": task}) as domain:
            policies = [csrl.train(domain, learner, seed=seed).policy for seed in range(seeds)]
            for size in SIZES[learner]:
                starts = 20 if size == "50" else 300
                shares = [optimal_share(domain, p, size, starts, s) for s, p in enumerate(policies)]
                figures = [f"{sum(shares) / seeds:.1%}", f"{min(shares):.1%}", str(shares.count(1))]
                rows.append([task, size, str(starts), *figures])
    print(table(["task", "blocks", "starts", "optimal", "worst seed", "seeds at 100%"], rows))


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]))
