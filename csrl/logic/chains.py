"""Chains of tests that are linked by their variables."""

from collections.abc import Iterator

from csrl.logic.bias import Bias, Candidate
from csrl.logic.literals import simple_literals, variables


def longer_chains(bias: Bias, chain: Candidate) -> Iterator[Candidate]:
    """The chain with one more test, which asks about something that the chain has found."""
    scope, found = bias.scope + chain.new, {variable for variable in chain.new if variable.type}
    asked = set(simple_literals(chain.literals))
    for mode in bias.modes if found else ():
        for offer in bias.instances(mode, scope, scope):
            for last in bias.linked(offer, scope):
                if found.intersection(variables(last.literals)) and last.test not in asked:
                    yield Candidate(chain.literals + last.literals, chain.new + last.new, mode)
