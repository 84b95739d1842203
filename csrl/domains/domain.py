"""A loaded domain of any kind. To add a kind, subclass `Domain` and give it a row in `DOORS`."""

import os
import secrets
from collections.abc import Mapping
from contextlib import AbstractContextManager
from fnmatch import fnmatch
from pathlib import Path
from pkgutil import resolve_name
from typing import Any, Protocol, Self

from csrl.common.arguments import check_type, check_whole
from csrl.common.errors import CsrlError, did_you_mean
from csrl.common.seeds import derive
from csrl.domains import library
from csrl.domains.functions import Function
from csrl.domains.given import Tests, check_backend, check_domain_name, locate_tests, setting_text
from csrl.domains.protocol import Facts, Simulator, State, Trace
from csrl.domains.report import Report
from csrl.logic.bias import Bias
from csrl.policies.explanation import Episode, Explanation
from csrl.policies.model import Model, Origin, Policy, policy_of
from csrl.policies.rules import RuleList

DOORS = {
    f"{library.GYM}*": "csrl.domains.gym.domain:GymDomain",
    "*.[cC][sS][vV]": "csrl.domains.table.domain:TableDomain",
    "*.[pP][dD][dD][lL]": "csrl.domains.pddl.domain:PddlDomain",
    "*": "csrl.domains.prolog.domain:PrologDomain",
}
"""The first pattern that fits a domain's name or path picks the class that loads it."""
INFERENCE_LIMIT = 50_000_000
TERMS = {
    "target": "a table, in a .csv file",
    "prices": "a table or an environment",
    "penalty": "a table, in a .csv file",
    "readings": "an environment",
    "problems": "a PDDL domain",
}
"""What some kinds of domain take beside their settings, and which kinds those are."""
FILE_TERMS = ("prices", "penalty", "problems")


class FullSimulator(Simulator, Protocol):
    """A simulator that also answers the requests that no learner makes."""

    def use(self, policy: Policy) -> None:
        """Refuse a policy that has a goal outside the declared modes."""

    def explain(self, policy: Policy, state: str, seed: int) -> Explanation: ...

    def query(self, state: str) -> dict[str, list[str]]: ...

    def trace(self, policy: Policy, seed: int, episodes: int) -> list[Trace]:
        """The episodes that `play` would play."""

    def describe(self, state: State) -> tuple[str, list[str]]:
        """A drawing of it, and its legal actions."""

    def seconds_per_decision(self, policy: Policy, seed: int, episodes: int) -> float: ...

    def read_rules(self, path: Path) -> RuleList: ...

    def call(self, name: str, *arguments: Any) -> Any: ...


