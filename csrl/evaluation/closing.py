"""The figure that training ends with, and whether a policy with no test would earn as much."""

import re
from collections import Counter
from collections.abc import Iterator

import numpy as np
from msgspec import UNSET
from msgspec.structs import replace

from csrl.common.seeds import derive
from csrl.common.statistics import margin
from csrl.evaluation.episodes import Evaluation, play
from csrl.logic.literals import LEGAL, equality, teachers_in
from csrl.logic.reader import read_term
from csrl.logic.terms import ACTION
from csrl.policies.model import Baseline, Measured, Policy
from csrl.policies.rules import Rule, RuleList
from csrl.worlds.pool import WorkerPool

DECISIONS = 2500
"""A policy is measured on about this many, within the following numbers of episodes."""
FEWEST_EPISODES, MOST_EPISODES = 100, 1000
MOST_DECISIONS = 50_000
"""Very long episodes are fewer, to stay within this and within a quarter of training's steps."""
PILOT = 4
"""The episodes that show how long one is, and that are enough to rule out most baselines."""
MOST_CONSTANTS = 16
"""Of the actions that are legal in most states, so many are tried as baselines."""


def closing_figure(
    pool: WorkerPool, policy: Policy, cost: float, seed: int, steps: float
) -> tuple[Evaluation, Measured]:
    most = min(MOST_DECISIONS, max(steps / 4, DECISIONS))
    length = max(play(pool, policy, cost, PILOT, derive(seed, "pilot")).decisions / PILOT, 1)
    wanted = np.clip(DECISIONS / length, FEWEST_EPISODES, MOST_EPISODES)
    seed = derive(seed, "profile")
    seen = play(pool, policy, cost, int(max(min(wanted, most / length), 2)), seed, tally=True)
    returns, worst, unbeaten = seen.net_returns, np.inf, []
    few = int(np.clip(DECISIONS / length, 2, PILOT))
    for action, baseline in _baselines(pool, seed, few):
        rival = _until_beaten(pool, baseline, seen, seed, few, most)
        worst = min(worst, rival.net_returns.min())
        if not _is_ahead(seen, rival):
            unbeaten.append(Baseline(action, rival.net_return))
    best = max(unbeaten, key=lambda each: each.net_return, default=UNSET)
    # Few episodes may miss a rare failure. As in Agresti and Coull's interval, an imagined
    # one widens it: as bad as the worst that any policy has had.
    doubt = max(margin(returns), margin(np.append(returns, min(worst, returns.min()))))
    is_cheap = MOST_EPISODES * length <= most and not teachers_in(policy.literals())
    if doubt > 2 * margin(returns) and is_cheap and len(returns) < MOST_EPISODES:
        seen = play(pool, policy, cost, MOST_EPISODES, seed, tally=True)
    measured = replace(seen.measured(), unbeaten=best)
    if len(seen.outcomes) < MOST_EPISODES:
        doubt = max(doubt, measured.margin)
        measured = replace(measured, margin=float(doubt), all_alike=not np.ptp(returns) or UNSET)
    return seen, measured


def _baselines(pool: WorkerPool, seed: int, episodes: int) -> Iterator[tuple[str | None, RuleList]]:
    """Random play, and each constant action, which plays at random where it is not legal."""
    yield None, RuleList([])
    simulator = pool.simulator
    visits = simulator.sample(RuleList([]), seed, episodes, np.inf)[1]
    spread = visits[:: len(visits) // MOST_CONSTANTS + 1]
    legal = Counter(name for visit in spread for name in simulator.describe(visit.state)[1])
    for name, times in legal.most_common(MOST_CONSTANTS):
        if 2 * times > len(spread):
            term = read_term(f" {name}" if re.fullmatch(r"-?\w+|'.*'", name) else f"({name})")
            yield name, RuleList([Rule((equality(ACTION, term), LEGAL))])


def _until_beaten(
    pool: WorkerPool, baseline: RuleList, seen: Evaluation, seed: int, episodes: int, most: float
) -> Evaluation:
    """Play the baseline on ever more of the policy's own episodes."""
    available = len(seen.outcomes)
    while True:
        rival = play(pool, baseline, seen.cost, min(episodes, available), seed)
        if _is_ahead(seen, rival) or episodes >= available or rival.decisions > most:
            return rival
        episodes *= 4


def _is_ahead(seen: Evaluation, rival: Evaluation) -> bool:
    leads = seen.net_returns[: len(rival.outcomes)] - rival.net_returns
    return bool(leads.mean() > margin(leads) and seen.net_return > rival.net_return)
