"""A table as a domain. Its target, prices and penalty come from the user or from a model."""

import csv
from collections.abc import Mapping
from copy import copy
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np

from csrl.common.errors import CsrlError, did_you_mean
from csrl.common.files import digest
from csrl.common.job import Job
from csrl.domains import library
from csrl.domains.domain import Domain
from csrl.domains.report import Measurement, Report
from csrl.domains.table.cases import Cases, read_cases, read_values, training_cases
from csrl.domains.table.cells import fold, match
from csrl.domains.table.evaluation import evaluate_cases
from csrl.domains.table.predictions import Predictions
from csrl.domains.table.running import CaseSet, Protocol
from csrl.domains.table.sheet import Sheet, read_sheet
from csrl.domains.table.terms import Terms
from csrl.domains.table.tests import Truths, offers, plain_tests
from csrl.domains.table.user_tests import TableTests
from csrl.evaluation.episodes import Evaluation
from csrl.logic.bias import Bias, Candidate, Declarations
from csrl.policies.explanation import Explanation
from csrl.policies.model import Model, Policy, policy_of
from csrl.policies.origin import Origin, Source
from csrl.policies.schema import Schema
from csrl.worlds.protocol import Facts


class TableDomain(Domain):
    """The file is read on first use, since how to read it may depend on a model's schema."""

    terms: tuple[str, ...] = Terms._fields
    facts = Facts(discount=1.0, horizon=1, default_cost=1.0, has_success=True)
    _not_copied = (*Domain._not_copied, "user")

    def _load(self, name: str | Path) -> None:
        for setting in self._given.keys() - self.terms:
            raise CsrlError(
                f"a table has no setting {setting}, only {', '.join(self.terms)}."
                + did_you_mean(setting, self.terms)
            )
        self.name, self.settings, self.versions = str(name), dict(self._given), {}
        self.path = library.locate("domain", name) if name else Path()
        self._stated = Terms.checked({**self._given, **self._terms})
        self._held: Schema | None = None

    def for_model(self, origin: Origin) -> Self:
        if not origin.table:
            raise CsrlError(f"{self.name} is a table, and the model was not trained on one.")
        if self._held is origin.table:
            return self
        restated = (self._stated.prices, self._stated.penalty) != (None, None)
        if restated and (not self._can_learn or not _agrees(self.schema, origin.table)):
            raise CsrlError("a model holds its prices and penalties. For others, train a new one.")
        fitted = copy(self)
        for name in ("cases", "user", "bias"):
            vars(fitted).pop(name, None)
        fitted._held = origin.table
        return fitted

    @property
    def _can_learn(self) -> bool:
        return bool(self._stated.target)

    def __repr__(self) -> str:
        return f"<Domain {self.name}>"

    @property
    def schema(self) -> Schema:
        return self._held or self.cases.schema

    @cached_property
    def sheet(self) -> Sheet:
        if not self.name:
            raise CsrlError("a model holds no cases. Give a file of them with --domain.")
        known = [self._held.target, *self._held.places] if self._held else []
        return read_sheet(Path(self.name), [self._stated.target, *known])

    @cached_property
    def cases(self) -> Cases:
        if self._held:
            return read_cases(self.sheet, self._held)
        if not self._can_learn:
            raise CsrlError(
                f"name the column of {self.name} to predict with --target. "
                f"It has {', '.join(self.sheet.header[:40])}."
            )
        return training_cases(self.sheet, self._stated)

    @cached_property
    def user(self) -> TableTests | None:
        return (
            TableTests(self.schema, self.tests, self.functions, self._limit) if self.tests else None
        )

    @property
    def case_set(self) -> CaseSet:
        schema, header = self.schema, self.sheet.header
        others = [schema.target, *(schema.left_out or ()), *schema.own_roles.by_column]
        used = set(map(self.sheet.find, [*schema.places, *others]))
        unused = [i for i in range(len(header)) if i not in used and any(self.sheet.columns[i])]
        names = [header[i] or f"unnamed column {i + 1}" for i in unused]
        return CaseSet(self.cases, self.user, names)

    @cached_property
    def bias(self) -> Bias:  # type: ignore[override]
        candidates = [candidate for candidate, _ in self._offers(self.cases)]
        prices = list({key for candidate in candidates for key in candidate.test.keys})
        return Bias(Declarations([each.mode for each in candidates if each.mode], [], prices))

    @property
    def files(self) -> list[Path]:
        tests = self.user.files if self.user else []
        return [*([self.path] if self.name else []), *self._stated.files, *tests]

    @property
    def origin(self) -> Origin:
        table = Source(self.path.name, False, {self.path.name: digest(self.path)})
        tests = self.user.sources if self.user else []
        return Origin(table, tests, {}, [0], self.schema)

    @classmethod
    def built_in(cls, source: Source) -> str:
        """Load no file: a model's schema holds all that it needs of the table."""
        return ""

    @property
    def home(self) -> None:
        """None, since a model may run on any file of cases without a warning."""

    def close(self) -> None:
        if (user := vars(self).get("user")) and user.host:
            user.host.close()

    def adopt(self, model: Model) -> None:
        """Do nothing: the model already holds its target, prices and penalties."""

    def evaluate(self, policy: Policy, job: Job, episodes: int, limit: int | None) -> Evaluation:
        """Score each row once."""
        protocol, sheet = self.protocol(policy), self.sheet
        present = [i for name, i in self.schema.places.items() if sheet.find(name) is not None]
        cases = read_cases(sheet, self.schema, {*protocol.columns, *present})
        return evaluate_cases(cases, protocol, job.cost)

    def predict(self, protocol: Protocol, file: Path, key: str | None) -> Predictions:
        """Run a protocol on new cases. `key` is a column to carry along."""
        sheet = read_sheet(file, self.schema.places, blank_rows=True)
        keys = [sheet.title(key), *sheet.columns[sheet.require(key)]] if key else []
        cases = read_values(sheet, self.schema, protocol.columns)
        return Predictions(cases, protocol.run(cases), keys, [file])

    def protocol(self, policy: Policy | Model) -> Protocol:
        return Protocol(policy_of(policy), self.schema, self.user)

    def use(self, policy: Policy | Model) -> None:
        self.protocol(policy)

    def act(self, policy: Policy, observation: Any, mask: Any = None) -> str:
        protocol = self.protocol(policy)
        names = (self.schema.columns[place].name for place in protocol.columns)
        cells = {name: observation[name] for name in names}
        return self.schema.answers[protocol.run(self.typed_case(cells)[0]).answers[0]]

    def typed_case(self, results: Mapping[str, object]) -> tuple[Cases, list[int]]:
        """Read one case from values by column name. Also gives the indices of those columns."""
        values, known = np.full((1, len(self.schema.columns)), np.nan), list[int]()
        for name, result in results.items():
            if (place := self._place(name)) is None:
                continue
            column = self.schema.columns[place]
            if place in known:
                raise CsrlError(f"{column.name} is given twice. Keep one.")
            text = "" if result is None else str(result).strip()
            is_typed = not isinstance(result, str)
            cell = Sheet("the case", [column.name], [[text]], [1], unit="", is_typed=is_typed)
            values[0, place] = read_values(cell, self.schema, [place]).values[0, place]
            known.append(place)
        return Cases(self.schema, values), known

    def _place(self, name: str) -> int | None:
        """The index of the column with this name or label. None if training left it out."""
        places, labels = self.schema.places, [column.label for column in self.schema.columns]
        names = (*places, *(self.schema.left_out or ()), *self.schema.own_roles.by_column)
        if found := name if name in names else match(name, names):
            return places.get(found)
        if len(labelled := [p for p, each in enumerate(labels) if fold(each) == fold(name)]) == 1:
            return labelled[0]
        hint = did_you_mean(name, places) or f" It has {'; '.join(places)}."
        raise CsrlError(f"the model has no column {name}.{hint}")

    def _explain(self, policy: Policy, state: str, seed: int) -> Explanation:
        case, known = self._state(state)
        advice, steps = self.protocol(policy).advise(case, known)
        if advice.answer is None:
            raise CsrlError(f"the protocol needs {advice.next}. Add {advice.next}=VALUE.")
        return Explanation(advice.answer, advice.spent, steps, state, rule=advice.rule)

    def _query(self, state: str) -> dict[str, list[str]]:
        case, known = self._state(state)
        given = dict(self.schema.keys(known)).keys()
        unknown = self.schema.places.keys() - given
        # The thresholds come from the table's rows. The typed case is added as the last row.
        both = Cases(self.schema, np.vstack([self.cases.values, case.values]))
        held = [
            candidate.test.label.text
            for candidate, holds in self._offers(both)
            if holds[-1] and unknown.isdisjoint(dict(candidate.test.keys))
        ]
        return dict.fromkeys(self.schema.answers, held)

    def check(self, episodes: int = 200, seed: int = 0) -> Report:
        return self._report(self.cases)

    def _report(self, cases: Cases) -> Report:
        notes = []
        tests = [
            Measurement(c.test.label.text, self.name, c.test.units, float(h.mean()), None, None, "")
            for c, h in self._offers(cases)
        ]
        for column, values in zip(cases.schema.columns, cases.values.T, strict=True):
            kind = "dates" if column.date else "numbers"
            kind = kind if column.categories is None else ", ".join(column.categories)
            notes.append(
                f"{column.name} holds {kind or 'nothing'}; {np.isnan(values).sum()} blank."
            )
        notes += [f"{name} has no price, and is never used." for name in self.case_set.unpriced]
        return Report(0, len(cases), 0, None, len(tests), tests, notes, [])

    def _offers(self, cases: Cases) -> list[tuple[Candidate, Truths]]:
        plain = offers(
            plain_tests(cases.schema, cases.values[: len(self.cases)]), cases.schema, cases.filled
        )
        return plain + (self.user.offers(cases.filled) if self.user else [])

    def _state(self, state: str) -> tuple[Cases, list[int]]:
        pairs = next(csv.reader(state.splitlines()), [])
        return self.typed_case(named_values(pairs))


def named_values(pairs: Any) -> dict[str, str]:
    """Parse NAME=VALUE strings into a dict."""
    results: dict[str, str] = {}
    for pair in pairs:
        name, sign, value = map(str.strip, pair.partition("="))
        if not (name and sign):
            raise CsrlError(f"write each result as NAME=VALUE, not {pair}.")
        if name in results:
            raise CsrlError(f"{name} is given twice. Keep one.")
        results[name] = value
    return results


def _agrees(stated: Schema, held: Schema) -> bool:
    """Whether the user has stated the prices and penalties that a model holds."""
    prices, own = ({*each.keys(each.places.values())} for each in (stated, held))
    return own <= prices and (stated.answers, stated.penalties) == (held.answers, held.penalties)
