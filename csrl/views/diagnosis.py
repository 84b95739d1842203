"""A diagnosis as plain text."""

from collections.abc import Callable, Iterator, Sequence
from itertools import groupby
from textwrap import fill, indent
from typing import TypeVar

from csrl.diagnosis.findings import Confusion, Diagnosis, Loop, Mistake, Move
from csrl.policies.words import count, number, percent

Finding = TypeVar("Finding", Loop, Mistake, Confusion)

ENDINGS = {
    "won": "won",
    "lost": "lost",
    "ended": "ended",
    "cut_off": "cut off",
    "loop": "in a loop",
}


def render(found: Diagnosis) -> str:
    shares = {word: found.endings.get(kind) for kind, word in ENDINGS.items()}
    listed = ", ".join(
        f"{percent(share)} {word}" for word, share in shares.items() if share is not None
    )
    parts = [f"Of {count(found.episodes, 'episode')}: {listed}."]
    parts += _section("Loops", found.loops, _loop)
    mistakes = _section("Decisions that lose most", found.mistakes, _mistake)
    parts += mistakes or ["No decision was found to lose anything."]
    confusions = _section("What no test tells apart", found.confusions, _confusion)
    parts += confusions or ["No states were found that need a new test."]
    return "\n\n".join([*parts, *(fill(note, 80) for note in found.notes)])


def _section(
    title: str, findings: Sequence[Finding], lines: Callable[[Finding], Iterator[str]]
) -> list[str]:
    """The paragraphs under a title. Neighbouring findings with the same advice give it once."""
    parts = [f"{title}\n{'-' * len(title)}"] if findings else []
    for advice, group in groupby(findings, lambda each: each.advice):
        parts += ["\n".join(lines(each)) for each in group]
        parts.append(fill(f"Try: {advice}", 80))
    return parts


def _loop(loop: Loop) -> Iterator[str]:
    yield f"{percent(loop.share)} of episodes go round:"
    yield from (_move(each, "takes") for each in loop.moves)


def _mistake(each: Mistake) -> Iterator[str]:
    doubt = f" ± {number(each.margin)}" if each.margin > 1e-9 * each.loss else ""
    often = f"{number(each.times)} times an episode"
    yield f"{each.action} loses {number(each.loss)}{doubt} against {each.better}, {often}:"
    yield indent(each.state, "    ")


def _confusion(each: Confusion) -> Iterator[str]:
    one, other = each.moves
    if each.of_one_state:
        blind = f"choosing blindly loses {number(each.loss)}"
        yield f"{one.action} is better than {other.action}, and {blind}:"
        yield indent(one.state, "    ")
    else:
        yield f"Any rule loses at least {number(each.loss)} in one of these:"
        yield from (_move(move, "needs") for move in each.moves)


def _move(move: Move, verb: str) -> str:
    gap = "\n    " if "\n" in move.state else "  "
    return f"{indent(move.state, '    ')}{gap}{verb} {move.action}"
