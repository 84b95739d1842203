"""Tests that simulate much themselves are tried on a sample, before every state has to run them."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from csrl.learners.direct.answers import Rules
from csrl.learners.direct.config import Config
from csrl.learners.direct.feature_store import Decision, FeatureStore, draw
from csrl.learners.direct.fit import fit
from csrl.logic.bias import Candidate


def is_slow(feature: Candidate, steps_a_unit: float, config: Config) -> bool:
    """Asking it takes as long as a rollout."""
    return feature.test.units * steps_a_unit >= config.long_episode


def worth_running(
    store: FeatureStore,
    slow: Sequence[Candidate],
    decisions: Sequence[Decision],
    rules: Rules,
    random: np.random.Generator,
) -> list[Candidate]:
    """The slow tests that the fit would use. Each must add something to the quicker ones."""
    config, taken = store.config, list[Candidate]()
    largest_gain = max(np.ptp(decision.values) for decision in decisions)
    for feature in sorted(slow, key=lambda each: each.test.units):
        units = feature.test.units
        if config.cost * units >= largest_gain or units > config.budget:
            break
        affordable = config.task_steps / (units * store.effort.steps_a_unit)
        size = int(np.clip(affordable, 10, config.sampled_states))
        sample = draw(decisions, size, random)
        features = [*store.features, *taken, feature]
        table = store.trying([*taken, feature]).table(sample, 1)
        fitted = fit(table, replace(config, blind_work=0), rules)[-1]
        if any(condition // 2 == len(features) - 1 for rule in fitted for condition in rule):
            taken.append(feature)
    return taken
