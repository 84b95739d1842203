"""A diagnosis as plain text."""

from collections.abc import Iterator
from textwrap import fill, indent

from csrl.diagnosis.findings import Confusion, Diagnosis, Loop, Mistake, Move
from csrl.policies.words import count, number, percent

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
    for title, none, findings in (
        ("Loops", "", [(_loop(each), each.advice) for each in found.loops]),
        (
            "Decisions that lose most",
            "No decision was found to lose anything.",
            [(_mistake(each), each.advice) for each in found.mistakes],
        ),
        (
            "What no test tells apart",
            "No states were found that need a new test.",
            [(_confusion(each), each.advice) for each in found.confusions],
        ),
    ):
        parts += [f"{title}\n{'-' * len(title)}"] if findings else [none] * bool(none)
        for (lines, advice), following in zip(findings, [*findings[1:], ((), "")], strict=False):
            parts += ["\n".join(lines), *[fill(f"Try: {advice}", 80)] * (advice != following[1])]
    return "\n\n".join([*parts, *(fill(note, 80) for note in found.notes)])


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
    return (
        indent(move.state, "    ")
        + ("\n    " if "\n" in move.state else "  ")
        + f"{verb} {move.action}"
    )
