"""What teachers give: lists at five prices beside always and never asking, and steps saved."""

import re
import tempfile
from dataclasses import replace
from pathlib import Path
from typing import Any

import click

import csrl
from csrl.common.files import write_text
from csrl.common.statistics import margin
from csrl.domains.library import EXPERIMENTS
from csrl.evaluation.episodes import Evaluation
from csrl.logic.literals import LEGAL
from csrl.policies.rules import Rule, RuleList
from csrl.views.figures import Point, chart
from csrl.views.tables import table

TEACHING, GAUNTLET = EXPERIMENTS / "teaching", EXPERIMENTS / "gauntlet"
PROBLEMS: dict[str, tuple[list[Any], list[float], int]] = {
    "lander": (["gym:LunarLander-v3", TEACHING / "lander.py"], [0, 0.03, 0.1, 0.3, 10], 300),
    "taxi": (["taxi", TEACHING / "taxi.pl", {"middle_row": False}], [0, 0.05, 0.2, 1, 100], 3000),
    "nim": (["nim", TEACHING / "nim.pl"], [0, 0.03, 0.1, 0.2, 10], 10_000),
    "dispatch": (["gym:dispatch:Dispatch-v0", "dispatch_solver.py"], [0, 0.2, 0.4, 0.8, 20], 5000),
}
"""The arguments of the domain, the prices from nothing to prohibitive, and the test episodes."""
BELOW_REFERENCE = {
    "assay": 2,
    "jobs": 0,
    "repair": 0.2,
    "quotes": 0.6,
    "secretary": 0.5,
    "pig": 0.12,
    "boxworld": 0.02,
}
"""How far each floor of the gauntlet is below the reference list."""
AS_TEACHER = """
teacher(expert(+state, -action), []).
expert(S, A) :- policy(S, A), ( A = sense(_) ; legal_action(S, A) ).
"""
AT_RANDOM = """
teacher(dice(+state, -action), []).
dice(S, A) :- findall(Each, legal_action(S, Each), Legal), random_member(A, Legal).
"""
STEPS = [4000, 20_000, 100_000, 500_000, 2_400_000]

seed_option = click.option("--seed", default=0)


@click.group(help=__doc__)
def main() -> None:
    pass


@main.command()
@click.argument("name", type=click.Choice(list(PROBLEMS)))
@click.option("-o", "--output", type=Path, help="An SVG file for the chart.")
@seed_option
def prices(name: str, output: Path | None, seed: int) -> None:
    """Never asking is the list that is learned at the last price. Run dispatch in examples/."""
    given, costs, episodes = PROBLEMS[name]
    rows, series = [], {each: list[Point]() for each in ("learned", "always ask", "never ask")}
    with csrl.Domain(*given) as domain:
        models = [csrl.train(domain, cost=cost, seed=seed, jobs=1) for cost in costs]
        seen = [csrl.evaluate(domain, each, episodes=episodes) for each in models]
        (teacher,) = domain.bias.teachers
        models[0].policy = RuleList([Rule((LEGAL, teacher.test))])
        always = csrl.evaluate(domain, models[0], episodes=episodes)
    for cost, own, model in zip(costs, seen, models, strict=True):
        rivals = [replace(each, cost=cost) for each in (own, always, seen[-1])]
        for points, each in zip(series.values(), rivals, strict=True):
            points.append(Point(cost, each.net_return, margin(each.net_returns)))
        leads = own.net_returns - max(rivals[1:], key=lambda each: each.net_return).net_returns
        figures = [f"{each.net_return:.4g}" for each in rivals]
        calls = f"{sum((model.training.teacher_calls or {}).values()):,}"
        lead, asked = f"{leads.mean():+.3g} ± {margin(leads):.2g}", own.units_per_decision
        rows.append([f"{cost:g}", *figures, lead, f"{asked:.0%}", calls])
    click.echo(table(["price", *series, "over the better", "asked", "calls in training"], rows))
    if output:
        shown = {each: points[:-1] for each, points in series.items()}
        write_text(output, chart(shown, "price of asking the solver", "net return"))


@main.command()
@click.argument("names", nargs=-1, type=click.Choice(list(BELOW_REFERENCE)))
@seed_option
def steps(names: tuple[str, ...], seed: int) -> None:
    """The fewest --steps that reach each floor, with its reference as a teacher and without."""
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        for name in names or BELOW_REFERENCE:
            source, rules = GAUNTLET / f"{name}.pl", GAUNTLET / f"{name}_rules.pl"
            # A teacher sees the domain's own legal_action/2, which has no sense(...).
            text = re.sub(r"legal_action\(S, sense\(\S+\)\), ", "", rules.read_text())
            teacher = Path(folder, "reference.pl")
            teacher.write_text(AS_TEACHER + text)
            reference, domain = csrl.open_model(rules, source)
            with domain, csrl.Domain(source, [teacher]) as taught:
                floor = measure(domain, reference).net_return - BELOW_REFERENCE[name]
                rows.append([name, *(fewest(each, floor, seed) for each in (taught, domain))])
            click.echo(" ".join(rows[-1]), err=True)
    click.echo(table(["problem", "with the teacher", "without"], rows))


@main.command()
@click.argument("names", nargs=-1, type=click.Choice(list(BELOW_REFERENCE)))
@seed_option
def random(names: tuple[str, ...], seed: int) -> None:
    """What a teacher that acts at random adds to the net return."""
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        (teacher := Path(folder, "dice.pl")).write_text(AT_RANDOM)
        for name in names or BELOW_REFERENCE:
            source, returns = GAUNTLET / f"{name}.pl", []
            for tests in ([teacher], []):
                with csrl.Domain(source, tests) as domain:
                    model = csrl.train(domain, seed=seed, jobs=1)
                    returns.append(measure(domain, model).net_returns)
            gains = returns[0] - returns[1]
            rows.append([name, f"{gains.mean():+.3g} ± {margin(gains):.2g}"])
    click.echo(table(["problem", "gain"], rows))


def fewest(domain: csrl.Domain, floor: float, seed: int) -> str:
    for most in STEPS:
        if measure(domain, csrl.train(domain, steps=most, seed=seed, jobs=1)).net_return >= floor:
            return f"{most:,}"
    return "not reached"


def measure(domain: csrl.Domain, model: csrl.Model) -> Evaluation:
    return csrl.evaluate(domain, model, episodes=2000)


if __name__ == "__main__":
    main()
