"""Play a policy, value its decisions, and gather the findings."""

from collections.abc import Sequence

import numpy as np

from csrl.common.errors import CsrlError
from csrl.common.job import Job
from csrl.common.seeds import derive
from csrl.common.statistics import Floats
from csrl.diagnosis.cases import diagnose_cases
from csrl.diagnosis.confusions import Valued, confusions
from csrl.diagnosis.endings import Trace, endings
from csrl.diagnosis.findings import Confusion, Diagnosis, Mistake
from csrl.diagnosis.mistakes import Choice, mistakes
from csrl.diagnosis.values import Rollouts, best_values, signatures_of
from csrl.domains.domain import Domain
from csrl.evaluation.episodes import BATCH
from csrl.learners.direct.config import Config
from csrl.policies.model import Policy
from csrl.worlds.pool import WorkerPool
from csrl.worlds.protocol import DECISIONS, UNITS, Simulator

STEPS = 150_000
"""The steps allowed for playing episodes, and again for each round of rollouts."""
MOST_DECISIONS, FEWEST_DECISIONS, MOST_STATES = 2000, 20, 3000
BY_BEST = "A loss is against the best play from then on, which was worked out on all {:,} states."
BY_OWN = "A loss is for one other action, with the policy playing on as before."
SHORT_SIGHTED = (
    "Where the policy is stuck whatever it does first, no single action shows a loss. Try a "
    "smaller instance, whose states can all be known."
)


def find_faults(domain: Domain, policy: Policy, job: Job, episodes: int) -> Diagnosis:
    if case_set := domain.case_set:
        return diagnose_cases(case_set, policy)
    config = Config(job.cost, seed=derive(job.seed, "diagnosis"), steps=4 * STEPS, task_share=0.5)
    domain.vet()
    with domain.borrow() as own:
        traces = _traces(own, policy, episodes, derive(job.seed, "test"))
        if not any(trace.states for trace in traces):
            raise CsrlError(domain.no_decision_fault)
        shares, loops = endings(own, traces)
        job.progress(0.2, "valuing decisions")
        with WorkerPool(own.at_price(job.cost, None), job.jobs) as pool:
            worst, alike, notes = _assess(pool, policy, config, traces, bool(loops))
    return Diagnosis(len(traces), shares, loops, worst, alike, [*notes, *domain.diagnosis_notes])


def _traces(simulator: Simulator, policy: Policy, episodes: int, seed: int) -> list[Trace]:
    pilot = simulator.play(policy, derive(seed, "pilot"), 3).outcomes.mean(axis=0)
    length = max(pilot[DECISIONS] + pilot[UNITS] * simulator.facts.steps_a_unit, 1)
    episodes, traces = min(episodes, max(int(STEPS / length), 3)), []
    for first in range(0, episodes, BATCH):
        batch = derive(seed, first), min(BATCH, episodes - first)
        outcomes, visits = simulator.sample(policy, *batch, rate=np.inf)
        own = [Trace(outcome, [], [], []) for outcome in outcomes.tolist()]
        for state, episode, _, choice, reward in visits:
            own[episode].states.append(state)
            own[episode].choices.append(choice)
            own[episode].rewards.append(reward)
        traces += own
    return traces


def _assess(
    pool: WorkerPool, policy: Policy, config: Config, traces: Sequence[Trace], is_stuck: bool
) -> tuple[list[Mistake], list[Confusion], list[str]]:
    """The policy's mistakes and confusions, with notes on how their losses were measured."""
    simulator = pool.simulator
    best, random = best_values(pool, config), np.random.default_rng(config.seed)
    visits = [(t.states[i], i, t.choices[i]) for t in traces for i in range(len(t.states))]
    paid = sum(trace.outcome[UNITS] for trace in traces) * simulator.facts.steps_a_unit
    length = (len(visits) + paid) / len(traces) / (1 if is_stuck else 2) + 1
    rollouts = Rollouts(pool, policy, config, STEPS, length)
    width = len(simulator.describe(visits[0][0])[1])
    # After one changed action, a stuck policy loops again. Only optimal values show its loss.
    by_best = is_stuck and bool(best) and all(state in best for state, _, _ in visits)
    affordable = int(np.clip(STEPS / (width * length), FEWEST_DECISIONS, MOST_DECISIONS))
    size = MOST_DECISIONS if by_best else affordable
    drawn = [visits[i] for i in random.permutation(len(visits))[:size]]
    seen = signatures_of(pool, config, [state for state, _, _ in drawn], paid=False)
    weight = len(visits) / len(drawn) / len(traces)
    choices = [Choice(s, t, a, own, weight) for (s, t, a), own in zip(drawn, seen, strict=True)]

    def value(asked: Sequence[Choice]) -> list[Floats]:
        if by_best:
            return [best[each.state][None] for each in asked]
        return rollouts([(each.state, each.time, len(each.signatures)) for each in asked])

    times = {each.state: each.time for each in choices}

    def revalue(asked: list[Valued]) -> list[Valued]:
        if best:
            return asked
        rows = rollouts([(each.state, times[each.state], len(each.signatures)) for each in asked])
        return [each._replace(values=own) for each, own in zip(asked, rows, strict=True)]

    states = list(best or times)[:MOST_STATES]
    whole = zip(states, signatures_of(pool, config, states, paid=True), strict=True)
    valued = revalue(
        [Valued(state, own, best.get(state, np.empty(0))[None]) for state, own in whole]
    )
    worst, alike = mistakes(simulator, choices, value), confusions(simulator, valued, revalue)
    notes = [BY_BEST.format(len(best)) if by_best else BY_OWN] * bool(worst or alike)
    return worst, alike, notes + [SHORT_SIGHTED] * (is_stuck and not by_best)
