"""Options and output that several commands share."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import click
from msgspec import inspect, to_builtins

from csrl.common.arguments import LARGEST
from csrl.common.files import check_not_input, check_writable
from csrl.domains import library
from csrl.learners.options import LEARNERS

Command = TypeVar("Command", bound=Callable[..., Any])


class TakesProblems(click.Command):
    """Lets --problems take several files. click alone gives all but one to the arguments."""

    allow_extra_args = True

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        super().parse_args(ctx, args)
        arguments = [each for each in self.params if isinstance(each, click.Argument)]
        given = (ctx.params[str(each.name)] for each in arguments)
        words = [w for value in given for w in ([value] if isinstance(value, str) else value or ())]
        words, ctx.args = words + ctx.args, []
        if ctx.params["problems"] and len(words) > 1:
            from csrl.domains.pddl.domain import names_problems

            kept = [word for word in words if not names_problems(Path(word))] or words[:1]
            ctx.params["problems"] += tuple(word for word in words if word not in kept)
            words = kept
        for each in arguments:
            taken, words = (tuple(words), []) if each.nargs == -1 else (words[0], words[1:])
            ctx.params[str(each.name)] = taken
        if words:
            ctx.fail(f"Got unexpected extra argument ({' '.join(words)})")
        return []


class Number(click.ParamType):  # type: ignore[type-arg]
    """A number within bounds. Unlike click's ranges, it refuses nan and keeps out of --help."""

    name = "number"

    def __init__(self, kind: type, least: float, most: float, above: bool = False) -> None:
        self.kind, self.least, self.most, self.above = kind, least, most, above

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        try:
            number = self.kind(value)
        except ValueError:
            self.fail(f"{value} is not a {'whole ' * (self.kind is int)}number.", param, ctx)
        if not abs(number) < LARGEST:
            self.fail(f"{value} is not a finite number.", param, ctx)
        if number < self.least or (self.above and number == self.least):
            bound = "above" if self.above else "at least"
            self.fail(f"it must be {bound} {self.least:g}, not {value}.", param, ctx)
        if number > self.most:
            self.fail(f"it must be at most {self.most:,}, not {value}.", param, ctx)
        return number


AMOUNT = Number(float, 0, LARGEST)
SEED = Number(int, 0, 2**62)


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


# These options reach a command under the keyword names that Domain and open_model take.
domain_options = together(
    click.option(
        "--tests",
        multiple=True,
        metavar="FILE",
        help="More tests, in Prolog or Python. Repeatable.",
    ),
    click.option(
        "--set",
        "settings",
        multiple=True,
        metavar="NAME=VALUE",
        callback=_settings,
        help="A setting of the domain, or a keyword for gymnasium.make. Repeatable.",
    ),
    click.option(
        "--backend",
        type=click.Choice(["native", "prolog"]),
        help="Compiled twins of hot predicates (the default), or their Prolog definitions.",
    ),
    click.option(
        "--inference-limit",
        type=Number(int, 1, 10**17),
        metavar="N",
        help="Most inferences for one call of a user's predicate.  [default: 50000000]",
    ),
)
problems_option = click.option(
    "--problems", multiple=True, metavar="PATH...", help="For PDDL: problem files or folders."
)
limit_option = click.option(
    "--limit",
    type=Number(int, 1, 10**9),
    metavar="N",
    help="For PDDL: the most steps to try for one problem.  [default: 20000]",
)
model_options = together(
    click.option("--domain", metavar="FILE", help="The domain, if the model cannot name it."),
    problems_option,
    domain_options,
)
term_options = together(
    problems_option,
    click.option("--target", metavar="COLUMN", help="For a table: the column to predict."),
    click.option(
        "--prices",
        metavar="FILE",
        help="For a table or an environment: a CSV file of name,price,needs.",
    ),
    click.option(
        "--readings", metavar="A,B,...", help="For an environment: names for its numbers."
    ),
    click.option("--actions", metavar="A,B,...", help="For an environment: names for its actions."),
    click.option(
        "--levels",
        type=Number(int, 2, 1000),
        metavar="N",
        help="For an environment with a Box of actions: values for each number.  [default: 3]",
    ),
    click.option(
        "--remember",
        is_flag=True,
        default=None,
        help="For an environment: keep each priced reading, with its age.",
    ),
    click.option(
        "--episode-budget",
        type=AMOUNT,
        metavar="UNITS",
        help="Most units for the sensors or remembered readings of one episode.",
    ),
    click.option(
        "--penalty",
        metavar="N|COLUMN|FILE",
        help="For cases: the price of a wrong answer, or a CSV file of truth,answer,penalty.",
    ),
    click.option("--positive", metavar="CLASS", help="For cases: the class that is to be found."),
    click.option(
        "--sensitivity",
        type=Number(float, 0, 1, above=True),
        metavar="S",
        help="For cases: the share of that class which the protocol must find, such as 0.9.",
    ),
    click.option(
        "--group", metavar="COLUMN", help="For a table: validation keeps its groups together."
    ),
    click.option("--time", metavar="COLUMN", help="For a table: validation tests on later cases."),
    click.option("--weight", metavar="COLUMN", help="For a table: how much each case counts."),
)
seed_option = click.option("--seed", type=SEED, metavar="N", default=0, help="Random seed.")
jobs_option = click.option(
    "--jobs",
    type=Number(int, 1, 10**6),
    metavar="N",
    help="Processes to use.  [default: all cores]",
)
budget_option = click.option(
    "--budget", type=AMOUNT, metavar="UNITS", help="Most units for one decision of a rule list."
)
episode_option = click.option(
    "--with-episode",
    is_flag=True,
    help="Include a recorded episode even if the domain reads data files, whose rows it may show.",
)
verbose_option = click.option("--verbose", is_flag=True, help="Say where the time went.")
json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON object a line.")
output_option = click.option(
    "-o", "--output", metavar="FILE", type=Path, help="Write here, not to the terminal."
)
job_options = together(seed_option, jobs_option, json_option)


