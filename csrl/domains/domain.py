"""A loaded domain of any kind. To add a kind, subclass `Domain` and name it in registry.py."""

import os
import secrets
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar, NamedTuple, Self

from msgspec.structs import replace

from csrl.common.arguments import check_type, check_whole
from csrl.common.errors import CsrlError, did_you_mean
from csrl.common.job import Job
from csrl.common.seeds import derive
from csrl.domains import library
from csrl.domains.duel import Duel
from csrl.domains.functions import Function, Functions
from csrl.domains.given import Tests, check_backend, check_domain_name, locate_tests, setting_text
from csrl.domains.report import Report
from csrl.domains.table.running import CaseSet
from csrl.evaluation.closing import closing_figure
from csrl.evaluation.episodes import Evaluation, play
from csrl.evaluation.gains import note_gains
from csrl.logic.bias import Bias
from csrl.policies.explanation import Episode, Explanation
from csrl.policies.model import Measured, Model, Policy, policy_of
from csrl.policies.origin import Origin, Source
from csrl.policies.rules import RuleList
from csrl.worlds.pool import WorkerPool
from csrl.worlds.proposals import Proposals
from csrl.worlds.protocol import Facts, Simulator

INFERENCE_LIMIT = 50_000_000
TERMS = {
    **dict.fromkeys(("target", "group", "time", "weight"), "a table, such as a .csv file"),
    **dict.fromkeys(("penalty", "positive", "sensitivity"), "a table, or examples in Prolog"),
    "prices": "a table, examples in Prolog or an environment",
    "readings": "an environment",
    "actions": "an environment",
    "levels": "an environment",
    "remember": "an environment",
    "episode_budget": "an environment, or a Prolog domain with sensors",
    "problems": "a PDDL domain",
}
"""The arguments that only some kinds of domain take, and those kinds, for error messages."""
FILE_TERMS = ("prices", "penalty", "problems")


