"""Cost-sensitive relational reinforcement learning. See docs/reference/python.md."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from csrl.api.jobs import diagnose as diagnose
    from csrl.api.jobs import evaluate as evaluate
    from csrl.api.jobs import open_model as open_model
    from csrl.api.jobs import revise as revise
    from csrl.api.jobs import train as train
    from csrl.api.model import Model as Model
    from csrl.classifier import CostSensitiveClassifier as CostSensitiveClassifier
    from csrl.common.errors import CsrlError as CsrlError
    from csrl.common.errors import TeacherError as TeacherError
    from csrl.domains.functions import teacher as teacher
    from csrl.domains.functions import test as test
    from csrl.domains.registry import Domain as Domain
    from csrl.sweeps.run import run as run
    from csrl.views.formats import show as show

# Imported on first use, so that --help and each Prolog process start quickly.
_HOMES = {
    "CostSensitiveClassifier": "classifier",
    "CsrlError": "common.errors",
    "Domain": "domains.registry",
    "Model": "api.model",
    "TeacherError": "common.errors",
    "diagnose": "api.jobs",
    "evaluate": "api.jobs",
    "open_model": "api.jobs",
    "revise": "api.jobs",
    "run": "sweeps.run",
    "show": "views.formats",
    "teacher": "domains.functions",
    "test": "domains.functions",
    "train": "api.jobs",
}
# `import *` must work without the optional dependencies.
__all__ = [name for name in _HOMES if name != "CostSensitiveClassifier"]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'csrl' has no attribute {name!r}")
    return getattr(import_module(f"csrl.{_HOMES[name]}"), name)
