"""A policy as a Graphviz graph."""

from collections.abc import Iterator

from csrl.logic.labels import Phrase, rule_phrases, split_phrase
from csrl.policies import words
from csrl.policies.model import Model
from csrl.policies.rules import RuleList
from csrl.policies.tree import Split, Tree
from csrl.views.protocol import Summary

PAID = ', style="filled,bold", fillcolor="#ffe2b8"'
END = ', style="filled,rounded", fillcolor="#eeeeee"'


def render(model: Model) -> str:
    policy = model.policy
    lines = [
        'graph [fontname="Helvetica"]',
        'node [shape=box, fontname="Helvetica"]',
        'edge [fontname="Helvetica", fontsize=10]',
        *(_tree(policy) if isinstance(policy, Tree) else _list(model, policy)),
    ]
    return "digraph policy {\n" + "".join(f"    {line};\n" for line in lines) + "}\n"


def _tree(tree: Tree) -> Iterator[str]:
    if tree.roots:
        yield "label=" + _label("given " + ", ".join(root.label.text for root in tree.roots))
    for index, node in enumerate(tree.nodes):
        if isinstance(node, Split):
            price = [words.price(node.units)] if node.units else []
            label = _label(split_phrase(node.test), *price)
            yield f"n{index} [label={label}{PAID if node.units else ''}]"
            yield f'n{index} -> n{node.yes} [label="yes"]'
            yield f'n{index} -> n{node.no} [label="no", style=dashed]'
        else:
            yield f"n{index} [label={_label(words.number(node.value), f'n = {node.count}')}{END}]"


def _list(model: Model, policy: RuleList) -> Iterator[str]:
    if model.origin.table:
        summary = Summary(model)
        rules = [(row.answer, [(q.text, q.units) for q in row.questions]) for row in summary.rows]
        return _rules(rules, list(summary.notes()), complete=True)
    budget = (
        [] if policy.budget is None else [f"within {words.count(policy.budget, 'unit')} a decision"]
    )
    rules = [rule_phrases(rule.body) for rule in policy.rules]
    return _rules(rules, budget, complete=not words.fallback(policy))


def _rules(
    rules: list[tuple[str, list[Phrase]]], notes: list[str], complete: bool
) -> Iterator[str]:
    if notes:
        yield "label=" + _label(*notes)
    for index, (action, conditions) in enumerate(rules):
        lines = [
            f"{label}  [{words.price(units)}]" if units else label for label, units in conditions
        ]
        paid = any(units for _, units in conditions)
        yield f"n{index} [label={_label(*lines or ['always'])}{PAID if paid else ''}, group=rules]"
        yield f"a{index} [label={_label(action)}{END}]"
        yield f'{{rank=same; n{index} -> a{index} [label="yes"]}}'
        if complete and index == len(rules) - 1:
            return
        yield f'n{index} -> n{index + 1} [label=" no", style=dashed]'
    yield f'n{len(rules)} [label="a random legal action"{END}, group=rules]'


def _label(*lines: str) -> str:
    escaped = (
        line.replace("\\", "\\\\").replace('"', '\\"').replace("&", "&amp;") for line in lines
    )
    return '"' + "\\n".join(escaped) + '"'
