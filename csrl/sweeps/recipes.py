"""What defines one run. Saved runs are named for these fields, so a new one needs a migration."""

from dataclasses import dataclass
from typing import Annotated, Any

from msgspec import Meta, Struct

Positive = Annotated[int, Meta(ge=1)]


class Recipe(Struct, frozen=True):
    """What makes one model, or names one rival."""

    learner: str
    domain: str
    tests: tuple[str, ...]
    settings: dict[str, str]
    cost: float | None
    seed: int
    options: dict[str, Any]
    backend: str
    inference_limit: Positive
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
