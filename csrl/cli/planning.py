"""The command that solves a PDDL problem."""

from pathlib import Path
from typing import Any

import click

import csrl
from csrl.cli import shared
from csrl.common.errors import CsrlError
from csrl.common.files import write_text


@click.command()
@click.argument("name", metavar="MODEL")
@click.argument("problem", metavar="PROBLEM.pddl", type=click.Path(dir_okay=False))
@click.option("--domain", metavar="FILE", required=True, help="The domain's .pddl file.")
@shared.output_option
@shared.limit_option
@shared.budget_option
@shared.domain_options
@shared.json_option
def plan(
    name: str, problem: str, output: Path | None, limit: int | None, as_json: bool, **options: Any
) -> None:
    """Follow MODEL to the goal of PROBLEM, and write one action a line.

    It never enters a state twice, and backs out of dead ends. It says so where the rules alone
    would not get there. If it finds no plan, it says why and exits with status 1.

    \b
    Example:
      csrl plan rules.json problem.pddl --domain domain.pddl
    """
    from csrl.domains.pddl.domain import PddlDomain
    from csrl.domains.pddl.plans import verdict
    from csrl.policies.words import count

    model, domain = csrl.open_model(name, problems=problem, **shared.given(options))
    assert isinstance(domain, PddlDomain)  # no other kind takes problems
    with domain:
        if output:
            shared.check_output(output, name, *domain.files)
        (found,) = domain.plans(model, **shared.given({"limit": limit}))
    search = f"{count(found.skipped, 'skipped choice')}, {count(found.backtracks, 'backtrack')}"
    unruled = f"{count(found.unruled, 'step')} that no rule chose"
    if found.ending == "exhausted":
        raise CsrlError(f"{problem} has no plan: every state that can be reached was tried.")
    if found.ending == "planner":
        raise CsrlError(
            f"the rules do not solve {problem}, and the planner found no plan. There may be none. "
            "Give it longer with --set planner_seconds=N."
        )
    if not found.solved:
        raise CsrlError(
            f"no plan was found within the limit on steps, after {search} and {unruled}. "
            "Run csrl diagnose on a small problem of this kind, and train on that too. "
            "Or raise --limit, or add --tests planner."
        )
    text = "".join(f"{action}\n" for action in found.actions)
    if output:
        write_text(output, text)
    if as_json:
        shared.print_json({**found.figures(), "plan": found.actions})
    elif not output:
        click.echo(text, nl=False)
    steps = f"{count(len(found.actions), 'step')} at a cost of {found.cost:,.10g}"
    bill = f" The tests cost {count(found.units, 'unit')}." if found.units else ""
    if found.planner_calls:
        asked = count(found.planner_calls, "call")
        bill = f" The planner gave {count(found.planner_steps, 'step')} in {asked}.{bill}"
    click.echo(f"{steps}, with {search} and {unruled}.{bill}", err=True)
    if sentence := verdict([found]):
        click.echo(sentence, err=True)
