"""Cost-sensitive relational reinforcement learning. See docs/python.md."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from csrl.common.errors import CsrlError
    from csrl.domains.domain import Domain
    from csrl.domains.opening import open_model
    from csrl.evaluation.episodes import evaluate
    from csrl.learners.training import revise, train
    from csrl.policies.model import Model
    from csrl.sweeps.run import run
    from csrl.views import show

__all__ = [
    "CsrlError",
    "Domain",
    "Model",
    "evaluate",
    "open_model",
    "revise",
    "run",
    "show",
    "train",
]

# Imported on first use, so that --help and each Prolog process start quickly.
_HOMES = {
    "CsrlError": "common.errors",
    "Domain": "domains.domain",
    "Model": "policies.model",
    "evaluate": "evaluation.episodes",
    "open_model": "domains.opening",
    "revise": "learners.training",
    "run": "sweeps.run",
    "show": "views",
    "train": "learners.training",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'csrl' has no attribute {name!r}")
    return getattr(import_module(f"csrl.{_HOMES[name]}"), name)
