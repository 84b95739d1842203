"""The conversation of `csrl play`."""

import sys

import click
import msgspec

from csrl.domain import Domain
from csrl.policies.explanation import Explanation
from csrl.policies.model import Model
from csrl.views import text, words


def play_with(model: Model, domain: Domain, seed: int) -> None:
    if {"duel_start/2", "duel_turn/4"} <= set(domain.facts.provides):
        _duel(model, domain, seed)
    else:
        _step_through(model, domain, seed)


def _duel(model: Model, domain: Domain, seed: int) -> None:
    domain.use(model.policy)
    position = domain.call("duel_open", seed)
    agent_moves, units = position["agent_starts"], 0.0
    while position["actions"]:
        if agent_moves:
            position = domain.call("duel_agent", position["state"])
            decision = msgspec.convert(position["explanation"], Explanation)
            units += decision.units
            click.echo(f"csrl plays {decision.action}. {text.bill(decision, model.cost)}")
        else:
            click.echo(f"\n{position['drawing']}")
            if (move := _ask_move(position["actions"])) is None:
                return
            position = domain.call("duel_person", position["state"], move)
        agent_moves = not agent_moves
    result = "A draw." if not position.get("won") else "You win." if agent_moves else "csrl wins."
    click.echo(f"\n{position['drawing']}\n{result} csrl paid {words.count(units, 'unit')} in all.")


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
    result = {True: "A success.", False: "Not a success.", None: "The end."}[episode.won]
    click.echo(f"\n{episode.ending}\n{result} csrl paid {words.count(units, 'unit')} in all.")


def _ask(prompt: str, at_end_of_input: str | None = None) -> str | None:
    """None if the person has left."""
    click.echo(prompt, nl=False, err=True)
    line = sys.stdin.readline()
    if not (line and sys.stdin.isatty()):
        click.echo(err=True)
    if not line:
        return at_end_of_input
    return None if line.strip() in ("q", "quit") else line.strip()
