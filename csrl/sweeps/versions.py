"""Versions that go into the names of runs. Raise one when its results or defaults change."""

from csrl.sweeps.recipes import Recipe

VERSIONS = {
    "tg": 5,
    "direct": 10,  # also its learning from tables
    "evaluation": 3,  # the meter, the episodes and the figures
}


def versions_for(recipe: Recipe) -> dict[str, str]:
    """The versions that a run depends on. Training plays episodes, so it depends on evaluation."""
    parts = ["evaluation"] if recipe.policy or recipe.function else [recipe.learner, "evaluation"]
    return {part: str(VERSIONS[part]) for part in parts}
