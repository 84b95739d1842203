"""What to tell a user whose training came to little, and what to try."""

from math import isclose

from csrl.policies.model import Model
from csrl.policies.refusal import NOT_SIGNIFICANT, TOO_DEAR, TOO_FEW
from csrl.policies.words import count


def advice(model: Model) -> str | None:
    """None for a policy that succeeds, and beats random play and every constant action."""
    seen = model.training.measured
    if model.training.learner == "hand" or model.training.outdated:
        return None
    if model.policy.is_random():
        verdict = "Nothing was learned, so the policy acts at random"
    elif seen and (rival := seen.unbeaten):
        way = "random play" if rival.action is None else f"always choosing {rival.action}"
        never = "never succeeds, and " * (seen.success_rate == 0)
        verdict = f"The policy {never}is no better than {way}, which nets {rival.net_return:.4g}"
    elif seen and seen.success_rate == 0:
        verdict = "The policy never succeeds"
    else:
        return None
    return f"{verdict}: {_likely_cause(model)}"


def _likely_cause(model: Model) -> str:
    policy = model.policy
    refused = [verdict.summary for verdict in policy.verdicts()]
    dear = [refusal for refusal in refused if refusal.reason == TOO_DEAR]
    by_episodes = model.training.learner == "tg" or "episodes" in (model.training.stopped or "")
    more = "--episodes" if by_episodes else "--steps"
    if _met_no_reward(model):
        return (
            "every episode earned the same, so training met no reward to learn from. Start from "
            "easier states, reward progress, raise the horizon, or revise rules written by hand."
        )
    if policy.budget is not None and not dear:
        return f"no test helped within {count(policy.budget, 'unit')}. Raise --budget or {more}."
    if any(refusal.taken_at for refusal in dear):
        best = max(dear, key=lambda refusal: refusal.taken_at or 0)
        return (
            f"the tests that help are too dear. {best.test} is taken at --cost {best.taken_at:g}."
        )
    if any(refusal.reason == TOO_FEW for refusal in refused):
        return "there were too few examples. Raise --episodes, or lower --min-examples."
    if dear:
        return "the tests that might help are too dear. Lower --cost; --taken-at finds how far."
    if any(refusal.reason.startswith(NOT_SIGNIFICANT) for refusal in refused):
        cheaper = ", lower --cost" * any(refusal.units and model.cost for refusal in refused)
        return (
            f"no test had a significant effect. Raise {more}{cheaper}, or add tests that tell more."
        )
    if policy.tests():
        return (
            f"its tests do not lead far. Raise {more}, or run csrl diagnose to see what they miss."
        )
    return "no test told good actions from bad. Run csrl diagnose to see what they miss."


def _met_no_reward(model: Model) -> bool:
    seen, curve = model.training.measured, model.training.curve
    if not seen or seen.margin or seen.success_rate:
        return False
    return all(isclose(point.net_return, seen.net_return) for point in curve)
