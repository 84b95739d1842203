"""The features that rules are built from: single tests, and chains linked by new variables."""

from collections.abc import Iterable, Iterator
from itertools import islice

from csrl.logic.bias import MAX_CANDIDATES, Bias, Candidate, Scope
from csrl.logic.cuts import readings
from csrl.logic.literals import variables
from csrl.logic.plan import needed_roots
from csrl.logic.terms import ACTION


def single_tests(bias: Bias) -> list[Candidate]:
    """The tests at the root, where an output may also be a variable of the action or a root."""
    offers = sorted(bias.candidates(bias.scope), key=lambda offer: offer.mode is not None)
    linked = (each for offer in offers for each in bias.linked(offer, bias.scope))
    features = list(islice(distinct(bias, linked), MAX_CANDIDATES))
    # If all actions have one shape, it is no test. It is still needed to cut the action's numbers.
    shapes = [Candidate(shape.literals) for shape in bias.shapes]
    return features or (shapes if any(readings(bias, [])) else [])


def paths(bias: Bias) -> Iterator[Candidate]:
    """Chains that lead from the action to one other object, and on from there, shortest first.

    They are few enough to try them all. Only a test on two parts of the action gets a third link.
    """
    level = []
    for feature in single_tests(bias):
        parts = set(variables(feature.literals)).intersection(bias.scope)
        if len(feature.new) == 1 and parts - {ACTION}:
            shape = needed_roots(bias.roots, feature.literals)[-1]
            level.append(
                (feature, tuple(v for v in bias.scope if v in shape.goal.variables), len(parts))
            )
    while level:
        longer = []
        for chain, own, links in level:
            for step in _steps(bias, chain, own):
                path = Candidate(chain.literals + step.literals, chain.new + step.new, step.mode)
                yield path
                longer += [(path, own, links - 1)] * (links > 1 and len(step.new) == 1)
        level = longer


def _steps(bias: Bias, chain: Candidate, own: Scope) -> Iterator[Candidate]:
    """Each test that relates the chain's last object to at most one other."""
    last, usable = chain.new[-1], (*own, chain.new[-1])
    for mode in (mode for mode in bias.modes if len(mode.places) <= 2):
        for offer in bias.instances(mode, usable, bias.scope + chain.new):
            for step in bias.linked(offer, usable):
                if last in variables(step.literals) and step.test not in chain.literals:
                    yield step


def distinct(bias: Bias, features: Iterable[Candidate]) -> Iterator[Candidate]:
    """The features without repeats, and without any that needs the action to have two shapes."""
    seen = set()
    for feature in features:
        shapes = sum(root.shape is not None for root in needed_roots(bias.roots, feature.literals))
        if shapes <= 1 and feature.literals not in seen:
            seen.add(feature.literals)
            yield feature
