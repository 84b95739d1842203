"""Race changed lists by their whole returns in the simulator, where single steps tell little."""

from collections.abc import Iterator

import numpy as np

from csrl.common.statistics import Floats
from csrl.evaluation.episodes import Evaluation
from csrl.learners.direct.answers import Rules
from csrl.learners.direct.checking import Judge
from csrl.learners.direct.mutation import from_grid, moves, mutate, to_grid
from csrl.learners.direct.objective import Objective
from csrl.learners.direct.table import Table


def race(judge: Judge, table: Table, steps: float, random: np.random.Generator) -> bool:
    """One generation after another, until the steps are used. True if a better list came of it."""
    config, end, improved = judge.config, judge.effort.steps + steps, False
    raced: set[Rules] = set()
    while judge.best.rules is not None and (left := end - judge.effort.steps) > 0:
        size = int(min(config.entrants, left / (4 * judge.length)))
        entrants = _entrants(judge, table, size, random) if size > 2 else []
        if raced.issuperset(entrants):
            break
        raced.update(entrants)
        if (winner := _heats(judge, entrants, int(random.integers(1 << 62)))) is not None:
            final = max(size * judge.length, min(left, config.quiet_steps) / 20)
            improved |= judge.challenge(winner, final, needed=config.as_good) > config.as_good
    return improved


def _heats(judge: Judge, entrants: list[Rules], seed: int) -> Rules | None:
    """Each heat drops the hopeless two thirds, and gives the rest three times the episodes."""
    holder = judge.best.rules or ()
    policies = {rules: judge.prober.policy(rules) for rules in [*entrants, holder]}
    seen: dict[Rules, Evaluation] = {}
    episodes = 1
    while entrants:
        racing = [*entrants, holder]
        results = judge.play_each([policies[rules] for rules in racing], episodes, seed, episodes)
        for rules, result in zip(racing, results, strict=True):
            seen[rules] = seen[rules] + result if rules in seen else result
        ranked = sorted(entrants, key=lambda rules: -seen[rules].net_return)
        entrants, episodes = ranked[: len(ranked) // 3], 3 * episodes
    return ranked[0] if seen[ranked[0]].net_return > seen[holder].net_return else None


def _entrants(judge: Judge, table: Table, size: int, random: np.random.Generator) -> list[Rules]:
    """Lists that act in new ways: half those that the table favours, and half any."""
    objective = Objective(table, judge.config)
    # Random values give each way of acting a total of its own.
    tags = Objective(table.with_values(random.random(table.values.shape)), judge.config)
    ways: dict[float, Rules] = {tags.value(judge.best.rules or ()): ()}
    for rules in _changed(judge, table, judge.config.screened_entrants * size, random):
        known = ways.setdefault(way := tags.value(rules), rules)
        ways[way] = min(known, rules, key=objective.size)
    judge.effort.steps += judge.config.screened_entrants * size * judge.config.steps_a_list
    lists = list(ways.values())[1:]
    values: Floats = np.array([objective.value(rules) for rules in lists])
    favoured = np.argsort(-values, kind="stable")[: size // 2].tolist()
    return [lists[i] for i in dict.fromkeys([*favoured, *range(len(lists))])][:size]


def _changed(
    judge: Judge, table: Table, count: int, random: np.random.Generator
) -> Iterator[Rules]:
    config, allowed = judge.config, moves(judge.prober, table.answers)
    start = to_grid(judge.best.rules or (), allowed, config.max_rules, config.depth + 2)
    for _ in range(count):
        mutate(grid := start.copy(), allowed, random)
        yield from_grid(grid, table.answers)
