"""A PDDL domain with its problems and a user's tests."""

import os
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from msgspec.structs import replace

from csrl.common.arguments import check_path, check_type, check_whole
from csrl.common.errors import CsrlError, did_you_mean, log, needs_extra
from csrl.common.files import digest
from csrl.common.job import Job
from csrl.common.statistics import Floats
from csrl.domains import library
from csrl.domains.pddl import vocabulary as forms
from csrl.domains.pddl.evaluation import evaluate_plans
from csrl.domains.pddl.ordering import Sizes
from csrl.domains.pddl.plans import LIMIT, Plan
from csrl.domains.pddl.regression import regressed
from csrl.domains.pddl.translation import translate
from csrl.domains.pddl.vocabulary import Test, Vocabulary
from csrl.domains.pddl.wording import as_body, typed_names
from csrl.domains.prolog.domain import PrologDomain
from csrl.domains.report import Report
from csrl.evaluation.episodes import Evaluation
from csrl.logic.bias import Mode
from csrl.logic.literals import Body, Literal, variables
from csrl.logic.values import functor
from csrl.policies.model import Measured, Model, Policy, policy_of
from csrl.policies.origin import Origin, Source
from csrl.policies.rules import Rule, RuleList
from csrl.worlds.proposals import Proposals

with needs_extra("pddl", "a PDDL domain"):
    from csrl.domains.pddl import parsing, planner, source
    from csrl.domains.pddl.following import Follower

HOST = library.PROLOG / "hosts/strips.pl"
CLOSING_HORIZONS = 10
"""When training ends, the search on each training problem may try this many horizons of steps."""
MOST_SLIPS = 10


