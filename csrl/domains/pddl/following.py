"""Follow rules on a domain's problems. Where they stop, a planner may take over."""

from collections import Counter
from collections.abc import Callable, Sequence
from functools import cache, cached_property, partial
from itertools import takewhile
from math import fsum
from time import monotonic
from typing import Any

from csrl.domains.pddl.matching import Rewriter
from csrl.domains.pddl.ordering import Sizes
from csrl.domains.pddl.planner import NAME, Planned, Planner
from csrl.domains.pddl.plans import Plan
from csrl.domains.pddl.task import Problem
from csrl.domains.pddl.vocabulary import Vocabulary
from csrl.logic.bias import Bias
from csrl.logic.literals import LEGAL, TRUE, Body
from csrl.logic.plan import kept_apart
from csrl.policies.rules import Rule
from csrl.worlds.proposals import Trial


class Follower:
    def __init__(
        self,
        words: Vocabulary,
        problems: Sequence[Problem],
        bias: Bias,
        call: Callable[..., Any],
        planner: Planner | None,
    ) -> None:
        """`call` makes a request to Prolog."""
        self.words, self.problems, self.bias = words, problems, bias
        self.call, self.planner = call, planner

    @cached_property
    def _for_trials(self) -> Callable[[Body], list[str]]:
        """Trials share one order of each rule's tests: that for the largest problem."""
        return cache(partial(self._texts, self._rewriter(self.problems[-1])))

    def own_rules(self, rules: Sequence[Rule]) -> list[Rule]:
        """Those before the first that asks the planner on no condition."""

        def is_own(rule: Rule) -> bool:
            asked = [each for each in rule.body if each.goal not in (LEGAL.goal, TRUE.goal)]
            return not self.planner or [each.label.text for each in asked] != [NAME]

        return list(takewhile(is_own, rules))

    def trial(self, horizon: int, rules: Sequence[Rule], number: int) -> Trial:
        """With no search, and no planner unless a rule asks it. Failing costs more than a plan."""
        own, scale = self.own_rules(rules), self._cost_scale(self.problems[number])
        if len(own) < len(rules):
            plan = self.plan(number, own, None, horizon, None)
            won = plan.ending == "goal"
            return Trial(won, -plan.cost if won else -horizon * scale, plan.units, 0, set())
        given = [self._for_trials(each.body) for each in rules]
        reply = self.call("find_plan", number, given, None, horizon, True)
        steps, won = reply["steps"], reply["ending"] == "goal"
        paid = fsum(cost for *_, cost in steps) if won else (horizon + reply["lacking"]) * scale
        return Trial(won, -paid, reply["units"], len(steps), {rule - 1 for _, rule, _ in steps})

    def plan(
        self,
        number: int,
        rules: Sequence[Rule],
        budget: float | None,
        limit: int,
        seconds: float | None,
    ) -> Plan:
        """With a planner, the rules are followed only for as long as they need no search.

        It then gets so many seconds. With None, it is asked as in training.
        """
        problem, names = self.problems[number], {v: k for k, v in self.words.actions.items()}
        rules, rewriter = self.own_rules(rules), self._rewriter(problem)
        given = [self._texts(rewriter, each.body) for each in rules]
        planner = self.planner if budget is None or budget >= 1 else None
        before = planner.calls if planner else 0
        reply = self.call("find_plan", number, given, budget, limit, bool(planner))
        by_rules = planner.calls - before if planner else 0
        steps, ending, added, asked = reply["steps"], reply["ending"], list[Planned](), 0
        if planner and ending != "goal":
            (start, last), ending = reply["states"], "planner"
            end = monotonic() + (seconds or 0)
            for state in dict.fromkeys([last, start]):
                # The rules may have led into a dead end, so going on gets little of the time.
                left = seconds and (end - monotonic() if state == start else seconds / 10)
                asked += 1
                found = planner.plan(state, left) if left else planner.lesson(state)
                if found is not None:
                    steps, added, ending = steps * (state != start), found, "goal"
                    break
        tallies = Counter(map(tuple, reply["tallies"]))
        tallies += Counter(("rule", rule) for _, rule, _ in steps)
        tallies += Counter({("rule", len(rules) + 1): len(added)})
        tallies += Counter({(kind, NAME): asked for kind in ("test", "calls")})
        taken = [Planned([names[name], *own], cost) for (name, *own), _, cost in steps] + added
        return Plan(
            problem.path,
            ending,
            [f"({' '.join(each.words)})" for each in taken] if ending == "goal" else [],
            fsum([problem.initial_cost, *(each.cost for each in taken)]),
            reply["backtracks"],
            reply["skipped"],
            tallies["rule", 0],
            reply["units"] + asked,
            tallies,
            self._cost_scale(problem),
            by_rules + asked,
            len(added),
        )

    def _rewriter(self, problem: Problem) -> Rewriter:
        return Rewriter(self.words, Sizes(self.words, problem))

    def _texts(self, rewriter: Rewriter, body: Body) -> list[str]:
        return [each.goal.text for each in kept_apart(rewriter.rewrite(body), self.bias)]

    def _cost_scale(self, problem: Problem) -> float:
        return max(1.0, problem.initial_cost, *problem.cost_range(self.words.model.schemas))
