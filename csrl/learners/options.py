"""The learners' options. The command line and experiment files take theirs from here."""

from collections.abc import Mapping
from typing import Annotated, Any, NamedTuple

import msgspec
from msgspec import Meta, Struct

from csrl.common.arguments import LARGEST, plain
from csrl.common.errors import CsrlError, did_you_mean


class QSettings(NamedTuple):
    discount: float
    temperature: float
    epsilon: float


BRIEF, CONVERGING = QSettings(0.9, 0.1, 0.05), QSettings(0.97, 0.02, 0.3)
"""A long run can afford to look further ahead, and to try more actions at random."""


def _described(name: str, text: str, most: float = 1) -> Meta:
    brief, converging = getattr(BRIEF, name), getattr(CONVERGING, name)
    return Meta(
        ge=0, le=most, description=f"{text} Default {converging}; with --episodes, {brief}."
    )


TakenAt = Annotated[
    bool, Meta(description="Train again at lower prices, to find when each unused test is taken.")
]


class TGOptions(Struct, frozen=True):
    episodes: (
        Annotated[int, Meta(ge=1, description="Training episodes. By default, until it converges.")]
        | None
    ) = None
    discount: Annotated[float, _described("discount", "Of the Q targets, 0 to 1.")] | None = None
    temperature: (
        Annotated[
            float,
            _described("temperature", "Of exploration, times the largest reward.", LARGEST),
        ]
        | None
    ) = None
    epsilon: Annotated[float, _described("epsilon", "Share of random moves.")] | None = None
    min_examples: Annotated[
        int, Meta(ge=3, description="Examples that a leaf needs before it may split.")
    ] = 200
    significance: Annotated[
        float, Meta(gt=0, le=1, description="Level of the F-test that a split must pass.")
    ] = 0.001
    unpruned: (
        Annotated[bool, Meta(description="Keep the tests that cost more than they earn.")] | None
    ) = None
    taken_at: TakenAt | None = None

    @property
    def settings(self) -> QSettings:
        given = {name: getattr(self, name) for name in QSettings._fields}
        defaults = BRIEF if self.episodes else CONVERGING
        return defaults._replace(**{name: v for name, v in given.items() if v is not None})


class DirectOptions(Struct, frozen=True):
    episodes: Annotated[
        int, Meta(ge=1, description="Most episodes to draw training decisions from.")
    ] = 200_000
    steps: Annotated[
        int, Meta(ge=1, description="Most steps to simulate in all, rollouts included.")
    ] = 2_400_000
    max_rules: (
        Annotated[
            int, Meta(ge=1, description="Most rules in the list. Default 15, or two a class.")
        ]
        | None
    ) = None
    budget: (
        Annotated[float, Meta(ge=0, le=LARGEST, description="Most units for one decision.")] | None
    ) = None
    taken_at: TakenAt | None = None
    teacher_calls: (
        Annotated[int, Meta(ge=1, description="Most calls of teachers in training.")] | None
    ) = None


LEARNERS: dict[str, type[TGOptions | DirectOptions]] = {"tg": TGOptions, "direct": DirectOptions}
DEFAULT_LEARNER = "direct"


def learner_options(
    learner: str, given: Mapping[str, Any], to_get_tg: str = ""
) -> TGOptions | DirectOptions:
    """`to_get_tg` is what the user would write to choose TG, for an option that only it has."""
    if not isinstance(learner, str) or learner not in LEARNERS:
        raise CsrlError(
            f"the learner is tg or direct, not {learner}." + did_you_mean(str(learner), LEARNERS)
        )
    known = LEARNERS[learner].__struct_fields__
    given = {name: plain(value) for name, value in given.items()}
    for name, value in given.items():
        if name not in known:
            if to_get_tg and name in TGOptions.__struct_fields__:
                raise CsrlError(f"only the tg learner has the option {name}. Add {to_get_tg}.")
            raise CsrlError(
                f"the {learner} learner has no option {name}; its options are {', '.join(known)}."
                + did_you_mean(name, known)
            )
        try:
            msgspec.convert({name: value}, LEARNERS[learner])
        except msgspec.ValidationError as error:
            expected = str(error).partition(" - at")[0].replace("`", "").lower()
            raise CsrlError(f"{name} cannot be {value!r}: {expected}.") from None
    return msgspec.convert(given, LEARNERS[learner])
