"""A model as one page that works offline."""

from collections import Counter
from html import escape
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from csrl.policies import words
from csrl.policies.model import Model
from csrl.policies.tree import Leaf, Tree
from csrl.views import show, text
from csrl.views.figures import Point, chart

OPEN_NODES = 40
"""A tree larger than this starts with its branches folded."""

pages = Environment(
    loader=PackageLoader("csrl.views"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
pages.globals.update(words=words, text=text)


def render(model: Model) -> str:
    curve = [Point(point.episodes, point.net_return) for point in model.training.curve]
    policy = model.policy
    return pages.get_template("model.html").render(
        model=model,
        policy=policy,
        spine=_spines(policy) if isinstance(policy, Tree) else None,
        curve=chart({"": curve}, "training episodes", "net return") if curve else None,
        refusals=policy.verdicts(),
    )


def embedded(model: Model) -> str:
    """For a notebook. A frame keeps the page's styles and script to itself."""
    policy = model.policy
    lines = len(policy.nodes) if isinstance(policy, Tree) else len(policy.rules)
    style = f'style="width: 100%; height: {min(360 + 44 * lines, 800)}px; border: 0"'
    page = escape(show(model, "html"))
    return f'<iframe title="Policy" sandbox="allow-scripts" {style} srcdoc="{page}"></iframe>'


def _spines(tree: Tree) -> list[dict[str, Any]]:
    """A spine follows the no-edges down to a leaf, and each yes-edge starts another."""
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
