"""Play a policy, value its decisions, and gather the findings."""

from collections.abc import Sequence

import numpy as np

from csrl.common.arguments import check_cost, check_run, check_whole
from csrl.common.errors import CsrlError
from csrl.common.progress import Progress, shows_progress, silent
from csrl.common.seeds import derive
from csrl.common.statistics import Floats
from csrl.diagnosis.confusions import Valued, confusions
from csrl.diagnosis.endings import endings
from csrl.diagnosis.findings import Confusion, Diagnosis, Mistake
from csrl.diagnosis.mistakes import Choice, mistakes
from csrl.diagnosis.tables import diagnose_table
from csrl.diagnosis.values import Rollouts, best_values, looks
from csrl.domains.domain import Domain, FullSimulator
from csrl.domains.opening import set_for
from csrl.domains.pool import WorkerPool
from csrl.domains.protocol import UNITS, Trace
from csrl.domains.table.domain import TableDomain
from csrl.evaluation.episodes import BATCH, EPISODES
from csrl.learners.direct.config import Config
from csrl.policies.model import Model, Policy

STEPS = 150_000
"""For the episodes, and again for each round of rollouts."""
DECISIONS, FEWEST_DECISIONS, MOST_STATES = 2000, 20, 3000
BY_BEST = "A loss is against the best play from then on, which was worked out on all {:,} states."
BY_OWN = "A loss is for one other action, with the policy playing on as before."
SHORT_SIGHTED = (
    "Where the policy is stuck whatever it does first, no single action shows a loss. Try a "
    "smaller instance, whose states can all be known."
)
PLANNING = "These episodes follow the rules alone. csrl plan also avoids loops, and backtracks."


@shows_progress("diagnosing")
def diagnose(
    domain: Domain,
    model: Model,
    *,
    cost: float | None = None,
    episodes: int = EPISODES,
    seed: int = 0,
    jobs: int | None = 1,
    progress: Progress = silent,
) -> Diagnosis:
    """Takes what `evaluate` takes. Very long episodes are fewer."""
    seed, jobs = check_run(seed, jobs, progress)
    episodes = check_whole("episodes", episodes, 1)
    with set_for(domain, model) as fitted:
        if isinstance(fitted, TableDomain):
            return diagnose_table(fitted, model.policy)
        price = check_cost(model.cost if cost is None else cost)
        config = Config(price, seed=derive(seed, "diagnosis"), steps=4 * STEPS, exploring_finer=0.5)
        fitted.vet()
        with fitted.borrow() as own:
            traces = _traces(own, model.policy, episodes, derive(seed, "test"))
            if not any(trace.states for trace in traces):
                raise CsrlError(fitted.no_decision_fault)
            shares, loops = endings(own, traces)
            progress(0.2, "valuing decisions")
            priced = own.at_price(price, None)
            with WorkerPool(priced, jobs) as pool:
                found = _judge(priced, pool, model.policy, config, traces, bool(loops))
    notes = found[2] + [PLANNING] * fitted.facts.is_graded
    return Diagnosis(len(traces), shares, loops, *found[:2], notes)


def _traces(simulator: FullSimulator, policy: Policy, episodes: int, seed: int) -> list[Trace]:
    def work(traces: list[Trace]) -> float:
        return sum(len(t.states) + t.outcome[UNITS] * simulator.facts.steps_a_unit for t in traces)

    length = max(work(simulator.trace(policy, derive(seed, "pilot"), 3)) / 3, 1)
    episodes = min(episodes, max(int(STEPS / length), 3))
    batches = (
        (derive(seed, first), min(BATCH, episodes - first)) for first in range(0, episodes, BATCH)
    )
    return [trace for batch in batches for trace in simulator.trace(policy, *batch)]


def _judge(
    simulator: FullSimulator,
    pool: WorkerPool,
    policy: Policy,
    config: Config,
    traces: Sequence[Trace],
    is_stuck: bool,
) -> tuple[list[Mistake], list[Confusion], list[str]]:
    """Also gives notes on how they were measured."""
    best, random = best_values(pool, config), np.random.default_rng(config.seed)
    visits = [(t.states[i], i, t.choices[i]) for t in traces for i in range(len(t.states))]
    paid = sum(trace.outcome[UNITS] for trace in traces) * simulator.facts.steps_a_unit
    length = (len(visits) + paid) / len(traces) / (1 if is_stuck else 2) + 1
    rollouts, width = (
        Rollouts(pool, policy, config, length),
        len(simulator.describe(visits[0][0])[1]),
    )
    # In a loop, any one action leads back into it, so only the best play shows what is lost.
    by_best = is_stuck and bool(best) and all(state in best for state, _, _ in visits)
    size = (
        DECISIONS
        if by_best
        else int(np.clip(STEPS / (width * length), FEWEST_DECISIONS, DECISIONS))
    )
    drawn = [visits[i] for i in random.permutation(len(visits))[:size]]
    seen = looks(pool, config, [state for state, _, _ in drawn], paid=False)
    weight = len(visits) / len(drawn) / len(traces)
    choices = [Choice(s, t, a, look, weight) for (s, t, a), look in zip(drawn, seen, strict=True)]

    def value(asked: Sequence[Choice]) -> list[Floats]:
        if by_best:
            return [best[each.state][None] for each in asked]
        return rollouts([(each.state, each.time, len(each.look)) for each in asked], STEPS)

    times = {each.state: each.time for each in choices}

    def afresh(asked: list[Valued]) -> list[Valued]:
        if best:
            return asked
        rows = rollouts([(each.state, times[each.state], len(each.look)) for each in asked], STEPS)
        return [each._replace(values=own) for each, own in zip(asked, rows, strict=True)]

    states = list(best or times)[:MOST_STATES]
    whole = zip(states, looks(pool, config, states, paid=True), strict=True)
    valued = afresh(
        [Valued(state, look, best.get(state, np.empty(0))[None]) for state, look in whole]
    )
    worst, alike = mistakes(simulator, choices, value), confusions(simulator, valued, afresh)
    notes = [BY_BEST.format(len(best)) if by_best else BY_OWN] * bool(worst or alike)
    return worst, alike, notes + [SHORT_SIGHTED] * (is_stuck and not by_best)
