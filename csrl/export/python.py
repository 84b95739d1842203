"""A policy as a Python module that needs only the standard library."""

from jinja2 import Environment, PackageLoader, StrictUndefined

from csrl.common.errors import CsrlError
from csrl.domains.table.running import Protocol
from csrl.domains.table.sheet import BLANKS
from csrl.domains.table.tests import read_test
from csrl.logic.literals import Literal
from csrl.logic.terms import Term
from csrl.logic.values import unquote
from csrl.policies import words
from csrl.policies.model import Model
from csrl.policies.program import EnvironmentWriter, Writer, meter_source
from csrl.policies.schema import Schema

templates = Environment(
    loader=PackageLoader("csrl.export"),
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    keep_trailing_newline=True,
)
templates.filters["repr"] = repr


class TableWriter(Writer):
    state = "case"

    def __init__(self, schema: Schema) -> None:
        super().__init__()
        self._schema = schema

    def action(self, term: Term) -> str:
        return unquote(term)

    def terms(self, test: Literal) -> tuple[float, list[str]]:
        self.prices |= dict(test.keys)  # which are names here, and not Prolog's text
        return 0.0, [key for key, _ in test.keys]

    def known(self, goal: Term) -> str | None:
        if (test := read_test(goal, self._schema)) is None:
            return None
        addends = []
        for place, category, points in test.addends:
            column = self._schema.columns[place]
            read = f"case[{column.name!r}]"
            if category is not None:
                read += f" == {column.spell(category)!r}"
            if not test.is_score:
                return read if category is not None else f"{read} > {test.cut!r}"
            addends.append(f"{points!r} * {read if category is None else f'({read})'}")
        return f"{' + '.join(addends)} > {test.cut!r}"


def render(model: Model) -> str:
    if model.origin.has_sensors:
        raise CsrlError("the policy needs the memory of its sensors. Use --format prolog.")
    policy, table, spaces = model.policy, model.origin.table, model.origin.spaces
    writer = TableWriter(table) if table else EnvironmentWriter(spaces) if spaces else Writer()
    choose = writer.source(policy)
    meter, _, shape = meter_source().partition("\n\n\ndef shape")
    return templates.get_template("module.py.jinja").render(
        heading=_comment(words.heading(model)),
        measured=words.measured(model),
        calls=[_comment(f"{name}({parameters})") for name, parameters in writer.calls.items()],
        names=list(writer.calls),
        prices=writer.prices,
        budget=policy.budget,
        choose=choose.rstrip(),
        meter=meter + (f"\n\n\ndef shape{shape.rstrip()}" if "shape(" in choose else ""),
        table=table,
        columns=[table.columns[i] for i in Protocol(policy, table).columns] if table else [],
        blanks=sorted(BLANKS),
        spaces=spaces,
    )


def _comment(text: str) -> str:
    """A user's text on one line, so that it stays a comment."""
    return " ".join("".join(each if each.isprintable() else " " for each in text).split())