class Domain:
    """A domain with its tests files and settings. `Domain(name)` gives the subclass for that name.

    A function that makes a Gymnasium environment will do for a name. The `terms` are those of
    `TERMS`, and may also be given as settings. `stored` holds a model's settings, which apply
    where `settings` is silent, and `origin` the rest that it knows of its domain. Use a domain in a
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
    terms: tuple[str, ...] = ()
    """Those that this kind takes."""
    has_duel = False
    """A person can play against the policy."""
    why_no_decision = "no initial state has a legal action."

    def __new__(cls, domain: Any = "", *_: Any, **__: Any) -> Self:
        if cls is Domain:
            name = library.GYM if callable(domain) else str(domain)
            cls = resolve_name(next(door for each, door in DOORS.items() if fnmatch(name, each)))
        return super().__new__(cls)

    def __init__(
        self,
        domain: str | Path | Function,
        tests: Tests = (),
        settings: Mapping[str, object] | None = None,
        *,
        backend: str = "native",
        inference_limit: int = INFERENCE_LIMIT,
        stored: Mapping[str, str] | None = None,
        origin: Origin | None = None,
        **terms: Any,
    ) -> None:
        self.backend = check_backend(check_type("the backend", backend, str, "native or prolog"))
        self._limit = check_whole("inference_limit", inference_limit, 1)
        given = check_type("settings", {} if settings is None else settings, Mapping, "a dict")
        self._given = {
            check_type("a setting's name", name, str, "text"): self._setting_text(name, value)
            for name, value in given.items()
        }
        self._terms = {name: value for name, value in terms.items() if value is not None}
        for name in self._terms.keys() - self.terms:
            if name not in TERMS:
                raise CsrlError(f"Domain has no argument {name}." + did_you_mean(name, TERMS))
            raise CsrlError(f"{name}: only for {TERMS[name]}.")
        self._stored, self._origin = dict(stored or {}), origin
        self.tests = locate_tests(tests)
        """The files, and the functions that were given themselves."""
        self.reported: set[str] = set()
        """The changes to a model's files that the user has been warned of."""
        self._name = domain if callable(domain) else check_domain_name(domain)
        self._load(self._name)

    # Each kind of domain defines these.

    def _load(self, name: Any) -> None:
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

    def act(self, policy: Policy, observation: Any, mask: Any = None) -> Any:
        """The action that a policy takes. Here the observation is a state, as typed."""
        return self.explain(policy, str(observation), secrets.randbits(48)).action

    def _setting_text(self, name: str, value: object) -> str:
        kinds = (str, int, float, list, tuple, os.PathLike)
        described = "text, a number, a truth value or a list"
        return setting_text(check_type(f"setting {name}", value, kinds, described))

    @property
    def home(self) -> Path:
        """The file whose changes a model is warned of."""
        return self.path

    def vet(self) -> None:
        """Refuse a domain that would give wrong figures."""

    def close(self) -> None:
        """Stop the processes that no job has borrowed. The next use starts another."""

    # The rest is the same for all kinds.

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<Domain {' + '.join(source.name for source in self.origin.sources)}>"

    @property
    def test_paths(self) -> list[Path]:
        return [each for each in self.tests if isinstance(each, Path)]

    @property
    def no_decision_fault(self) -> str:
        return f"{self.path}: there was no decision in any episode, since {self.why_no_decision}"

    def with_stored(self, stored: Mapping[str, str], origin: Origin | None = None) -> Self:
        """This domain, loaded again if need be, with a model's settings where none was given."""
        if all(
            name in self._given or text in (self.settings.get(name, text), self._stored.get(name))
            for name, text in stored.items()
        ):
            return self
        return self.reloaded(stored, origin)

    def reloaded(self, stored: Mapping[str, str], origin: Origin | None) -> Self:
        engine: dict[str, Any] = {"backend": self.backend, "inference_limit": self._limit}
        name, terms = self._name if callable(self._name) else self.path, self._terms | engine
        return type(self)(name, self.tests, self._given, stored=stored, origin=origin, **terms)

    def for_model(self, origin: Origin) -> Self:
        """This domain as it must be to run a model."""
        if origin.table:
            raise CsrlError(f"the model is for a table, and {self.path.name} is no CSV file.")
        return self.with_stored(origin.settings, origin)

    def use(self, policy: Policy | Model) -> None:
        """Refuse a policy that the domain cannot run."""
        with self.borrow() as own:
            own.use(policy_of(policy))

    def call(self, name: str, *arguments: Any) -> Any:
        """One request by name, such as the `begin` and `act` that a rival plays by."""
        with self.borrow() as own:
            return own.call(name, *arguments)

    def read_rules(self, path: Path) -> RuleList:
        """A rule list from a file of policy/2 clauses, which is read but never loaded."""
        with self.borrow() as own:
            return own.read_rules(path)

    def explain(self, policy: Policy | Model, state: str, seed: int = 0) -> Explanation:
        """What the policy does in a state, as typed, and each test that it runs."""
        state, seed = check_type("the state", state, str, "text"), check_whole("seed", seed)
        with self.borrow() as own:
            return own.explain(policy_of(policy), state, derive(seed, state))

    def record(self, policy: Policy | Model, seed: int = 0, most: int | None = None) -> Episode:
        """One episode, or its first `most` decisions, with each explained."""
        seed = check_whole("seed", seed)
        most = self.facts.horizon if most is None else check_whole("most", most, 1)
        with self.borrow() as own:
            return own.record(policy_of(policy), derive(seed, "record"), most)

    def query(self, state: str) -> dict[str, list[str]]:
        """For each legal action in a state, as typed, the tests at the root that hold."""
        state = check_type("the state", state, str, "text")
        with self.borrow() as own:
            return own.query(state)
