"""The templates of the exports, and the filters that they use."""

from jinja2 import Environment, PackageLoader, StrictUndefined

from csrl.logic.values import numeral, quote


def comment(text: str) -> str:
    """Put a user's text on one line, so that it cannot break out of a comment."""
    return " ".join("".join(each if each.isprintable() else " " for each in text).split())


templates = Environment(
    loader=PackageLoader("csrl.export"),
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    keep_trailing_newline=True,
)
templates.filters |= {"repr": repr, "quote": quote, "numeral": numeral}
