"""A policy, and the explanation of a decision, as plain text."""

from collections import Counter
from collections.abc import Iterator
from itertools import groupby
from math import inf
from textwrap import fill

from csrl.logic.labels import rule_phrases, split_phrase
from csrl.policies import words
from csrl.policies.advice import advice
from csrl.policies.explanation import Explanation, Step, Visit
from csrl.policies.model import Model, Policy
from csrl.policies.rules import Rule, RuleList
from csrl.policies.tree import Split, Tree
from csrl.views.tables import table

INDENT = "    "
WIDTH, MOST_LEAVES, MOST_ACTIONS, MOST_FAILED = 80, 7, 6, 3
"""Limits on what `explain` prints for a tree. Its JSON output is complete."""


def render(model: Model) -> str:
    policy = model.policy
    lines = list(_tree(policy) if isinstance(policy, Tree) else _rules(policy))
    width = min(max(len(line) for line, _ in lines), 70)
    body = [f"{line:<{width}}  % {note}" if note else line for line, note in lines]
    ending = [words.measured(model), words.size(model), words.teachers(model), advice(model)]
    return "\n".join([words.heading(model), "", *body, "", *filter(None, ending), ""])


def _tree(tree: Tree) -> Iterator[tuple[str, str]]:
    if tree.roots:
        yield "given " + ", ".join(root.label.text for root in tree.roots), ""
    for index, path in tree.walk():
        node, depth = tree.nodes[index], sum(yes for _, yes in path)
        otherwise = bool(path) and not path[-1][1]
        if isinstance(node, Split):
            keyword = "else if" if otherwise else "if"
            yield f"{INDENT * depth}{keyword} {split_phrase(node.test)}", words.split_facts(node)
        else:
            yield f"{INDENT * depth}{'else ' * otherwise}{words.leaf_facts(node)}", f"leaf {index}"


def _rules(policy: RuleList) -> Iterator[tuple[str, str]]:
    for number, rule in enumerate(policy.rules, 1):
        yield f"{number:>2}. {rule_text(rule)}", words.rule_facts(rule)
    if fallback := words.fallback(policy):
        yield f"    {fallback}", ""
    if policy.budget is not None:
        yield f"    within {words.count(policy.budget, 'unit')} a decision", ""


def rule_text(rule: Rule) -> str:
    action, conditions = rule_phrases(rule.body)
    shown = [f"{label} [{words.price(units)}]" if units else label for label, units in conditions]
    link = " " if shown and shown[0].startswith(("with the ", "without the ")) else " if "
    return action + link + ", ".join(shown) if shown else action


def refusals(model: Model) -> str:
    rows = [
        [
            each.test,
            words.number(each.gain),
            words.number(each.units),
            each.reason,
            words.taken_at(each),
        ]
        for each, _ in model.policy.verdicts()
    ]
    header = [
        "test",
        "gain",
        "units",
        "reason",
        f"taken at {'price' if model.origin.table else 'cost'}",
    ]
    listed = table(header, rows, left=(0, 3, 4)) if rows else "No test was refused."
    return "\n".join(filter(None, [listed, words.taken_at_hint(model)])) + "\n"


def explanation(policy: Policy, decision: Explanation, cost: float) -> str:
    lines = [decision.drawing, ""]
    if isinstance(policy, Tree):
        lines += _paths(policy, decision)
    else:
        rows = [
            [step.action or "-", step.test, answer(step), words.number(step.units)]
            for step in decision.steps
        ]
        lines += [table(["action", "test", "holds", "units"], rows, (0, 1, 2))] if rows else []
    ending = [choice(policy, decision), bill(decision, cost)]
    if isinstance(policy, Tree):
        ending = [_wrapped(line, "") for line in ending]
    return "\n".join([*lines, "", *ending])


def answer(step: Step) -> str:
    return f"yes: {', '.join(step.found)}" if step.found else "yes" if step.holds else "no"


def _paths(tree: Tree, decision: Explanation) -> Iterator[str]:
    """The chosen action's full path. For other actions, grouped by leaf, the tests that held."""
    labels = {i: split_phrase(n.test) for i, n in enumerate(tree.nodes) if isinstance(n, Split)}
    ranked = sorted(decision.paths, key=lambda p: (p.action != decision.action, -p.value, p.leaf))
    groups = [
        [*each] for _, each in groupby(ranked, lambda p: (p.action == decision.action, p.leaf))
    ]
    for paths in groups[:MOST_LEAVES]:
        path, actions = paths[0], [each.action for each in paths]
        chosen, more = path.action == decision.action, len(actions) - MOST_ACTIONS
        named = ", ".join(actions[:MOST_ACTIONS]) + f" and {more:,} more" * (more > 0)
        yield _wrapped(
            f"{named}: Q = {words.number(path.value)} at leaf {path.leaf}", "* " if chosen else "  "
        )
        if not chosen:
            held = ", ".join(labels[visit.node] for visit in path.nodes if visit.holds)
            yield _wrapped(f"yes: {held}" if held else "no test holds", INDENT)
            continue
        for holds, run in groupby(path.nodes, lambda visit: visit.holds):
            visits = list(run)
            shown = visits if holds or len(visits) <= MOST_FAILED else visits[: MOST_FAILED - 1]
            for visit in shown:
                line = f"{'yes:' if holds else 'no: '} {labels[visit.node]}"
                yield _wrapped(line + f"  with {bindings(visit)}" * bool(visit.bindings), INDENT)
            if len(shown) < len(visits):
                yield f"{INDENT}no:  {len(visits) - len(shown)} more tests"
    if rest := sum(map(len, groups[MOST_LEAVES:])):
        yield f"  and {words.count(rest, 'action')} of lower Q"


def bindings(visit: Visit) -> str:
    return ", ".join(f"{name} = {value}" for name, value in visit.bindings.items())


def _wrapped(line: str, indent: str) -> str:
    return fill(line, WIDTH, initial_indent=indent, subsequent_indent=" " * len(indent) + INDENT)


def choice(policy: Policy, decision: Explanation) -> str:
    if isinstance(policy, Tree):
        top = max(path.value for path in decision.paths)
        ties = sum(path.value == top for path in decision.paths)
        why = "the highest Q" + (f", at random among {ties}" if ties > 1 else "")
    elif decision.rule is None:
        why = "at random, since no rule applies"
    else:
        why = f"by rule {decision.rule}: {rule_text(policy.rules[decision.rule - 1])}"
    return f"Choice: {decision.action}, {why}"


def bill(decision: Explanation, cost: float, most: float = inf) -> str:
    """List what was paid for. If that is more than `most` tests, give only the total."""
    paid = Counter((step.test, step.units) for step in decision.steps if step.units)
    items = " + ".join(f"{n} x {test} at {units:,.10g}" for (test, units), n in paid.items())
    total = f"{words.count(decision.units, 'unit')}, worth {words.number(cost * decision.units)}"
    if len({test for test, _ in paid}) > most:
        return f"Bill: {total}"
    return f"Bill: {items} = {total}" if paid else "Bill: 0 units"
