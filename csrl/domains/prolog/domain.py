"""A loaded domain, as Python sees it."""

import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from importlib.util import find_spec
from pathlib import Path
from typing import Any, Self

import msgspec
from msgspec import Struct

from csrl.common.arguments import check_path, check_type, check_whole, plain
from csrl.common.errors import CsrlError, log
from csrl.common.seeds import derive
from csrl.domains import library
from csrl.domains.prolog.connection import Connection
from csrl.domains.prolog.simulator import PrologSimulator
from csrl.domains.protocol import Facts
from csrl.logic.bias import Bias, Declarations
from csrl.logic.literals import term_from_text
from csrl.policies.explanation import Episode, Explanation
from csrl.policies.model import Origin, Policy, Source
from csrl.policies.rules import RuleList

INFERENCE_LIMIT = 50_000_000
BACKENDS = ("native", "prolog")


class Contract(Struct):
    """What a domain's files define."""

    discount: float
    horizon: int
    default_cost: float
    provides: list[str]
    """Those of the optional predicates that the domain has."""
    lacks: list[str]
    defines: list[str]


class Domain:
    """A domain with its tests files and settings, loaded into a Prolog engine.

    `stored` holds a model's settings, which apply where `settings` is silent. Use it in a
    `with` block, or call `close`, to stop the engines early.

    An engine holds a policy and a random stream between requests, so each job borrows one for
    itself. That is all that makes a domain safe to share among threads, callbacks and forks.
    """

    def __init__(
        self,
        domain: str | Path,
        tests: Iterable[str | Path] = (),
        settings: Mapping[str, object] | None = None,
        *,
        backend: str = "native",
        inference_limit: int = INFERENCE_LIMIT,
        stored: Mapping[str, str] | None = None,
    ) -> None:
        if check_type("the backend", backend, str, "native or prolog") not in BACKENDS:
            raise CsrlError(f"the backend is native or prolog, not {backend}.")
        self.path = library.locate("domain", check_path("the domain", domain))
        self.test_paths = [path for path in dict.fromkeys(locate_tests(tests)) if path != self.path]
        self._given = _setting_texts({} if settings is None else settings)
        self._stored = dict(stored or {})
        self._backend = backend
        self._limit = check_whole("inference_limit", inference_limit, 1)
        self._digests: dict[Path, str] = {}
        self._connections: list[Connection] = []
        self._vetted, self._fault = False, ""
        self.reported: set[str] = set()
        """The changes to a model's files that the user has been warned of."""
        name = library.built_in_name("domain", self.path)
        has_twins = name and backend == "native" and find_spec(f"csrl.domains.prolog.twins.{name}")
        self._twins = name if has_twins else None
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
        self.contract = own = msgspec.convert(loaded["facts"], Contract)
        self.facts = Facts(own.discount, own.horizon, own.default_cost, "success/1" in own.provides)
        self.bias = Bias(msgspec.convert(loaded["bias"], Declarations, dec_hook=term_from_text))
        major, rest = divmod(loaded["version"], 10_000)
        self.prolog_version = f"{major}.{rest // 100}.{rest % 100}"
        self.settings: dict[str, str] = dict(loaded["settings"])
        self._modules: list[str | None] = loaded["modules"]
        self._loaded = list(self._digests)

    @property
    def files(self) -> list[Path]:
        """Each file read so far: in order while loading, then by name those read on first use."""
        for connection in self._own_connections():
            connection.note_files()
        return [*self._loaded, *sorted(set(self._digests).difference(self._loaded))]

    @property
    def origin(self) -> Origin:
        """What a model records of this domain."""
        starts = [self.path, *self.test_paths]
        read: dict[Path, dict[Path, str]] = {path: {} for path in starts}
        own = [path for path in starts if not path.is_relative_to(library.PROLOG)] or starts
        reader = self.path
        for position, file in enumerate(self.files):
            if file in read:
                reader = file
            elif position >= len(self._loaded):  # read on first use, most likely by its neighbour
                reader = min(own, key=lambda path: len(os.path.relpath(file, path.parent)))
            read[reader][file] = self._digests[file]
        first, *others = (
            _source("tests" if position else "domain", path, read[path], module)
            for position, (path, module) in enumerate(zip(starts, self._modules, strict=True))
        )
        return Origin(first, others, dict(self.settings), self.bias.levels)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __getstate__(self) -> dict[str, Any]:
        """A copy, in this process or another, starts engines of its own."""
        return {**self.__dict__, "_connections": []}

    def close(self) -> None:
        """Stop the engines that no job has borrowed. The next use starts another."""
        for connection in self._own_connections():
            connection.close()

    @contextmanager
    def borrow(self) -> Iterator[PrologSimulator]:
        """A simulator for one job alone: with an idle engine, or else a new one."""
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
        """Refuse a domain that would give wrong figures: it is not pure, or needs a horizon."""
        if not self._vetted:  # a second trial would meet what the first left behind
            try:
                with self.borrow() as own, closing(own.twin()) as fresh:
                    if journal := own.call("vet_purity"):
                        fresh.call("replay_journal", journal)
                    own.call("vet_horizon")
            except CsrlError as error:
                self._fault = str(error)
            self._vetted = True
        if self._fault:
            raise CsrlError(self._fault)

    def with_stored(self, stored: Mapping[str, str]) -> "Domain":
        """This domain, loaded again if need be, with a model's settings where none was given."""
        if all(
            name in self._given or text in (self.settings.get(name, text), self._stored.get(name))
            for name, text in stored.items()
        ):
            return self
        return Domain(
            self.path,
            self.test_paths,
            self._given,
            backend=self._backend,
            inference_limit=self._limit,
            stored=stored,
        )

    def _own_connections(self) -> list[Connection]:
        """A forked child must leave its parent's engines alone."""
        return [each for each in list(self._connections) if each.pid == os.getpid()]

    def _connect(self) -> Connection:
        load = (
            str(self.path),
            [str(path) for path in self.test_paths],
            list(self._given.items()),
            list(self._stored.items()),
            self._limit,
        )
        return Connection(self._twins, load, self._digests)

    def call(self, name: str, *arguments: Any) -> Any:
        """One request to the runtime, such as the `begin` and `act` that a rival plays by."""
        with self.borrow() as own:
            return own.call(name, *arguments)

    def read_rules(self, path: Path) -> RuleList:
        """A rule list from a file of policy/2 clauses, which is read but never loaded."""
        with self.borrow() as own:
            return own.read_rules(path)

    def explain(self, policy: Policy, state: str, seed: int = 0) -> Explanation:
        """What the policy does in a state, as typed, and each test that it runs."""
        state, seed = check_type("the state", state, str, "text"), check_whole("seed", seed)
        with self.borrow() as own:
            return own.explain(policy, state, derive(seed, state))

    def record(self, policy: Policy, seed: int = 0, most: int | None = None) -> Episode:
        """One episode, or its first `most` decisions, with each explained."""
        seed = check_whole("seed", seed)
        most = self.facts.horizon if most is None else check_whole("most", most, 1)
        with self.borrow() as own:
            return own.record(policy, derive(seed, "record"), most)

    def query(self, state: str) -> dict[str, list[str]]:
        """For each legal action in a state, as typed, the tests at the root that hold."""
        state = check_type("the state", state, str, "text")
        with self.borrow() as own:
            return own.query(state)


