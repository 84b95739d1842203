"""An ordered list of first-order rules."""

from collections.abc import Callable, Mapping
from typing import Annotated, Any, ClassVar

from msgspec import UNSET, Meta, Struct, UnsetType
from msgspec.structs import replace

from csrl.logic.literals import Body, Literal
from csrl.policies.refusal import Refusal, Verdict


class Rule(Struct):
    body: Body
    """The literals in the order of proof, legal_action/2 among them."""
    share: float | None = 0.0
    """The share of decisions that this rule makes."""
    gain: float | None = None
    """What an episode loses without it. It was measured only if it has a `margin`."""
    margin: float | UnsetType = UNSET
    """Half the width of the gain's 95% interval."""


class RuleList(Struct, tag="rules", tag_field="kind"):
    """The first rule that some legal action passes decides. Views use it as they do a Tree."""

    title: ClassVar[str] = "Rule list"
    rules: list[Rule]
    budget: Annotated[float, Meta(ge=0)] | None = None
    """The most units that one decision may cost."""
    refused: list[Refusal] = []

    @property
    def size(self) -> int:
        return len(self.rules)

    def tests(self) -> list[Literal]:
        return [goal for rule in self.rules for goal in rule.body if goal.level is not None]

    def literals(self) -> list[Literal]:
        return [literal for rule in self.rules for literal in rule.body]

    def map_literals(self, change: Callable[[Literal], Literal]) -> "RuleList":
        rules = [replace(rule, body=tuple(map(change, rule.body))) for rule in self.rules]
        return replace(self, rules=rules)

    def choices(self) -> object:
        """Everything that affects the list's choices or its bill."""
        return [[literal.goal.text for literal in rule.body] for rule in self.rules]

    def without_figures(self) -> "RuleList":
        return RuleList([Rule(rule.body, None) for rule in self.rules], self.budget)

    def is_random(self) -> bool:
        return not self.rules

    def as_rules(self) -> list[Rule]:
        return [Rule(rule.body) for rule in self.rules]

    def verdicts(self) -> list[Verdict]:
        return [Verdict(refusal, []) for refusal in self.refused]

    def note_shares(self, shares: Callable[[str], Mapping[Any, float]]) -> None:
        by_number = shares("rule")
        whole = max(sum(by_number.values()), 1)  # a reading that takes no step is a choice too
        for number, rule in enumerate(self.rules, 1):
            rule.share = by_number.get(number, 0.0) / whole
