"""A domain that is written in Prolog, and the engines that have loaded it."""

import os
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, closing, contextmanager, suppress
from importlib.util import find_spec
from pathlib import Path
from typing import Any
from weakref import WeakMethod

import msgspec
from msgspec.structs import replace

from csrl.common.consulting import consult
from csrl.common.errors import CsrlError, TeacherError, log
from csrl.common.files import digest
from csrl.domains import library
from csrl.domains.domain import Domain, PolicyFile
from csrl.domains.duel import Duel
from csrl.domains.functions import Functions, is_python, mark_of
from csrl.domains.given import Tests, setting_text
from csrl.domains.prolog import checking
from csrl.domains.prolog.connection import Connection
from csrl.domains.prolog.engine import CallPython
from csrl.domains.prolog.simulator import PrologSimulator
from csrl.domains.report import Report
from csrl.logic.bias import Bias, Declarations, Mode
from csrl.logic.literals import term_from_text
from csrl.logic.plan import query
from csrl.logic.values import constant_text, functor, unquote
from csrl.policies.explanation import Explanation
from csrl.policies.model import Model, Policy, policy_of
from csrl.policies.origin import DeclaredSensor, Origin, Source
from csrl.policies.rules import RuleList
from csrl.worlds.protocol import Facts

STEPS_A_TRANSITION = 0.2
"""The time of one look-ahead transition, in steps. It makes no decision, and is often cached."""
TEACH = "$teach"
"""The request of prolog/runtime/teachers.pl."""
Settings = list[tuple[str, str]]


