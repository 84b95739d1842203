"""The commands that measure: policies, domains and whole experiments."""

from pathlib import Path
from typing import Any

import click
from msgspec import to_builtins

import csrl
from csrl.cli import shared
from csrl.common.errors import CsrlError, log
from csrl.common.progress import progress_bar

episodes_option = click.option(
    "--episodes", type=shared.Number(int, 1, 10**8), metavar="N", default=1000, show_default=True
)


@click.command(cls=shared.TakesProblems)
@click.argument("names", metavar="MODEL...", nargs=-1, required=True)
@shared.cost_option("By default, each model's own. Differences are taken at the first's.")
@episodes_option
@shared.limit_option
@shared.budget_option
@shared.model_options
@shared.job_options
def evaluate(names: tuple[str, ...], budget: float | None, as_json: bool, **options: Any) -> None:
    """Measure each MODEL on the same fresh episodes, and compare it with the first.

    \b
    Example:
      csrl evaluate model.json --episodes 5000
      csrl evaluate connect4.json search2 --domain connect4 --cost 0.0001
    """
    from csrl.views.measurements import evaluations

    seen = []
    opened = _open_all(names, budget=budget, **shared.take_domain_options(options))
    for name, (model, domain) in zip(names, opened, strict=True):
        with domain, progress_bar(name) as progress:
            seen.append((name, csrl.evaluate(domain, model, progress=progress, **options)))
    if not as_json:
        click.echo(evaluations(seen))
        return
    for position, (name, each) in enumerate(seen):
        versus = {"versus": {"model": names[0], **each.versus(seen[0][1])}} if position else {}
        figures = {"model": name, "cost": each.cost, **each.figures()}
        shared.print_json({**figures, "usage": each.usage(), **each.details(), **versus})


def _open_all(names: tuple[str, ...], **options: Any) -> list[tuple["csrl.Model", "csrl.Domain"]]:
    """Open and check all the models before any runs. Their Prolog engines restart on use."""
    opened = []
    for name in names:
        try:
            opened.append(csrl.open_model(name, **options))
        except CsrlError as error:
            if opened and opened[0][0].origin.table and not options.get("domain"):
                hint = f"If {name} holds the cases to score, write --domain {name}."
                raise CsrlError(f"{error} {hint}") from None
            raise
        domain, first = opened[-1][1], opened[0][1]
        if len(names) > 1:
            domain.close()
        if domain.path != first.path:
            raise CsrlError(
                f"{name} and {names[0]} are for different domains. Evaluate each alone."
            )
        for setting, value in first.settings.items():
            if (own := domain.settings.get(setting, value)) != value:
                log.warning(
                    f"{name} has {setting}={own} and {names[0]} has {setting}={value}, so they "
                    "meet different episodes. Use --set to compare them alike."
                )
    return opened


@click.command(cls=shared.TakesProblems)
@click.argument("name", metavar="MODEL")
@shared.cost_option("By default, the model's own.")
@episodes_option
@shared.budget_option
@shared.model_options
@shared.job_options
def diagnose(name: str, budget: float | None, as_json: bool, **options: Any) -> None:
    """Say what is wrong with MODEL: how episodes end, its worst decisions, and what no test sees.

    \b
    Example:
      csrl diagnose model.json
      csrl diagnose taxi_rules --domain taxi --json
    """
    from csrl.views.diagnosis import render

    model, domain = csrl.open_model(name, budget=budget, **shared.take_domain_options(options))
    with domain, progress_bar("diagnosing") as progress:
        found = csrl.diagnose(domain, model, progress=progress, **options)
    shared.print_result({"model": name, **to_builtins(found)}, render(found), as_json)


@click.command(cls=shared.TakesProblems)
@click.argument("name", metavar="DOMAIN")
@click.option(
    "--episodes", type=shared.Number(int, 1, 10**5), metavar="N", default=200, show_default=True
)
@click.option("--candidates", is_flag=True, help="Only list the candidates that the bias offers.")
@shared.term_options
@shared.domain_options
@shared.seed_option
@shared.json_option
def check(
    name: str, episodes: int, candidates: bool, seed: int, as_json: bool, **options: Any
) -> None:
    """Try DOMAIN on random episodes: find faults, and measure what each test costs.

    \b
    Example:
      csrl check connect4 --tests threats
      csrl check my_domain.pl --candidates
    """
    from csrl.views.measurements import check_report

    with csrl.Domain(name, **shared.given(options)) as domain:
        if candidates:
            for test in (offer.test for offer in domain.bias.candidates(domain.bias.scope)):
                fields = {"test": test.label.text, "units": test.units}
                shared.print_result(fields, test.label.text, as_json)
            return
        report = domain.check(episodes, seed)
    shared.print_result(report, check_report(report), as_json)
    for fault in report.faults:
        click.echo(f"Error: {fault}", err=True)
    raise SystemExit(1 if report.faults else 0)


@click.command()
@click.argument("experiment")
@click.option("-o", "--output", metavar="FOLDER", type=Path, help="[default: results/EXPERIMENT]")
@shared.jobs_option
@click.option("--scheduler", metavar="ADDRESS", help="Send the runs to this Dask scheduler.")
@shared.domain_options
@click.option(
    "--seed", type=shared.Number(int, 0, 2**61), metavar="N", default=0, help="The first seed."
)
@shared.json_option
def run(experiment: str, output: Path | None, as_json: bool, **options: Any) -> None:
    """Run EXPERIMENT, a TOML file or a built-in name. Run it again to resume.

    Built in: paper, standard, gauntlet, sensors, remembered, lookahead_taxi, lookahead_nim and
    frontier.

    \b
    Example:
      csrl run paper
      csrl run my_sweep.toml -o results/mine --jobs 8
    """
    options["set"] = options.pop("settings")
    with progress_bar("running") as progress:
        results = csrl.run(experiment, output, progress=progress, **shared.given(options))
    if as_json:
        for row in results.rows:
            shared.print_json(row)
    elif results.rows:
        click.echo(results.table())
    click.echo(f"See {results.folder.path / 'report.html'}", err=True)
    if results.failures:
        missing = len(results.experiment.runs) - len(results.rows)
        raise CsrlError(f"{missing} of the runs failed. The same command tries them again.")
