"""Try a domain on random episodes: what breaks the contract, and what each test really costs."""

from collections import defaultdict
from collections.abc import Iterator
from difflib import SequenceMatcher

from msgspec import Struct

from csrl.common.errors import did_you_mean
from csrl.common.seeds import derive
from csrl.domains.prolog.simulator import PrologSimulator
from csrl.domains.report import Report, Trial, measurements, states_to_try
from csrl.logic.bias import Bias, Mode, Scope
from csrl.logic.literals import Literal
from csrl.logic.plan import query
from csrl.logic.terms import ACTION
from csrl.worlds.protocol import CUT_OFF, DECISIONS, WON


class Contract(Struct):
    """What a domain's files define."""

    discount: float
    horizon: int
    default_cost: float
    provides: list[str]
    """The optional predicates that the domain defines. `lacks` has the others."""
    lacks: list[str]
    defines: list[str]


def audit(own: PrologSimulator, bias: Bias, contract: Contract, episodes: int, seed: int) -> Report:
    # Tests of the counts and ages of readings are csrl's own, and would bury the user's.
    trials = [trial for trial in _trials(bias) if not trial[1].detail]
    ids = own.query_ids(query(bias.roots, above, offer.test) for offer, _, above in trials)
    reply = own.call("audit", derive(seed, "check"), episodes, states_to_try(trials), ids)
    costs = {
        bias.declared.modes[id_]: (1e6 * seconds / calls, inferences / calls)
        for id_, calls, seconds, inferences in reply["costs"]
    }
    rows = reply["episodes"]
    wins, decisions, cut_off = (sum(row[i] for row in rows) for i in (WON, DECISIONS, CUT_OFF))
    return Report(
        len(rows),
        decisions,
        cut_off,
        wins / len(rows) if own.facts.has_success and rows else None,
        len(bias.candidates(bias.scope)),
        measurements(trials, reply["answers"], costs),
        list(_notes(bias, contract)),
        reply["faults"],
    )


def _trials(bias: Bias) -> Iterator[Trial]:
    """Each test at the root. A mode that needs more variables comes after tests that bind them."""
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


def _notes(bias: Bias, facts: Contract) -> Iterator[str]:
    """Things that the contract allows, but that are usually mistakes."""
    declared = bias.declared
    if not bias.candidates(bias.scope):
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
            if name not in facts.provides and _is_misspelt(name, wanted):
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


def _is_misspelt(name: str, wanted: str) -> bool:
    same_arity = name.rpartition("/")[2] == wanted.rpartition("/")[2]
    return same_arity and name != wanted and SequenceMatcher(None, name, wanted).ratio() > 0.85
