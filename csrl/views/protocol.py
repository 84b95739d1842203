"""A table's protocol and its figures, in words for people who do not program."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import zip_longest
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from msgspec import UNSET, UnsetType
from msgspec.structs import replace

from csrl.domains.table.running import Condition, Protocol
from csrl.domains.table.tests import Test, read_test
from csrl.policies.model import Model
from csrl.policies.schema import Estimate, Flow, Schema, digits, shown
from csrl.policies.words import OUTDATED, count, percent
from csrl.views.tables import table

if TYPE_CHECKING:
    from csrl.domains.table.evaluation import TableEvaluation


class Question(NamedTuple):
    text: str
    price: str
    """What is left to pay for the test, which may depend on the tests that ran before it."""
    blank: str
    """Which branch a case takes if its value is missing."""
    units: float
    """The full price of the test."""

    @property
    def remarks(self) -> str:
        return "; ".join(filter(None, [self.price, self.blank]))


class Row(NamedTuple):
    questions: list[Question]
    answer: str
    flow: Flow | None
    """None if the protocol has been changed since it was trained."""


class Summary:
    """A protocol's rules, prices and counts in words, which all its views share."""

    def __init__(self, model: Model) -> None:
        assert model.origin.table
        self.model, self.schema = model, model.origin.table
        protocol, flows = Protocol(model.policy, self.schema), model.training.flows or []
        self.cases = flows[0].reached[0] if flows else 0
        self.scores: dict[str, str] = {}
        """The name of each weighted score, by its formula."""
        self.columns = {self.schema.title(i): self.schema.columns[i] for i in protocol.columns}
        """The columns that the protocol may read, by title."""
        self.prices = dict(key for rule in protocol.conditions for c in rule for key in c.test.keys)
        self.rows: list[Row] = []
        sure, maybe = set[str](), set[str]()  # the keys surely, and possibly, paid by now
        rules = zip_longest(protocol.answers, protocol.relays, protocol.conditions, flows)
        self.has_relays = any(protocol.relays)
        for answer, relay, conditions, flow in rules:
            questions, paid = [], set(sure)
            for each in conditions:
                questions.append(self._question(each, paid, maybe))
                paid |= dict(each.test.keys).keys()
                maybe |= paid
            if conditions and model.policy.budget is None:
                sure |= dict(conditions[0].test.keys).keys()
            if relay:
                read = questions.pop()
                text = f"the value of {self.schema.title(relay.column)} [{read.price}]"
            else:
                text = shown(self.schema.answers[answer])
            if flow and flow.right is UNSET and not relay:
                flow = replace(flow, right=sum(flow.outcomes[answer : answer + 1]))
            self.rows.append(Row(questions, text, flow))

    def _question(self, condition: Condition, sure: set[str], maybe: set[str]) -> Question:
        literal, negated, _ = condition
        most = sum(price for key, price in literal.keys if key not in sure)
        least = sum(price for key, price in literal.keys if key not in maybe)
        price = f"{'up to ' * (least < most)}{money(most)}" if most else "no charge"
        text, blank = f"{'not ' * negated}{literal.label}", "as typical"
        if test := read_test(literal.goal, self.schema):
            text = test.words(self.schema, negated, self._subject(test))
        if test and not test.is_score:
            typical = np.array([[column.typical for column in self.schema.columns]])
            blank = "yes" if test.holds(typical)[0] != negated else "no"
        return Question(
            text, price, "" if self.schema.of_examples else f"blank: {blank}", literal.units
        )

    def _subject(self, test: Test) -> str:
        subject = test.subject(self.schema)
        if not test.is_score:
            return subject
        return self.scores.setdefault(subject[1:-1], f"score {len(self.scores) + 1}")

    @property
    def heading(self) -> str:
        scaled = "" if self.model.cost == 1 else f", with prices times {self.model.cost:g}"
        cases = f"{count(self.cases, 'case')} in " if self.cases else ""
        source = self.model.origin.domain.name
        return f"Protocol for {self.schema.target}, from {cases}{source}{scaled}"

    def share(self, cases: int) -> str:
        return percent(cases / self.cases)

    def outcomes(self, row: Row) -> list[str]:
        """How many cases get a rule's answer, how often it is right, and their classes."""
        if row.flow is None:
            return []
        pairs = zip(self.schema.classes, row.flow.outcomes, strict=False)
        truly = ", ".join(f"{name}: {n:,}" for name, n in pairs if n) or "none"
        took, right = row.flow.reached[-1], row.flow.right
        rate = [f"{percent(right / took)} right"] if took and right is not UNSET else []
        return [", ".join([f"{count(took, 'case')} ({self.share(took)})", *rate]), f"truly {truly}"]

    def notes(self) -> Iterator[str]:
        yield from (f"{name} = {formula}" for formula, name in self.scores.items())
        usable = {title: c for title, c in self.columns.items() if c.categories != ()}
        if self.schema.of_examples:
            usable = {title: c for title, c in usable.items() if c.categories is None}
        if typical := [f"{title} {shown(c.spell(c.typical))}" for title, c in usable.items()]:
            yield f"A blank counts as the typical value: {', '.join(typical)}."
        if self.has_relays:
            yield "Where a column's value is none of the answers, the next rule decides."
        if (budget := self.model.policy.budget) is not None:
            yield f"A test that takes the bill past {_exact(budget)} is skipped, and counts as no."
            if prices := [self._price(key, price) for key, price in self.prices.items()]:
                yield f"Each is paid once: {'; '.join(prices)}."

    def _price(self, key: str, price: float) -> str:
        if (place := self.schema.places.get(key)) is None:
            return f"{shown(key)} {_exact(price)}"
        fees = "".join(f" + {shown(fee)}" for fee in self.schema.columns[place].needs)
        return f"{self.schema.title(place)} {_exact(price)}{fees}"