class PddlDomain(PrologDomain):
    terms = ("problems",)
    takes_limit = True
    why_no_decision = "every problem is solved at its start, or has no applicable action."
    diagnosis_notes = (
        "These episodes use no search, and choose at random where the rules tie or give no action, "
        "so some may be won by chance. csrl plan also avoids loops, and backtracks.",
    )

    def _load(self, name: Any) -> None:
        self.path = library.locate("domain", name)
        settings = {key: text for key, text in self._given.items() if key not in self.terms}
        self.words = Vocabulary(parsing.read_domain(Path(name)))
        given = self._terms.get("problems", self._given.get("problems", ()))
        read = [parsing.read_problem(path, self.words.model) for path in _problem_files(given)]
        self._slips = [slip for _, slips in read for slip in slips]
        self.problems = sorted((each for each, _ in read), key=lambda problem: problem.size)
        """The problems, smallest first."""
        largest = Sizes(self.words, self.problems[-1] if read else None)
        self._programs = (translate(self.words, self.problems, largest),)
        has_planner = library.BUILT_IN["tests"]["planner"] in self.test_paths
        self._planner = (
            planner.Planner(self.words, self.problems, self.call) if has_planner else None
        )
        self._start(HOST, list(settings.items()), list(self._stored.items()))
        self.facts = self.facts._replace(grows=True)
        self.bias.modes = [mode for mode in self.bias.modes if self._is_informative(mode)]

    def _answer(self, name: str, *arguments: Any) -> Any:
        if name == "$plan" and self._planner:
            return self._planner.advice(arguments[0], self._seconds)
        return super()._answer(name, *arguments)

    def _counts_own_calls(self, teacher: Mode) -> bool:
        return teacher.name == planner.NAME or super()._counts_own_calls(teacher)

    @property
    def _seconds(self) -> float:
        return float(self.settings["planner_seconds"]) if self._planner else 0.0

    def _call_python(self, name: str, state: Any, *action: Any) -> Any:
        """A test in Python gets the facts and the goals as sets of tuples."""
        _, number, _, _, facts = state
        problem, words = self.problems[number], self.words
        fixed = (atom for atom in problem.facts if atom.name not in words.model.fluents)
        seen = {
            "facts": {each if isinstance(each, tuple) else (each,) for each in facts}
            | {(words.name(atom.name), *atom.arguments) for atom in fixed},
            "goals": {
                (words.name(atom.name), *atom.arguments) for atom in problem.goals if atom.holds
            },
        }
        return self.functions.call(name, seen, *action)

    def _is_informative(self, mode: Mode) -> bool:
        """Whether a test gives any information in these problems, and so is offered to learners.

        The other tests stay declared, so that a policy that uses them still runs.
        """
        goals = {(atom.name, atom.holds) for each in self.problems for atom in each.goals}
        own = {test.name: test for test in self.words.tests.values()}
        match own.get(functor(mode.goal) or ""):
            case Test(forms.GOAL | forms.LACKS | forms.UNWANTED as form, about):
                return (about, form != forms.UNWANTED) in goals
            case Test(forms.REACHES | forms.NEARER as form, about):
                graphs = [problem.successors(about) for problem in self.problems]
                steps = [(after, graph) for graph in graphs for after in graph.values()]
                if form == forms.NEARER and all(len(after) == 1 for after, _ in steps):
                    return False  # there is no choice of way
                further = (
                    graph.get(each, after) - after for after, graph in steps for each in after
                )
                return about in self.words.model.fluents or any(further)
            case Test(forms.WAY | forms.NEARER_BY):
                return False  # they are for the rules from regression
            case Test(forms.TYPE, about, _, (sort,)):
                return about.replace("-", "_") not in (sort, "object")
        if functor(mode.goal) in ("settled", "unsettled"):
            firsts = (t for name, _ in goals for t in self.words.model.predicates[name][:1])
            return mode.places[0].type in map(self.words.sort, firsts)
        return True

    @property
    def files(self) -> list[Path]:
        return [*super().files, self.path, *(each.path.resolve() for each in self.problems)]

    @property
    def origin(self) -> Origin:
        domain = Source(self.path.name, False, {self.path.name: digest(self.path)})
        return replace(super().origin, domain=domain, has_problems=True)

    def vet(self) -> None:
        if not self.problems:
            raise CsrlError(
                f"give problems for {self.path.name} with --problems: files or folders."
            )
        if set(self.tests) - set(library.BUILT_IN["tests"].values()):
            # the translation itself is pure, and random play on large problems is slow
            super().vet()

    def check(self, episodes: int = 200, seed: int = 0) -> Report:
        if not self.problems:
            self.vet()
        report = super().check(episodes, seed)
        report.faults = self._slips[:MOST_SLIPS] + report.faults
        return report

    def proposals(self, seed: int) -> Proposals:
        drafts = regressed(self.words, self.problems, seed)
        return Proposals(
            [Rule(as_body(self.words, self.bias, each)) for each in drafts],
            [[atom.name for atom in (each.action, *each.atoms, *each.given)] for each in drafts],
            len(self.problems),
            partial(self._follower().trial, self.facts.horizon),
            planner.NAME if self._planner else None,
        )

    def note_gains(self, policy: RuleList, job: Job, steps: float) -> None:
        follower, horizon = self._follower(), self.facts.horizon

        def returns(rules: Sequence[Rule]) -> Floats:
            trials = (follower.trial(horizon, rules, n) for n in range(len(self.problems)))
            return np.array([each.net_return(job.cost) for each in trials])

        whole = returns(own := follower.own_rules(policy.rules))
        for rule in own:
            gains = whole - returns([each for each in own if each is not rule])
            rule.gain, rule.margin = float(gains.mean()), 0.0

    def worded(self, policy: Policy) -> Policy:
        def renamed(literals: Sequence[Literal]) -> Body:
            names = typed_names(self.words, literals)
            return tuple(each.substitute(names) for each in literals)

        if isinstance(policy, RuleList):
            return replace(policy, rules=[replace(r, body=renamed(r.body)) for r in policy.rules])
        # A tree's branches may give one name to unlike things, so only its roots' names change.
        others = {*variables(policy.tests())} - {*variables(policy.roots)}
        taken = [Literal(each, each) for each in others]
        names = typed_names(self.words, [*policy.roots, *taken])
        return policy.map_literals(lambda each: each.substitute(names))

    def _follower(self) -> "Follower":
        return Follower(self.words, self.problems, self.bias, self.call, self._planner)

    def evaluate(self, policy: Policy, job: Job, episodes: int, limit: int | None) -> Evaluation:
        """Plan for each problem once."""
        self.vet()
        plans = []
        for plan in self.plans(policy, limit or LIMIT):
            plans.append(plan)
            job.progress(len(plans) / len(self.problems), plan.problem.name)
        return evaluate_plans(plans, job.cost)

    def closing_figure(self, policy: Policy, job: Job, steps: float) -> tuple[Evaluation, Measured]:
        plans = self._plans(policy, CLOSING_HORIZONS * self.facts.horizon, None)
        seen = evaluate_plans(list(plans), job.cost)
        return seen, seen.measured()

    def plans(self, policy: Policy | Model, limit: int = LIMIT) -> Iterator[Plan]:
        """Search for a plan by following the policy, in each problem from the smallest up."""
        for slip in self._slips[:1]:
            log.warning(f"{slip} csrl check lists such slips.")
        return self._plans(policy_of(policy), check_whole("limit", limit, 1), self._seconds)

    def _plans(self, policy: Policy, limit: int, seconds: float | None) -> Iterator[Plan]:
        self.use(policy)
        follower, rules = self._follower(), policy.as_rules()
        for number in range(len(self.problems)):
            yield follower.plan(number, rules, policy.budget, limit, seconds)


def names_problems(path: Path) -> bool:
    """Whether the path is a folder, or a PDDL file that is not a domain."""
    is_pddl = path.suffix.lower() == ".pddl"
    return path.is_dir() or (is_pddl and not (path.is_file() and source.is_domain(path)))


def _problem_files(given: Any) -> list[Path]:
    """A folder stands for its .pddl files, other than the domain's."""
    names: Any = [given] if isinstance(given, str | os.PathLike) else given
    found: list[Path] = []
    for name in check_type("problems", names, Iterable, "a list of files or folders"):
        if (path := Path(check_path("a problem", name))).is_dir():
            files = sorted(each for each in path.glob("[!.]*") if each.suffix.lower() == ".pddl")
            if not (files := [each for each in files if not source.is_domain(each)]):
                raise CsrlError(f"the folder {path} has no problem in a .pddl file.")
            found += files
        elif path.exists():
            found.append(path)
        else:
            beside = map(str, path.parent.glob("*"))
            raise CsrlError(f"there is no file or folder {path}." + did_you_mean(str(path), beside))
    return list({path.resolve(): path for path in found}.values())
