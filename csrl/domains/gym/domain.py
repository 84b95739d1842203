"""A Gymnasium environment with its readings, their prices and a user's tests."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cached_property
from importlib.metadata import version
from pathlib import Path
from typing import Any, Self

import numpy as np
from msgspec.structs import replace

from csrl.common.arguments import plain
from csrl.common.errors import CsrlError, log, needs_extra
from csrl.common.files import digest
from csrl.common.seeds import derive
from csrl.domains import library
from csrl.domains.given import number_or_path
from csrl.domains.prolog.domain import PrologDomain
from csrl.domains.protocol import CUT_OFF, DECISIONS, WON, Facts
from csrl.domains.report import Report
from csrl.logic.bias import Bias, Mode
from csrl.logic.terms import Term
from csrl.logic.values import functor, numeral, quote, term_text, unquote
from csrl.policies.model import Origin, Source
from csrl.policies.rules import RuleList
from csrl.policies.spaces import Reading, Spaces, action_text

with needs_extra("gym", "a Gymnasium environment"):
    from csrl.domains.gym import making, readings, survey
    from csrl.domains.gym.episodic import Experimenting, Replaying
    from csrl.domains.gym.simulator import GymSimulator
    from csrl.domains.gym.snapshots import Snapshots
    from csrl.domains.gym.world import World

HOST = library.PROLOG / "hosts/environment.pl"
MOST_CHECKED_STEPS = 20_000


class GymDomain(PrologDomain):
    terms = ("prices", "readings")
    why_no_decision = "the environment ends at once."
    spaces: Spaces

    def _load(self, name: Any) -> None:
        self._maker: making.Maker = name if callable(name) else str(name)
        self.path = Path(making.maker_name(self._maker))
        self._jobs: list[object] = []
        given = {**self._stored, **self._given}
        self._keywords = {key: text for key, text in given.items() if key not in self.terms}
        self.functions  # noqa: B018 (a tests file may register the environment)
        world = self.world
        self._source, self._space = making.source_file(world.env), world.env.observation_space
        self._describe_spaces({**given, **self._terms})
        self.spaces = replace(self.spaces, masked=world.always_masked)
        self._start(HOST, [], [])
        self.bias = Bias(
            replace(self.bias.declared, modes=[*map(self._named, self.bias.declared.modes)])
        )
        self.settings = self._keywords
        self.versions["gymnasium"] = version("gymnasium")
        self.facts = Facts(1.0, world.horizon, 1.0, world.has_success, self.snapshots is not None)

    def _setting_text(self, name: str, value: object) -> str:
        """In Python's syntax, since it is a keyword for the environment."""
        if isinstance(value := plain(value), str | Path):
            return str(value)
        if making.read_value(repr(value)) != value:
            raise CsrlError(
                f"a model cannot keep setting {name}, which is no plain value. "
                "Give a function that makes the environment with it."
            )
        return repr(value)

    def _describe_spaces(self, terms: dict[str, Any]) -> None:
        names, prices = terms.get("readings"), number_or_path(terms.get("prices"))
        self._price_list = [prices.resolve()] if isinstance(prices, Path) else []
        held, space = self._origin and self._origin.spaces, self.world.env.action_space
        if held and names is None and len(held.names) == len(self._parts):
            names = held.names
        self.spaces = readings.describe(str(self.path), self._parts, space, names, prices)
        if held:
            paths = dict(zip(self.spaces.names, (part.path for part in self._parts), strict=True))
            if held.actions != self.spaces.actions or any(
                paths.get(reading.name) != reading.path for reading in held.readings
            ):
                raise CsrlError(f"{self.path} has other readings or actions than the model.")
            self.spaces = held if prices is None else self.spaces
        elif unused := [n for n in self.spaces.names if n not in self.spaces.prices]:
            log.warning(f"no price, so never used: {', '.join(unused)}.")

    @cached_property
    def world(self) -> World:
        world = World(making.make(self._maker, self._keywords), str(self.path))
        self._parts = list(readings.parts(world.env.observation_space))
        with world.in_use():
            self._samples = survey.sample_observations(world)
        return world

    @cached_property
    def snapshots(self) -> Snapshots | None:
        with self.world.in_use():
            return survey.trusted_snapshots(self.world)

    @cached_property
    def _simulator(self) -> type[GymSimulator]:
        if self.snapshots:
            return GymSimulator
        with self.world.in_use():
            return Replaying if survey.repeats_itself(self.world) else Experimenting

    def __getstate__(self) -> dict[str, Any]:
        state: dict[str, Any] = super().__getstate__() | {"_jobs": []}
        return {name: value for name, value in state.items() if name not in ("world", "snapshots")}

    def close(self) -> None:
        """The next use makes the environment again."""
        super().close()
        if not self._jobs and (world := vars(self).pop("world", None)):
            vars(self).pop("snapshots", None)
            world.env.close()

    @contextmanager
    def borrow(self) -> Iterator[GymSimulator]:
        with self.engine() as prolog:
            self._jobs.append(prolog)
            try:
                yield self._simulator(self, prolog)
            finally:
                self._jobs.remove(prolog)

    @property
    def files(self) -> list[Path]:
        return [*super().files, *self._price_list, *filter(None, [self._source])]

    @property
    def origin(self) -> Origin:
        name, source = str(self.path), self._source
        own = isinstance(self._maker, str) and making.is_gymnasiums_own(name)
        domain = Source(name, own, {source.name: digest(source)} if source else {})
        return replace(super().origin, domain=domain, spaces=self.spaces)

    @property
    def home(self) -> Path:
        return self._source or self.path

    def for_model(self, origin: Origin) -> Self:
        if not origin.spaces:
            return super().for_model(origin)
        prices = self._terms.get("prices", self._given.get("prices"))
        same = self.spaces.names == origin.spaces.names and (
            prices is not None or self.spaces.readings == origin.spaces.readings
        )
        fitted = self.with_stored(origin.settings, origin)
        return fitted if same or fitted is not self else self.reloaded(origin.settings, origin)

    def check(self, episodes: int = 200, seed: int = 0) -> Report:
        report = super().check(episodes, seed)
        count = max(min(episodes, MOST_CHECKED_STEPS // self.facts.horizon), 1)
        with self.borrow() as own:
            rows = own.play(RuleList([]), derive(seed, "check"), count).outcomes
        report.episodes, report.decisions = count, int(rows[:, DECISIONS].sum())
        report.cut_off = int(rows[:, CUT_OFF].sum())
        report.success_rate = float(rows[:, WON].mean()) if self.facts.has_success else None
        report.notes.append(f"an episode is cut off after {self.facts.horizon:,} steps.")
        if not self.snapshots:
            report.notes.append("it cannot be copied quickly, so training uses whole episodes.")
        return report

    def act(self, policy: Any, observation: Any, mask: Any = None) -> Any:
        if mask is None and isinstance(observation, dict):
            mask = observation.get(readings.MASK)
        if mask is None and self.spaces.masked:
            raise CsrlError('the rules rely on the mask, so give info["action_mask"].')
        legal = tuple(np.flatnonzero(mask).tolist()) if mask is not None else ()
        try:
            seen = readings.to_plain(readings.from_plain(self._space, observation))
        except (LookupError, TypeError, ValueError):
            raise CsrlError(f"{observation!r} is not an observation of {self.path}.") from None
        with self.borrow() as own:
            action = own.choose(policy, seen, legal or self.world.everything)
        return self.spaces.actions[action]

    # Between Python's values and Prolog's

    def typed_state(self, text: str) -> tuple[Any, tuple[int, ...]]:
        """An observation as a user typed it, and the actions that it allows."""
        try:
            typed = making.read_value(text)
            given = readings.from_plain(self._space, typed)
            if isinstance(given, int) and given != typed:
                raise ValueError
        except (LookupError, TypeError, ValueError):
            raise CsrlError(
                f"{text} is not an observation of {self.path}. Write one like {self._samples[0]}"
            ) from None
        mask = given.get(readings.MASK, ()) if isinstance(given, dict) else ()
        return readings.to_plain(given), tuple(np.flatnonzero(mask)) or self.world.everything

    def drawing(self, observation: Any) -> str:
        pairs = zip(self.spaces.names, self._parts, strict=True)
        return ", ".join(
            f"{name} = {Reading(name, p.path).of(observation):.6g}" for name, p in pairs
        )

    def actions_text(self, legal: tuple[int, ...]) -> str:
        return f"[{','.join(action_text(self.spaces.actions[each]) for each in legal)}]"

    def plain_test(self, name: str) -> Callable[..., Any]:
        """A user's function, as one of an observation that is held in Python's own types."""
        space, call = self._space, self.functions.call
        return lambda seen, *action: call(name, readings.from_plain(space, seen), *action)

    def _call_python(self, name: str, observation: Any, *action: Any) -> Any:
        actions = (making.read_value(each) if isinstance(each, str) else each for each in action)
        return self.plain_test(name)(observation, *actions)

    def _written(self) -> list[str]:
        spaces, values = self.spaces, {part.path: part.values for part in self._parts}
        lines = [f"user:recorded_observation({term_text(each)})." for each in self._samples]
        lines.append(f"user:all_actions({self.actions_text(self.world.everything)}).")
        lines += [f"action({action_text(action)})." for action in spaces.actions]
        # As a rule and not as facts, since a price that no test uses would be refused.
        prices = ",".join(f"{quote(key)}-{numeral(p)}" for key, p in spaces.prices.items())
        lines.append(f"price(Key, Price) :- atom(Key), memberchk(Key-Price, [{prices}]).")
        lines += [
            f"key_needs({quote(r.name)}, {quote(fee)})." for r in spaces.readings for fee in r.needs
        ]
        for name, part in zip(spaces.names, self._parts, strict=True):
            lines.append(f"user:reading_path({quote(name)}, {term_text(part.path)}).")
        for reading in spaces.readings:
            name, own = quote(reading.name), values[reading.path] or range(0)
            options = f"[cost(0), uses({term_text(spaces.keys(reading))})]"
            if not 0 < len(own) <= 3:
                lines.append(f"test(reading(+state, {name}, -number), {options}).")
            for value in own[1:] if len(own) <= 2 else own:
                lines.append(f"test(reading_is(+state, {name}, {value}), {options}).")
        return ["\n".join(lines), *super()._written()]

    def _named(self, mode: Mode) -> Mode:
        """A reading's test is shown by the reading's name, as in angle > 0.1."""
        if functor(mode.goal) not in ("reading", "reading_is") or "written_by" not in mode.location:
            return mode
        _, name, value = mode.goal.arguments
        reading = next(each for each in self.spaces.readings if each.name == unquote(name))
        title = reading.label or reading.name
        frame = [f"{title}(", ")"] if value.variables else [f"{title} = ", ""]
        return replace(mode, label=Term(frame, [value]), location=str(self.path))
