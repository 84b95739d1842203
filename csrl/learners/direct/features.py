"""The features that rules are built from: single tests, and chains linked by new variables."""

from collections.abc import Iterable, Iterator
from itertools import islice

from csrl.logic.bias import MAX_CANDIDATES, Bias, Candidate
from csrl.logic.cuts import readings
from csrl.logic.literals import variables
from csrl.logic.plan import needed_roots


def single_tests(bias: Bias) -> list[Candidate]:
    """The tests at the root, where an output may also be a variable of the action or a root."""
    offers = sorted(bias.candidates(bias.scope), key=lambda offer: offer.mode is not None)
    linked = (each for offer in offers for each in bias.linked(offer, bias.scope))
    features = list(islice(distinct(bias, linked), MAX_CANDIDATES))
    # The one shape of all actions tells nothing, but its numbers can be cut.
    shapes = [Candidate(shape.literals) for shape in bias.shapes]
    return features or (shapes if any(readings(bias, [])) else [])


def longer_chains(bias: Bias, chain: Candidate) -> Iterator[Candidate]:
    """The chain with one more test, which asks about something that the chain has found."""
    scope, found = bias.scope + chain.new, {variable for variable in chain.new if variable.type}
    for mode in bias.modes if found else ():
        for offer in bias.instances(mode, scope, scope):
            for last in bias.linked(offer, scope):
                if found.intersection(variables(last.literals)) and last.test not in chain.literals:
                    yield Candidate(chain.literals + last.literals, chain.new + last.new, mode)


def distinct(bias: Bias, features: Iterable[Candidate]) -> Iterator[Candidate]:
    """Each once, and none that needs the action to have two shapes."""
    seen = set()
    for feature in features:
        shapes = sum(root.shape is not None for root in needed_roots(bias.roots, feature.literals))
        if shapes <= 1 and feature.literals not in seen:
            seen.add(feature.literals)
            yield feature
