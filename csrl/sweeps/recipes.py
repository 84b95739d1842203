"""What defines one run. A new field needs a default, so that saved runs keep their names."""

from dataclasses import dataclass
from typing import Annotated, Any

from msgspec import Meta, Struct

from csrl.domains.domain import INFERENCE_LIMIT
from csrl.domains.given import BACKENDS

Positive = Annotated[int, Meta(ge=1)]


class Recipe(Struct, frozen=True):
    """How to train one model, or which rival to run. A rival is a baseline to compare with."""

    learner: str
    domain: str
    tests: tuple[str, ...]
    settings: dict[str, str]
    cost: float | None
    seed: int
    options: dict[str, Any]
    """Only the options that the experiment file gives."""
    backend: str = BACKENDS[0]
    inference_limit: Positive = INFERENCE_LIMIT
    policy: str | None = None
    """A rival's policy file."""
    function: str | None = None
    """A rival's module:function."""


class Trial(Struct, frozen=True):
    """How a model is tested."""

    settings: dict[str, str]
    episodes: Positive
    timed: bool


@dataclass(frozen=True)
class Run:
    labels: dict[str, Any]
    """The learner, the cost and the swept keys, as results.csv shows them."""
    recipe: Recipe
    trial: Trial

    @property
    def description(self) -> str:
        shown = {**self.labels, "seed": self.recipe.seed}.items()
        return ", ".join(f"{key}={value}" for key, value in shown if value not in (None, ""))
