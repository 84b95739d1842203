"""An ordered list of first-order rules."""

from typing import Annotated

from msgspec import Meta, Struct

from csrl.policies.literal import Literal, Refusal


class Rule(Struct):
    body: list[Literal]
    """In the order of proof, with legal_action/2 in its place."""
    share: float = 0.0
    """The share of decisions that this rule makes."""
    gain: float | None = None
    """What an episode would lose without it, as the learner estimated."""


class RuleList(Struct, tag="rules", tag_field="kind"):
    rules: list[Rule]
    budget: Annotated[float, Meta(ge=0)] | None = None
    """The most units that one decision may cost."""
    refused: list[Refusal] = []

    def tests(self) -> list[Literal]:
        return [goal for rule in self.rules for goal in rule.body if goal.level is not None]
