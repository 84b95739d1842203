"""Add the features that the sampled decisions call for."""

from collections.abc import Iterator, Sequence
from itertools import chain, islice

import numpy as np

from csrl.learners.direct.answers import Rules
from csrl.learners.direct.features import distinct, longer_chains
from csrl.learners.direct.objective import Objective
from csrl.learners.direct.probing import Decision, Prober
from csrl.learners.direct.proposals import Proposer
from csrl.learners.direct.table import Table
from csrl.logic.bias import Bias, Candidate


def can_widen(bias: Bias, features: Sequence[Candidate]) -> bool:
    return any(next(longer_chains(bias, feature), None) for feature in features)


def widen(prober: Prober, decisions: Sequence[Decision], rules: Rules, seed: int) -> bool:
    """Try new chains on some of the decisions, and keep those that promise most."""
    config, old, random = prober.config, prober.features, np.random.default_rng(seed)
    used = [old[condition // 2] for rule in rules for condition in rule]
    offers = chain(old, _chains(prober.pool.simulator.bias, old, used, config.offered, random))
    features = list(islice(distinct(prober.pool.simulator.bias, offers), len(old) + config.offered))
    if len(features) == len(old):
        return False
    actions = sum(len(decision.values) for decision in decisions) / len(decisions)
    size = int(np.clip(config.trial_questions / (len(features) * actions), 30, 300))
    drawn = [decisions[i] for i in random.permutation(len(decisions))[:size]]
    table = Prober(prober.pool, features, config, prober.effort).table(drawn, 1)
    new = _telling(table, len(old))
    if len(new) > config.taken:
        promises = [each.promise for each in Proposer(Objective(table, config), rules).additions()]
        new.sort(key=lambda i: -max(promises[2 * i : 2 * i + 2]) / len(features[i].literals))
    if new:
        prober.use([*old, *(features[i] for i in sorted(new[: config.taken]))])
    return bool(new)


def _chains(
    bias: Bias,
    features: Sequence[Candidate],
    used: Sequence[Candidate],
    most: int,
    random: np.random.Generator,
) -> Iterator[Candidate]:
    """Those that extend a feature in use, then all others, one test longer at a time."""
    yield from islice((longer for each in used for longer in longer_chains(bias, each)), most // 2)
    level = [feature for feature in features if len(feature.literals) == 1 or feature.paid]
    for _ in range(max(len(feature.literals) for feature in features)):
        parents = (level[i] for i in random.permutation(len(level)))
        level = list(islice((new for each in parents for new in longer_chains(bias, each)), most))
        yield from level


def _telling(table: Table, old: int) -> list[int]:
    """The new features whose answers are neither constant nor those of one that costs no more."""
    sets, new = table.answers.sets.T, []
    cheapest: dict[bytes, float] = {}
    for number, feature in enumerate(table.features):
        holds, fails = sets[2 * number : 2 * number + 2]
        known = min(cheapest.get(each.tobytes(), np.inf) for each in (holds, fails))
        if feature.test.units < known:
            cheapest[holds.tobytes()] = feature.test.units
            new += [number] if number >= old and holds.any() and fails.any() else []
    return new
