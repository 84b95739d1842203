"""A Gymnasium environment with its readings, their prices and a user's tests."""

import os
import random
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cached_property, partial
from importlib.metadata import version
from pathlib import Path
from typing import Any, Self

import numpy as np
from msgspec import UNSET
from msgspec.structs import replace

from csrl.common.arguments import plain
from csrl.common.errors import CsrlError, log, needs_extra
from csrl.common.files import digest
from csrl.domains.domain import Domain, PolicyFile
from csrl.domains.functions import is_python
from csrl.domains.given import number_or_path
from csrl.domains.prolog.domain import Host
from csrl.domains.report import Report
from csrl.logic.bias import Bias, Declarations
from csrl.logic.labels import READING
from csrl.logic.literals import Literal, map_simple
from csrl.logic.plan import query
from csrl.logic.terms import Term
from csrl.logic.values import constant
from csrl.policies.explanation import Explanation
from csrl.policies.memory import without_memory
from csrl.policies.model import Model, Policy, policy_of
from csrl.policies.origin import Origin, Source
from csrl.policies.rules import RuleList
from csrl.policies.spaces import Spaces
from csrl.worlds.one_way import OneWaySimulation
from csrl.worlds.protocol import Facts
from csrl.worlds.python_tests import PythonTests
from csrl.worlds.remembering import Remembering, with_blank_memory
from csrl.worlds.simulation import Simulation, shuffled
from csrl.worlds.workers import Crew, Worker
from csrl.worlds.world import Seen, World

with needs_extra("gym", "a Gymnasium environment"):
    import cloudpickle

    from csrl.domains.gym import actions, checking, making, memory, readings, survey
    from csrl.domains.gym.functions import PaidFunctions
    from csrl.domains.gym.observations import as_lists, shaped_like
    from csrl.domains.gym.prolog_tests import MixedTests, host_program
    from csrl.domains.gym.snapshots import Snapshots
    from csrl.domains.gym.world import GymWorld


