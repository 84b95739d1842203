"""Learn a protocol from all the cases, and estimate by cross-validation what it will cost."""

from dataclasses import replace

import numpy as np

from csrl.common.errors import needs_extra
from csrl.common.progress import Progress, silent
from csrl.domains.table.cases import Cases
from csrl.domains.table.evaluation import estimate
from csrl.domains.table.running import Protocol
from csrl.domains.table.tests import UserTests
from csrl.learners.direct.config import Config
from csrl.learners.tables.config import FOLDS
from csrl.policies.model import Model, Training
from csrl.policies.origin import Origin
from csrl.policies.rules import RuleList
from csrl.policies.schema import Estimate

with needs_extra("tables", "learning from a table"):
    from csrl.learners.tables.fitting import fit_protocol


def train_on_cases(
    cases: Cases,
    origin: Origin,
    cost: float,
    training: Training,
    user: UserTests | None = None,
    progress: Progress = silent,
    validate: bool = True,
) -> Model:
    budget, answers = training.options.get("budget"), len(cases.schema.answers)
    most = int(training.options.get("max_rules") or max(Config().max_rules, 2 * answers))
    config = Config(cost, np.inf if budget is None else budget, most, training.seed)
    training.options = {"max_rules": most, "budget": budget}
    if validate:
        training.estimate = cross_validate(cases, config, user, progress)
    policy: RuleList = fit_protocol(cases, config, user, with_reasons=True)
    training.flows = Protocol(policy, cases.schema, user).run(cases).flows
    for rule, flow in zip(policy.rules, training.flows, strict=True):
        rule.share = flow.reached[-1] / len(cases)
    return Model(cost=cost, origin=origin, policy=policy, training=training).sealed()


def cross_validate(
    cases: Cases, config: Config, user: UserTests | None = None, progress: Progress = silent
) -> Estimate:
    """Each row is scored once, by a protocol that was learned without it and its copies."""
    truth = cases.truth[np.unique(cases.groups, return_index=True)[1]]
    order = np.random.default_rng(abs(config.seed)).permutation(len(truth))
    dealt = np.empty(len(truth), int)
    # Stratify: dealing the cases out class by class gives each fold its share of each class.
    dealt[order[np.argsort(truth[order], kind="stable")]] = np.arange(len(truth)) % FOLDS
    fold_of = dealt[cases.groups]
    answers, prices = np.zeros(len(cases), np.intp), np.zeros(len(cases))
    for fold in np.unique(fold_of):
        progress(fold / (FOLDS + 1), "cross-validating")
        held, rest = fold_of == fold, cases.take(fold_of != fold).for_training()
        protocol = Protocol(fit_protocol(rest, config, user), rest.schema, user)
        answers[held], prices[held], *_ = protocol.run(
            replace(cases.take(held), schema=rest.schema)
        )
    progress(FOLDS / (FOLDS + 1), "learning from all the cases")
    return estimate(cases, answers, prices, config.cost)
