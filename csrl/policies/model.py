"""The model file: a policy, what it was trained on, and how the training went."""

import json
from collections import Counter
from pathlib import Path
from typing import Annotated, Any, Self

import msgspec
from msgspec import Meta, Struct

from csrl.errors import CsrlError
from csrl.files import read_text, write_text
from csrl.policies.explanation import Episode
from csrl.policies.rules import RuleList
from csrl.policies.tree import Tree

FORMAT_VERSION = 1
Policy = Tree | RuleList


class Source(Struct, frozen=True):
    """A domain or a tests file. The name of a user's file is only ever shown, never opened."""

    name: str
    built_in: bool
    digests: dict[str, str] = {}
    """SHA-256 of a user's file and of the files that it read, by path from its folder."""
    module: str | None = None
    """The name in its module header."""


class Origin(Struct, frozen=True):
    domain: Source
    tests: list[Source]
    settings: dict[str, str]
    levels: list[int]


class CurvePoint(Struct, frozen=True):
    episodes: int
    net_return: float
    success_rate: float | None


class Training(Struct):
    learner: str
    seed: int = 0
    options: dict[str, float | int | None] = {}
    units: float = 0.0
    """All the units paid while training."""
    curve: list[CurvePoint] = []
    episode: Episode | None = None
    interrupted: bool = False


class Model(Struct, kw_only=True):
    format_version: int = FORMAT_VERSION
    cost: Annotated[float, Meta(ge=0)]
    origin: Origin
    policy: Policy
    training: Training

    def levels(self) -> dict[int, int]:
        """How many of the policy's tests are of each declared level."""
        counts = Counter(test.level or 0 for test in self.policy.tests())
        return {level: counts[level] for level in sorted({*self.origin.levels, *counts})}

    def to_json(self) -> str:
        return msgspec.json.format(msgspec.json.encode(self), indent=1).decode() + "\n"

    def save(self, path: str | Path) -> None:
        write_text(Path(path), self.to_json())

    @classmethod
    def load(cls, path: str | Path) -> Self:
        return cls.from_json(read_text(Path(path)), str(path))

    @classmethod
    def from_json(cls, text: str, name: str = "the text") -> Self:
        try:
            fields: Any = msgspec.json.decode(text)
            if not isinstance(fields, dict) or "format_version" not in fields:
                raise CsrlError(f"{name} is not a csrl model: it has no format_version.")
            check_format(fields["format_version"], name)
            return msgspec.convert(fields, cls)
        except (msgspec.MsgspecError, RecursionError) as error:
            raise CsrlError(f"{name} is not a valid csrl model: {error}.") from None


def check_format(version: object, name: str) -> None:
    if version != FORMAT_VERSION:
        raise CsrlError(
            f"{name} has format version {json.dumps(version)}, and this csrl reads version "
            f"{FORMAT_VERSION}. Upgrade csrl."
        )
