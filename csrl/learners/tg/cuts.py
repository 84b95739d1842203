"""Cuts on numbers for TG. They are chosen once, from the states of random play."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from csrl.common.seeds import derive
from csrl.logic.bias import Bias, Candidate
from csrl.logic.cuts import NumberQuery, choose_cuts, reading_query, readings, with_cut
from csrl.logic.terms import Variable
from csrl.policies.rules import RuleList
from csrl.worlds.protocol import DECISIONS, Simulator

CUTS, MOST_CUTS = 15, 240
"""The most cuts for one number, and for all numbers together. Each gets at least three."""
STATES = 1000

Cuts = dict[object, list[float]]


def choose(simulator: Simulator, seed: int) -> tuple[Cuts, float]:
    """Choose the cuts of each numeric test. Also gives the units paid to sample the numbers."""
    bias, cuts, units = simulator.bias, Cuts(), 0.0
    if not (found := list(readings(bias, bias.candidates(bias.scope)))):
        return cuts, units
    length = simulator.play(RuleList([]), derive(seed, "length"), 5).outcomes[:, DECISIONS].mean()
    episodes = max(int(STATES / max(length, 1)), 30)
    rate = STATES / (episodes * max(length, 1))
    visits = simulator.sample(RuleList([]), derive(seed, "cuts"), episodes, rate)[1]
    states = [visit.state for visit in visits]
    count = min(max(MOST_CUTS // len(found), 3), CUTS)
    for reading in found:
        lists, paid = simulator.numbers(states, reading_query(bias, reading), reading[1])
        values = [number for numbers in lists for number in numbers]
        cuts[_key(reading)], units = choose_cuts(values, count), units + paid
    return cuts, units


def with_cuts(bias: Bias, candidates: Sequence[Candidate], cuts: Cuts) -> Iterator[Candidate]:
    """A candidate for each cut. Its variable loses its type, so no later test can use it."""
    for reading in readings(bias, candidates):
        for cut in cuts.get(_key(reading), ()):
            offer = with_cut(reading, ">", cut)
            yield replace(
                offer, new=tuple(Variable(v.text) if v == reading[1] else v for v in offer.new)
            )


def _key(reading: NumberQuery) -> object:
    """A key for a numeric output that is the same at every node of the tree."""
    candidate, variable = reading
    return (candidate.mode, candidate.new.index(variable)) if candidate.mode else variable
