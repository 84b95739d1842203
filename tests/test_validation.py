"""The best list so far, and the checks that it must pass."""

from math import inf

import csrl
from csrl.common.progress import silent
from csrl.learners.direct.config import Config
from csrl.learners.direct.feature_store import Effort, FeatureStore
from csrl.learners.direct.features import single_tests
from csrl.learners.direct.validation import CandidateList, Validator
from csrl.worlds.pool import WorkerPool

LONG = """
horizon(40).
initial_state(on).
legal_action(on, Action) :- member(Action, [work, rest]).
transition(on, Action, on, Reward) :- ( Action == work -> Reward = 1 ; Reward = 0 ).
action(work).
action(rest).
"""


def test_a_list_that_a_few_long_episodes_ousted_gets_its_place_back(write):
    with csrl.Domain(write("long.pl", LONG)) as domain, domain.borrow() as own:
        store = FeatureStore(WorkerPool(own), single_tests(own.bias), Config(), Effort())
        work, rest = ((0,),), ((2,),)
        validator = Validator(store, CandidateList(work, store.policy(work)), silent)
        validator.challenge(rest, steps=40, needed=-inf)  # as if by luck
        assert validator.best.rules == rest
        validator.give_second_chances()
    assert validator.best.rules == work
