"""The interactive loop of `csrl play`."""

import sys

import click

from csrl.domains.domain import Domain
from csrl.domains.duel import Duel
from csrl.policies import words
from csrl.policies.model import Model
from csrl.views import text


def play_with(model: Model, domain: Domain, seed: int) -> None:
    if game := domain.duel(model.policy, seed):
        with game as duel:
            _duel(model, duel)
    else:
        _step_through(model, domain, seed)


def _duel(model: Model, duel: Duel) -> None:
    units = 0.0
    while duel.actions:
        if duel.agent_moves:
            decision = duel.agent_choice()
            duel.move(decision.action)
            units += decision.units
            click.echo(f"csrl plays {decision.action}. {text.bill(decision, model.cost)}")
        else:
            click.echo(f"\n{duel.drawing}")
            if (move := _ask_move(duel.actions)) is None:
                return
            duel.move(move)
    result = "A draw." if not duel.won else "You win." if duel.agent_moves else "csrl wins."
    click.echo(f"\n{duel.drawing}\n{result} csrl paid {words.count(units, 'unit')} in all.")


def _ask_move(legal: list[str]) -> str | None:
    while (answer := _ask(f"Your move ({' '.join(legal)}, or q to quit): ")) is not None:
        if answer in legal:
            break
        click.echo(f"{answer!r} is not a legal move.")
    return answer


def _step_through(model: Model, domain: Domain, seed: int) -> None:
    episode = domain.record(model.policy, seed)
    for number, decision in enumerate(episode.decisions, 1):
        click.echo(f"\nDecision {number}\n{text.explanation(model.policy, decision, model.cost)}")
        click.echo(f"Reward: {words.number(decision.reward)}")
        if _ask("Enter to go on, or q to quit: ", at_end_of_input="") is None:
            return
    units = sum(decision.units for decision in episode.decisions)
    result = words.ending(episode)
    click.echo(f"\n{episode.ending}\n{result} csrl paid {words.count(units, 'unit')} in all.")


def _ask(prompt: str, at_end_of_input: str | None = None) -> str | None:
    """Prompt for a line. None if the person quits."""
    click.echo(prompt, nl=False, err=True)
    line = sys.stdin.readline()
    if not (line and sys.stdin.isatty()):
        click.echo(err=True)
    if not line:
        return at_end_of_input
    return None if line.strip() in ("q", "quit") else line.strip()
