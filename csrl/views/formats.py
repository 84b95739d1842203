"""The formats of `csrl show`. A new view or export gets a name in `FORMATS` and `_renderer`."""

from collections.abc import Callable
from html import escape
from typing import TYPE_CHECKING

from msgspec.structs import replace

from csrl.common.arguments import check_flag, check_type
from csrl.common.errors import CsrlError

if TYPE_CHECKING:
    from csrl.policies.model import Model

FORMATS = {
    "text": "",
    "prolog": ".pl",
    "python": ".py",
    "sql": ".sql",
    "dot": ".dot",
    "html": ".html",
    "svg": ".svg",
}
"""Each format, and the suffix of an output file that selects it."""


def show(
    model: "Model", format: str = "text", *, with_episode: bool = False, id: str | None = None
) -> str:
    """Render a model. If its domain reads data files, show an episode only when asked.

    `id` is a column for the SQL to carry along.
    """
    from csrl.policies.model import Model  # not at the top, so that --help starts quickly

    model = check_type("the model", model, Model, "a csrl.Model").with_own_figures()
    asked = check_flag("with_episode", with_episode)
    if model.origin.reads_data and not (asked or model.training.with_episode):
        model = replace(model, training=replace(model.training, episode=None))
    if format not in list(FORMATS):
        raise CsrlError(f"the format is one of {', '.join(FORMATS)}, not {format}.")
    if id is not None:
        if format != "sql":
            raise CsrlError("id: only for the format sql.")
        from csrl.export.sql import render

        return render(model, check_type("id", id, str, "a column's name"))
    return _renderer(format, is_for_table=bool(model.origin.table))(model)


def embedded(model: "Model") -> str:
    """The model's page in an iframe, which keeps its styles and script out of the notebook."""
    style = f'style="width: 100%; height: {min(520 + 44 * model.policy.size, 800)}px; border: 0"'
    page = escape(show(model, "html"))
    return f'<iframe title="Policy" sandbox="allow-scripts" {style} srcdoc="{page}"></iframe>'


def _renderer(format: str, is_for_table: bool) -> Callable[["Model"], str]:
    """Import only the renderer that is needed, since the HTML ones are slow to import."""
    match format, is_for_table:
        case "text", False:
            from csrl.views.text import render
        case "text", True:
            from csrl.views.protocol import render
        case "html", False:
            from csrl.views.html import render
        case "html", True:
            from csrl.views.protocol_page import render
        case "prolog", _:
            from csrl.export.prolog import render
        case "python", _:
            from csrl.export.python import render
        case "sql", _:
            from csrl.export.sql import render
        case "dot", _:
            from csrl.views.dot import render
        case "svg", _:
            from csrl.views.flowchart import render
    return render
