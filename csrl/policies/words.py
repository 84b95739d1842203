"""Figures and phrases that the views and the exports share."""

from math import isclose

from msgspec import UNSET

from csrl.logic.literals import LEGAL, TRUE
from csrl.policies.explanation import Episode
from csrl.policies.model import Model, Source
from csrl.policies.refusal import NOT_SIGNIFICANT, TOO_DEAR, TOO_FEW, Refusal
from csrl.policies.rules import Rule
from csrl.policies.tree import Leaf, Split

OLD_RECORDING = 60
"""Release 0.2.0 stopped recording after so many decisions, and did not say so."""


def number(value: float | None) -> str:
    """Three significant digits, or a whole number where that is longer."""
    if value is None:
        return "-"
    return f"{value:,.0f}" if 100 <= abs(value) < 1e15 else f"{value + 0.0:.3g}"


def percent(share: float | None) -> str:
    return "-" if share is None else f"{100 * share:.1f}%"


def count(amount: float, noun: str) -> str:
    return f"{amount:,.10g} {noun}{'' if amount == 1 else 's'}"


def price(units: float) -> str:
    return count(units, "unit") if units else "free"


def heading(model: Model) -> str:
    origin, training = model.origin, model.training
    files = " + ".join(source.name for source in origin.sources)
    made = "written by hand" if training.learner == "hand" else training.learner
    settings = [f"{name}={value}" for name, value in origin.settings.items()]
    seed = [] if training.learner == "hand" else [f"seed {training.seed}"]
    stopped = ["interrupted"] if training.interrupted else []
    details = ", ".join([made, f"cost {model.cost:g}", *settings, *seed, *stopped])
    return " ".join(f"{model.policy.title} for {files} ({details})".split())


def learner(model: Model) -> str:
    """Which learner ran, and why it stopped."""
    training = model.training
    name = "tg" if training.learner == "tg" else "direct"
    why = "interrupted" if training.interrupted else training.stopped
    return f"Trained by the {name} learner." + (f" Stopped: {why}." if why else "")


def levels(model: Model) -> str:
    counts = ", ".join(f"level {level}: {n}" for level, n in model.levels().items())
    paid = sum(test.units > 0 for test in model.policy.tests())
    return f"{model.policy.parts} of {counts} ({paid} paid)"


def measured(model: Model) -> str | None:
    if not (seen := model.training.measured):
        return None
    if model.origin.is_pddl:
        solved = round((seen.success_rate or 0) * seen.episodes)
        mean = f", at a mean plan cost of {-seen.net_return:.4g}" if solved == seen.episodes else ""
        return f"It solves {solved} of its {count(seen.episodes, 'training problem')}{mean}."
    won = "" if seen.success_rate is None else f", {percent(seen.success_rate)} won"
    return (
        f"Net return {seen.net_return:.4g} ± {number(seen.margin)} (95% interval) on "
        f"{count(seen.episodes, 'fresh episode')}{won}, {percent(seen.cut_off)} cut off."
    )


def lookahead(model: Model) -> str | None:
    if Source("lookahead", built_in=True) not in model.origin.tests:
        return None
    bill = f" Training paid {count(round(model.training.units), 'unit')}."
    return "Look-ahead simulates from the true state." + bill * (model.training.learner != "hand")


def split_facts(split: Split) -> str:
    reached = f"{percent(split.share)} of decisions"
    return f"{price(split.units)}, {reached}, gain {number(split.gain)}"


def leaf_facts(leaf: Leaf) -> str:
    return f"Q = {number(leaf.value)}  ({count(leaf.count, 'example')})"


def rule_facts(rule: Rule) -> str:
    measured = f", gain {gain(rule)}" if rule.margin is not UNSET else ""
    return f"{percent(rule.share)} of decisions{measured}"


def gain(rule: Rule) -> str:
    if rule.margin is UNSET:
        return "-"
    return number(rule.gain) + (f" ± {number(float(f'{rule.margin:.2g}'))}" if rule.margin else "")


def rule_parts(rule: Rule) -> tuple[str, list[tuple[str, float]]]:
    """The action, and each condition with its units."""
    goals = [literal for literal in rule.body if literal.goal not in (LEGAL.goal, TRUE.goal)]
    head = next((goal for goal in goals if goal.shape), None)
    action = head.shape.text.strip() if head and head.shape else "an action"
    return action, [(goal.label.text, goal.units) for goal in goals if goal is not head]


def taken_at(refusal: Refusal) -> str:
    return f"{refusal.taken_at:g}" if refusal.taken_at else "-"


def ending(episode: Episode) -> str:
    """How a recorded episode came out."""
    earned = f"It has earned {number(sum(each.reward or 0 for each in episode.decisions))}."
    if episode.stop == "recording":
        return f"The recording stops here, and the episode goes on. {earned}"
    if episode.stop is UNSET and not episode.won and len(episode.decisions) == OLD_RECORDING:
        return f"The recording stops here, and the episode may go on. {earned}"
    how = "is cut off at the horizon" if episode.stop == "horizon" else "ends"
    result = {True: ", and is won", False: ", and is not won", None: ""}[episode.won]
    return f"The episode {how}{result}. {earned}"


def advice(model: Model) -> str | None:
    """Why a run learned nothing, and what to try."""
    policy = model.policy
    if not policy.is_random() or model.training.learner == "hand":
        return None
    refused = [verdict.summary for verdict in policy.verdicts()]
    dear = [refusal for refusal in refused if refusal.reason == TOO_DEAR]
    by_episodes = model.training.learner == "tg" or "episodes" in (model.training.stopped or "")
    more = "--episodes" if by_episodes else "--steps"
    if _met_no_reward(model):
        why = (
            "every episode earned the same, so training met no reward to learn from. Start from "
            "easier states, reward progress, raise the horizon, or revise rules written by hand."
        )
    elif policy.budget is not None and not dear:
        why = f"no test helped within {count(policy.budget, 'unit')}. Raise --budget or {more}."
    elif any(refusal.taken_at for refusal in dear):
        best = max(dear, key=lambda refusal: refusal.taken_at or 0)
        why = f"the tests that help are too dear. {best.test} is taken at --cost {taken_at(best)}."
    elif any(refusal.reason == TOO_FEW for refusal in refused):
        why = "there were too few examples. Raise --episodes, or lower --min-examples."
    elif dear:
        why = "the tests that might help are too dear. Lower --cost."
    elif any(refusal.reason.startswith(NOT_SIGNIFICANT) for refusal in refused):
        cheaper = ", lower --cost" * any(refusal.units and model.cost for refusal in refused)
        why = (
            f"no test had a significant effect. Raise {more}{cheaper}, or add tests that tell more."
        )
    else:
        why = "no test told good actions from bad. Run csrl diagnose to see what they miss."
    return f"Nothing was learned, so the policy acts at random: {why}"


def _met_no_reward(model: Model) -> bool:
    seen, curve = model.training.measured, model.training.curve
    if not seen or seen.margin or seen.success_rate:
        return False
    return all(isclose(point.net_return, seen.net_return) for point in curve)