class PrologDomain(Domain):
    terms: tuple[str, ...] = ("episode_budget",)
    why_no_decision = (
        "legal_action/2 fails in every initial state. Make its first argument match what "
        "initial_state/1 gives: has a table gained or lost a column?"
    )
    _programs: tuple[str, ...] = ()
    """Generated Prolog text, which loads between the domain and its tests files."""

    def _load(self, name: Any) -> None:
        self.path = library.locate("domain", name)
        self.tests = [each for each in self.tests if each != self.path]
        self._given |= {name: setting_text(value) for name, value in self._terms.items()}
        self._start(self.path, list(self._given.items()), list(self._stored.items()))

    def _start(self, main: Path, given: Settings, stored: Settings) -> None:
        """Load a Prolog file as the domain, and the tests after it."""
        self._main, self._overrides = main, (given, stored)
        self._digests: dict[Path, str] = {}
        self._connections: list[Connection] = []
        self._vetted, self._fault = False, ""
        built_in = library.built_in_name("domain", main)
        has_twins = built_in and find_spec(f"csrl.domains.prolog.twins.{built_in}")
        self._twins = built_in if has_twins and self.backend == "native" else None
        connection = self._connect()
        try:
            self._describe(connection.start())
        except BaseException:
            connection.close()
            raise
        self._connections.append(connection)

    def _describe(self, loaded: Any) -> None:
        for warning in loaded["warnings"]:
            log.warning(warning)
        self.contract = own = msgspec.convert(loaded["facts"], checking.Contract)
        self.facts = Facts(own.discount, own.horizon, own.default_cost, "success/1" in own.provides)
        if library.BUILT_IN["tests"]["lookahead"] in self.test_paths:
            self.facts = self.facts._replace(steps_a_unit=STEPS_A_TRANSITION)
        self.bias = Bias(msgspec.convert(loaded["bias"], Declarations, dec_hook=term_from_text))
        self._sensors = [
            DeclaredSensor(name, cost, {unquote(k): self.bias.prices[k] for k in keys}, stale)
            for name, cost, keys, stale in loaded["sensors"]
        ]
        major, rest = divmod(loaded["version"], 10_000)
        self.versions = {"swipl": f"{major}.{rest // 100}.{rest % 100}"}
        self.settings = dict(loaded["settings"])
        self._modules = dict(zip([self._main, *self._prolog_tests], loaded["modules"], strict=True))
        self._digests.update({path: digest(path) for path in self.test_paths if is_python(path)})
        self._loaded, self._teaching = list(self._digests), set(map(Path, loaded["teaching"]))
        in_python = filter(is_python, self.test_paths)
        self._teaching |= {each for each in in_python if self.functions.source(each).only_teaches}

    @property
    def _prolog_tests(self) -> list[Path]:
        return [path for path in self.test_paths if not is_python(path)]

    def _answer(self, name: str, *arguments: Any) -> Any:
        """Answer what an engine asks in the middle of a request."""
        if name == TEACH:
            return self._teach(*arguments)
        answer = self._call_python(name, *arguments)
        return constant_text(answer) if mark_of(self.functions.by_name[name]).teaches else answer

    def _call_python(self, name: str, observation: Any, *action: Any) -> Any:
        return self.functions.call(name, observation, *action)

    def _teach(self, number: int, state: str, legal: str) -> list[str]:
        """A teacher runs in another engine, so that its limits and its draws are its own."""
        mode = self.bias.declared.modes[number]

        def call() -> list[str]:
            try:
                return self.call("teach", number, state, legal)
            except TeacherError:
                raise
            except CsrlError as error:
                raise TeacherError(str(error)) from None

        if self._counts_own_calls(mode):
            return call()
        return consult(mode.name, self.bias.literal(mode).units, (state + legal).encode(), call)

    def _counts_own_calls(self, teacher: Mode) -> bool:
        return functor(teacher.goal) in self.functions.by_name

    @property
    def files(self) -> list[Path]:
        return self._files_read()

    def _files_read(self) -> list[Path]:
        for connection in self._own_connections():
            connection.note_files()
        return [*self._loaded, *sorted(set(self._digests).difference(self._loaded))]

    @property
    def origin(self) -> Origin:
        starts = [self._main, *self.test_paths]
        read: dict[Path, dict[Path, str]] = {path: {} for path in starts}
        own = [path for path in starts if not path.is_relative_to(library.PROLOG)] or starts
        reader = self._main
        for position, file in enumerate(self._files_read()):
            if file in read:
                reader = file
            elif position >= len(self._loaded):  # read later, so credit it to the nearest file
                reader = min(own, key=lambda path: len(os.path.relpath(file, path.parent)))
            read[reader][file] = self._digests[file]
        first, *others = (
            _source("tests" if position else "domain", path, read[path], self._modules.get(path))
            for position, path in enumerate(starts)
        )
        others = [
            replace(source, only_teaches=True) if path in self._teaching else source
            for source, path in zip(others, self.test_paths, strict=True)
        ]
        others += [self.functions.source(each) for each in self.tests if callable(each)]
        origin = Origin(first, others, dict(self.settings), self.bias.levels)
        return replace(origin, has_sensors=True, sensors=self._sensors) if self._sensors else origin

    def __getstate__(self) -> dict[str, Any]:
        """A copy, in this process or another, starts engines of its own."""
        return super().__getstate__() | {"_connections": []}

    def close(self) -> None:
        for connection in self._own_connections():
            connection.close()

    @contextmanager
    def borrow(self) -> Iterator[PrologSimulator]:
        """The simulator takes an idle engine, or else starts a new one."""
        connection = None
        with suppress(IndexError):
            connection = self._connections.pop()  # atomic, so it needs no lock
        if connection is None or connection.pid != os.getpid():
            connection = self._connect()
        try:
            yield PrologSimulator(connection, self.bias, self.facts)
        finally:
            self._connections.append(connection)

    def vet(self) -> None:
        """Refuse a domain that is not pure, or that needs a horizon."""
        if not self._vetted:  # only once, since the check itself changes an impure domain
            try:
                with self.borrow() as own, closing(own.clone()) as fresh:
                    if journal := own.call("vet_purity"):
                        fresh.call("replay_journal", journal)
                    own.call("vet_horizon")
            except CsrlError as error:
                self._fault = str(error)
            self._vetted = True
        if self._fault:
            raise CsrlError(self._fault)

    def check(self, episodes: int = 200, seed: int = 0) -> Report:
        refusals = []
        try:
            self.vet()
        except CsrlError as error:
            refusals.append(str(error))
        with self.borrow() as own:
            report = checking.audit(own, self.bias, self.contract, episodes, seed)
        if report.episodes and not report.decisions:
            refusals.append(self.no_decision_fault)
        report.faults = report.faults or refusals
        return report

    def use(self, policy: Policy | Model) -> None:
        with self.borrow() as own:
            own.use(policy_of(policy))

    def _explain(self, policy: Policy, state: str, seed: int) -> Explanation:
        with self.borrow() as own:
            own.use(policy)
            return msgspec.convert(own.call("explain_state", state, seed), Explanation)

    def _query(self, state: str) -> dict[str, list[str]]:
        bias = self.bias
        tests = [offer.test for offer in bias.candidates(bias.scope) if not offer.is_shape]
        with self.borrow() as own:
            ids = own.query_ids(query(bias.roots, [], test) for test in tests)
            answers = own.call("query_state", state, ids)
        labels = dict(zip(ids, tests, strict=True))
        return {action: [labels[id_].label.text for id_ in held] for action, held in answers}

    def policy_terms(self, path: Path) -> PolicyFile:
        terms = self.call("policy_terms", str(path))
        return PolicyFile(terms["cost"], dict(terms["settings"]))

    def read_rules(self, path: Path) -> RuleList:
        with self.borrow() as own:
            return own.read_rules(path)

    def call(self, name: str, *arguments: Any) -> Any:
        with self.borrow() as own:
            return own.call(name, *arguments)

    def duel(self, policy: Policy, seed: int) -> AbstractContextManager[Duel] | None:
        @contextmanager
        def game() -> Iterator[Duel]:
            with self.borrow() as own:
                own.use(policy)
                yield Duel(own.call, seed)

        return game() if {"duel_start/2", "duel_turn/4"} <= set(self.contract.provides) else None

    def _own_connections(self) -> list[Connection]:
        """A forked child must leave its parent's engines alone."""
        return [each for each in list(self._connections) if each.pid == os.getpid()]

    def _connect(self) -> Connection:
        tests = list(map(str, self._prolog_tests))
        functions = [self.functions.declarations()] if self.functions.by_name else []
        load = str(self._main), [*self._programs, *functions], tests, *self._overrides, self._limit
        # A bound method would make a cycle, which keeps the engines alive until garbage collection.
        call_python = WeakMethod(self._answer)
        return Connection(self._twins, load, self._digests, lambda *given: call_python()(*given))  # type: ignore[misc]


class Host(PrologDomain):
    """The Prolog side of a domain that is not written in Prolog, for a user's Prolog tests."""

    def __init__(
        self,
        file: str,
        program: str,
        tests: Tests,
        functions: Functions,
        call: CallPython,
        limit: int,
    ) -> None:
        """`file` is in prolog/hosts, and `program` is loaded after it. `call` runs a function."""
        self._programs, self.functions, self._call = (program,), functions, call
        super().__init__(library.PROLOG / "hosts" / file, tests, inference_limit=limit)

    def _call_python(self, name: str, observation: Any, *action: Any) -> Any:
        return self._call(name, observation, *action)


def _source(kind: str, main: Path, read: Mapping[Path, str], module: str | None) -> Source:
    if name := library.built_in_name(kind, main):
        return Source(name, built_in=True)
    own = [file for file in read if file == main or not file.is_relative_to(library.PROLOG)]
    digests = {os.path.relpath(file, main.parent): read[file] for file in own}
    return Source(main.name, built_in=False, digests=digests, module=module)
