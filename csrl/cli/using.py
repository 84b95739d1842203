"""The commands that put a table's protocol to use."""

import sys
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

import csrl
from csrl.cli import shared
from csrl.common.errors import CsrlError
from csrl.common.files import write_text

if TYPE_CHECKING:
    from csrl.domains.table.domain import TableDomain
    from csrl.domains.table.running import Advice, Protocol
    from csrl.policies.model import Model

tests_option = click.option(
    "--tests", multiple=True, metavar="FILE", help="The tests that MODEL was trained with."
)


@click.command()
@click.argument("name", metavar="MODEL")
@click.argument("file", metavar="CASES", type=Path)
@click.option("--id", "key", metavar="COLUMN", help="Copy this column to the front of the output.")
@shared.output_option
@shared.budget_option
@tests_option
def predict(name: str, file: Path, key: str | None, output: Path | None, **options: Any) -> None:
    """Write as CSV the answer for each case, the columns read, their price, and those found blank.

    CASES is a table, or for a model of examples a Prolog file.

    \b
    Example:
      csrl predict protocol.json new_patients.csv --id patient -o answers.csv
    """
    from csrl.domains.table.sheet import write_sheet

    suffix = output.suffix.lower() if output else ""
    if suffix in (".xlsx", ".parquet"):
        raise click.BadParameter("predict writes a .csv or a .tsv file.", param_hint="-o")
    model, domain, protocol = _open(name, options)
    with domain:
        if output:
            shared.check_output(output, name, file, *domain.files)
            model.origin.check_not_named(output, [Path(name).parent])
        predictions = domain.predict(protocol, file, key)
    text = write_sheet(predictions.rows(), "\t" if suffix == ".tsv" else ",")
    if output:
        shared.check_output(output, *predictions.files)
        write_text(output, text)
    else:
        click.echo(text, nl=False, color=True)  # or click would strip what looks like a colour


@click.command()
@click.argument("name", metavar="MODEL")
@click.argument("pairs", metavar="[NAME=VALUE]...", nargs=-1)
@shared.budget_option
@tests_option
@shared.json_option
def ask(name: str, pairs: tuple[str, ...], as_json: bool, **options: Any) -> None:
    """Given the results so far, say which test to order next, or the answer.

    NAME= says that a result cannot be had. On a terminal, it goes on asking.

    \b
    Example:
      csrl ask protocol.json
      csrl ask protocol.json age=61 chest_pain=none --json
    """
    from csrl.domains.table.domain import named_values

    _, domain, protocol = _open(name, options)
    with domain:
        case, known = domain.typed_case(named_values(pairs))
        advice, _ = protocol.advise(case, known)
        while advice.next is not None and sys.stdin.isatty() and not as_json:
            click.echo(_say(advice, domain))
            place = domain.schema.places[advice.next]
            case.values[0, place] = _prompt(domain, place)
            case, known = replace(case), [*known, place]  # the copy drops the cached `filled`
            advice, _ = protocol.advise(case, known)
    shared.print_result(advice, _say(advice, domain), as_json)


def _prompt(domain: "TableDomain", place: int) -> float:
    """Prompt until the value is valid, so that a typo is never taken for a blank."""
    from csrl.domains.table.cells import is_blank, match

    column = domain.schema.columns[place]
    choices = ", ".join(column.categories or ["a date" if column.date else "a number"])
    while True:
        text = click.prompt(f"{column.title} ({choices}, or ? if there is none)").strip()
        if column.categories and not (is_blank(text) or match(text, column.categories)):
            click.echo(f"{text!r} is not one of those.", err=True)
            continue
        try:
            return float(domain.typed_case({column.name: text})[0].values[0, place])
        except CsrlError as error:
            click.echo(f"Error: {error}", err=True)


def _say(advice: "Advice", domain: "TableDomain") -> str:
    from csrl.domains.table.cells import fold
    from csrl.views.protocol import money

    if advice.next is not None:
        column = domain.schema.columns[domain.schema.places[advice.next]]
        label = f" ({column.label})" if fold(column.title) != fold(column.name) else ""
        return f"Next test: {column.name}{label}, for {money(advice.price)}."
    blank = f" Blank: {', '.join(advice.missing)}." if advice.missing else ""
    read = f"Read {', '.join(advice.tests)}, for {money(advice.spent)}."
    return f"Answer: {advice.answer}\n{read if advice.tests else 'No test is needed.'}{blank}"


def _open(name: str, options: dict[str, Any]) -> tuple["Model", "TableDomain", "Protocol"]:
    from csrl.domains.table.domain import TableDomain

    if not csrl.Model.load(name).origin.table:
        raise CsrlError(
            f"{name} was not trained on a table or on examples. Use csrl explain for its choices."
        )
    model, domain = csrl.open_model(name, **shared.given(options))
    assert isinstance(domain, TableDomain)
    return model, domain, domain.protocol(model.policy)
