"""The model file: a policy, what it was trained on, and how the training went."""

import hashlib
from collections import Counter
from typing import Annotated, Self

import msgspec
from msgspec import UNSET, Meta, Struct, UnsetType
from msgspec.structs import replace

from csrl.common.arguments import check_type
from csrl.logic.literals import term_to_text
from csrl.policies.explanation import Episode
from csrl.policies.origin import Origin
from csrl.policies.rules import RuleList
from csrl.policies.schema import Estimate, Flow
from csrl.policies.tree import Tree

FORMAT_VERSION = 1

Policy = Tree | RuleList


class CurvePoint(Struct, frozen=True):
    episodes: int
    net_return: float
    success_rate: float | None


class Baseline(Struct, frozen=True):
    """A policy that asks no test."""

    action: str | None
    """The action that it always takes, or None for random play."""
    net_return: float


class Measured(Struct, frozen=True):
    """The saved policy on fresh episodes, at the model's cost."""

    episodes: int
    net_return: float
    margin: float
    """Half the width of the net return's 95% interval."""
    success_rate: float | None
    cut_off: float
    all_alike: bool | UnsetType = UNSET
    """The episodes were few, and all earned the same."""
    unbeaten: Baseline | UnsetType = UNSET
    """The best baseline that the policy was not shown to beat."""
    caveat: str | UnsetType = UNSET
    """What the domain has to add, in a sentence."""


class Training(Struct):
    learner: str
    seed: int = 0
    options: dict[str, bool | float | int | None] = {}
    units: float = 0.0
    """All the units paid while training."""
    curve: list[CurvePoint] = []
    episode: Episode | None = None
    interrupted: bool = False
    # An unset field is not written, so a file from before it is saved again as it was.
    measured: Measured | UnsetType = UNSET
    stopped: str | UnsetType = UNSET
    """Why training ended."""
    teacher_calls: dict[str, int] | UnsetType = UNSET
    """How often each teacher was really called."""
    with_episode: bool | UnsetType = UNSET
    """The user asked for the episode, whatever data it may show."""
    estimate: Estimate | UnsetType = UNSET
    """The cross-validated figures of a table's protocol."""
    flows: list[Flow] | UnsetType = UNSET
    """For each rule of a table's protocol."""
    fingerprint: str | UnsetType = UNSET
    """The fingerprint of the model that these figures belong to."""
    outdated: bool | UnsetType = UNSET
    """The figures were dropped, since the model is no longer that one."""


class Model(Struct, kw_only=True, dict=True):
    format_version: int = FORMAT_VERSION
    cost: Annotated[float, Meta(ge=0)]
    origin: Origin
    policy: Policy
    training: Training

    def __repr__(self) -> str:
        policy, seen = self.policy, self.with_own_figures().training.measured
        size = f"{policy.size} {'nodes' if isinstance(policy, Tree) else 'rules'}"
        worth = f", net return {seen.net_return:.4g}" if seen else ""
        return f"<Model for {self.origin.domain.name}: {size}, cost {self.cost:g}{worth}>"

    def levels(self) -> dict[int, int]:
        """How many of the policy's tests are of each declared level."""
        counts = Counter(test.level or 0 for test in self.policy.tests())
        return {level: counts[level] for level in sorted({*self.origin.levels, *counts})}

    def fingerprint(self) -> str:
        """A digest of all that the figures depend on. Saved models hold it, so keep it as it is."""
        origin, policy = self.origin, self.policy
        amounts = [self.cost, -1 if policy.budget is None else policy.budget]
        amounts += origin.spaces.prices.values() if origin.spaces else []
        amounts += [origin.spaces.cap] if origin.spaces and origin.spaces.cap else []
        if table := origin.table:
            amounts += [*table.fees.values(), *(each for row in table.penalties for each in row)]
            amounts += [each for c in table.columns for each in (c.price, c.typical)]
        terms = policy.choices(), sorted(origin.settings.items()), list(map(float, amounts))
        return hashlib.sha256(msgspec.json.encode(terms)).hexdigest()[:16]

    def sealed(self) -> Self:
        """The model, with its figures marked as belonging to it as it now stands."""
        self.training.fingerprint = self.fingerprint()
        return self

    def with_own_figures(self) -> Self:
        """The model, without its figures if it has been changed since it was measured."""
        is_same = self.training.fingerprint in (UNSET, self.fingerprint())
        return self if is_same else self.without_figures()

    def without_figures(self) -> Self:
        old = self.training
        training = Training(old.learner, old.seed, old.options, old.units, outdated=True)
        return replace(self, policy=self.policy.without_figures(), training=training)

    def to_json(self) -> str:
        encoded = msgspec.json.encode(self, enc_hook=term_to_text)
        return msgspec.json.format(encoded, indent=1).decode() + "\n"


def policy_of(given: Model | Policy) -> Policy:
    """Wherever a policy is asked for, a model will do."""
    policy = given.policy if isinstance(given, Model) else given
    return check_type("the policy", policy, Policy, "a model's `policy`")
