"""What people see of a model. Nothing here needs SWI-Prolog."""

from importlib import import_module
from typing import TYPE_CHECKING

from csrl.errors import CsrlError

if TYPE_CHECKING:
    from csrl.policies.model import Model

FORMATS = ("text", "prolog", "dot", "html")


def show(model: "Model", format: str = "text") -> str:
    if format not in FORMATS:
        raise CsrlError(f"the format is one of {', '.join(FORMATS)}, not {format}.")
    return str(import_module(f"csrl.views.{format}").render(model))
