"""Read a term as Prolog's writeq/1 writes it. Prolog checks its syntax before it runs."""

from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from csrl.logic.terms import Term, Variable

COMPARISONS = ("=", "\\=", ">", ">=", "<", "=<", "=:=")
NOT = "\\+"
CLOSING = {"(": ")", "[": "]", "{": "}"}
SYMBOLS = "+-*/\\^<>=~:.?@#&$"


class Brackets(NamedTuple):
    opening: str
    content: "list[str | Brackets]"
    closing: str


@lru_cache(maxsize=1 << 16)
def read_term(text: str) -> Term:
    return _term(_nest(_tokens(text), "").content)


def _tokens(text: str) -> Iterator[str]:
    start = 0
    while start < len(text):
        first, end = text[start], start + 1
        if first in "'\"`":
            while end < len(text) and text[end] != first:
                end = _after_escape(text, end + 1) if text[end] == "\\" else end + 1
            end += 1
        else:
            while end < len(text) and _sticks_to(first, text[end]):
                end += 1
        yield text[start:end]
        start = end


def _after_escape(text: str, start: int) -> int:
    r"""An escape is one character, as in '\n', or a code that a backslash ends, as in '\x1\'."""
    is_code = text.startswith(tuple("x01234567"), start)
    return max(text.find("\\", start) if is_code else start, start) + 1


def _sticks_to(first: str, character: str) -> bool:
    in_word = f"_{first}{character}".isidentifier()  # which allows combining accents too
    return in_word or (first in SYMBOLS and character in SYMBOLS)


def _nest(tokens: Iterator[str], opening: str) -> Brackets:
    content: list[str | Brackets] = []
    for token in tokens:
        if token == CLOSING.get(opening):
            return Brackets(opening, content, token)
        content.append(_nest(tokens, token) if token in CLOSING else token)
    return Brackets(opening, content, "")


def _term(items: list[str | Brackets]) -> Term:
    """Only the operators of a rule's body are known. Any other is part of a frame."""
    if items[:1] == [NOT] and "," not in items:
        return Term([NOT, ""], [_term(items[1:])])
    for place, item in enumerate(items):
        if item in COMPARISONS and 0 < place < len(items) - 1:
            return Term(["", str(item), ""], [_term(items[:place]), _term(items[place + 1 :])])
    frame, arguments = [""], []
    for item in items:
        if isinstance(item, Brackets):
            frame[-1] += item.opening
            for argument in _split_at_commas(item.content):
                arguments.append(_term(argument))
                frame.append(",")
            frame[-1] = item.closing
        elif item[0] == "_" or item[0].isupper():
            arguments.append(Variable(item))
            frame.append("")
        else:
            frame[-1] += item
    return arguments[0] if frame == ["", ""] else Term(frame, arguments)


def _split_at_commas(items: list[str | Brackets]) -> Iterator[list[str | Brackets]]:
    commas = [place for place, item in enumerate(items) if item == ","]
    for start, end in zip([-1, *commas], [*commas, len(items)], strict=True):
        yield items[start + 1 : end]
