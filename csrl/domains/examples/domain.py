"""Examples in Prolog as a domain. It is a table, whose columns Prolog fills."""

import re
from collections import Counter
from collections.abc import Collection
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np
from msgspec import structs

from csrl.common.errors import CsrlError, did_you_mean, log
from csrl.common.job import Job
from csrl.domains.examples.knowledge import Knowledge
from csrl.domains.examples.queries import Queries
from csrl.domains.functions import is_python
from csrl.domains.report import Report
from csrl.domains.table.cases import MOST_ANSWERS, Cases, Indices
from csrl.domains.table.cells import match
from csrl.domains.table.domain import TableDomain
from csrl.domains.table.evaluation import evaluate_cases
from csrl.domains.table.predictions import Predictions
from csrl.domains.table.prices import read_prices
from csrl.domains.table.running import CaseSet, Protocol
from csrl.domains.table.sheet import Sheet
from csrl.evaluation.episodes import Evaluation
from csrl.logic.values import functor
from csrl.policies.model import Policy
from csrl.policies.origin import Origin
from csrl.policies.schema import Schema

MOST_LISTED = 40


class ExamplesDomain(TableDomain):
    terms = ("prices", "penalty", "positive", "sensitivity")
    user = None
    _not_copied = (*TableDomain._not_copied, "knowledge")

    def _load(self, name: str | Path) -> None:
        super()._load(name)
        if any(callable(each) or is_python(each) for each in self.tests):
            raise CsrlError("the tests of examples are in Prolog, and not in Python.")

    @property
    def _can_learn(self) -> bool:
        return bool(self.name)

    def for_model(self, origin: Origin) -> Self:
        if not (origin.table and origin.table.of_examples):
            raise CsrlError(f"{self.name} holds examples, and the model was not trained on any.")
        fitted = super().for_model(origin)
        if fitted is not self:
            vars(fitted).pop("knowledge", None)
        return fitted

    @cached_property
    def knowledge(self) -> Knowledge:
        if not self.name:
            raise CsrlError("a model holds no examples. Give a file of them with --domain.")
        return Knowledge(self.path, self.test_paths, self._limit, with_modes=not self._held)

    @cached_property
    def cases(self) -> Cases:
        knowledge = self.knowledge
        known = [row for row, class_ in enumerate(knowledge.classes) if class_]
        if not known:
            raise CsrlError(f"no example in {self.name} has a class.")
        if unknown := len(knowledge.names) - len(known):
            where = knowledge.locations[knowledge.classes.index("")]
            log.warning(f"{where}: an example with no class is left out ({unknown:,} in all).")
        if schema := self._held:
            columns = [knowledge.values(column, known) for column in schema.columns]
        else:
            schema, whole = self._infer_schema()
            columns = [each[known] for each in whole]
        truth = []
        for row in known:
            if (name := match(knowledge.classes[row], schema.classes)) is None:
                raise CsrlError(
                    f"{knowledge.locations[row]}: {knowledge.classes[row]} is not a class of the "
                    f"model. Write one of {', '.join(schema.classes)}."
                )
            truth.append(schema.classes.index(name))
        cases = Cases(schema, np.array(columns).reshape(-1, len(known)).T, np.array(truth))
        return cases if self._held else cases.for_training()

    def _infer_schema(self) -> tuple[Schema, list[Any]]:
        knowledge, stated = self.knowledge, self._stated
        counts = Counter(sorted(filter(None, knowledge.classes)))
        if not 1 < len(counts) <= MOST_ANSWERS:
            raise CsrlError(
                f"the examples in {self.name} need 2 to {MOST_ANSWERS} classes, and have "
                f"{len(counts):,}."
            )
        if not (modes := knowledge.bias.modes):
            example = (
                ":- modeb(*, has(+thing, -part))."
                if self.path.suffix == ".b"
                else "test(has(+state, -part))."
            )
            raise CsrlError(f"{self.name} has no test to learn with. Add one, such as {example}")
        names, prices = list(dict.fromkeys(functor(m.goal) or m.name for m in modes)), {}
        if stated.prices is not None:
            entries, fees = read_prices(stated.prices, Sheet(self.name, names, []), None)
            for fee in fees:
                raise CsrlError(f"{fee.where}: declare a fee that tests share with uses([...]).")
            prices = {names[place]: entry.price for place, entry in entries.items()}
        (queries := Queries(knowledge, prices)).find()
        own = {column.name: column.price for column in queries.columns}
        stakes = stated.stakes(counts, Sheet(self.name, [], []), sum((own | queries.fees).values()))
        schema = structs.replace(
            stakes,
            target=queries.target,
            columns=tuple(queries.columns),
            fees=queries.fees,
            of_examples=True,
        )
        return schema, list(queries.columns.values())

    @property
    def case_set(self) -> CaseSet:
        return CaseSet(self.cases, None, [])

    @property
    def files(self) -> list[Path]:
        return [*self._files_read, *self._stated.files]

    @cached_property
    def _files_read(self) -> list[Path]:
        return self.knowledge.files if self.name else self.test_paths

    @property
    def origin(self) -> Origin:
        main, *tests = map(self.knowledge.source, [self.path, *self.test_paths])
        return Origin(main, tests, {}, [0], self.schema)

    def close(self) -> None:
        if knowledge := vars(self).pop("knowledge", None):
            knowledge.engine.close()

    def evaluate(self, policy: Policy, job: Job, episodes: int, limit: int | None) -> Evaluation:
        return evaluate_cases(self.cases, self.protocol(policy), job.cost)

    def predict(self, protocol: Protocol, file: Path, key: str | None) -> Predictions:
        """A test is run only for the examples that need it."""
        if key:
            raise CsrlError("--id is for a table. Each example's name is written anyway.")
        if file.suffix.lower() not in (".pl", ".b") or not file.is_file():
            raise CsrlError(f"{file} is no Prolog file of examples, such as example(d1, _).")
        knowledge = Knowledge(file.resolve(), self.test_paths, self._limit, with_modes=False)
        values = np.full((len(knowledge.names), len(self.schema.columns)), np.nan)
        asked, cases = np.zeros(values.shape, bool), Cases(self.schema, values)

        def fetch(places: Collection[int], rows: Indices) -> None:
            for place in places:
                new, column = rows[~asked[rows, place]], self.schema.columns[place]
                values[new, place], asked[new, place] = knowledge.values(column, new.tolist()), True

        try:
            run = protocol.run(cases, fetch)
        finally:
            knowledge.engine.close()
        return Predictions(cases, run, ["example", *knowledge.names], knowledge.files)

    def check(self, episodes: int = 200, seed: int = 0) -> Report:
        """Lists the shortest tests, and counts the rest."""
        count = len(self.schema.columns)
        report = self._report(self.cases.with_columns(range(min(count, MOST_LISTED))))
        more = [f"{count - MOST_LISTED:,} longer chains are on offer too."] * (count > MOST_LISTED)
        return structs.replace(report, notes=more)

    def _state(self, state: str) -> tuple[Cases, list[int]]:
        """An example's name, or results as for a table."""
        if "=" in state or not self.name:
            return super()._state(state)
        state = re.sub(
            rf"^{re.escape(self.knowledge.target)}\(", "example(", state.replace(", ", ",")
        )
        if state not in (names := self.knowledge.names):
            raise CsrlError(f"{self.name} has no example {state}." + did_you_mean(state, names))
        row, columns = [names.index(state)], self.schema.columns
        values = np.array([self.knowledge.values(each, row) for each in columns]).reshape(1, -1)
        return Cases(self.schema, values), list(range(len(columns)))