def locate_tests(tests: Iterable[str | Path]) -> list[Path]:
    """One name may stand for a list of one."""
    if isinstance(tests, str | os.PathLike):
        tests = [tests]
    names = check_type("tests", tests, Iterable, "a list of names or paths")
    return [library.locate("tests", check_path("a tests file", name)) for name in names]


def _setting_texts(settings: Mapping[str, object]) -> dict[str, str]:
    kinds = (str, int, float, list, tuple, os.PathLike)
    return {
        check_type("a setting's name", name, str, "text"): prolog_text(
            check_type(f"setting {name}", value, kinds, "text, a number, a truth value or a list")
        )
        for name, value in check_type("settings", settings, Mapping, "a dict").items()
    }


def prolog_text(value: object) -> str:
    """A setting's value as Prolog text. A string is taken to be that already."""
    value = plain(value)
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, list | tuple):
        return f"[{','.join(map(prolog_text, value))}]"
    return str(value)


def _source(kind: str, main: Path, read: Mapping[Path, str], module: str | None) -> Source:
    if name := library.built_in_name(kind, main):
        return Source(name, built_in=True)
    own = [file for file in read if file == main or not file.is_relative_to(library.PROLOG)]
    digests = {os.path.relpath(file, main.parent): read[file] for file in own}
    return Source(main.name, built_in=False, digests=digests, module=module)
