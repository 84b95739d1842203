"""A loaded domain, as Python sees it."""

import copy
import os
from collections.abc import Iterable, Mapping, Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import Any, Self

import msgspec
from msgspec import Struct

from csrl import library
from csrl.bias import Bias, Declarations
from csrl.engine import Engine
from csrl.errors import CsrlError, log
from csrl.files import digest
from csrl.policies.explanation import Episode, Explanation
from csrl.policies.literal import Literal
from csrl.policies.model import Origin, Policy, Source
from csrl.policies.rules import Rule, RuleList
from csrl.policies.tree import Split, Tree, conjunction
from csrl.seeds import derive

INFERENCE_LIMIT = 50_000_000
BACKENDS = ("native", "prolog")


class Facts(Struct):
    discount: float
    horizon: int
    default_cost: float
    provides: list[str]
    """Those of the contract's optional predicates that the domain defines."""
    lacks: list[str]
    defines: list[str]


class Domain:
    """A domain with its tests files and settings, loaded into a Prolog engine.

    `stored` holds a model's settings, which apply where `settings` is silent. Use it in a
    `with` block, or call `close`, to stop the engine early. One thread at a time may use it.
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
        if backend not in BACKENDS:
            raise CsrlError(f"the backend is native or prolog, not {backend}.")
        self.path = library.locate("domain", domain)
        located = dict.fromkeys(library.locate("tests", name) for name in tests)
        self.test_paths = [path for path in located if path != self.path]
        name = library.built_in_name("domain", self.path)
        has_twins = name and backend == "native" and find_spec(f"csrl.native.{name}")
        self._twins = name if has_twins else None
        self._load = (
            str(self.path),
            [str(path) for path in self.test_paths],
            [[key, prolog_text(value)] for key, value in (settings or {}).items()],
            list((stored or {}).items()),
            inference_limit,
        )
        self._queries: dict[tuple[str, ...], int] = {}
        self._engine: Engine | None = None
        try:
            self._describe(self._start())
        except BaseException:
            self.close()
            raise

    def _start(self) -> Any:
        self._engine = Engine(self._twins)
        self._sent = 0
        return self._engine.call("load_domain", *self._load)

    def _describe(self, loaded: Any) -> None:
        for warning in loaded["warnings"]:
            log.warning(warning)
        self.facts = msgspec.convert(loaded["facts"], Facts)
        self.bias = Bias(msgspec.convert(loaded["bias"], Declarations))
        major, rest = divmod(loaded["version"], 10_000)
        self.prolog_version = f"{major}.{rest // 100}.{rest % 100}"
        self.files = [Path(file) for file in loaded["files"]]
        starts = [self.path, *self.test_paths]
        read: dict[Path, list[Path]] = {path: [path] for path in starts}
        current = self.path
        for file in self.files:
            current = file if file in read else current
            read[current].append(file)
        first, *others = (
            _source("tests" if position else "domain", read[path], module)
            for position, (path, module) in enumerate(zip(starts, loaded["modules"], strict=True))
        )
        self.origin = Origin(first, others, dict(loaded["settings"]), self.bias.levels)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Stop the engine. The next use starts another."""
        if self._engine:
            self._engine.close()

    def twin(self) -> Self:
        """The same domain with the same queries, for another thread to use."""
        other = copy.copy(self)
        other._engine = None
        return other

    @property
    def has_success(self) -> bool:
        return "success/1" in self.facts.provides

    def call(self, name: str, *arguments: Any) -> Any:
        """Send a request to the runtime, after any queries that it has not yet seen."""
        if not (self._engine and self._engine.alive):
            self._start()
        assert self._engine
        if self._sent < len(self._queries):
            unsent = list(self._queries)[self._sent :]
            first, self._sent = self._sent, len(self._queries)
            try:
                self._engine.call("add_queries", list(enumerate(unsent, first)))
            except CsrlError:
                for goals in unsent:
                    del self._queries[goals]
                self.close()
                raise
        return self._engine.call(name, *arguments)

    def query_id(self, goals: Sequence[str]) -> int:
        """The number by which the runtime knows a conjunction about State and Action."""
        return self._queries.setdefault(tuple(goals), len(self._queries))

    def use(self, policy: Policy) -> None:
        """Put a policy in force. Refuses one with any goal outside the declared modes."""
        if isinstance(policy, Tree):
            queries = policy.queries()
            nodes = [
                [index, self.query_id(queries[index]), node.yes, node.no]
                if isinstance(node, Split)
                else [index, node.value]
                for index, node in enumerate(policy.nodes)
            ]
            self.call("set_tree", nodes)
        else:
            bodies = [[literal.goal for literal in rule.body] for rule in policy.rules]
            self.call("set_rules", bodies, policy.budget)

    def rules(self, bodies: Sequence[Sequence[str]], budget: float | None = None) -> RuleList:
        """A rule list from goals as text, checked against the modes."""
        return _rule_list(self.call("describe_rules", bodies), budget)

    def read_rules(self, path: Path) -> RuleList:
        """A rule list from a file of policy/2 clauses, which is read but never loaded."""
        reply = self.call("read_policy", str(path))
        return _rule_list(reply["rules"], reply["budget"])

    def explain(self, policy: Policy, state: str, seed: int = 0) -> Explanation:
        """What the policy does in a state, as typed, and each test that it runs."""
        self.use(policy)
        return msgspec.convert(self.call("explain_state", state, derive(seed, state)), Explanation)

    def record(self, policy: Policy, seed: int = 0, most: int | None = None) -> Episode:
        """One episode, or its first `most` decisions, with each explained."""
        self.use(policy)
        reply = self.call("record_episode", derive(seed, "record"), most or self.facts.horizon)
        won = bool(reply["won"]) if self.has_success else None
        return msgspec.convert({**reply, "won": won}, Episode)

    def query(self, state: str) -> dict[str, list[str]]:
        """For each legal action in a state, as typed, the tests at the root that hold."""
        labels = {
            self.query_id(conjunction(self.bias.roots, [], candidate.test)): candidate.test.label
            for candidate in self.bias.candidates(self.bias.scope)
            if candidate.mode or candidate.arguments
        }
        answers = self.call("query_state", state, list(labels))
        return {action: [labels[query] for query in holding] for action, holding in answers}


def prolog_text(value: object) -> str:
    """A setting's value as Prolog text. A string is taken to be that already."""
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, list | tuple):
        return f"[{','.join(map(prolog_text, value))}]"
    return str(value)


def _rule_list(bodies: Any, budget: float | None) -> RuleList:
    rules = [Rule(msgspec.convert(body, list[Literal])) for body in bodies]
    if rules and len(rules[-1].body) == 1:  # any legal action: every list ends so
        rules.pop()
    return RuleList(rules, budget)


def _source(kind: str, files: list[Path], module: str | None) -> Source:
    main = files[0]
    if name := library.built_in_name(kind, main):
        return Source(name, built_in=True)
    own = [file for file in files if file == main or not file.is_relative_to(library.PROLOG)]
    digests = {os.path.relpath(file, main.parent): digest(file) for file in own}
    return Source(main.name, built_in=False, digests=digests, module=module)
