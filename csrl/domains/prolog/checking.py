"""Try a domain on random episodes: what breaks the contract, and what each test really costs."""

from collections import defaultdict
from collections.abc import Iterator
from difflib import SequenceMatcher
from typing import TYPE_CHECKING

from csrl.common.errors import CsrlError, did_you_mean
from csrl.common.seeds import derive
from csrl.domains.report import Measurement, Report
from csrl.logic.bias import Bias, Candidate, Mode, Scope
from csrl.logic.literals import Literal
from csrl.logic.plan import query
from csrl.logic.terms import ACTION

if TYPE_CHECKING:
    from csrl.domains.prolog.domain import PrologDomain

MOST_STATES = 400
MOST_QUESTIONS = 100_000
"""States times tests, so that a large bias is checked on fewer states."""


def check(domain: "PrologDomain", episodes: int = 200, seed: int = 0) -> Report:
    refusals = []
    try:
        domain.vet()
    except CsrlError as error:
        refusals.append(str(error))
    bias = domain.bias
    trials = list(_trials(bias))
    states = max(min(MOST_STATES, MOST_QUESTIONS // max(len(trials), 1)), 10)
    with domain.engine() as own:
        ids = own.query_ids(query(bias.roots, above, offer.test) for offer, _, above in trials)
        reply = own.call("audit", derive(seed, "check"), episodes, states, ids)
    costs = {
        bias.declared.modes[id_]: (1e6 * seconds / calls, inferences / calls)
        for id_, calls, seconds, inferences in reply["costs"]
    }
    first_with: dict[str, str] = {}
    tests = []
    for (candidate, mode, above), answers in zip(trials, reply["answers"], strict=True):
        label = ", ".join(test.label.text for test in (*above, candidate.test))
        holds = answers.count("1") / len(answers) if answers else None
        if holds is None:
            note = ""
        elif holds in (0, 1):
            note = "always holds" if holds else "never holds"
        else:
            twin = first_with.setdefault(answers, label)
            note = "" if twin == label else f"same as {twin}"
        measured = costs.get(mode, (None, None))
        tests.append(
            Measurement(label, mode.location, candidate.test.units, holds, *measured, note)
        )
    wins, decisions, cut_off = (sum(row[i] for row in reply["episodes"]) for i in (0, 4, 5))
    played = len(reply["episodes"])
    if played and not decisions:
        refusals.append(domain.no_decision_fault)
    return Report(
        played,
        decisions,
        cut_off,
        wins / played if domain.facts.has_success and played else None,
        len(bias.candidates(bias.scope)),
        tests,
        list(_notes(domain)),
        reply["faults"] or refusals,
    )


def _trials(bias: Bias) -> Iterator[tuple[Candidate, Mode, tuple[Literal, ...]]]:
    """Each test at the root. A mode that needs more variables is tried below what supplies them."""
    tried: set[Mode] = set()
    contexts: list[tuple[Scope, tuple[Literal, ...]]] = [(bias.scope, ())]
    reached = {frozenset(variable.type for variable in bias.scope)}
    for scope, above in contexts:
        offered = [(c, c.mode) for c in bias.candidates(scope) if c.mode]
        yield from ((candidate, mode, above) for candidate, mode in offered if mode not in tried)
        tried |= {mode for _, mode in offered}
        for candidate, _ in offered if len(tried) < len(bias.modes) else []:
            types = frozenset(variable.type for variable in scope + candidate.new)
            if types not in reached:
                reached.add(types)
                contexts.append((scope + candidate.new, (*above, candidate.test)))


def _notes(domain: "PrologDomain") -> Iterator[str]:
    """Things that the contract allows, but that are usually mistakes."""
    facts, declared = domain.contract, domain.bias.declared
    if not domain.bias.candidates(domain.bias.scope):
        yield "no test is declared, so a policy can only act at random."
    elif not declared.shapes and not any(ACTION in mode.goal.variables for mode in declared.modes):
        found = any(slot.type == "action" for mode in declared.modes for slot in mode.places)
        able = "only --learner direct" if found else "no policy"
        yield f"no test takes +action and there is no action/1, so {able} can tell actions apart."
    for name in facts.defines:
        if name.startswith("test/") and name not in ("test/1", "test/2"):
            yield f"{name} means nothing to csrl. Options go in one list: test(Mode, [cost(1)])."
    for wanted in [*facts.lacks, "test/1", "test/2", "action/1", "root/1"]:
        for name in facts.defines:
            if name not in facts.provides and _one_slip(name, wanted):
                yield f"{name} is defined, and means nothing to csrl. Did you mean {wanted}?"
    locations = defaultdict[str, list[str]](list)
    for mode in declared.modes:
        for slot in mode.places:
            locations[slot.type].append(mode.location)
    for shape in declared.shapes:
        for type_ in shape.types:
            locations[type_].append(shape.location)
    for type_, (location, *others) in locations.items():
        if type_ and not others and (hint := did_you_mean(type_, locations)):
            yield f"{location}: the type {type_} is used nowhere else.{hint}"


def _one_slip(name: str, wanted: str) -> bool:
    same_arity = name.rpartition("/")[2] == wanted.rpartition("/")[2]
    return same_arity and name != wanted and SequenceMatcher(None, name, wanted).ratio() > 0.85