def cost_option(help: str) -> Callable[[Command], Command]:
    return click.option(
        "--cost",
        type=AMOUNT,
        metavar="C",
        help=f"The price of one unit. {help}",
    )


def learner_options(*learners: str) -> Callable[[Command], Command]:
    """An option for each field of these learners' options."""
    kinds: dict[str, dict[str, Any]] = {}
    helps: dict[str, list[str]] = {}
    for learner in learners:
        described = inspect.type_info(LEARNERS[learner])
        assert isinstance(described, inspect.StructType)
        for field in described.fields:
            info: Any = getattr(field.type, "types", [field.type])[0]
            kinds[field.name] = _option_kind(info.type)
            default = "" if field.default is None else f" Default {field.default:,}."
            whose = f"{learner}: " if len(learners) > 1 else ""
            helps.setdefault(field.name, []).append(
                whose + info.extra_json_schema["description"] + default
            )
    return together(
        *(
            click.option(f"--{name.replace('_', '-')}", help=" ".join(helps[name]), **kind)
            for name, kind in kinds.items()
        )
    )


def _option_kind(field: Any) -> dict[str, Any]:
    """The arguments of click.option for one of msgspec's types."""
    if isinstance(field, inspect.BoolType):
        return {"is_flag": True, "default": None}
    lowest = field.gt if field.ge is None else field.ge
    if isinstance(field, inspect.IntType):
        return {"type": Number(int, lowest, 10**15), "metavar": "N"}
    return {"type": Number(float, lowest, field.le, above=field.ge is None), "metavar": "N"}


def given(options: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in options.items() if value not in (None, ())}


def take_domain_options(options: dict[str, Any]) -> dict[str, Any]:
    """Remove the options of `model_options` and `term_options`, and return those given."""
    names = ["domain", "tests", "settings", "backend", "inference_limit"]
    names += ["target", "prices", "penalty", "readings", "actions", "levels", "problems"]
    names += ["positive", "sensitivity", "group", "time", "weight", "remember", "episode_budget"]
    return given({name: options.pop(name, None) for name in names})


def check_output(output: Path, *inputs: str | Path) -> None:
    """Refuse an output that cannot be written, or that is an input or a built-in file."""
    check_writable(output)
    # A name of a built-in stands for that, not for a file in the working folder.
    files = [
        Path(name)
        for name in inputs
        if not any(name in known for known in library.BUILT_IN.values())
    ]
    check_not_input(output, [*files, *library.PROLOG.rglob("*.pl")])


def to_json(fields: Any) -> str:
    return json.dumps(fields, default=to_builtins)


def print_json(fields: Any) -> None:
    click.echo(to_json(fields))


def print_result(fields: Any, text: str, as_json: bool) -> None:
    click.echo(to_json(fields) if as_json else text)
