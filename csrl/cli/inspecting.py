"""The commands that show what was learned."""

import sys
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click
import msgspec

import csrl
from csrl.cli import shared
from csrl.common.errors import CsrlError
from csrl.common.files import write_text
from csrl.domains import library
from csrl.views import formats

if TYPE_CHECKING:
    from csrl.policies.model import Model

SUFFIXES = {suffix: format for format, suffix in formats.FORMATS.items()}

states_argument = click.argument("states", metavar="[STATE]...", nargs=-1)


@click.command(cls=shared.TakesProblems)
@click.argument("name", metavar="MODEL")
@click.option(
    "--format",
    type=click.Choice(list(formats.FORMATS)),
    help="By default, text, or what the name after -o suggests.",
)
@click.option("--refused", is_flag=True, help="List the tests that were not taken, and why.")
@click.option("--id", "key", metavar="COLUMN", help="For SQL: a column to put before the answer.")
@shared.output_option
@shared.episode_option
@shared.model_options
@click.option("--json", "as_json", is_flag=True, help="Print the policy as one JSON object.")
def show(
    name: str,
    format: str | None,
    refused: bool,
    key: str | None,
    output: Path | None,
    with_episode: bool,
    as_json: bool,
    **options: Any,
) -> None:
    """Show MODEL. A JSON model needs neither its files nor SWI-Prolog.

    \b
    Example:
      csrl show model.json
      csrl show model.json --format html -o model.html
    """
    from csrl.logic.literals import term_to_text
    from csrl.views import text

    if (refused or as_json) and format not in (None, "text"):
        raise click.UsageError("--refused and --json cannot be combined with --format.")
    format = format or SUFFIXES.get(output.suffix.lower() if output else "", "text")
    model, files = _described(name, with_episode, shared.given(options))
    if output:
        inputs = [name, *filter(None, [options["domain"]]), *options["tests"]]
        shared.check_output(output, *inputs, *files)
        model.origin.check_not_named(output, [Path(each).parent for each in inputs])
    if as_json:
        shown = msgspec.json.encode(model.policy, enc_hook=term_to_text).decode() + "\n"
    elif refused:
        shown = text.refusals(model)
    else:
        shown = formats.show(model, format, with_episode=with_episode, id=key)
    if output:
        write_text(output, shown)
    else:
        click.echo(shown, nl=False)


def _described(
    name: str, with_episode: bool, options: dict[str, Any]
) -> tuple["Model", list[Path]]:
    """The model with all that the views need, and the files that were read to get it."""
    model: Model
    is_json = library.is_whole_model(name)
    if is_json and not (options["settings"] or "domain" in options):
        model = csrl.Model.load(name)
        if model.training.episode or model.origin.table or not with_episode:
            return model, []
    from csrl.learners.training import RECORDED_DECISIONS, describe

    model, domain = csrl.open_model(name, **options)
    with domain:
        training = model.training
        if not is_json:
            model = describe(domain, model.policy, model.cost, training, with_episode)
        elif with_episode and not (training.episode or model.origin.table):
            training.episode = domain.record(model.policy, training.seed, RECORDED_DECISIONS)
    return model, domain.files


@click.command(cls=shared.TakesProblems)
@click.argument("name", metavar="MODEL")
@states_argument
@shared.cost_option("By default, the model's own.")
@shared.budget_option
@shared.model_options
@shared.seed_option
@shared.json_option
def explain(
    name: str, states: tuple[str, ...], cost: float | None, seed: int, as_json: bool, **options: Any
) -> None:
    """Say what MODEL does in each STATE, why, and at what cost.

    With no STATE, read one a line from standard input.

    \b
    Example:
      csrl explain connect4.json 4455
      echo 4455 | csrl explain connect4.json --json
    """
    from csrl.views import text

    model, domain = csrl.open_model(name, **shared.given(options))

    def answer(state: str) -> str:
        decision = domain.explain(model.policy, state, seed)
        if as_json:
            return shared.to_json(decision)
        return text.explanation(model.policy, decision, model.cost if cost is None else cost) + "\n"

    with domain:
        _answer_each(states, answer, as_json)


@click.command(cls=shared.TakesProblems)
@click.argument("name", metavar="DOMAIN")
@states_argument
@shared.term_options
@shared.domain_options
@shared.seed_option
@shared.json_option
def query(name: str, states: tuple[str, ...], seed: int, as_json: bool, **options: Any) -> None:
    """List the tests that hold for each legal action in each STATE.

    With no STATE, read one a line from standard input.

    \b
    Example:
      csrl query connect4 445566
      csrl query blocks 'blocks([[a,b],[c]], on(a,c))' --json
    """

    def answer(state: str) -> str:
        actions = domain.query(state)
        if as_json:
            return shared.to_json({"actions": actions})
        lines = [f"  {action}: {', '.join(tests) or '-'}" for action, tests in actions.items()]
        return "\n".join([state, *(lines or ["  no legal action"])])

    with csrl.Domain(name, **shared.given(options)) as domain:
        _answer_each(states, answer, as_json)


def _answer_each(states: tuple[str, ...], answer: Callable[[str], str], as_json: bool) -> None:
    """Print an answer for each state. A bad state is reported, and the rest still answered."""
    failed = False
    for line in states or sys.stdin:
        try:
            click.echo(answer(line.removeprefix("\ufeff").strip()))
        except CsrlError as error:
            failed = True
            click.echo(f"Error: {error}", err=True)
            if as_json:
                shared.print_json({"error": str(error)})
    raise SystemExit(1 if failed else 0)


@click.command(cls=shared.TakesProblems)
@click.argument("name", metavar="MODEL")
@shared.budget_option
@shared.model_options
@click.option("--seed", type=shared.SEED, metavar="N", help="[default: a new game each time]")
def play(name: str, seed: int | None, **options: Any) -> None:
    """Play against MODEL, or in a domain for one, step through an episode.

    \b
    Example:
      csrl play connect4.json
      csrl play connect4.json --set seat=second    # you move first
    """
    import secrets

    from csrl.cli.playing import play_with

    model, domain = csrl.open_model(name, **shared.given(options))
    with domain:
        play_with(model, domain, secrets.randbits(48) if seed is None else seed)
