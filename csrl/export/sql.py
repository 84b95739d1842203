"""A table's protocol as one SELECT, in the SQL that SQLite, DuckDB and PostgreSQL share.

Users' text reaches it only as a quoted name or string, or within a comment of one line.
"""

from collections.abc import Iterable, Iterator, Sequence
from itertools import product
from typing import NamedTuple

from csrl.common.errors import CsrlError
from csrl.domains.table.cells import BLANKS, FLAGS, spellings
from csrl.domains.table.relays import Relay, read_relay
from csrl.domains.table.running import Condition, Protocol
from csrl.domains.table.tests import Addend, read_test
from csrl.export.templating import comment, templates
from csrl.policies import words
from csrl.policies.meter import ROUNDING
from csrl.policies.model import Model
from csrl.policies.schema import Column, Keys, Schema


class Asked(NamedTuple):
    """A condition of a rule."""

    rule: int
    keys: Keys
    paid: list[str]
    """What must hold for a case that reaches the rule to pay for it."""


def render(model: Model, key: str | None = None) -> str:
    if not (schema := model.origin.table):
        raise CsrlError("only a table's protocol can be written as SQL. Use --format python.")
    protocol, budget = Protocol(model.policy, schema), model.policy.budget
    asked, rules, checks = list[Asked](), list[str](), list[str]()
    for number, conditions in enumerate(protocol.conditions, 1):
        passed: list[str] = []
        for condition in conditions:
            if budget is not None:
                bill = _bill([*asked, Asked(number, condition.test.keys, [])], False)
                checks.append(f"{' + '.join(bill) or 0} <= {_number(budget * (1 + ROUNDING))}")
                passed.append(f"affords_{len(checks)}")
            asked.append(Asked(number, condition.test.keys, list(passed)))
            passed.append(_holds(condition, schema))
        rules.append(" AND ".join(passed))
    answers = [
        _said(relay, schema) if relay else _text(schema.answers[answer])
        for answer, relay in zip(protocol.answers, protocol.relays, strict=True)
    ]
    return templates.get_template("protocol.sql.jinja").render(
        heading=comment(words.heading(model)),
        key=key and _name(key),
        key_title=key and _name(f"{key} (id)" if key.lower() in ("answer", "price") else key),
        values={
            _value(schema, place): list(_reading(schema.columns[place]))
            for place in protocol.columns
        },
        checks=checks,
        rules=rules[:-1],
        answers=answers,
        bill=_bill(asked, True),
    )


def _bill(asked: Sequence[Asked], by_rule: bool) -> list[str]:
    """A term for each price. Within a check of the budget, no earlier rule has decided."""
    terms = []
    for key, price in dict(key for each in asked for key in each.keys).items():
        ways = (
            " AND ".join([f"rule_number >= {each.rule}"] * by_rule + each.paid) or "1 = 1"
            for each in asked
            if key in dict(each.keys)
        )
        if price:
            terms.append(
                f"CASE WHEN {' OR '.join(dict.fromkeys(ways))} THEN {_number(price)} ELSE 0 END"
            )
    return terms


def _holds(condition: Condition, schema: Schema) -> str:
    if relay := read_relay(condition.test.goal, schema):
        return f"{_said(relay, schema)} IS NOT NULL"
    if (test := read_test(condition.test.goal, schema)) is None:
        raise CsrlError(
            f"SQL cannot run your own test {condition.test.label}. Use --format python."
        )
    (place, category, _), value = test.addends[0], _value(schema, test.addends[0].column)
    if not test.is_score and category is not None:
        sign = "<>" if condition.negated else "="
        return f"{value} {sign} {_constant(schema.columns[place], category)}"
    cut = _number(test.cut) if test.is_score else _constant(schema.columns[place], test.cut)
    total = " + ".join(_points(each, schema) for each in test.addends) if test.is_score else value
    return f"{total} {'<=' if condition.negated else '>'} {cut}"


