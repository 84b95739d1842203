"""Plain tables for the terminal."""

import io
from collections.abc import Iterable, Sequence

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text


def table(header: Sequence[str], rows: Iterable[Sequence[str]], left: Sequence[int] = (0,)) -> str:
    """A table with no colour or wrapping. `left` lists the columns that are aligned left."""
    drawn = Table(box=box.MARKDOWN, show_edge=False, pad_edge=False)
    for position, title in enumerate(header):
        drawn.add_column(Text(title), justify="left" if position in left else "right")
    for row in rows:
        drawn.add_row(*map(Text, row))
    text = io.StringIO()
    Console(file=text, width=10_000, color_system=None).print(drawn)
    return "\n".join(line.rstrip() for line in text.getvalue().splitlines())
