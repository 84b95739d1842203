"""The model file: a policy, what it was trained on, and how the training went."""

import json
import os
from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from pkgutil import resolve_name
from typing import Annotated, Any, Self

import msgspec
from msgspec import UNSET, Meta, Struct, UnsetType

from csrl.common.arguments import check_path
from csrl.common.errors import CsrlError
from csrl.common.files import digest, read_text, write_text
from csrl.logic.literals import term_from_text, term_to_text
from csrl.policies.explanation import Episode
from csrl.policies.rules import RuleList
from csrl.policies.schema import Estimate, Flow, Schema
from csrl.policies.spaces import Spaces
from csrl.policies.tree import Tree

FORMAT_VERSION = 1
Policy = Tree | RuleList
EXPORT_HEADINGS = (b"\n% Q-tree for ", b"\n% Rule list for ", b"# Exported by csrl.\n")


class Source(Struct, frozen=True):
    """A domain or a tests file. The name of a user's file is never a reason to load it."""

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
    table: Schema | UnsetType = UNSET
    spaces: Spaces | UnsetType = UNSET
    """Of a Gymnasium environment."""
    has_sensors: bool | UnsetType = UNSET

    @property
    def sources(self) -> list[Source]:
        return [self.domain, *self.tests]

    @property
    def is_pddl(self) -> bool:
        return self.domain.name.lower().endswith(".pddl")

    @property
    def reads_data(self) -> bool:
        """Any further file may be data: a table, or a Prolog file of facts."""
        return any(len(source.digests) > 1 for source in self.sources)

    def check_not_named(self, output: Path, folders: Iterable[Path] = ()) -> None:
        """Refuse to write over a file that the model names.

        A model does not know where its files are now. So they are known by their content, or
        once edited by their name, or by a link of that name in one of the folders.
        """
        if not output.is_file() or not output.stat().st_size or _is_export(output):
            return
        content = digest(output)
        places = [output.parent, output.resolve().parent, Path(), *folders]
        for source in self.sources:
            for name, expected in source.digests.items():
                namesakes = [place / each for place in places for each in (name, Path(name).name)]
                if content == expected or any(
                    os.path.isfile(path) and output.samefile(path)  # noqa: PTH113 (never raises)
                    for path in namesakes
                ):
                    raise CsrlError(
                        f"writing {output} would overwrite {name}, which the model was trained "
                        "with. Choose another file."
                    )


def _is_export(path: Path) -> bool:
    with path.open("rb") as stream:
        return any(heading in stream.peek()[:50] for heading in EXPORT_HEADINGS)


class CurvePoint(Struct, frozen=True):
    episodes: int
    net_return: float
    success_rate: float | None


class Measured(Struct, frozen=True):
    """The saved policy on fresh episodes, at the model's cost."""

    episodes: int
    net_return: float
    margin: float
    """Half the width of the net return's 95% interval."""
    success_rate: float | None
    cut_off: float


class Training(Struct):
    learner: str
    seed: int = 0
    options: dict[str, float | int | None] = {}
    units: float = 0.0
    """All the units paid while training."""
    curve: list[CurvePoint] = []
    episode: Episode | None = None
    interrupted: bool = False
    # An unset field is not written, so a file from before it is saved again as it was.
    measured: Measured | UnsetType = UNSET
    stopped: str | UnsetType = UNSET
    """Why training ended."""
    with_episode: bool | UnsetType = UNSET
    """The user asked for the episode, whatever data it may show."""
    estimate: Estimate | UnsetType = UNSET
    """Of a table's protocol, by cross-validation."""
    flows: list[Flow] | UnsetType = UNSET
    """For each rule of a table's protocol."""


class Model(Struct, kw_only=True, dict=True):
    format_version: int = FORMAT_VERSION
    cost: Annotated[float, Meta(ge=0)]
    origin: Origin
    policy: Policy
    training: Training

    def __repr__(self) -> str:
        policy, seen = self.policy, self.training.measured
        size = (
            f"{len(policy.nodes)} nodes"
            if isinstance(policy, Tree)
            else f"{len(policy.rules)} rules"
        )
        worth = f", net return {seen.net_return:.4g}" if seen else ""
        return f"<Model for {self.origin.domain.name}: {size}, cost {self.cost:g}{worth}>"

    def _repr_html_(self) -> str:
        """How a notebook draws it."""
        return resolve_name("csrl.views.html:embedded")(self)

    def act(self, observation: Any, mask: Any = None, tests: Any = ()) -> Any:
        """The action for an observation, the answer for a row, or the action in a typed state.

        A model from `train`, `revise` or `open_model` has its tests. One from `load` needs any
        that a user wrote as `tests`: functions, in a list or by name.
        """
        return resolve_name("csrl.export.acting:act")(self, observation, mask, tests)

    def run_by(self, domain: Any) -> Self:
        """Note the domain that `act` may use. It is never saved."""
        vars(self)["domain"] = domain
        return self

    def levels(self) -> dict[int, int]:
        """How many of the policy's tests are of each declared level."""
        counts = Counter(test.level or 0 for test in self.policy.tests())
        return {level: counts[level] for level in sorted({*self.origin.levels, *counts})}

    def to_json(self) -> str:
        return (
            msgspec.json.format(msgspec.json.encode(self, enc_hook=term_to_text), indent=1).decode()
            + "\n"
        )

    def save(self, path: str | Path) -> None:
        output = Path(check_path("the file", path))
        self.origin.check_not_named(output)
        write_text(output, self.to_json())

    @classmethod
    def load(cls, path: str | Path) -> Self:
        return cls.from_json(read_text(Path(check_path("the file", path))), str(path))

    @classmethod
    def from_json(cls, text: str, name: str = "the text") -> Self:
        try:
            fields: Any = msgspec.json.decode(text)
            if not isinstance(fields, dict) or "format_version" not in fields:
                raise CsrlError(f"{name} is not a csrl model: it has no format_version.")
            check_format(fields["format_version"], name)
            return msgspec.convert(fields, cls, dec_hook=term_from_text)
        except (msgspec.MsgspecError, RecursionError) as error:
            raise CsrlError(f"{name} is not a valid csrl model: {error}.") from None


def policy_of(given: Model | Policy) -> Policy:
    """Wherever a policy is asked for, a model will do."""
    return given.policy if isinstance(given, Model) else given


def check_format(version: object, name: str) -> None:
    if version != FORMAT_VERSION:
        raise CsrlError(
            f"{name} has format version {json.dumps(version)}, and this csrl reads version "
            f"{FORMAT_VERSION}. Upgrade csrl."
        )
