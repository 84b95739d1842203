"""Tests that simulate much themselves are tried on a sample, before every state has to run them."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from csrl.learners.direct.answers import Rules
from csrl.learners.direct.config import Config
from csrl.learners.direct.fit import fit
from csrl.learners.direct.probing import Decision, Prober, draw
from csrl.logic.bias import Candidate


def is_slow(feature: Candidate, steps_a_unit: float, config: Config) -> bool:
    return feature.test.units * steps_a_unit >= config.slow_test


def worth_running(
    prober: Prober,
    slow: Sequence[Candidate],
    decisions: Sequence[Decision],
    rules: Rules,
    random: np.random.Generator,
) -> list[Candidate]:
    """Those that the fit would use. The quickest come first, so the slower must outdo them."""
    config, taken = prober.config, list[Candidate]()
    largest_gain = max(np.ptp(decision.values) for decision in decisions)
    for feature in sorted(slow, key=lambda each: each.test.units):
        units = feature.test.units
        if config.cost * units >= largest_gain or units > config.budget:
            break
        affordable = config.slow_trial * config.steps / (units * prober.effort.steps_a_unit)
        size = int(np.clip(affordable, 10, config.cut_states))
        sample = draw(decisions, size, random)
        features = [*prober.features, *taken, feature]
        table = prober.trying([*taken, feature]).table(sample, 1)
        fitted = fit(table, replace(config, passes=4, blind_work=0), rules)[-1]
        if any(condition // 2 == len(features) - 1 for rule in fitted for condition in rule):
            taken.append(feature)
    return taken
