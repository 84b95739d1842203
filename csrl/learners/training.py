"""Train or revise a policy, and wrap it in a model."""

from typing import Any

import msgspec

from csrl.checking import vet
from csrl.crew import Crew
from csrl.domain import Domain
from csrl.evaluation import play
from csrl.learners.q_learning import learn_tree
from csrl.options import DirectOptions, TGOptions, check_cost, learner_options
from csrl.policies.model import Model, Policy, Training
from csrl.policies.tree import Split, Tree
from csrl.progress import Progress, silent
from csrl.seeds import derive

PROFILE_EPISODES = 250
RECORDED_DECISIONS = 60


def train(
    domain: Domain,
    learner: str = "tg",
    *,
    cost: float | None = None,
    seed: int = 0,
    jobs: int | None = None,
    progress: Progress = silent,
    **options: Any,
) -> Model:
    """Learn a policy. `options` are the fields of TGOptions or DirectOptions.

    After Ctrl-C the direct learner gives its best policy so far, marked `training.interrupted`.
    """
    chosen = learner_options(learner, options)
    price = check_cost(domain.facts.default_cost if cost is None else cost)
    vet(domain)
    training = Training(learner, seed, msgspec.structs.asdict(chosen))
    policy: Policy
    if isinstance(chosen, TGOptions):
        policy = learn_tree(domain, price, chosen, training, progress)
    else:
        from csrl.learners.direct.iteration import learn_rules  # TG has no use for numba

        policy = learn_rules(domain, price, chosen, training, jobs, progress)
    return describe(domain, policy, price, training)


def revise(
    domain: Domain,
    model: Model,
    *,
    cost: float,
    seed: int = 0,
    jobs: int | None = None,
    progress: Progress = silent,
    **options: Any,
) -> Model:
    """From any model to a rule list that is no worse at a new price."""
    from csrl.learners.direct.revision import revise_rules

    if not isinstance(model.policy, Tree):
        options.setdefault("budget", model.policy.budget)
    chosen = learner_options("direct", options)
    assert isinstance(chosen, DirectOptions)
    price = check_cost(cost)
    vet(domain)
    training = Training("revise", seed, msgspec.structs.asdict(chosen))
    policy = revise_rules(domain, model.policy, price, chosen, training, jobs, progress)
    return describe(domain, policy, price, training)


def describe(domain: Domain, policy: Policy, cost: float, training: Training) -> Model:
    """Store what the views need: how often each part of the policy is used, and one episode."""
    with Crew(domain) as crew:
        seen = play(crew, policy, cost, PROFILE_EPISODES, derive(training.seed, "profile"), True)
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
    training.episode = domain.record(policy, training.seed, RECORDED_DECISIONS)
    return Model(cost=cost, origin=domain.origin, policy=policy, training=training)
