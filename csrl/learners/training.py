"""Train or revise a policy, and wrap it in a model."""

from collections.abc import Callable
from typing import Any

import msgspec

from csrl.checking import vet
from csrl.crew import Crew
from csrl.domain import Domain
from csrl.evaluation import Evaluation, check_decided, play
from csrl.learners.q_learning import learn_tree
from csrl.opening import borrow_for
from csrl.options import (
    DirectOptions,
    TGOptions,
    check_cost,
    check_jobs,
    check_type,
    check_whole,
    learner_options,
)
from csrl.policies.model import Measured, Model, Policy, Training
from csrl.policies.rules import RuleList
from csrl.policies.tree import Split, Tree
from csrl.progress import Progress, silent
from csrl.seeds import derive
from csrl.statistics import margin

PILOT_EPISODES = 10
PROFILE_DECISIONS = 2500
"""A saved policy is measured on about this many decisions, within these numbers of episodes."""
FEWEST_EPISODES, MOST_EPISODES = 30, 1000
RECORDED_DECISIONS = 60


def train(
    domain: Domain,
    learner: str = "tg",
    *,
    cost: float | None = None,
    seed: int = 0,
    jobs: int | None = None,
    with_episode: bool = False,
    progress: Progress = silent,
    **options: Any,
) -> Model:
    """Learn a policy. `options` are the fields of TGOptions or DirectOptions.

    After Ctrl-C the direct learner gives its best policy so far, marked `training.interrupted`.
    """
    check_type("the domain", domain, Domain, "a csrl.Domain")
    chosen = learner_options(learner, options)
    price = check_cost(domain.facts.default_cost if cost is None else cost)
    seed, jobs, with_episode = _check_run(seed, jobs, with_episode, progress)
    training = Training(str(learner), seed, msgspec.structs.asdict(chosen))
    policy: Policy
    with domain.borrow() as own:
        _check_domain(own)
        if isinstance(chosen, TGOptions):
            policy = learn_tree(own, price, chosen, training, progress)
        else:
            from csrl.learners.direct.iteration import learn_rules  # TG has no use for numba

            policy = learn_rules(own, price, chosen, training, jobs, progress)
        return describe(own, policy, price, training, with_episode)


def revise(
    domain: Domain,
    model: Model,
    *,
    cost: float,
    seed: int = 0,
    jobs: int | None = None,
    with_episode: bool = False,
    progress: Progress = silent,
    **options: Any,
) -> Model:
    """From any model to a rule list that is no worse at a new price."""
    from csrl.learners.direct.revision import revise_rules

    check_type("the model", model, Model, "a csrl.Model")
    if not isinstance(model.policy, Tree):
        options.setdefault("budget", model.policy.budget)
    chosen = learner_options("direct", options)
    assert isinstance(chosen, DirectOptions)
    price = check_cost(cost)
    seed, jobs, with_episode = _check_run(seed, jobs, with_episode, progress)
    training = Training("revise", seed, msgspec.structs.asdict(chosen))
    with borrow_for(domain, model) as own:
        _check_domain(own)
        policy = revise_rules(own, model.policy, price, chosen, training, jobs, progress)
        return describe(own, policy, price, training, with_episode)


def _check_run(
    seed: int, jobs: int | None, with_episode: bool, progress: Progress
) -> tuple[int, int | None, bool]:
    check_type("progress", progress, Callable, "a function")
    asked = check_type("with_episode", with_episode, bool, "True or False")
    return check_whole("seed", seed), check_jobs(jobs), asked


def _check_domain(domain: Domain) -> None:
    """Refuse a domain that would give wrong figures, before the work and not after."""
    vet(domain)
    with Crew(domain) as crew:
        if not play(crew, RuleList([]), 0, 1, derive(0, "first")).decisions:
            check_decided(domain, play(crew, RuleList([]), 0, MOST_EPISODES, derive(0, "more")))


def describe(
    domain: Domain, policy: Policy, cost: float, training: Training, with_episode: bool = False
) -> Model:
    """Store what the views need: the policy's figures, the use of each part, and one episode."""
    with domain.borrow() as own:
        seen = _measure(own, policy, cost, training.seed)
        _note_shares(policy, seen)
        training.episode = own.record(policy, training.seed, RECORDED_DECISIONS)
        origin = own.origin  # last, since any episode may be the first to read a file
    if with_episode:
        training.with_episode = True
    elif origin.reads_data:
        training.episode = None
    training.measured = Measured(
        len(seen.outcomes),
        seen.net_return,
        float(margin(seen.net_returns)),
        seen.success_rate,
        seen.cut_off,
    )
    return Model(cost=cost, origin=origin, policy=policy, training=training)


def _measure(domain: Domain, policy: Policy, cost: float, seed: int) -> Evaluation:
    with Crew(domain) as crew:
        pilot = play(crew, policy, cost, PILOT_EPISODES, derive(seed, "pilot"))
        wanted = PROFILE_DECISIONS * PILOT_EPISODES // max(pilot.decisions, 1)
        episodes = min(max(wanted, FEWEST_EPISODES), MOST_EPISODES)
        seen = play(crew, policy, cost, episodes, derive(seed, "profile"), True)
    check_decided(domain, seen)
    return seen


def _note_shares(policy: Policy, seen: Evaluation) -> None:
    if isinstance(policy, Tree):
        parents = {
            child: index
            for index, node in enumerate(policy.nodes)
            if isinstance(node, Split)
            for child in (node.yes, node.no)
        }
        for leaves, share in seen.shares("leaves").items():
            reached = set()
            for index in leaves:
                while index is not None and index not in reached:
                    reached.add(index)
                    policy.nodes[index].share += share
                    index = parents.get(index)
    else:
        shares = seen.shares("rule")
        for number, rule in enumerate(policy.rules, 1):
            rule.share = shares.get(number, 0.0)