class GymDomain(Domain):
    terms = ("prices", "readings", "actions", "levels", "remember", "episode_budget")
    why_no_decision = "the environment ends at once."
    spaces: Spaces
    _not_copied = ("functions", "world", "snapshots", "host", "_paid_functions", "_python_tests")

    def _load(self, name: Any) -> None:
        self._maker: making.Maker = name if callable(name) else str(name)
        self.path, self._jobs, self._vetted = Path(making.maker_name(self._maker)), 0, False
        given = {**self._stored, **self._given}
        self.settings = {key: text for key, text in given.items() if key not in self.terms}
        self.versions = {"gymnasium": version("gymnasium")}
        self.functions  # noqa: B018 (a tests file may register the environment)
        self._has_prolog_tests = not all(map(is_python, self.test_paths))
        held = self._origin and self._origin.spaces
        self._levels = {**given, **self._terms}.get("levels")
        if self._levels is None and held and held.grid:
            self._levels = held.grid.levels
        world = self.world
        self._sources = making.source_files(self._maker, world.env)
        self.spaces = replace(self._spaces({**given, **self._terms}), masked=world.always_masked)
        self._give_names(world)
        self._check_usable(bool(held))
        self._offered = self.spaces.for_rules()
        self._parts = readings.parts_for_rules(self.spaces, world.parts)
        self._of_readings = readings.declarations(self._offered, self._parts, str(self.path))
        self.bias = self._bias()
        # A graph counts each of its edges as a step, and a reading is none.
        has_graph = bool(self.snapshots and not self.spaces.remembers)
        sensors = tuple(readings.sensor_names(self.spaces))
        self.facts = Facts(1.0, world.horizon, 1.0, world.has_success, has_graph, sensors=sensors)

    def _check_usable(self, is_of_model: bool) -> None:
        world, spaces, unread = self.world, self.spaces, ", ".join(self.world.unread)
        if unread and not (world.parts or self.tests):
            raise CsrlError(
                f"a rule tests single numbers, and the observation has only {unread}. Give tests "
                "of your own with --tests, or turn it into features with an ObservationWrapper."
            )
        if unread and not is_of_model:
            log.warning(f"passed over, but your own tests can use them: {unread}.")
        if spaces.remembers:
            memory.check(spaces, self.functions.marks, self._has_prolog_tests)

    def _setting_text(self, name: str, value: object) -> str:
        """Write a setting in Python's syntax, since it is a keyword argument of the environment."""
        if isinstance(value := plain(value), str | Path):
            return str(value)
        if making.read_value(repr(value)) != value:
            raise CsrlError(
                f"a model cannot keep setting {name}, which is no plain value. "
                "Give a function that makes the environment with it."
            )
        return repr(value)

    def _spaces(self, terms: dict[str, Any]) -> Spaces:
        names, prices = terms.get("readings"), number_or_path(terms.get("prices"))
        self._price_list = [prices.resolve()] if isinstance(prices, Path) else []
        held, parts = self._origin and self._origin.spaces, self.world.parts
        if held and names is None and len(held.names) == len(parts):
            names = held.names
        listed = self.world.actions
        named = actions.names_for(terms.get("actions"), len(listed))
        spaces = replace(
            readings.describe(str(self.path), parts, listed, names, prices),
            action_names=named or (held.action_names if held and held.actions == listed else UNSET),
            grid=self.world.grid,
            **memory.terms(terms, held or None),
        )
        if not held:
            if unused := [name for name in spaces.names if name not in spaces.prices]:
                log.warning(f"no price, so never used: {', '.join(unused)}.")
            return spaces
        paths = dict(zip(spaces.names, (part.path for part in parts), strict=True))
        if held.action_terms != spaces.action_terms or any(
            paths.get(r.name) != r.path for r in held.readings
        ):
            raise CsrlError(f"{self.path} has other readings or actions than the model.")
        return replace(held, **memory.terms(terms, held)) if prices is None else spaces

    def _bias(self) -> Bias:
        own, functions = self._of_readings, self._paid_functions.functions
        if self._has_prolog_tests:
            self.versions |= self.host.versions
            theirs, ours = self.host.bias.declared, {_key(m.goal): m for m in own.modes}
            modes = [
                replace(mine, uses=mode.uses) if (mine := ours.get(_key(mode.goal))) else mode
                for mode in theirs.modes
            ]
            bias = Bias(replace(theirs, modes=modes))
        else:
            modes = own.modes + [
                functions.mode(m, self.spaces.paid_with, ()) for m in functions.marks
            ]
            used = {key for mode in modes for key in mode.uses}
            bias = Bias(Declarations(modes, own.shapes, [p for p in own.prices if p[0] in used]))
        pairs = zip(self._offered.names, self._parts, strict=True)
        needless = {repr((READING, "State", name, "_1")) for name, part in pairs if part.is_few}
        if not self.spaces.remembers:  # a timetable's sums need each kept value as a number
            bias.modes = [mode for mode in bias.modes if _key(mode.goal) not in needless]
        return bias

    @cached_property
    def world(self) -> GymWorld:
        world = GymWorld(making.make(self._maker, self.settings), str(self.path), self._levels)
        with world.in_use():
            samples = survey.sample_observations(world)
        self._samples = vars(self).get("_samples", samples)
        if "spaces" in vars(self):
            self._give_names(world)
        return world

    def _give_names(self, world: GymWorld) -> None:
        world.reading_names = self.spaces.names
        world.action_names = list(self.spaces.action_terms.values())

    @cached_property
    def snapshots(self) -> Snapshots | None:
        with self.world.in_use():
            return survey.trusted_snapshots(self.world)

    @cached_property
    def host(self) -> Host:
        """The Prolog process. Only Prolog tests and policy files start it."""
        program = host_program(self.spaces, self._of_readings, self._samples)
        call = self._paid_functions.from_prolog
        return Host("environment.pl", program, self.tests, self.functions, call, self._limit)

    @cached_property
    def _paid_functions(self) -> PaidFunctions:
        return PaidFunctions(self.functions, self.spaces, self._samples)

    @cached_property
    def _python_tests(self) -> PythonTests:
        functions: dict[str, Any] = self._paid_functions.by_name
        if self.spaces.remembers:
            functions = {name: without_memory(each) for name, each in functions.items()}
        return PythonTests(self.bias, self._offered, functions)

    @cached_property
    def _can_revisit(self) -> bool:
        with self.world.in_use():
            return bool(self.snapshots) or survey.repeats_itself(self.world)

    def __getstate__(self) -> dict[str, Any]:
        return super().__getstate__() | {"_jobs": 0}

    def close(self) -> None:
        """Close Prolog, and the environment unless a job is using it. Both reopen on use."""
        if host := vars(self).get("host"):
            host.close()
        if not self._jobs and (world := vars(self).pop("world", None)):
            vars(self).pop("snapshots", None)
            world.env.close()

    @contextmanager
    def _borrow_tests(self) -> Iterator[MixedTests]:
        with ExitStack() as borrowed:
            yield MixedTests(
                self._python_tests,
                lambda: borrowed.enter_context(self.host.borrow()),
                self._has_prolog_tests,
            )

    @property
    def _played(self) -> World:
        return Remembering(self.world, self.spaces) if self.spaces.remembers else self.world

    @contextmanager
    def borrow(self) -> Iterator[Simulation]:
        self._jobs += 1
        worker = Worker(Crew(self, cloudpickle.dumps))
        try:
            with self._borrow_tests() as tests:
                kind = Simulation if self._can_revisit else OneWaySimulation
                simulation = kind(self._played, self.snapshots, tests, self.facts)
                # A teacher's calls are counted here, and a function may use its caller's variables.
                if self._can_revisit and not (self.bias.teachers or any(map(callable, self.tests))):
                    simulation.worker = worker
                yield simulation
        finally:
            worker.close()
            self._jobs -= 1

    @property
    def is_portable(self) -> bool:
        return not self.snapshots or self.snapshots.is_portable

    def fingerprint(self) -> str:
        own = self.snapshots and self.snapshots.layout
        return repr((self.behaviour(), own, self._paid_functions.sample_answers()))

    @property
    def files(self) -> list[Path]:
        tests = self.host.files if self._has_prolog_tests else self.test_paths
        return [*tests, *self._price_list, *self._sources]

    @property
    def origin(self) -> Origin:
        name, home = str(self.path), self.home
        digests = {os.path.relpath(file, home.parent): digest(file) for file in self._sources}
        own = isinstance(self._maker, str) and making.is_gymnasiums_own(name)
        tests = (
            self.host.origin.tests
            if self._has_prolog_tests
            else list(map(self.functions.source, self.tests))
        )
        domain = Source(name, own, digests)
        return Origin(domain, tests, dict(self.settings), self.bias.levels, spaces=self.spaces)

    @property
    def home(self) -> Path:
        return self._sources[0] if self._sources else self.path

    @classmethod
    def built_in(cls, source: Source) -> str | None:
        """Check the name itself, since a model file may falsely claim to be built in."""
        return source.name if source.built_in and making.is_gymnasiums_own(source.name) else None

    def for_model(self, origin: Origin) -> Self:
        if not origin.spaces:
            return super().for_model(origin)
        prices = self._terms.get("prices", self._given.get("prices"))
        same = self.spaces.names == origin.spaces.names and (
            prices is not None or self.spaces.readings == origin.spaces.readings
        )
        same = same and self.spaces.action_terms == origin.spaces.action_terms
        same = same and self.spaces.remembers == origin.spaces.remembers
        fitted = self.with_stored(origin.settings, origin)
        return fitted if same or fitted is not self else self.reloaded(origin.settings, origin)

    def adopt(self, model: Model) -> None:
        super().adopt(model)
        model.origin = replace(model.origin, spaces=self.spaces)
        model.policy = model.policy.map_literals(partial(map_simple, self._priced))

    def _priced(self, test: Literal) -> Literal:
        return self._python_tests.priced(test) if self._python_tests.knows(test) else test

    def vet(self) -> None:
        if not self._vetted:
            self._paid_functions.vet()
            self._vetted = True
        if self._has_prolog_tests:
            self.host.vet()

    @property
    def runs_python(self) -> bool:
        return super().runs_python or self.origin.has_unseen_inputs

    def behaviour(self) -> str:
        with self.world.in_use():
            return survey.behaviour(self.world) if self._can_revisit else ""

    def check(self, episodes: int = 200, seed: int = 0) -> Report:
        with self.borrow() as own:
            report = checking.check(own, self.vet, episodes, seed)
        if self._has_prolog_tests:
            audit = self.host.check(episodes, seed)
            report.notes, report.faults = audit.notes + report.notes, audit.faults or report.faults
        return report

    def use(self, policy: Policy | Model) -> None:
        with self._borrow_tests() as tests:
            tests.runner(policy_of(policy))

    def policy_terms(self, path: Path) -> PolicyFile:
        if self.spaces.remembers:
            return super().policy_terms(path)
        return self.host.policy_terms(path)

    def read_rules(self, path: Path) -> RuleList:
        return self.host.read_rules(path).map_literals(partial(map_simple, self._priced))

    def act(self, policy: Policy, observation: Any, mask: Any = None) -> Any:
        try:
            seen = self._seen(observation, mask)
        except (LookupError, TypeError, ValueError):
            raise CsrlError(f"{observation!r} is not an observation of {self.path}.") from None
        if mask is None and self.spaces.masked and readings.MASK not in _keys(observation):
            raise CsrlError('the rules rely on the mask, so give info["action_mask"].')
        with self._borrow_tests() as tests:
            order = shuffled(seen.legal, random.SystemRandom().random)
            action = self.spaces.actions[tests.runner(policy)(seen.observation, order)[0]]
        return actions.as_taken(action, self.world.env.action_space)

    def _explain(self, policy: Policy, state: str, seed: int) -> Explanation:
        observation, legal = self._typed(state)
        with self._borrow_tests() as tests:
            order = shuffled(legal, random.Random(seed).random)
            decision = tests.explain(policy, Seen(observation, order))
        return replace(decision, drawing=self._played.drawing(observation))

    def _query(self, state: str) -> dict[str, list[str]]:
        seen, bias = self._typed(state), self.bias
        offers = [offer.test for offer in bias.candidates(bias.scope) if not offer.is_shape]
        with self._borrow_tests() as tests:
            (probe,), _ = tests.probe([seen], [query(bias.roots, [], each) for each in offers], [])
        return {
            self._played.action_names[action]: [offers[i].label.text for i in np.flatnonzero(held)]
            for action, held in zip(seen.legal, probe.holds, strict=True)
        }

    def _typed(self, text: str) -> Seen:
        try:
            return self._seen(making.read_value(text), None)
        except (LookupError, TypeError, ValueError):
            example = as_lists(self._samples[0])
            raise CsrlError(
                f"{text} is not an observation of {self.path}. Write one like {example}"
            ) from None

    def _seen(self, given: Any, mask: Any) -> Seen:
        observation = shaped_like(self._samples[0], given)
        if mask is None and readings.MASK in _keys(observation):
            mask = observation[readings.MASK]
        legal = [] if mask is None else np.flatnonzero(mask).tolist()
        legal = legal or list(range(len(self.spaces.actions)))
        seen = Seen(observation, legal)
        return with_blank_memory(seen, self.spaces) if self.spaces.remembers else seen


def _keys(observation: Any) -> Any:
    return observation if isinstance(observation, dict) else ()


def _key(goal: Term) -> str:
    """A key for a goal that does not depend on how its atoms are quoted."""
    return repr(constant(goal))
