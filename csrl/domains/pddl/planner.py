"""A planner as a teacher. Its plans are kept and followed, so it is not called at each step."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from fast_downward.translate.pddl_parser.parsing_functions import lispify

from csrl.common.consulting import consult
from csrl.domains.pddl import downward
from csrl.domains.pddl.task import Problem
from csrl.domains.pddl.vocabulary import Vocabulary
from csrl.logic.reader import read_term
from csrl.logic.values import constant, constant_text

NAME = "planner"
STEPS_A_CALL = 1500
"""The steps that take about as long as a call on a small problem."""


class Planned(NamedTuple):
    words: list[str]
    """The action and its objects, as PDDL names them."""
    cost: float


class Planner:
    def __init__(self, words: Vocabulary, problems: Sequence[Problem]) -> None:
        downward.driver()
        self.words, self.problems, self.calls = words, problems, 0
        self._kept: dict[int, str] = {}
        """The next step of some plan, by the hash of a state."""

    def advice(self, state: str, seconds: float, call: Callable[..., Any]) -> list[str]:
        """The next step, if there is a plan. `call` makes a request to Prolog."""
        if (key := int(read_term(state).arguments[1].text)) not in self._kept:
            consult(NAME, 1.0, state.encode(), lambda: self.plan(state, seconds, call))
        return [self._kept[key]] if key in self._kept else []

    def plan(self, state: str, seconds: float, call: Callable[..., Any]) -> list[Planned] | None:
        self.calls += 1
        steps = downward.solve(lispify(self.words.model.for_planner), self._problem(state), seconds)
        if steps is None:
            return None
        names = self.words.actions
        terms = [(names[name], *objects) if objects else names[name] for name, *objects in steps]
        actions = list(map(constant_text, terms))
        # The planner sees no costs, so its plan may have a step whose cost is not defined.
        if (followed := call("follow_plan", state, actions)) is None:
            return None
        for action, (key, _) in zip(actions, followed, strict=True):
            self._kept[key] = action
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
