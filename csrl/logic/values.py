"""Python's values as Prolog text, and Prolog's constants as Python's values."""

import re
from functools import cache
from math import isfinite, isnan
from typing import Any

from csrl.common.arguments import plain
from csrl.logic.terms import Term

ESCAPES = {"n": "\n", "t": "\t", "r": "\r"}

PREFIX_OPERATORS = frozenset(
    {"discontiguous", "dynamic", "initialization", "meta_predicate", "module_transparent"}
    | {"multifile", "public", "table", "thread_initialization", "thread_local", "volatile"}
)


def quote(text: str) -> str:
    """As a Prolog atom, whatever it holds."""
    return "'" + re.sub(r"[\\'\x00-\x1f\x7f]", lambda found: f"\\x{ord(found[0]):x}\\", text) + "'"


@cache
def atom(text: str) -> str:
    """With quotes only where Prolog needs them."""
    return text if re.fullmatch(r"[a-z]\w*", text, re.ASCII) else quote(text)


def operand(name: str) -> str:
    """An atom that may follow `=`. A prefix operator would take the next term for its argument."""
    return quote(name) if name in PREFIX_OPERATORS else atom(name)


def unquote(quoted: Term | str) -> str:
    """The name of an atom, as `quote` or Prolog wrote it."""

    def character(found: re.Match[str]) -> str:
        return chr(int(found[1], 16)) if found[1] else ESCAPES.get(found[2], found[2])

    text = str(quoted).strip()
    if not text.startswith(("'", '"')):
        return text
    return re.sub(r"\\x([0-9a-fA-F]{1,5})\\|\\(.)", character, text[1:-1])


def numeral(value: float) -> str:
    """Prolog needs a fraction before an exponent."""
    if not isfinite(value):
        return "1.5NaN" if isnan(value) else "-" * (value < 0) + "1.0Inf"
    text = repr(float(value))
    return text.replace("e", ".0e") if "." not in text else text


def number_term(value: float) -> Term:
    """As `numeral`, but with no fraction after a whole number, which a person does not need."""
    return Term([numeral(value).removesuffix(".0")])


def term_text(value: Any) -> str:
    """Numbers stay numbers, sequences become lists, and a dict becomes a list of Key=Value."""
    value = plain(value)
    if isinstance(value, float):
        return numeral(value)
    if isinstance(value, dict):
        return f"[{','.join(f'{term_text(k)}= {term_text(v)}' for k, v in value.items())}]"
    if isinstance(value, list | tuple):
        return f"[{','.join(map(term_text, value))}]"
    return quote(value) if isinstance(value, str) else str(int(value))


def constant(term: Term) -> Any:
    """An atom is a string, and move(a,1) is ("move", "a", 1). A list is a list."""
    text = term.text.strip()
    if re.fullmatch(r"-?\d+(\.\d+)?(e[-+]?\d+)?", text):
        return int(text) if text.lstrip("-").isdigit() else float(text)
    if text == "[]" or term.frame[0] == "[":
        return [constant(each) for each in term.arguments if each.text]
    if name := functor(term):
        return (name, *map(constant, term.arguments))
    return unquote(text)


def constant_text(value: Any) -> str:
    """The inverse of `constant`. Any other value becomes an atom."""
    match plain(value):
        case tuple((str(name), first, *others)):
            return f"{quote(name)}({','.join(map(constant_text, [first, *others]))})"
        case list(items):
            return f"[{','.join(map(constant_text, items))}]"
        case int() | float() | str() as simple:
            return term_text(simple)
    return quote(repr(value))


def functor(term: Term) -> str | None:
    """The name of a term that is written as name(arguments)."""
    opening = term.frame[0].strip()
    plain = len(opening) > 1 and opening.endswith("(") and term.frame[-1] == ")"
    return unquote(opening[:-1]) if plain and set(term.frame[1:-1]) <= {","} else None
