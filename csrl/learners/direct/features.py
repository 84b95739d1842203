"""The conditions that rules are built from.

A feature is a test on the variables of the action and the root goals, or two tests linked by a
new variable. Given a state and an action it is simply true or false, so the search for a rule
list needs no Prolog. Condition 2i says that feature i holds, and 2i + 1 that it does not.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice

from csrl.bias import MAX_CANDIDATES, Bias, Candidate
from csrl.policies.literal import ACTION, Literal, mentions, variables
from csrl.policies.tree import needed_roots

MAX_CHAINS = 2000

Conditions = tuple[int, ...]
"""A rule: its free conditions in any order, then its paid ones in the order of proof."""


@dataclass
class Feature:
    tests: tuple[Literal, ...]
    family: str
    """The declaration that it comes from, shared by all thresholds on one reading."""
    locals: frozenset[str] = frozenset()
    needs: list[frozenset[str]] = field(default_factory=list)
    """For each mode that it can be called in, the variables that must be bound first."""
    is_shape: bool = False
    is_equality: bool = False
    measured_units: float | None = None
    """For a chain, whose calls vary in number: the mean units that one question costs."""

    @property
    def goals(self) -> list[str]:
        return [test.goal for test in self.tests]

    @property
    def paid(self) -> bool:
        return any(test.units > 0 for test in self.tests)

    @property
    def variables(self) -> frozenset[str]:
        """Those that it shares with the rest of a rule, Action included."""
        named = frozenset().union(*map(variables, self.goals)) - self.locals
        return named | {ACTION for goal in self.goals if mentions(goal, ACTION)}

    def query(self, bias: Bias) -> tuple[str, ...]:
        return tuple(dict.fromkeys([*self.roots(bias), *self.goals]))

    def roots(self, bias: Bias) -> list[str]:
        return needed_roots(bias.roots, self.goals)


def single_tests(bias: Bias) -> list[Feature]:
    features: dict[str, Feature] = {}
    for candidate in islice(_filled(bias), MAX_CANDIDATES):
        family = candidate.mode.name if candidate.mode else candidate.test.goal
        feature = features.setdefault(
            candidate.test.goal,
            Feature((candidate.test,), family, frozenset(v.name for v in candidate.new)),
        )
        if candidate.mode:
            slots = zip(candidate.arguments, candidate.mode.places, strict=True)
            outputs = {variable.name for variable, slot in slots if slot.direction == "out"}
            feature.needs.append(feature.variables - outputs)
        elif candidate.arguments:
            feature.is_equality = True
            feature.needs += [frozenset([variable.name]) for variable in candidate.arguments]
        else:
            feature.is_shape = True
    return list(features.values())


def chains(bias: Bias) -> list[Feature]:
    """Pairs of tests in which the second asks about something that the first has found."""

    def pairs() -> Iterator[Feature]:
        for first in _filled(bias):
            if not any(variable.type for variable in first.new):
                continue
            scope = bias.scope + first.new
            for mode in bias.modes:
                for second in bias.instances(mode, scope, scope, fill=scope):
                    if set(second.arguments) & set(first.new) and second.test != first.test:
                        new = frozenset(variable.name for variable in first.new + second.new)
                        chain = Feature((first.test, second.test), mode.name, new)
                        chain.needs.append(chain.variables)
                        yield chain

    distinct = {tuple(chain.goals): chain for chain in islice(pairs(), MAX_CHAINS)}
    return list(distinct.values())


def _filled(bias: Bias) -> Iterator[Candidate]:
    """The tests at the root, where an output may also be a variable of the action or a root."""
    yield from (candidate for candidate in bias.candidates(bias.scope) if not candidate.mode)
    for mode in bias.modes:
        yield from bias.instances(mode, bias.scope, bias.scope, fill=bias.scope)


def action_variables(bias: Bias) -> frozenset[str]:
    """The variables whose values depend on the action."""
    names = {ACTION}
    for root in bias.roots:
        if mentions(root.goal, ACTION) or variables(root.goal) & names:
            names |= variables(root.goal)
    return frozenset(names)


def size(features: Sequence[Feature], rules: Sequence[Conditions]) -> int:
    """How many literals a reader has to take in."""
    return sum(len(features[condition // 2].tests) for rule in rules for condition in rule)
