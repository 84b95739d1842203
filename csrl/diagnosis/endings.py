"""How episodes end, and the loops that they are caught in."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from csrl.diagnosis.findings import SHOWN, Loop, Move
from csrl.worlds.protocol import CUT_OFF, WON, Simulator, State

LONGEST_SHOWN = 8
ADVICE = (
    "A policy has no memory, so it chooses alike each time it is back. Add a test that shows such "
    "a move to be useless, and train again, or put a rule that leads out ahead of this one."
)


class Trace(NamedTuple):
    """One episode, decision by decision."""

    outcome: list[float]
    states: list[State]
    choices: list[int]
    rewards: list[float]


def endings(
    simulator: Simulator, traces: Sequence[Trace]
) -> tuple[dict[str, float | None], list[Loop]]:
    kinds, cycles = Counter[str](), Counter[tuple[tuple[State, int], ...]]()
    has_success = simulator.facts.has_success
    for trace in traces:
        if trace.outcome[WON] or not trace.outcome[CUT_OFF]:
            kinds["won" if trace.outcome[WON] else "lost"] += 1
        elif cycle := _cycle(simulator, trace):
            kinds["loop"] += 1
            cycles[cycle] += 1
        else:
            kinds["cut_off"] += 1
    shares: dict[str, float | None] = {
        kind: kinds[kind] / len(traces) for kind in ("won", "lost", "cut_off", "loop")
    }
    if not has_success:
        shares |= {"won": None, "lost": None, "ended": shares["lost"]}
    ranked = sorted(cycles, key=lambda cycle: -cycles[cycle] / len(cycle))[:SHOWN]
    loops = []
    for cycle in ranked:
        moves = [move(simulator, *each) for each in cycle[:LONGEST_SHOWN]]
        loops.append(Loop(cycles[cycle] / len(traces), moves, ADVICE))
    return shares, loops


def move(simulator: Simulator, state: State, choice: int) -> Move:
    drawing, actions = simulator.describe(state)
    return Move(drawing.rstrip(), actions[choice])


def _cycle(simulator: Simulator, trace: Trace) -> tuple[tuple[State, int], ...]:
    """The last cycle of an episode that is caught in a loop, or else ().

    An episode is in a loop if its second half earns nothing and keeps to a few states. A
    continuing task also repeats its states, but it goes on earning.
    """
    half = len(trace.states) // 2
    states, choices = trace.states[half:], trace.choices[half:]
    if simulator.bias.detail:  # a sensor's memory grows even in a loop
        states = simulator.simplified(states, 0)
    if max(trace.rewards[half:]) > 0 or 3 * len(set(states)) > len(states):
        return ()
    last_seen: dict[State, int] = {}
    for time in reversed(range(len(states))):
        if (end := last_seen.setdefault(states[time], time)) > time:
            cycle = list(zip(states[time:end], choices[time:end], strict=True))
            first = cycle.index(min(cycle, key=repr))  # so that rotations of a loop are equal
            return (*cycle[first:], *cycle[:first])
    return ()
