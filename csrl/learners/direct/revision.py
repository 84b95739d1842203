"""Revise any policy into a rule list for a new price."""

from collections.abc import Iterator

from csrl.crew import Crew
from csrl.domain import Domain
from csrl.errors import CsrlError
from csrl.evaluation import play
from csrl.learners.direct.iteration import learn_rules
from csrl.options import DirectOptions
from csrl.policies.literal import APART, LEGAL, rename, variables
from csrl.policies.model import Policy, Training
from csrl.policies.rules import RuleList
from csrl.policies.tree import Leaf, Tree, conjunction
from csrl.progress import Progress
from csrl.seeds import derive

TRIAL_STEPS = 15_000
VERDICT_STEPS = 150_000
MOST_TRIALS = 40


def revise_rules(
    domain: Domain,
    policy: Policy,
    cost: float,
    options: DirectOptions,
    training: Training,
    jobs: int | None,
    progress: Progress,
) -> RuleList:
    """The better, on fresh episodes, of the policy as it stands and what is learned from it."""
    original = domain.rules(_bodies(policy), options.budget)
    with Crew(domain, jobs) as crew:
        length = max(play(crew, original, cost, 50, training.seed).decisions / 50, 1)
        trial = max(round(TRIAL_STEPS / length), 100)
        teacher = (
            original if isinstance(policy, Tree) else _prune(crew, original, cost, trial, training)
        )
    revised = learn_rules(domain, cost, options, training, jobs, progress, teacher)
    episodes = trial if training.interrupted else max(round(VERDICT_STEPS / length), 500)
    with Crew(domain, jobs) as crew:
        seed = derive(training.seed, "verdict")
        ours, theirs = (play(crew, p, cost, episodes, seed) for p in (revised, original))
    return revised if ours.net_return >= theirs.net_return else original


def _bodies(policy: Policy) -> list[list[str]]:
    """A tree becomes a rule for each leaf, best first: the same choices for no more tests."""
    if isinstance(policy, RuleList):
        return [[literal.goal for literal in rule.body] for rule in policy.rules]
    ranked = []
    for index, path in policy.walk():
        if isinstance(leaf := policy.nodes[index], Leaf):
            body = [LEGAL]
            for depth, (split, yes) in enumerate(path):
                above = [edge.test for edge, taken in path[:depth] if taken]
                goals = conjunction(policy.roots, above, split.test)
                # Each edge proves its own conjunction, so it gets variables of its own.
                own = {name: f"{name}_{depth}" for goal in goals for name in variables(goal)}
                renamed = [rename(goal, own) for goal in goals]
                body += renamed if yes else [f"\\+ ({APART.join(renamed)})"]
            ranked.append((-leaf.value, index, body))
    return [body for _, _, body in sorted(ranked)]


def _prune(
    crew: Crew, policy: RuleList, cost: float, episodes: int, training: Training
) -> RuleList:
    """Drop the paid tests and rules that do not pay at this price.

    This keeps what an expert wrote that the learner's own conditions cannot express.
    """
    seed = derive(training.seed, "prune")
    standard = play(crew, policy, cost, episodes, seed).net_return
    trials = 0
    while True:
        for bodies in _cheaper(policy):
            if (trials := trials + 1) > MOST_TRIALS:
                return policy
            try:
                cheaper = crew.domain.rules(bodies, policy.budget)
            except CsrlError:  # the dropped test bound a variable that a later one needs
                continue
            if (net_return := play(crew, cheaper, cost, episodes, seed).net_return) >= standard:
                policy, standard = cheaper, net_return
                break
        else:
            return policy


def _cheaper(policy: RuleList) -> Iterator[list[list[str]]]:
    """The list without one paid test, or without its rule, dearest first."""
    bodies = _bodies(policy)
    paid = [
        (-literal.units, number, place)
        for number, rule in enumerate(policy.rules)
        for place, literal in enumerate(rule.body)
        if literal.units > 0
    ]
    for _, number, place in sorted(paid):
        before, body, after = bodies[:number], bodies[number], bodies[number + 1 :]
        yield before + after
        if len(body) > 2:
            yield [*before, body[:place] + body[place + 1 :], *after]
