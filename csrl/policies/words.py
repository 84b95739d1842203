"""Figures and phrases that the views and the exports share."""

from msgspec import UNSET

from csrl.common.statistics import share_interval
from csrl.logic.labels import rule_phrases
from csrl.logic.values import functor
from csrl.policies.explanation import Episode
from csrl.policies.model import Model
from csrl.policies.refusal import ROUNDING, Refusal
from csrl.policies.rules import Rule, RuleList
from csrl.policies.tree import Leaf, Split

OUTDATED = (
    "This model was edited, or given other settings or files, after it was measured. "
    "Run csrl evaluate for its figures."
)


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


def size(model: Model) -> str:
    """Its tests, by level too if the domain has several, and the sensors that it reads."""
    tests, levels = model.policy.tests(), model.levels()
    paid = sum(test.units > 0 for test in tests)
    parts = [
        count(n, f"{kind} test") for n, kind in ((len(tests) - paid, "free"), (paid, "paid")) if n
    ]
    by_level = ", ".join(f"{n} of level {level}" for level, n in levels.items() if n)
    has = (" and ".join(parts) or "no test") + f" ({by_level})" * bool(tests and len(levels) > 1)
    actions = {each.shape for each in model.policy.literals() if each.shape}
    sensors = sum(functor(each) == "sense" for each in actions)
    return f"It asks {has}" + f", and reads {count(sensors, 'sensor')}" * bool(sensors) + "."


def fallback(policy: RuleList) -> str | None:
    """What a list does when no rule decides. None if its last rule was always enough."""
    last = policy.rules[-1] if policy.rules else None
    conditions = [text for text, _ in rule_phrases(last.body)[1]] if last else []
    if not last or any(
        not each.startswith("with the ") or " where " in each for each in conditions
    ):
        return "otherwise, a random legal action" if last else "a random legal action"
    if sum(rule.share or 0 for rule in policy.rules) > 1 - ROUNDING:
        return None
    return "if that is not possible, a random legal action"


def measured(model: Model) -> str | None:
    if model.training.outdated:
        return OUTDATED
    if not (seen := model.training.measured):
        return None
    if model.origin.has_problems:
        solved = round((seen.success_rate or 0) * seen.episodes)
        paid = " with its tests" * any(model.cost * test.units for test in model.policy.tests())
        mean = f", at a mean plan cost of {-seen.net_return:.4g}{paid}" * (solved == seen.episodes)
        solves = f"It solves {solved} of its {count(seen.episodes, 'training problem')}{mean}."
        return f"{solves} {seen.caveat}" if seen.caveat else solves
    won = ""
    if seen.success_rate is not None:
        low, high = share_interval(seen.success_rate, seen.episodes)
        won = f", {percent(seen.success_rate)} won ({100 * low:.1f} to {100 * high:.1f})"
    # By the rule of three, at 95%.
    rare = f" All earned the same, but an outcome as common as 1 in {seen.episodes // 3 or 1} may"
    return (
        f"Net return {seen.net_return:.4g} ± {number(seen.margin)} (95% interval) on "
        f"{count(seen.episodes, 'fresh episode')}{won}, {percent(seen.cut_off)} cut off."
        + f"{rare} have been missed."
        * bool(seen.all_alike)
    )


def teachers(model: Model) -> str | None:
    calls = (model.training.teacher_calls or {}).items()
    listed = ", ".join(f"{name} {count(times, 'time')}" for name, times in calls)
    sentences = [f"Training called {listed}."] * bool(listed)
    if any(each.built_in and each.name == "lookahead" for each in model.origin.tests):
        bill = f" Training paid {count(round(model.training.units), 'unit')}."
        has_bill = model.training.learner != "hand" and not listed
        sentences.append("Look-ahead simulates from the true state." + bill * has_bill)
    return " ".join(sentences) or None


def split_facts(split: Split) -> str:
    if split.share is None:
        return price(split.units)
    reached = f"{percent(split.share)} of decisions"
    return f"{price(split.units)}, {reached}, gain {number(split.gain)}"


def leaf_facts(leaf: Leaf) -> str:
    return f"Q = {number(leaf.value)}  ({count(leaf.count, 'example')})"


def rule_facts(rule: Rule) -> str:
    measured = f", gain {gain(rule)}" if rule.margin is not UNSET else ""
    return "" if rule.share is None else f"{percent(rule.share)} of decisions{measured}"


def gain(rule: Rule) -> str:
    if rule.margin is UNSET:
        return "-"
    is_noisy = rule.margin > ROUNDING * abs(rule.gain or 0)
    return number(rule.gain) + f" ± {number(float(f'{rule.margin:.2g}'))}" * is_noisy


def taken_at_hint(model: Model) -> str | None:
    """None if the prices were looked for, or if no paid test is left out."""
    refused, table = model.policy.refused, model.origin.table
    if model.training.options.get("taken_at") or (table and table.of_examples):
        return None
    if model.origin.has_sensors or any(each.units and not each.taken_at for each in refused):
        price = "price" if table else "cost"
        return f"Train with --taken-at to find the {price} at which an unused test is taken."
    return None


def taken_at(refusal: Refusal) -> str:
    taken, refused = refusal.taken_at, refusal.refused_at
    if taken is UNSET:
        unknown = "unknown" if refusal.units else "-"
        return unknown if refused is UNSET else f"none found down to {refused:g}"
    fees = f", for it and {refusal.with_fees}" if refusal.with_fees else ""
    return f"{taken:g}" if refused is UNSET else f"{taken:g}, not {refused:g}{fees}"


def ending(episode: Episode) -> str:
    """How a recorded episode came out."""
    earned = f"It has earned {number(sum(each.reward or 0 for each in episode.decisions))}."
    if episode.stop == "recording":
        return f"The recording stops here, and the episode goes on. {earned}"
    how = "is cut off at the horizon" if episode.stop == "horizon" else "ends"
    result = {True: ", and is won", False: ", and is not won", None: ""}[episode.won]
    return f"The episode {how}{result}. {earned}"
