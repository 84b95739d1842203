"""A policy, and the account of a decision, as plain text."""

from collections import Counter
from collections.abc import Iterator
from itertools import groupby

from csrl.policies import words
from csrl.policies.explanation import ActionPath, Explanation
from csrl.policies.model import Model, Policy
from csrl.policies.rules import Rule, RuleList
from csrl.policies.tree import Split, Tree
from csrl.views.tables import table

INDENT = "    "


def render(model: Model) -> str:
    policy = model.policy
    lines = list(_tree(policy) if isinstance(policy, Tree) else _rules(policy))
    width = min(max(len(line) for line, _ in lines), 70)
    body = [f"{line:<{width}}  % {note}" if note else line for line, note in lines]
    ending = filter(
        None,
        [words.measured(model), words.levels(model), words.lookahead(model), words.advice(model)],
    )
    return "\n".join([words.heading(model), "", *body, "", *ending, ""])


def _tree(tree: Tree) -> Iterator[tuple[str, str]]:
    if tree.roots:
        yield "given " + ", ".join(root.label.text for root in tree.roots), ""
    for index, path in tree.walk():
        node, depth = tree.nodes[index], sum(yes for _, yes in path)
        otherwise = bool(path) and not path[-1][1]
        if isinstance(node, Split):
            keyword = "else if" if otherwise else "if"
            yield f"{INDENT * depth}{keyword} {node.test.label}", words.split_facts(node)
        else:
            yield f"{INDENT * depth}{'else ' * otherwise}{words.leaf_facts(node)}", f"leaf {index}"


def _rules(policy: RuleList) -> Iterator[tuple[str, str]]:
    for number, rule in enumerate(policy.rules, 1):
        yield f"{number:>2}. {rule_text(rule)}", words.rule_facts(rule)
    yield "    otherwise, a random legal action", ""
    if policy.budget is not None:
        yield f"    within {words.count(policy.budget, 'unit')} a decision", ""


def rule_text(rule: Rule) -> str:
    action, conditions = words.rule_parts(rule)
    shown = [f"{label} [{words.price(units)}]" if units else label for label, units in conditions]
    return f"{action} if {', '.join(shown)}" if shown else action


def refusals(model: Model) -> str:
    rows = [
        [where, r.test, words.number(r.gain), words.number(r.units), r.reason, words.taken_below(r)]
        for where, r in model.policy.refusals()
    ]
    header = ["where", "test", "gain", "units", "reason", "taken below cost"]
    return table(header, rows, left=(0, 1, 4)) + "\n" if rows else "No candidate was refused.\n"


def explanation(policy: Policy, decision: Explanation, cost: float) -> str:
    lines = [decision.drawing, ""]
    if isinstance(policy, Tree):
        for path in decision.paths:
            mark = "*" if path.action == decision.action else " "
            lines.append(
                f"{mark} {path.action}: Q = {words.number(path.value)} at leaf {path.leaf}"
            )
            lines += [f"{INDENT}{line}" for line in _path(policy, path)]
    else:
        rows = [
            [step.action or "-", step.test, "yes" if step.holds else "no", words.number(step.units)]
            for step in decision.steps
        ]
        lines += [table(["action", "test", "holds", "units"], rows, (0, 1, 2))] if rows else []
    return "\n".join([*lines, "", choice(policy, decision), bill(decision, cost)])


def _path(tree: Tree, path: ActionPath) -> Iterator[str]:
    """A line for each test that held, and one for each run of tests that did not."""
    labels = {
        i: node.test.label.text for i, node in enumerate(tree.nodes) if isinstance(node, Split)
    }
    for holds, visits in groupby(path.nodes, lambda visit: visit.holds):
        if not holds:
            yield "no:  " + ", ".join(labels[visit.node] for visit in visits)
            continue
        for visit in visits:
            bindings = ", ".join(f"{name} = {value}" for name, value in visit.bindings.items())
            yield f"yes: {labels[visit.node]}" + (f"  with {bindings}" if bindings else "")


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


def bill(decision: Explanation, cost: float) -> str:
    paid = Counter((step.test, step.units) for step in decision.steps if step.units)
    items = " + ".join(f"{n} x {test} at {units:,.10g}" for (test, units), n in paid.items())
    total = f"{words.count(decision.units, 'unit')}, worth {words.number(cost * decision.units)}"
    return f"Bill: {items} = {total}" if paid else "Bill: 0 units"
