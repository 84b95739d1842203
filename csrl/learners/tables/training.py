"""Learn a protocol from all the cases, and estimate by cross-validation what it will cost."""

import warnings
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from typing import cast

import numpy as np
from msgspec import structs

from csrl.common.errors import needs_extra
from csrl.common.progress import Progress, silent
from csrl.domains.table.cases import Cases
from csrl.domains.table.evaluation import estimate
from csrl.domains.table.running import Protocol, Run
from csrl.domains.table.tests import UserTests
from csrl.domains.table.typed_files import MOST_CELLS
from csrl.learners.direct.config import Config
from csrl.learners.direct.fit import Map
from csrl.learners.tables.config import MOST_PRICED, TRADEOFFS
from csrl.learners.tables.folds import Fold, folds
from csrl.policies.model import Model, Training
from csrl.policies.origin import Origin
from csrl.policies.rules import RuleList
from csrl.policies.schema import Estimate, Tradeoff
from csrl.worlds.pool import cores

with needs_extra("tables", "learning from a table"):
    from threadpoolctl import threadpool_limits

    from csrl.learners.tables.fitting import Fitting
    from csrl.learners.tables.sensitivity import Ladder, protocols
    from csrl.learners.tables.taken_at import with_price


def train_on_cases(
    cases: Cases,
    origin: Origin,
    cost: float,
    training: Training,
    user: UserTests | None = None,
    progress: Progress = silent,
    validate: bool = True,
    jobs: int | None = 1,
) -> Model:
    budget, answers = training.options.get("budget"), len(cases.schema.answers)
    most = int(training.options.get("max_rules") or max(Config().max_rules, 2 * answers))
    config = Config(cost, np.inf if budget is None else budget, most, training.seed)
    finds_prices = bool(training.options.get("taken_at"))
    training.options = {"max_rules": most, "budget": budget, "taken_at": finds_prices or None}
    # The fit's kernels release the GIL. A user's own tests need not be safe in threads.
    room = MOST_CELLS // (len(cases) * (len(cases.schema.columns) + answers)) + 1
    threads = ThreadPoolExecutor(1 if user else min(jobs or cores(), room))
    # scikit-learn warns of tiny tables and slow convergence, which do no harm here.
    # The matrices are small, so the threads of linear algebra would only take cores from the fits.
    with warnings.catch_warnings(action="ignore", category=UserWarning), threadpool_limits(1):
        try:
            final = threads.submit(_with_reasons, cases, config, user)
            if validate:
                training.estimate = cross_validate(cases, config, user, progress, threads.map)
            policy = final.result()
            if finds_prices:
                progress(1, "trying lower prices")
                first, rest = policy.refused[:MOST_PRICED], policy.refused[MOST_PRICED:]
                policy.refused = [
                    *threads.map(partial(with_price, cases, config, policy), first),
                    *rest,
                ]
        finally:
            threads.shutdown(wait=False, cancel_futures=True)
    if cases.schema.of_examples:  # the other queries are thousands, and no use to anyone
        cases = cases.with_columns(sorted(Protocol(policy, cases.schema).columns)).for_training()
    training.flows = Protocol(policy, cases.schema, user).run(cases).flows
    for rule, flow in zip(policy.rules, training.flows, strict=True):
        rule.share = flow.reached[-1] / len(cases)
    origin = structs.replace(origin, table=cases.schema)
    return Model(cost=cost, origin=origin, policy=policy, training=training).sealed()


def _with_reasons(cases: Cases, config: Config, user: UserTests | None) -> RuleList:
    if not cases.schema.sensitivity:
        return (fitting := Fitting(cases, config, user)).with_reasons(fitting.search())
    rung = (ladder := Ladder(cases, config, user)).cheapest(cases.schema.sensitivity)
    return ladder.fitting.with_reasons(rung.rules, rung.surcharge)


def cross_validate(
    cases: Cases,
    config: Config,
    user: UserTests | None = None,
    progress: Progress = silent,
    map: Map = map,
) -> Estimate:
    required = cases.schema.sensitivity
    levels = sorted({required, *TRADEOFFS}) if required else [0.0]
    answers, prices = (
        np.zeros((len(levels), len(cases)), np.intp),
        np.zeros((len(levels), len(cases))),
    )
    scored, splits = np.zeros(len(cases), bool), folds(cases, config.seed)

    def runs(fold: Fold) -> list[Run]:
        rest = cases.take(fold[0]).for_training()
        new = replace(cases.take(fold[1]), schema=rest.schema)
        learned = protocols(rest, config, user, levels)
        return [Protocol(policy, rest.schema, user).run(new) for policy in learned]

    progress(0, "cross-validating")
    for number, ((_, held), own) in enumerate(zip(splits, map(runs, splits), strict=True), 1):
        progress(number / len(splits), "cross-validating")
        scored |= held
        answers[:, held], prices[:, held] = [r.answers for r in own], [r.prices for r in own]
    known = cases if scored.all() else cases.take(scored)
    seen = [
        estimate(known, a[scored], p[scored], config.cost)
        for a, p in zip(answers, prices, strict=True)
    ]
    if not required:
        return seen[0]
    tradeoffs = [
        Tradeoff(level, *rates, each.tests, each.cost_per_case)
        for level, each in zip(levels, seen, strict=True)
        for rates in [cast(tuple[float, float], (each.sensitivity, each.specificity))]
    ]
    return structs.replace(seen[levels.index(required)], tradeoffs=tradeoffs)