def _exact(amount: float) -> str:
    """Format an amount without rounding, since a decision may depend on its last digit."""
    return money(amount) if float(money(amount).replace(",", "")) == amount else digits(amount)


def money(amount: float) -> str:
    return f"{amount:,.2f}" if amount >= 0.995 or not amount else f"{amount:#.2g}"


def cost_line(seen: Estimate) -> str:
    return (
        f"{money(seen.cost_per_case)} ± {money(seen.margin)} a case (95% interval): "
        f"{money(seen.tests)} for tests and {money(seen.mistakes)} for mistakes."
    )


def constant_line(seen: Estimate) -> str:
    return f"Always answering {seen.constant_answer} costs {money(seen.constant_cost)}."


def rates_line(seen: Estimate) -> str:
    def rate(share: float | UnsetType | None, interval: tuple[float, float] | UnsetType) -> str:
        bounds = f" ({100 * interval[0]:.1f} to {100 * interval[1]:.1f})" if interval else ""
        return percent(None if share is UNSET else share) + bounds

    return (
        f"Sensitivity {rate(seen.sensitivity, seen.sensitivity_interval)} and specificity "
        f"{rate(seen.specificity, seen.specificity_interval)}, with {seen.positive} as positive."
    )


def _validation_lines(seen: Estimate, schema: Schema) -> Iterator[str]:
    roles = schema.own_roles
    if seen.positive is not UNSET:
        yield rates_line(seen)
    if (
        schema.sensitivity
        and seen.sensitivity_interval
        and seen.sensitivity_interval[1] < schema.sensitivity
    ):
        yield f"That is short of the {percent(schema.sensitivity)} that was asked for."
    if roles.time:
        later = count(seen.cases, "later case")
        yield f"These are for {later}, each scored by what came earlier in {shown(roles.time)}."
    if roles.group:
        yield f"No case was scored by a protocol that had seen its {shown(roles.group)}."
    if roles.weight:
        yield f"Cases count by their {shown(roles.weight)}."


def estimate_lines(model: Model) -> list[str]:
    if model.training.outdated:
        return [OUTDATED]
    if not (seen := model.training.estimate) or not model.origin.table:
        return []
    lines = [f"Cross-validated cost: {cost_line(seen)}", constant_line(seen)]
    lines += _validation_lines(seen, model.origin.table)
    saved = seen.constant_cost - seen.cost_per_case
    has_tests = bool(model.policy.tests())
    if saved <= seen.margin or not has_tests:
        how = "not clearly" if has_tests and saved > 0 else "no"
        cures = [
            "more cases",
            f"{'tests' if model.origin.table.of_examples else 'columns'} that tell more",
        ]
        if any(column.price or column.needs for column in model.origin.table.columns):
            cures.append("a higher --penalty if mistakes matter more")
        if model.policy.budget is not None:
            cures.append("a higher --budget")
        lines.append(
            f"The protocol is {how} better than always answering {seen.constant_answer}. "
            f"Try {', '.join(cures[:-1])} or {cures[-1]}."
        )
    return lines


def render(model: Model) -> str:
    summary, lines = Summary(model), []
    for number, row in enumerate(summary.rows, 1):
        asked = " and ".join(f"{each.text} [{each.remarks}]" for each in row.questions)
        rule = (
            f"{row.answer} if {asked}"
            if asked
            else f"{'otherwise ' * (1 < number == len(summary.rows))}{row.answer}"
        )
        lines.append(f"{number:>2}. {rule}")
        lines += [f"      {'; '.join(summary.outcomes(row))}"] * bool(row.flow)
    parts = [[summary.heading], lines, list(summary.notes()), estimate_lines(model)]
    return "\n\n".join("\n".join(part) for part in parts if part) + "\n"


def evaluations(seen: Sequence[tuple[str, "TableEvaluation"]]) -> str:
    parts, (first_name, first) = [], seen[0]
    for position, (name, each) in enumerate(seen):
        figures = each.estimate
        lines = [f"{name} on {count(figures.cases, 'case')}: {cost_line(figures)}"]
        lines.append(constant_line(figures))
        if each.training_rows:
            lines.append("These are the training rows, so this flatters the protocol.")
        if position and len(each.outcomes) == len(first.outcomes):
            gap = each.versus(first)["net_return"]
            low, high = (f"{-end:+.2f}" for end in reversed(gap["interval"]))
            lines.append(
                f"Against {first_name}: {-gap['difference']:+.2f} a case ({low} to {high})."
            )
        right = f"{percent(figures.accuracy)} right."
        if figures.positive is not UNSET:
            right += f" {rates_line(figures)}"
        counts = [[f"{n:,}" for n in row] for row in each.confusion]
        bought = [[key, percent(share)] for key, share in each.shares("key").items()]
        parts += ["\n".join(lines), table(*by_class(each.schema, counts)), right]
        parts += [table(["needed", "in cases"], bought)] if bought else []
    return "\n\n".join(parts)


def by_class(schema: Schema, cells: Iterable[Iterable[str]]) -> tuple[list[str], list[list[str]]]:
    """The header and rows of a table with a row for each class and a column for each answer."""
    header = ["truth", *(f"answered {answer}" for answer in schema.answers)]
    return header, [[name, *row] for name, row in zip(schema.classes, cells, strict=True)]
