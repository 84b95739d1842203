"""Why a sensor was not used. Its reading pays only with rules that use it, so this learns those."""

from collections.abc import Callable, Iterator
from dataclasses import replace

from csrl.common.seeds import derive
from csrl.common.statistics import standard_error
from csrl.evaluation.episodes import Evaluation, play
from csrl.learners.direct.config import Config
from csrl.policies.refusal import NO_BETTER, TOO_DEAR, Refusal
from csrl.policies.rules import RuleList
from csrl.worlds.pool import WorkerPool
from csrl.worlds.protocol import DISCOUNTED_UNITS, Simulator

ROUNDS, SHARE = 3, 1 / 8
"""The most lists that are learned, and the share of the steps that each may take."""


def sensor_refusals(
    simulator: Simulator, policy: RuleList, config: Config, learn: Callable[[Config], RuleList]
) -> Iterator[Refusal]:
    """Learn with free units, and then again at the price at which that list would break even."""
    names = [
        m.name for m in simulator.bias.declared.modes if m.kind == "sensor" and (m.cost or m.uses)
    ]
    if not names or not config.cost:
        return
    with WorkerPool(simulator) as pool:

        def measure(rules: RuleList, episodes: int) -> Evaluation:
            return play(pool, rules, 0, episodes, derive(config.seed, "sensors"), tally=True)

        length = max(measure(policy, 10).decisions / 10, 1)
        episodes = int(config.task_steps / length) + 10
        now, price = measure(policy, episodes), 0.0
        found = {n: Refusal(n, 0, 0, NO_BETTER) for n in names if n not in now.shares("test")}
        for _ in range(ROUNDS if found else 0):
            cheaper = replace(config, cost=price, steps=int(SHARE * config.steps) + 1)
            seen = measure(learn(cheaper), episodes)
            gains = seen.returns - now.returns
            units = float((seen.outcomes - now.outcomes)[:, DISCOUNTED_UNITS].mean())
            used = found.keys() & seen.shares("test").keys()
            if not used or units <= 0 or gains.mean() <= config.clear * standard_error(gains):
                break
            if (even := float(gains.mean()) / units) <= 1.05 * price:
                break
            price = min(even, config.cost)
            below = float(f"{0.9 * price:.2g}")  # at the price itself, nothing is gained
            found |= {n: Refusal(n, float(gains.mean()), units, TOO_DEAR, below) for n in used}
    yield from found.values()
