"""What people see of a model. Nothing here needs SWI-Prolog."""

from importlib import import_module
from typing import TYPE_CHECKING

from msgspec.structs import replace

from csrl.common.arguments import check_flag, check_type
from csrl.common.errors import CsrlError

if TYPE_CHECKING:
    from csrl.policies.model import Model

FORMATS = {
    "text": "views.text",
    "prolog": "export.prolog",
    "python": "export.python",
    "dot": "views.dot",
    "html": "views.html",
    "svg": "views.flowchart",
}
"""The module whose `render(model)` writes each."""
TABLE_FORMATS = {"text": "views.protocol", "html": "views.protocol_page"}
"""Where a table's protocol is shown in another way."""


def show(model: "Model", format: str = "text", *, with_episode: bool = False) -> str:
    """The page of a domain that reads data files shows no episode, unless it is asked for."""
    from csrl.policies.model import Model  # not at the top, so that --help starts quickly

    check_type("the model", model, Model, "a csrl.Model")
    asked = check_flag("with_episode", with_episode)
    if model.origin.reads_data and not (asked or model.training.with_episode):
        model = replace(model, training=replace(model.training, episode=None))
    if format not in list(FORMATS):
        raise CsrlError(f"the format is one of {', '.join(FORMATS)}, not {format}.")
    modules = FORMATS | TABLE_FORMATS if model.origin.table else FORMATS
    return str(import_module(f"csrl.{modules[format]}").render(model))
