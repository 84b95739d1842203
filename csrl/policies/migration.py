"""Read a saved model, and bring it up to date. No other code knows what earlier releases saved.

A person may have edited the file too. What runs is each literal's goal, so its parts and its label
are made to agree with that.
"""

import json
import re
from collections.abc import Callable, Mapping, Sequence
from functools import partial

import msgspec
from msgspec import UNSET
from msgspec.structs import replace

from csrl.common.errors import CsrlError
from csrl.logic.labels import ORDERS, READING, label_of, reading_label
from csrl.logic.literals import (
    APART,
    COMPOUNDS,
    LEGAL,
    TRUE,
    Kind,
    Literal,
    simple_literals,
    term_from_text,
)
from csrl.logic.reader import read_term
from csrl.logic.terms import STATE, Term
from csrl.logic.values import functor
from csrl.policies.model import FORMAT_VERSION, Model
from csrl.policies.tree import Tree

RECORDED_IN_0_2 = 60
"""Release 0.2.0 stopped recording an episode after so many decisions, and did not say so."""
HEADING_IN_0_2 = r"^% Rule list for .*? \([a-z ]+, cost ([\d.e+-]+)(.*)\)\n% Load it after the"


def terms_in_heading(program: str) -> tuple[float | None, dict[str, str]]:
    """The cost and the settings of a Prolog export of 0.2.0, which gave them only in a comment."""
    if not (heading := re.search(HEADING_IN_0_2, program, re.MULTILINE)):
        return None, {}
    return float(heading[1]), dict(re.findall(r", (\w+)=([\w.-]+)(?=, |$)", heading[2]))


def read_model(text: str, name: str) -> Model:
    try:
        fields = msgspec.json.decode(text)
        if not isinstance(fields, dict) or "format_version" not in fields:
            raise CsrlError(f"{name} is not a csrl model: it has no format_version.")
        check_format(fields["format_version"], name)
        _migrate(model := msgspec.convert(fields, Model, dec_hook=term_from_text))
    except (msgspec.MsgspecError, RecursionError) as error:
        raise CsrlError(f"{name} is not a valid csrl model: {error}.") from None
    return model.with_own_figures()


def check_format(version: object, name: str) -> None:
    if version != FORMAT_VERSION:
        raise CsrlError(
            f"{name} has format version {json.dumps(version)}, and this csrl reads version "
            f"{FORMAT_VERSION}. Upgrade csrl."
        )


def _migrate(model: Model) -> None:
    origin, training = model.origin, model.training
    if origin.domain.name.lower().endswith(".pddl"):
        model.origin = replace(origin, has_problems=True)
    if (episode := training.episode) and episode.stop is UNSET:
        is_full = len(episode.decisions) == RECORDED_IN_0_2 and not episode.won
        episode.stop = "recording" if is_full else "end"
    if isinstance(tree := model.policy, Tree) and not tree.refused:  # 0.2.0 kept only the leaves'
        used = {test.label.text for test in tree.tests()}
        best = (refusals[0][1] for refusals in tree.by_test().values())
        tree.refused = [each for each in best if not each.family and each.test not in used]
    was_edited = _mend_literals(model)
    if training.fingerprint is UNSET:
        training.fingerprint = "edited" if was_edited else model.fingerprint()
        numeric = _numeric_tests(list(simple_literals(model.policy.literals())))
        model.policy = model.policy.map_literals(partial(_marked, numeric))


def _mend_literals(model: Model) -> bool:
    """True if some goal had been changed without its parts or its label."""
    if model.origin.table:  # a table's tests are worded afresh from their goals
        counted = [len(flow.paid) for flow in model.training.flows or ()]
        return counted != [len(rule.body) - 2 for rule in model.policy.as_rules()]
    titles, edited = model.origin.spaces.for_rules().titles if model.origin.spaces else {}, False

    def mended(literal: Literal) -> Literal:
        nonlocal edited
        rebuilt = _from_goal(literal.goal, partial(_simple, literal, titles))
        if rebuilt.parts and not literal.parts:  # before 0.3.0, no literal had parts
            return replace(literal, parts=rebuilt.parts)
        same = list(simple_literals([rebuilt])) == list(simple_literals([literal]))
        if same and _from_parts(literal).goal == rebuilt.goal:
            return literal
        edited = True
        return rebuilt

    model.policy = model.policy.map_literals(mended)
    return edited


def _from_parts(literal: Literal) -> Literal:
    compound = COMPOUNDS.get(literal.kind) if literal.parts else None
    return compound(list(map(_from_parts, literal.parts))) if compound else literal


def _from_goal(goal: Term, simple: Callable[[Term], Literal]) -> Literal:
    kind = Literal(goal, goal).kind
    if kind in (Kind.NEGATION, Kind.ONCE):
        inner = _from_goal(read_term(goal.arguments[0].text.strip()), simple)
        return COMPOUNDS[kind](inner.parts if inner.kind is Kind.CONJUNCTION else [inner])
    goals = goal.arguments[::2]
    if goals[1:] and goal.text == f"({APART.join(each.text for each in goals)})":
        return COMPOUNDS[Kind.CONJUNCTION]([_from_goal(each, simple) for each in goals])
    return simple(goal)


def _simple(saved: Literal, titles: Mapping[str, str], goal: Term) -> Literal:
    """With the prices of the saved literal that is most like it."""
    known = list(simple_literals([saved]))
    like = max(known, key=lambda each: (each.goal == goal, each.goal.frame == goal.frame))
    if Literal(goal, goal).kind in (Kind.COMPARISON, Kind.SUM) or goal == LEGAL.goal:
        return like if like.goal == goal else Literal(goal, goal)
    labels = [
        reading_label(goal, titles) or label_of(goal),
        label_of(goal),
        label_of(goal, [STATE]),
    ]
    fits = _squeezed(like.label) in map(_squeezed, labels)
    return replace(like, goal=goal, label=like.label if fits else labels[0])


def _squeezed(label: Term) -> str:
    return "".join(label.text.split())


def _numeric_tests(simple: Sequence[Literal]) -> set[object]:
    """Before 0.5.0, only a cut or the variable's name showed that a test gives a number."""
    found: set[object] = {(READING, 3)}
    if any(each.gives_number for each in simple):  # a later release, which marks them itself
        return found
    for before, test, after in zip([TRUE, *simple], simple, [*simple[1:], TRUE], strict=False):
        last = test.goal.arguments[-1:]
        is_cut = after.goal.variables == last and any(sign in after.goal.frame for sign in ORDERS)
        is_new = test.kind is Kind.TEST and last and last[0] not in before.goal.variables
        if is_new and (is_cut or last[0].text.startswith("Number")):
            found.add(_signature(test))
    return found


def _signature(test: Literal) -> object:
    return functor(test.goal), len(test.goal.arguments)


def _marked(numeric: set[object], literal: Literal) -> Literal:
    parts = tuple(_marked(numeric, part) for part in literal.parts)
    gives_number = literal.gives_number or _signature(literal) in numeric
    return replace(literal, parts=parts, gives_number=gives_number)
