"""A model as one page that works offline."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from csrl.logic.labels import rule_phrases, split_phrase
from csrl.policies import words
from csrl.policies.advice import advice
from csrl.policies.explanation import ActionPath, Explanation, Step
from csrl.policies.model import Model
from csrl.policies.tree import Leaf, Tree
from csrl.views import text
from csrl.views.figures import Point, chart
from csrl.views.time_line import time_line

OPEN_NODES = 40
"""A tree larger than this starts with its branches folded."""
MOST_STEPS, MOST_PATHS, MOST_BILLED = 40, 12, 6
"""Limits on what is shown of one decision, which may have run thousands of tests."""


def _narrowest(header: Sequence[str], rows: Sequence[Sequence[str]]) -> int:
    """The letters across a table whose cells wrap at every word."""
    columns = (
        " ".join(cell.striptags() if isinstance(cell, Markup) else cell for cell in column)
        for column in zip(header, *rows, strict=True)
    )
    return sum(2 + max(map(len, each.split()), default=0) for each in columns)


pages = Environment(
    loader=PackageLoader("csrl.views"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
pages.globals.update(words=words, text=text, narrowest=_narrowest)


def render(model: Model) -> str:
    curve = [Point(point.episodes, point.net_return) for point in model.training.curve]
    policy = model.policy
    return pages.get_template("model.html").render(
        model=model,
        policy=policy,
        spine=_spines(policy) if isinstance(policy, Tree) else None,
        curve=chart({"": curve}, "training episodes", "net return") if curve else None,
        verdicts=policy.verdicts(),
        time_line=time_line(model),
        advice=advice,
        rule_phrases=rule_phrases,
        split_phrase=split_phrase,
        most_billed=MOST_BILLED,
        best_paths=_best_paths,
        shown_steps=_shown_steps,
        visits=_visits,
    )


def _best_paths(decision: Explanation) -> list[ActionPath]:
    ranked = sorted(decision.paths, key=lambda path: (path.action != decision.action, -path.value))
    return ranked[:MOST_PATHS]


def _shown_steps(decision: Explanation) -> list[Step]:
    """The steps to show, in order. Prefer the chosen action's, and then the latest."""
    steps = decision.steps
    ranked = sorted(range(len(steps)), key=lambda i: (steps[i].action != decision.action, -i))
    return [steps[index] for index in sorted(ranked[:MOST_STEPS])]


def _visits(path: ActionPath) -> list[tuple[int, int, str]]:
    """A path for the page's script, which looks up each test's name by its node number."""
    return [(each.node, int(each.holds), text.bindings(each)) for each in path.nodes]


def _spines(tree: Tree) -> list[dict[str, Any]]:
    """The tree as nested lists. Each list follows no-edges to a leaf; a yes-edge starts one."""
    spines: dict[int, list[dict[str, Any]]] = {}
    sizes: dict[int, int] = {}
    paid = Counter[int]()  # the paid tests at each node and below it
    for index, node in reversed(list(enumerate(tree.nodes))):
        if isinstance(node, Leaf):
            spines[index], sizes[index] = [{"index": index, "leaf": node}], 1
            continue
        branch = spines.pop(node.yes)
        entry = {
            "index": index,
            "split": node,
            "branch": branch,
            "size": sizes[node.yes],
            "paid": paid[node.yes],
            "open": len(tree.nodes) <= OPEN_NODES,
        }
        spines[index] = [entry, *spines.pop(node.no)]
        sizes[index] = 1 + sizes[node.yes] + sizes[node.no]
        paid[index] = (node.units > 0) + paid[node.yes] + paid[node.no]
    return spines[0]
