"""A planner as a teacher. Its plans are kept and followed, so it is not called at each step."""

from collections.abc import Callable, Sequence
from functools import partial
from math import inf
from time import monotonic
from typing import Any, NamedTuple

from fast_downward.translate.pddl_parser.parsing_functions import lispify

from csrl.common.consulting import calls_left, calls_made, consult
from csrl.domains.pddl import downward
from csrl.domains.pddl.task import Problem
from csrl.domains.pddl.vocabulary import Vocabulary
from csrl.logic.reader import read_term
from csrl.logic.values import constant, constant_text

NAME = "planner"
LESSONS, LESSON_SECONDS = 100, 2
"""Its calls for labels in one training, unless the user sets them, and the time for each."""


class Planned(NamedTuple):
    words: list[str]
    """The action and its objects, as PDDL names them."""
    cost: float


class Planner:
    def __init__(
        self, words: Vocabulary, problems: Sequence[Problem], call: Callable[..., Any]
    ) -> None:
        """`call` makes a request to Prolog."""
        downward.driver()
        self.words, self.problems, self.call, self.calls = words, problems, call, 0
        self._kept: dict[str, str] = {}
        """The next step of some plan, by the hash of a state."""
        self._lessons: dict[str, list[Planned] | None] = {}
        self._too_large = len(problems)
        """The smallest problem in which a lesson has run out of time."""

    def advice(self, state: str, seconds: float) -> list[str]:
        """The next step, if there is a plan."""
        if (key := read_term(state).arguments[1].text) not in self._kept:
            if (made := calls_made(NAME)) is None:
                self.plan(state, seconds)
            elif made < LESSONS or calls_left() < inf:
                self.lesson(state)
        return [self._kept[key]] if key in self._kept else []

    def lesson(self, state: str) -> list[Planned] | None:
        """A plan for training, which has little time and asks nothing twice."""
        number = int(read_term(state).arguments[0].text)
        if state not in self._lessons and number < self._too_large:
            start, plan = monotonic(), partial(self.plan, state, LESSON_SECONDS)
            self._lessons[state] = consult(NAME, 1.0, state.encode(), plan)
            if monotonic() - start >= LESSON_SECONDS and self._lessons[state] is None:
                self._too_large = number
        return self._lessons.get(state)

    def plan(self, state: str, seconds: float) -> list[Planned] | None:
        self.calls += 1
        steps = downward.solve(lispify(self.words.model.for_planner), self._problem(state), seconds)
        if steps is None:
            return None
        names = self.words.actions
        terms = [(names[name], *objects) if objects else names[name] for name, *objects in steps]
        actions = list(map(constant_text, terms))
        # The planner sees no costs, so its plan may have a step whose cost is not defined.
        if (followed := self.call("follow_plan", state, actions)) is None:
            return None
        for action, (key, _) in zip(actions, followed, strict=True):
            self._kept[str(key)] = action
        return [Planned(words, cost) for words, (_, cost) in zip(steps, followed, strict=True)]

    def _problem(self, state: str) -> str:
        """The problem of a state, which starts from that state."""
        _, number, _, _, facts = constant(read_term(state))
        problem, model = self.problems[number], self.words.model
        predicates = {self.words.name(each): each for each in model.fluents}
        now = ([each] if isinstance(each, str) else each for each in facts)
        initial = [[predicates[name], *objects] for name, *objects in now]
        initial += [[a.name, *a.arguments] for a in problem.facts if a.name not in model.fluents]
        own = {name: min(types) for name, types in problem.objects.items()}
        objects = [w for name in own if name not in model.constants for w in (name, "-", own[name])]
        sections = [[":objects", *objects], [":init", *initial], [":goal", problem.goal_text]]
        return str(lispify(["define", ["problem", "now"], [":domain", model.name], *sections]))