def _points(addend: Addend, schema: Schema) -> str:
    value, points = _value(schema, addend.column), _number(addend.points)
    if addend.category is None:
        return f"{points} * {value}"
    category = _constant(schema.columns[addend.column], addend.category)
    return f"CASE WHEN {value} = {category} THEN {points} ELSE 0 END"


def _said(relay: Relay, schema: Schema) -> str:
    column, value = schema.columns[relay.column], _value(schema, relay.column)
    pairs = ((_constant(column, v), _text(schema.answers[a])) for v, a in relay.answers.items())
    return f"CASE {value} {' '.join(f'WHEN {v} THEN {a}' for v, a in pairs)} END"


def _reading(column: Column) -> Iterator[str]:
    """The lines of a CASE that reads a cell of any type. It gives NULL for one that it cannot."""
    cell = f"cases.{_name(column.name)}"  # unqualified, SQLite would take a slip for a string
    text = f"TRIM(CAST({cell} AS TEXT))"
    lower, typical = f"LOWER({text})", _constant(column, column.typical)
    if column.categories is not None:
        for read, known in zip((text, lower), spellings(column.categories), strict=True):
            for category in column.categories:
                forms = [each for each in known if known[each] == category] + [category] * (
                    read == text
                )
                ends = product(forms, ("", ".0"))  # as a database writes a whole number
                if forms := [f + end for f, end in ends if not end or f.lstrip("-").isdecimal()]:
                    yield f"WHEN {read} IN ({_texts(forms)}) THEN {_text(category)}"
        yield f"WHEN 1 = 1 THEN {typical}"
        return
    yield f"WHEN {cell} IS NULL OR {lower} IN ({_texts(sorted(BLANKS))}) THEN {typical}"
    if column.date:
        digits = f"SUBSTR({lower}, 1, 19)"
        for mark in "-:t ":
            digits = f"REPLACE({digits}, '{mark}', '')"
        padded = f"SUBSTR({digits} || '000000', 1, 14)"
        yield f"WHEN {text} LIKE '____-__-__%' AND LTRIM({padded}, '0123456789') = ''"
        yield f"    AND LTRIM(SUBSTR({lower}, 20), '.0+:z') = '' THEN CAST({padded} AS BIGINT)"
        return
    for flag in (0, 1) if column.flags else ():
        spelt = (word for word in FLAGS if FLAGS[word] == flag)
        yield f"WHEN {lower} IN ({_texts(spelt)}) THEN {flag}"
    yield f"WHEN LTRIM({lower}, '0123456789.e+-') = '' AND LTRIM({lower}, '.e+-') <> ''"
    # A boolean cannot be cast to a number, and a number may lose digits as text.
    yield f"    THEN CAST({text if column.flags else cell} AS DOUBLE PRECISION)"


def _value(schema: Schema, place: int) -> str:
    """The name of a column's value. PostgreSQL cuts a long name short, so a number comes first."""
    title = "".join(
        each if each.isascii() and each.isalnum() else "_" for each in schema.columns[place].name
    )
    return f"c{place + 1}_{title[:40].lower()}"


def _constant(column: Column, value: float) -> str:
    if column.categories is not None:
        return _text(column.spell(value) if column.categories else "")
    if column.date:
        return "".join(filter(str.isdigit, column.spell(value)[:19])).ljust(14, "0")
    return _number(value)


def _number(value: float) -> str:
    """With an exponent, since DuckDB would otherwise reckon in decimals."""
    text = repr(float(value)).removesuffix(".0")
    return text if "e" in text else f"{text}e0"


def _name(name: str) -> str:
    return '"' + _whole(name).replace('"', '""') + '"'


def _text(text: str) -> str:
    return "'" + _whole(text).replace("'", "''") + "'"


def _texts(texts: Iterable[str]) -> str:
    return ", ".join(map(_text, dict.fromkeys(texts)))


def _whole(text: str) -> str:
    if "\0" in text:
        raise CsrlError(f"{text!r} holds a NUL character, which SQL cannot write.")
    return text
