"""Options and output that several commands share."""

import json
import math
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

import click
from msgspec import inspect

from csrl.options import LARGEST, LEARNERS
from csrl.progress import Progress

Command = TypeVar("Command", bound=Callable[..., Any])
QUIET_SECONDS = 10


class Amount(click.FloatRange):
    """A finite number in a range. FloatRange alone lets nan through."""

    name = "number"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        number = super().convert(value, param, ctx)
        if math.isnan(number) or number >= LARGEST:
            self.fail(f"{value} is not a finite number.", param, ctx)
        return number


def _settings(ctx: click.Context, param: click.Parameter, pairs: tuple[str, ...]) -> dict[str, str]:
    for pair in pairs:
        if not all(pair.partition("=")):
            raise click.BadParameter(f"write NAME=VALUE, not {pair}.")
    return {name.strip(): value for name, _, value in (pair.partition("=") for pair in pairs)}


def together(*decorators: Callable[[Any], Any]) -> Callable[[Command], Command]:
    def decorate(command: Command) -> Command:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return decorate


# These arrive under the names that Domain and open_model take.
domain_options = together(
    click.option("--tests", multiple=True, metavar="FILE", help="More tests. Repeatable."),
    click.option(
        "--set",
        "settings",
        multiple=True,
        metavar="NAME=VALUE",
        callback=_settings,
        help="A setting of the domain, as a Prolog term. Repeatable.",
    ),
    click.option(
        "--backend",
        type=click.Choice(["native", "prolog"]),
        help="Compiled twins of hot predicates (the default), or their Prolog definitions.",
    ),
    click.option(
        "--inference-limit",
        type=click.IntRange(1, 10**17),
        metavar="N",
        help="Most inferences for one call of a user's predicate.  [default: 50000000]",
    ),
)
model_options = together(
    click.option("--domain", metavar="FILE", help="The domain, if the model cannot name it."),
    domain_options,
)
seed_option = click.option(
    "--seed", type=click.IntRange(0, 2**62), metavar="N", default=0, help="Random seed."
)
jobs_option = click.option(
    "--jobs", type=click.IntRange(1), metavar="N", help="Processes to use.  [default: all cores]"
)
budget_option = click.option(
    "--budget", type=Amount(0), metavar="UNITS", help="Most units for one decision of a rule list."
)
json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON object a line.")


def cost_option(help: str, required: bool = False) -> Callable[[Command], Command]:
    return click.option(
        "--cost",
        type=Amount(0),
        metavar="C",
        required=required,
        help=f"The price of one unit. {help}",
    )


def learner_options(*learners: str) -> Callable[[Command], Command]:
    """An option for each field of these learners' options."""
    types: dict[str, click.ParamType[Any]] = {}
    helps: dict[str, list[str]] = {}
    for learner in learners:
        described = inspect.type_info(LEARNERS[learner])
        assert isinstance(described, inspect.StructType)
        for field in described.fields:
            info: Any = getattr(field.type, "types", [field.type])[0]
            number, lowest = info.type, info.type.gt if info.type.ge is None else info.type.ge
            if isinstance(number, inspect.IntType):
                types[field.name] = click.IntRange(lowest, 10**15)
            else:
                highest = number.le if number.le < LARGEST else None
                types[field.name] = Amount(lowest, highest, min_open=number.ge is None)
            default = "" if field.default is None else f" Default {field.default:,}."
            whose = f"{learner}: " if len(learners) > 1 else ""
            helps.setdefault(field.name, []).append(
                whose + info.extra_json_schema["description"] + default
            )
    return together(
        *(
            click.option(
                f"--{name.replace('_', '-')}", type=type_, metavar="N", help=" ".join(helps[name])
            )
            for name, type_ in types.items()
        )
    )


def given(options: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in options.items() if value is not None}


def take_domain_options(options: dict[str, Any]) -> dict[str, Any]:
    """Remove what `model_options` adds, and give it back."""
    names = ("domain", "tests", "settings", "backend", "inference_limit")
    return given({name: options.pop(name, None) for name in names})


def print_json(fields: Any) -> None:
    click.echo(json.dumps(fields))


@contextmanager
def progress_bar(title: str) -> Iterator[Progress]:
    """A bar on a terminal. In a log, a line now and then."""
    if not sys.stderr.isatty():
        last = time.monotonic()

        def report(fraction: float, status: str) -> None:
            nonlocal last
            if time.monotonic() - last > QUIET_SECONDS:
                last = time.monotonic()
                click.echo(f"{title}: {fraction:.0%} {status}", err=True)

        yield report
        return
    from rich import progress
    from rich.console import Console

    columns = (
        progress.TextColumn(title, markup=False),
        progress.BarColumn(),
        progress.TaskProgressColumn(),
        progress.TimeElapsedColumn(),
        progress.TextColumn("{task.description}", markup=False),
    )
    with progress.Progress(*columns, console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task("", total=1)
        yield lambda fraction, status: bar.update(task, completed=fraction, description=status)
