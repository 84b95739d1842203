"""A table's protocol as a Python module, or as a program for plain swipl."""

from importlib.resources import files

import msgspec

from csrl.domains.table import cells
from csrl.domains.table.protocol_file import first_goal, protocol_terms
from csrl.domains.table.relays import Relay, read_relay
from csrl.domains.table.running import Protocol
from csrl.domains.table.tests import read_test, value_term
from csrl.export import examples
from csrl.export.templating import comment, templates
from csrl.logic.literals import Literal, term_to_text
from csrl.logic.terms import Term
from csrl.logic.values import functor, unquote
from csrl.policies import words
from csrl.policies.meter import ROUNDING
from csrl.policies.model import Model
from csrl.policies.program import Writer, meter_source
from csrl.policies.schema import Schema


class TableWriter(Writer):
    state = "case"

    def __init__(self, schema: Schema) -> None:
        super().__init__()
        self._schema = schema
        self.uses: dict[str, list[str]] = {}
        """The columns that each test pays for."""

    def action(self, term: Term) -> str:
        return unquote(term)

    def price_of(self, test: Literal) -> tuple[float, list[str]]:
        self.prices |= dict(test.keys)  # a table's keys are plain names, not Prolog atoms
        columns = [key for key, _ in test.keys if key in self._schema.places]
        # A test of a number is a conjunction with its cut, and the conjunction has the keys.
        for goal in test.goal.arguments if test.goal.frame[0] == "(" else [test.goal]:
            self.uses.setdefault(functor(goal) or "", columns)
        return 0.0, [key for key, _ in test.keys]

    def known(self, goal: Term) -> str | None:
        if relay := read_relay(goal, self._schema):
            column, said = self._schema.columns[relay.column], _said(relay, self._schema)
            read = f"case[{column.name!r}]"
            is_plain = list(said) == list(said.values())
            return f"{read if is_plain else f'{said!r}.get({read})'} == action"
        if (test := read_test(goal, self._schema)) is None:
            return None
        addends = []
        for place, category, points in test.addends:
            column = self._schema.columns[place]
            read = f"case[{column.name!r}]"
            if category is not None:
                read += f" == {column.spell(category)!r}"
            if not test.is_score:
                cut = f"day({column.spell(test.cut)!r})" if column.date else repr(test.cut)
                return read if category is not None else f"{read} > {cut}"
            addends.append(f"{points!r} * {read if category is None else f'({read})'}")
        return f"{' + '.join(addends)} > {test.cut!r}"


def _said(relay: Relay, schema: Schema) -> dict[str | float, str]:
    """Each value of a column that is an answer, as an export reads it, with that answer."""
    column = schema.columns[relay.column]
    return {
        column.spell(value) if column.categories else value: schema.answers[answer]
        for value, answer in relay.answers.items()
    }


def python(model: Model) -> str:
    assert model.origin.table
    writer = TableWriter(model.origin.table)
    choose = writer.source(model.policy).rstrip()
    meter = meter_source(choose)
    reader = files("csrl.domains.table").joinpath("cells.py").read_text("utf-8").split("\n\n", 1)[1]
    return _render(
        "table.py.jinja", model, writer=writer, choose=choose, meter=meter, reader=reader
    )


def prolog(model: Model) -> str:
    schema = model.origin.table
    assert schema
    if schema.of_examples:
        return _render("examples.pl.jinja", model, **examples.parts(model, schema))
    terms = protocol_terms(model)
    return _render(
        "table.pl.jinja",
        model,
        columns=schema.columns,  # all of them, since an edited rule may read any
        relays=[Relay.of(schema, place) for place in range(len(schema.columns))],
        terms=msgspec.json.encode(terms, enc_hook=term_to_text).decode(),
        own_tests=terms.tests,
        first_goal=first_goal,
        prices=examples.price_list,
        value_term=value_term,
        cells=cells,
    )


def _render(template: str, model: Model, **parts: object) -> str:
    schema = model.origin.table
    assert schema
    protocol = Protocol(model.policy, schema)
    parts.setdefault("columns", [schema.columns[place] for place in protocol.columns])
    return templates.get_template(template).render(
        heading=comment(words.heading(model)),
        model=model,
        schema=schema,
        protocol=protocol,
        rounding=ROUNDING,
        **parts,
    )
