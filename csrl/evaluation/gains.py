"""What each rule of a list earns, measured by playing the same episodes without it."""

from csrl.common.statistics import margin
from csrl.evaluation.episodes import Evaluation, play
from csrl.policies.rules import RuleList
from csrl.worlds.pool import WorkerPool

PILOT, FEWEST, MOST = 3, 10, 2000
"""The fewest and the most episodes for one rule."""


def note_gains(pool: WorkerPool, policy: RuleList, cost: float, seed: int, steps: float) -> None:
    """Each rule gets about so many steps. Without a rule, episodes may be far longer."""

    def measure(rules: RuleList, most: int) -> Evaluation:
        pilot = play(pool, rules, cost, PILOT, seed)
        length = (pilot.decisions + pilot.units * pool.simulator.facts.steps_a_unit) / PILOT
        affordable = int(steps / max(length, 1))
        fewest = FEWEST if 4 * affordable >= FEWEST else PILOT
        return play(pool, rules, cost, min(max(affordable, fewest), most), seed)

    if not policy.rules:
        return
    whole = measure(policy, MOST).net_returns
    for place, rule in enumerate(policy.rules):
        others = RuleList(policy.rules[:place] + policy.rules[place + 1 :], policy.budget)
        without = measure(others, len(whole)).net_returns
        gains = whole[: len(without)] - without
        rule.gain, rule.margin = float(gains.mean()), float(margin(gains))
