"""A loaded domain of any kind. To add a kind, subclass `Domain` and give it a row in `DOORS`."""

import os
from collections.abc import Iterable, Mapping
from contextlib import AbstractContextManager
from fnmatch import fnmatch
from pathlib import Path
from pkgutil import resolve_name
from typing import Any, Protocol, Self

from csrl.common.arguments import check_path, check_type, check_whole, plain
from csrl.common.errors import CsrlError
from csrl.common.seeds import derive
from csrl.domains import library
from csrl.domains.protocol import Facts, Simulator
from csrl.domains.report import Report
from csrl.logic.bias import Bias
from csrl.policies.explanation import Episode, Explanation
from csrl.policies.model import Origin, Policy
from csrl.policies.rules import RuleList

DOORS = {
    "*.[cC][sS][vV]": "csrl.domains.table.domain:TableDomain",
    "*": "csrl.domains.prolog.domain:PrologDomain",
}
"""The first pattern that fits a domain's name or path picks the class that loads it."""
INFERENCE_LIMIT = 50_000_000
BACKENDS = ("native", "prolog")
TABLE_SETTINGS = ("target", "prices", "penalty")


class FullSimulator(Simulator, Protocol):
    """A simulator that also answers the requests that no learner makes."""

    def use(self, policy: Policy) -> None:
        """Refuse a policy that has a goal outside the declared modes."""

    def explain(self, policy: Policy, state: str, seed: int) -> Explanation: ...

    def query(self, state: str) -> dict[str, list[str]]: ...

    def seconds_per_decision(self, policy: Policy, seed: int, episodes: int) -> float: ...

    def read_rules(self, path: Path) -> RuleList: ...

    def call(self, name: str, *arguments: Any) -> Any: ...


class Domain:
    """A domain with its tests files and settings. `Domain(name)` gives the subclass for that name.

    `target`, `prices` and `penalty` are for a table, and may also be given as settings.
    `stored` holds a model's settings, which apply where `settings` is silent. Use a domain in a
    `with` block, or call `close`, to stop its processes early.

    A simulator holds a policy and a random stream between requests, so each job borrows one for
    itself. That is all that makes a domain safe to share among threads, callbacks and forks.
    """

    path: Path
    facts: Facts
    bias: Bias
    settings: dict[str, str]
    """The value in force of each setting, as text."""
    versions: dict[str, str]
    """Of the programs that run the domain."""
    is_table = False
    has_duel = False
    """A person can play against the policy."""
    why_no_decision = "no initial state has a legal action."

    def __new__(cls, domain: str | Path = "", *_: Any, **__: Any) -> Self:
        if cls is Domain:
            door = next(door for pattern, door in DOORS.items() if fnmatch(str(domain), pattern))
            cls = resolve_name(door)
        return super().__new__(cls)

    def __init__(
        self,
        domain: str | Path,
        tests: Iterable[str | Path] = (),
        settings: Mapping[str, object] | None = None,
        *,
        backend: str = "native",
        inference_limit: int = INFERENCE_LIMIT,
        stored: Mapping[str, str] | None = None,
        target: str | None = None,
        prices: str | Path | float | Mapping[str, float] | None = None,
        penalty: str | Path | float | None = None,
    ) -> None:
        self._backend = check_backend(check_type("the backend", backend, str, "native or prolog"))
        self._limit = check_whole("inference_limit", inference_limit, 1)
        self._given = _setting_texts({} if settings is None else settings)
        terms = zip(TABLE_SETTINGS, (target, prices, penalty), strict=True)
        self._table_terms = {name: value for name, value in terms if value is not None}
        if self._table_terms and not self.is_table:
            raise CsrlError(f"{', '.join(self._table_terms)}: only for a table, in a .csv file.")
        self._stored = dict(stored or {})
        self.test_paths = list(dict.fromkeys(locate_tests(tests)))
        self.reported: set[str] = set()
        """The changes to a model's files that the user has been warned of."""
        self._load(check_path("the domain", domain))

    # Each kind of domain defines these.

    def _load(self, name: str | Path) -> None:
        """Set the attributes that are declared above."""
        raise NotImplementedError

    @property
    def files(self) -> list[Path]:
        """Each file read so far: in order while loading, then by name those read on first use."""
        raise NotImplementedError

    @property
    def origin(self) -> Origin:
        """What a model records of this domain."""
        raise NotImplementedError

    def borrow(self) -> AbstractContextManager[FullSimulator]:
        """A simulator for one job alone."""
        raise NotImplementedError

    def check(self, episodes: int = 200, seed: int = 0) -> Report:
        """Try the domain and its tests on random episodes."""
        raise NotImplementedError

    def vet(self) -> None:
        """Refuse a domain that would give wrong figures."""

    def close(self) -> None:
        """Stop the processes that no job has borrowed. The next use starts another."""

    # The rest is the same for all kinds.

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def no_decision_fault(self) -> str:
        return f"{self.path}: there was no decision in any episode, since {self.why_no_decision}"

    def with_stored(self, stored: Mapping[str, str]) -> Self:
        """This domain, loaded again if need be, with a model's settings where none was given."""
        if all(
            name in self._given or text in (self.settings.get(name, text), self._stored.get(name))
            for name, text in stored.items()
        ):
            return self
        engine: dict[str, Any] = {"backend": self._backend, "inference_limit": self._limit}
        return type(self)(self.path, self.test_paths, self._given, stored=stored, **engine)

    def for_model(self, origin: Origin) -> Self:
        """This domain as it must be to run a model."""
        if origin.table:
            raise CsrlError(f"the model is for a table, and {self.path.name} is no CSV file.")
        return self.with_stored(origin.settings)

    def use(self, policy: Policy) -> None:
        """Refuse a policy that the domain cannot run."""
        with self.borrow() as own:
            own.use(policy)

    def call(self, name: str, *arguments: Any) -> Any:
        """One request by name, such as the `begin` and `act` that a rival plays by."""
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


def check_backend(backend: str) -> str:
    if backend not in BACKENDS:
        raise CsrlError(f"the backend is native or prolog, not {backend}.")
    return backend


def locate_tests(tests: Iterable[str | Path]) -> list[Path]:
    """The paths of the tests files. A single name need not be in a list."""
    if isinstance(tests, str | os.PathLike):
        tests = [tests]
    names = check_type("tests", tests, Iterable, "a list of names or paths")
    return [library.locate("tests", check_path("a tests file", name)) for name in names]


def _setting_texts(settings: Mapping[str, object]) -> dict[str, str]:
    kinds = (str, int, float, list, tuple, os.PathLike)
    return {
        check_type("a setting's name", name, str, "text"): setting_text(
            check_type(f"setting {name}", value, kinds, "text, a number, a truth value or a list")
        )
        for name, value in check_type("settings", settings, Mapping, "a dict").items()
    }


def setting_text(value: object) -> str:
    """A setting's value as text, in Prolog's syntax. A string is taken to be that already."""
    value = plain(value)
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, list | tuple):
        return f"[{','.join(map(setting_text, value))}]"
    return str(value)
