"""Race changed lists by their whole returns in the simulator, where single steps tell little."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import islice

import numpy as np

from csrl.common.statistics import Floats
from csrl.common.timing import phase
from csrl.evaluation.episodes import Evaluation
from csrl.learners.direct.answers import Rules
from csrl.learners.direct.mutation import from_grid, moves, mutate, to_grid
from csrl.learners.direct.objective import Objective
from csrl.learners.direct.proposals import Proposal, Proposer
from csrl.learners.direct.table import Table
from csrl.learners.direct.validation import Validator


@phase("racing lists")
def race(validator: Validator, table: Table, steps: float, random: np.random.Generator) -> bool:
    """One generation after another, until the steps are used. True if a better list came of it."""
    config, end, improved = validator.config, validator.effort.steps + steps, False
    raced: set[Rules] = set()
    proposals = _proposals(table, validator) if steps else iter(())
    while validator.best.rules is not None and (left := end - validator.effort.steps) > 0:
        size = int(min(config.entrants, left / (4 * validator.length)))
        longer = (each.apply(validator.best.rules) for each in islice(proposals, size * 2 // 3))
        entrants = [each for each in longer if each and len(each) <= config.max_rules]
        entrants += _entrants(validator, table, size - len(entrants), random) if size > 2 else []
        if raced.issuperset(entrants):
            break
        raced.update(entrants)
        winner = successive_halving(validator, entrants, 1, int(random.integers(1 << 62)))
        if winner is not None:
            final = max(size * validator.length, min(left, config.quiet_steps) / 20)
            improved |= validator.challenge(winner, final, needed=config.as_good) > config.as_good
    return improved


def _proposals(table: Table, validator: Validator) -> Iterator[Proposal]:
    """The fit's proposals, the most promising first, however weak their evidence.

    A change that holds for whole episodes may show in a few, where single steps are lost in noise.
    """
    rules = validator.best.rules or ()
    proposer = Proposer(Objective(table, validator.config).but(to_add=0), rules)
    new = (each for place in range(len(rules) + 1) for each in proposer.new_rules(place))
    changed = (each for place in range(len(rules)) for each in proposer.changes(place))
    found = {replace(p, promise=0): p for p in [*proposer.additions(), *new, *changed]}
    return iter(sorted(found.values(), key=lambda each: -each.promise))


def successive_halving(
    validator: Validator, entrants: list[Rules], episodes: int, seed: int
) -> Rules | None:
    """Each stage drops the worst two thirds, and gives the rest three times the episodes.

    None if the winner is behind the best list so far.
    """
    incumbent = validator.best.rules or ()
    policies = {rules: validator.store.policy(rules) for rules in [*entrants, incumbent]}
    seen: dict[Rules, Evaluation] = {}
    while entrants:
        racing = [*entrants, incumbent]
        results = validator.play_each(
            [policies[rules] for rules in racing], episodes, seed, episodes
        )
        for rules, result in zip(racing, results, strict=True):
            seen[rules] = seen[rules] + result if rules in seen else result
        ranked = sorted(entrants, key=lambda rules: -seen[rules].net_return)
        entrants, episodes = ranked[: len(ranked) // 3], 3 * episodes
    return ranked[0] if seen[ranked[0]].net_return > seen[incumbent].net_return else None


def _entrants(
    validator: Validator, table: Table, size: int, random: np.random.Generator
) -> list[Rules]:
    """Mutations of the best list that act differently. Half are the table's favourites."""
    objective = Objective(table, validator.config)
    # With random values, two lists have the same total only if they choose alike.
    tags = Objective(table.with_values(random.random(table.values.shape)), validator.config)
    ways: dict[float, Rules] = {tags.value(validator.best.rules or ()): ()}
    count = size * validator.config.entrants // 3
    for rules in _changed(validator, table, count, random):
        known = ways.setdefault(way := tags.value(rules), rules)
        ways[way] = min(known, rules, key=objective.size)
    validator.effort.add(count * validator.config.steps_a_request / 2)
    lists = list(ways.values())[1:]
    values: Floats = np.array([objective.value(rules) for rules in lists])
    favoured = np.argsort(-values, kind="stable")[: size // 2].tolist()
    return [lists[i] for i in dict.fromkeys([*favoured, *range(len(lists))])][:size]


def _changed(
    validator: Validator, table: Table, count: int, random: np.random.Generator
) -> Iterator[Rules]:
    config, allowed = validator.config, moves(validator.store, table.answers)
    start = to_grid(validator.best.rules or (), allowed, config.max_rules, config.depth + 2)
    for _ in range(count):
        mutate(grid := start.copy(), allowed, random)
        yield from_grid(grid, table.answers)
