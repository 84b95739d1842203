"""Whole rules that a domain can propose from what it knows of its actions."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from csrl.policies.rules import Rule, RuleList


class Trial(NamedTuple):
    """How some rules did on one problem."""

    won: bool
    earned: float
    units: float
    steps: int
    used: set[int]
    """The places of the rules that chose a step."""

    def net_return(self, cost: float) -> float:
        return self.earned - cost * self.units


class Proposals(NamedTuple):
    rules: list[Rule]
    """In a first guess at their order."""
    names: Sequence[Sequence[str]]
    """For each rule, the names of its action, its tests and its action's preconditions."""
    problems: int
    play: Callable[[Sequence[Rule], int], Trial]
    """Play one of the problems, which go from small to large. There is no chance in it."""
    finisher: str | None
    """A teacher that, once asked, plays a problem to its end."""

    def trials(self, policy: RuleList) -> Iterator[Trial]:
        return (self.play(policy.rules, each) for each in range(self.problems))

    def total(self, policy: RuleList, cost: float) -> float:
        return sum(each.net_return(cost) for each in self.trials(policy))

    def all_solved_by(self, policy: RuleList) -> bool:
        return all(each.won for each in self.trials(policy))
