"""Cost-sensitive relational reinforcement learning. See docs/reference/python.md."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from csrl.classifier import CostSensitiveClassifier as CostSensitiveClassifier
    from csrl.common.errors import CsrlError as CsrlError
    from csrl.diagnosis.diagnosing import diagnose as diagnose
    from csrl.domains.domain import Domain as Domain
    from csrl.domains.functions import test as test
    from csrl.domains.opening import open_model as open_model
    from csrl.evaluation.episodes import evaluate as evaluate
    from csrl.learners.training import revise as revise
    from csrl.learners.training import train as train
    from csrl.policies.model import Model as Model
    from csrl.sweeps.run import run as run
    from csrl.views import show as show

# Imported on first use, so that --help and each Prolog process start quickly.
_HOMES = {
    "CostSensitiveClassifier": "classifier",
    "CsrlError": "common.errors",
    "Domain": "domains.domain",
    "Model": "policies.model",
    "diagnose": "diagnosis.diagnosing",
    "evaluate": "evaluation.episodes",
    "open_model": "domains.opening",
    "revise": "learners.training",
    "run": "sweeps.run",
    "show": "views",
    "test": "domains.functions",
    "train": "learners.training",
}
# `import *` must work without the optional dependencies.
__all__ = [name for name in _HOMES if name != "CostSensitiveClassifier"]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'csrl' has no attribute {name!r}")
    return getattr(import_module(f"csrl.{_HOMES[name]}"), name)
