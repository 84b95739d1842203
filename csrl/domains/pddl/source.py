"""A PDDL file as nested lists of words that know their lines, and errors that name those."""

import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NoReturn

from fast_downward.translate.pddl_parser import lisp_parser
from fast_downward.translate.pddl_parser.parse_error import ParseError
from fast_downward.translate.pddl_parser.parsing_functions import Context, lispify

from csrl.common.errors import CsrlError, did_you_mean
from csrl.common.files import read_text

MOST_BYTES = 20_000_000
UNSUPPORTED = {
    ":derived": ":derived-predicates",
    ":durative-action": ":durative-actions",
    ":constraints": ":constraints",
    ":process": ":time",
    ":event": ":time",
    "preference": ":preferences",
    "oneof": ":non-deterministic",
    "probabilistic": ":probabilistic-effects",
} | dict.fromkeys(
    ["<", "<=", ">", ">=", "assign", "decrease", "scale-up", "scale-down"], ":numeric-fluents"
)
"""The requirement behind each keyword that csrl cannot run."""


class Word(str):
    line = 0


def text_of(path: Path) -> str:
    if path.is_file() and path.stat().st_size > MOST_BYTES:
        raise CsrlError(f"{path} is over the limit of {MOST_BYTES // 10**6} MB.")
    return read_text(path)


def is_domain(path: Path) -> bool:
    text = re.sub(";.*", "", text_of(path))
    return bool(re.search(r"\(\s*define\s*\(\s*domain\s", text, re.IGNORECASE))


class Source(Context):  # type: ignore[misc]
    """Fast Downward's parser reports to this, and so its errors get a file and a line too."""

    def __init__(self, path: Path, kind: str, keywords: tuple[str, ...]) -> None:
        """`kind` is domain or problem, and `keywords` may begin its sections."""
        super().__init__()
        self.path, self.line = path, 1
        """The line of what is being read, for an error that names no word."""
        self.known: list[str] = []
        """The names that an unknown one may be a slip for."""
        self.sections = defaultdict[str, list[list[Any]]](list)
        match self._nested():
            case ["define", [first, str(name)], *sections] if first == kind:
                self.name = str(name)
            case _:
                self.error(f"syntax error: the file must begin with (define ({kind} NAME)")
        for section in sections:
            keyword = section[0] if section and isinstance(section[0], str) else ""
            self.refuse_keyword(keyword)
            if not isinstance(section, list) or keyword not in keywords:
                hint = did_you_mean(keyword, keywords)
                self.complain(section, f"syntax error at {lispify(section)[:30]}.{hint}")
            self.sections[keyword].append(section)

    def entries(self, keyword: str) -> list[Any]:
        """What the sections of one kind hold."""
        for section in self.sections[keyword]:
            self.line = section[0].line
        return [each for section in self.sections[keyword] for each in section[1:]]

    def error(self, message: str, item: Any = None, syntax: Any = None) -> NoReturn:
        if isinstance(item, str) and message.startswith(("Undefined", "Expected logical")):
            self.complain(item, f"{item} is not declared." + did_you_mean(item, self.known))
        if found := re.search(r"of arity (\d+) used", message):
            self.complain(item, f"{lispify(item)} needs {found[1]} arguments.")
        where = "" if item is None else f"syntax error at {lispify(item)[:40]}: "
        self.complain(item, f"{where}{message[0].lower()}{message[1:].rstrip('.')}.")

    def complain(self, item: Any, cause: str) -> NoReturn:
        raise CsrlError(self.located(item, cause))

    def located(self, item: Any, cause: str) -> str:
        lines = (each.line for each in words_in(item) if isinstance(each, Word))
        return f"{self.path}:{next(lines, self.line)}: {cause}"

    def refuse(self, item: Any, needed: str) -> NoReturn:
        self.complain(item, f"{lispify(item)[:40]} needs {needed}, which csrl does not read.")

    def refuse_keyword(self, word: str) -> None:
        if word in UNSUPPORTED:
            self.refuse(word, UNSUPPORTED[word])

    def _nested(self) -> list[Any]:
        words = self._words()
        try:
            found = list(lisp_parser.parse_list_aux(words)) if next(words, "") == "(" else []
            if found and (extra := next(words, None)):
                self.complain(extra, f"syntax error at {extra}, after the last bracket has closed.")
        except ParseError as error:
            self.error(f"syntax error: {error}")
        except RecursionError:
            self.error("syntax error: the brackets are nested too deep")
        return found

    def _words(self) -> Iterator[Word]:
        for line, text in enumerate(text_of(self.path).split("\n"), 1):
            self.line = line
            for each in lisp_parser.tokenize([text]):
                word = Word(each)
                word.line = self.line
                yield word


def words_in(item: Any) -> Iterator[Any]:
    if isinstance(item, list | tuple):
        for each in item:
            yield from words_in(each)
    else:
        yield item