class PolicyFile(NamedTuple):
    """The cost and the settings that a Prolog policy file states."""

    cost: float | None
    settings: dict[str, str]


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
    """The versions of the programs that run the domain, by name."""
    terms: tuple[str, ...] = ()
    """The keys of `TERMS` that this kind of domain takes."""
    why_no_decision = "no initial state has a legal action."
    takes_limit = False
    """Its `evaluate` searches, and so can be given a limit on the steps."""
    diagnosis_notes: tuple[str, ...] = ()
    _not_copied: tuple[str, ...] = ("functions",)
    """The cached attributes that a copy or a pickle leaves out, and makes again on first use."""
    door_for: ClassVar[Callable[[Any], "type[Domain]"]]
    """registry.py sets this, since it imports the subclasses."""

    def __new__(cls, domain: Any = "", *_: Any, **__: Any) -> Self:
        door: Any = Domain.door_for(domain) if cls is Domain else cls
        return super().__new__(door)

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
        """The paths of the tests files, and any functions that were passed directly."""
        self.reported: set[str] = set()
        """The changes to a model's files that the user has been warned of."""
        self._name = domain if callable(domain) else check_domain_name(domain)
        self._load(self._name)

    # Each subclass defines these.

    def _load(self, name: Any) -> None:
        """Set `path`, `facts`, `bias`, `settings` and `versions`."""
        raise NotImplementedError

    @property
    def files(self) -> list[Path]:
        """Each file read so far: in order while loading, then by name those read on first use."""
        raise NotImplementedError

    @property
    def origin(self) -> Origin:
        """What a model records of this domain."""
        raise NotImplementedError

    def check(self, episodes: int = 200, seed: int = 0) -> Report:
        """Try the domain and its tests on random episodes."""
        raise NotImplementedError

    def use(self, policy: Policy | Model) -> None:
        """Refuse a policy that has a goal outside the declared tests."""
        raise NotImplementedError

    def _explain(self, policy: Policy, state: str, seed: int) -> Explanation:
        raise NotImplementedError

    def _query(self, state: str) -> dict[str, list[str]]:
        raise NotImplementedError

    # A subclass gives either a world or cases, so it defines one of these two.

    def borrow(self) -> AbstractContextManager[Simulator]:
        """Lend a simulator that no other job is using."""
        raise CsrlError(
            f"{self.path.name} has no episodes to play. Use train, evaluate, predict or ask, with "
            "the direct learner and a JSON model."
        )

    @property
    def case_set(self) -> CaseSet | None:
        """The labelled cases to learn from."""
        return None

    # A subclass may override these.

    @classmethod
    def built_in(cls, source: Source) -> str | Path | None:
        """What to load for a model's domain, if that is safe without the user naming it."""
        return library.BUILT_IN["domain"].get(source.name) if source.built_in else None

    @property
    def home(self) -> Path | None:
        """The file whose changes a model is warned of."""
        return self.path

    def vet(self) -> None:
        """Refuse a domain that would give wrong figures."""

    @property
    def runs_python(self) -> bool:
        """Whether the domain or its tests run a user's Python code."""
        return bool(self.functions.by_name)

    def behaviour(self) -> str:
        """A digest of seeded episodes, for a domain that may read files unknown to csrl."""
        return ""

    def close(self) -> None:
        """Stop the processes that no job has borrowed. The next use starts another."""

    def evaluate(self, policy: Policy, job: Job, episodes: int, limit: int | None) -> Evaluation:
        """Play episodes that no training has seen. One seed gives every policy the same ones."""
        self.vet()
        with self.borrow() as own, WorkerPool(own, job.jobs) as pool:
            seen = play(
                pool, policy, job.cost, episodes, derive(job.seed, "test"), True, job.progress
            )
        return self.check_decided(seen)

    def closing_figure(self, policy: Policy, job: Job, steps: float) -> tuple[Evaluation, Measured]:
        """Measure a finished policy, in a small share of the steps that training was allowed."""
        with self.borrow() as own, WorkerPool(own) as pool:
            seen, measured = closing_figure(pool, policy, job.cost, job.seed, steps)
        return self.check_decided(seen), measured

    def proposals(self, seed: int) -> Proposals | None:
        """Rules for the direct learner to arrange, before it searches for its own."""
        return None

    def worded(self, policy: Policy) -> Policy:
        """A learned policy, with its variables named as the domain's users would."""
        return policy

    def note_gains(self, policy: RuleList, job: Job, steps: float) -> None:
        """Measure what each rule earns, in about so many steps for each."""
        with self.borrow() as own, WorkerPool(own) as pool:
            note_gains(pool, policy, job.cost, derive(job.seed, "gains"), steps)

    def act(self, policy: Policy, observation: Any, mask: Any = None) -> Any:
        """The action that a policy takes. Here the observation is a state, as typed."""
        return self.explain(policy, str(observation), secrets.randbits(48)).action

    def duel(self, policy: Policy, seed: int) -> AbstractContextManager[Duel] | None:
        """A game between a person and the policy, if this is a domain for two."""
        return None

    def call(self, name: str, *arguments: Any) -> Any:
        """One request to Prolog by name, such as the `begin` and `act` that a rival plays by."""
        raise CsrlError(f"only a Prolog domain takes the request {name}.")

    def policy_terms(self, path: Path) -> PolicyFile:
        raise CsrlError(f"{path.name} is in Prolog, and {self.path.name} needs a JSON model.")

    def read_rules(self, path: Path) -> RuleList:
        """A rule list from a file of policy/2 clauses, which is read but never loaded."""
        raise CsrlError(f"{path.name} is in Prolog, and {self.path.name} needs a JSON model.")

    def for_model(self, origin: Origin) -> Self:
        """This domain, or a copy of it, with the settings that a model was trained with."""
        if origin.table:
            raise CsrlError(
                f"the model is for a table or a file of examples, and {self.path.name} is none."
            )
        return self.with_stored(origin.settings, origin)

    def adopt(self, model: Model) -> None:
        """Note in a model the settings that the user has given it."""
        given = {name: text for name, text in self.settings.items() if name in self._given}
        model.origin = replace(model.origin, settings=model.origin.settings | given)

    def _setting_text(self, name: str, value: object) -> str:
        kinds = (str, int, float, list, tuple, os.PathLike)
        described = "text, a number, a truth value or a list"
        return setting_text(check_type(f"setting {name}", value, kinds, described))

    # The rest is the same for all kinds of domain.

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<Domain {' + '.join(source.name for source in self.origin.sources)}>"

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name not in self._not_copied}

    @cached_property
    def functions(self) -> Functions:
        return Functions(self.tests)

    @property
    def test_paths(self) -> list[Path]:
        return [each for each in self.tests if isinstance(each, Path)]

    @property
    def no_decision_fault(self) -> str:
        return f"{self.path}: there was no decision in any episode, since {self.why_no_decision}"

    def check_decided(self, seen: Evaluation) -> Evaluation:
        """Refuse episodes that had no decision. They score 0, which may look like the optimum."""
        if not seen.decisions:
            raise CsrlError(self.no_decision_fault)
        return seen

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

    def explain(self, policy: Policy | Model, state: str, seed: int = 0) -> Explanation:
        """What the policy does in a state, as typed, and each test that it runs."""
        state, seed = check_type("the state", state, str, "text"), check_whole("seed", seed)
        return self._explain(policy_of(policy), state, derive(seed, state))

    def query(self, state: str) -> dict[str, list[str]]:
        """For each legal action in a state, as typed, the tests at the root that hold."""
        return self._query(check_type("the state", state, str, "text"))

    def record(self, policy: Policy | Model, seed: int = 0, most: int | None = None) -> Episode:
        """One episode, or its first `most` decisions, with each explained."""
        seed = check_whole("seed", seed)
        most = self.facts.horizon if most is None else check_whole("most", most, 1)
        with self.borrow() as own:
            return own.record(policy_of(policy), derive(seed, "record"), most)
