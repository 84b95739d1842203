"""Run a user's Python tests of an environment, hiding the readings that they do not pay for."""

from collections.abc import Iterator, Sequence
from functools import cached_property, partial
from itertools import islice
from typing import Any

from csrl.common.errors import CsrlError
from csrl.domains.functions import Functions, Mark, fault, mark_of, same_answer
from csrl.domains.gym.observations import hider, shaped_like
from csrl.logic.reader import read_term
from csrl.logic.values import constant
from csrl.policies.meter import as_listed
from csrl.policies.spaces import Reading, Spaces

REPEATED = 20
"""How many calls are repeated, to check that a test is deterministic."""


class PaidFunctions:
    """Each test sees placeholder values for the priced readings that are not in its `uses`."""

    def __init__(self, functions: Functions, spaces: Spaces, samples: Sequence[Any]) -> None:
        self.functions, self.spaces, self.samples = functions, spaces, samples
        self._copy = hider(samples[0], ())
        self._unpaid = {mark.name: list(self._unpaid_by(mark)) for mark in functions.marks}
        self.by_name = {
            mark.name: partial(self._call, mark, self._hider(self._unpaid[mark.name]))
            for mark in functions.marks
        }
        for mark in functions.marks:
            functions.survey(mark, (self._true_answer(mark, *each) for each in self._trials(mark)))

    @cached_property
    def _actions(self) -> dict[Any, Any]:
        """The environment's action for each value that Prolog sends."""
        return {constant(read_term(t)): action for action, t in self.spaces.action_terms.items()}

    def from_prolog(self, name: str, observation: Any, *action: Any) -> Any:
        actions = map(self._actions.__getitem__, action)
        answer = self.by_name[name](shaped_like(self.samples[0], observation), *actions)
        if not mark_of(self.functions.by_name[name]).teaches:
            return answer
        advised = as_listed(answer, self.spaces.actions, bool(self.spaces.grid))
        return next((own for own, each in self._actions.items() if each == advised), repr(answer))

    def vet(self) -> None:
        for mark in self.functions.marks:
            trials = list(self._trials(mark))
            if mark.teaches:  # its calls may cost money, and it may choose at random
                for each in trials[:REPEATED] if self._unpaid[mark.name] else ():
                    self._check_paid(mark, self.by_name[mark.name](*each), *each)
                continue
            first = [(each, self._true_answer(mark, *each)) for each in trials[:REPEATED]]
            for (observation, *action), answer in reversed(first):
                if not same_answer(answer, self._true_answer(mark, observation, *action)):
                    raise fault(
                        mark, "changes its answer when asked again", observation, (*action,)
                    )
            for each in trials if self._unpaid[mark.name] else ():
                self._check_paid(mark, self.by_name[mark.name](*each), *each)

    def sample_answers(self) -> list[Any]:
        marks = self.functions.marks
        return [
            self._true_answer(m, *each) for m in marks for each in islice(self._trials(m), REPEATED)
        ]

    def _call(self, mark: Mark, hide: Any, observation: Any, *action: Any) -> Any:
        if mark.teaches:
            return self.functions.call(mark.name, hide(observation))
        try:
            answer = self.functions.call(mark.name, hide(observation), *action)
        except CsrlError:
            if self._unpaid[mark.name]:  # a placeholder may have caused the error
                self._check_paid(mark, CsrlError, observation, *action)
            raise
        if self._unpaid[mark.name] and not mark.cost:  # a test with a cost must not run twice
            self._check_paid(mark, answer, observation, *action)
        return answer

    def _check_paid(self, mark: Mark, answer: Any, observation: Any, *action: Any) -> None:
        """Refuse a test whose answer changes when the unpaid readings are hidden."""
        true, unpaid = self._true_answer(mark, observation, *action), self._unpaid[mark.name]

        def matters(reading: Reading) -> bool:
            try:
                blind = self._hider([reading])(observation)
                return not same_answer(true, self.functions.call(mark.name, blind, *action))
            except CsrlError:
                return True

        if not same_answer(true, answer):
            name = next(filter(matters, unpaid), unpaid[0]).name
            raise CsrlError(
                f"{mark.location}: {mark.title} depends on the priced reading {name}. "
                f"Give it uses={[*mark.uses, name]}."
            )

    def _true_answer(self, mark: Mark, observation: Any, *action: Any) -> Any:
        return self.functions.call(mark.name, self._copy(observation), *action)

    def _trials(self, mark: Mark) -> Iterator[tuple[Any, ...]]:
        actions = self.spaces.actions
        for number, observation in enumerate(self.samples):
            yield (observation, actions[number % len(actions)])[: 1 + mark.takes_action]

    def _unpaid_by(self, mark: Mark) -> Iterator[Reading]:
        if mark.teaches and not mark.is_priced:  # no policy asks it, so it may see everything
            return iter(())
        paid = {each for key in mark.uses for each in self.spaces.paid_with.get(key, ())}
        return (
            each for each in self.spaces.readings if not paid.issuperset(self.spaces.keys(each))
        )

    def _hider(self, readings: Sequence[Reading]) -> Any:
        return hider(self.samples[0], {reading.path for reading in readings})
