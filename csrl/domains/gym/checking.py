"""Try an environment and its tests on random episodes, for `csrl check`."""

import time
from collections.abc import Callable

import numpy as np

from csrl.common.errors import CsrlError
from csrl.common.seeds import derive
from csrl.domains.report import Report, Trial, measurements, states_to_try
from csrl.logic.bias import Mode
from csrl.logic.plan import query
from csrl.policies.rules import RuleList
from csrl.worlds.protocol import CUT_OFF, DECISIONS, WON
from csrl.worlds.simulation import Simulation, moment
from csrl.worlds.world import Seen

MOST_STEPS = 20_000


def check(own: Simulation, vet: Callable[[], None], episodes: int, seed: int) -> Report:
    bias, facts, seed = own.bias, own.facts, derive(seed, "check")
    offers = bias.candidates(bias.scope)
    trials: list[Trial] = [(offer, offer.mode, ()) for offer in offers if offer.mode]
    episodes = max(min(episodes, MOST_STEPS // facts.horizon), 1)
    rows = own.play(RuleList([]), seed, episodes).outcomes
    rate = states_to_try(trials) / rows[:, DECISIONS].sum()
    visits = own.sample(RuleList([]), seed, episodes, rate)[1]
    seen = [Seen(*moment(visit.state)[:2]) for visit in visits]
    answers: list[str | None] = [None] * len(trials)
    costs: dict[Mode, tuple[float, float | None]] = {}
    faults = []
    try:
        vet()
        for place, (offer, mode, _) in enumerate(trials if seen else ()):
            start = time.perf_counter()
            probes, _ = own.tests.probe(seen, [query(bias.roots, [], offer.test)], [])
            costs[mode] = 1e6 * (time.perf_counter() - start) / len(seen), None
            holds = np.concatenate([probe.holds[:, 0] for probe in probes])
            answers[place] = "".join(map(str, holds.astype(int).tolist()))
    except CsrlError as error:
        faults.append(str(error))
    notes = [f"an episode is cut off after {facts.horizon:,} steps."]
    if not own.snapshots:
        notes.append("it cannot be copied quickly, so training uses whole episodes.")
    return Report(
        episodes,
        int(rows[:, DECISIONS].sum()),
        int(rows[:, CUT_OFF].sum()),
        float(rows[:, WON].mean()) if facts.has_success else None,
        len(offers),
        measurements(trials, answers, costs),
        notes,
        faults,
    )
