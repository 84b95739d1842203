"""A table's protocol as a flowchart, in SVG.

Each rule is a row. A yes leads right, to the next test or the answer, and a no leads down to the
next row, so the boxes appear in the order in which the tests are paid for.
"""

import re
from textwrap import wrap
from typing import Any, NamedTuple
from unicodedata import east_asian_width

from csrl.common.errors import CsrlError
from csrl.policies.model import Model
from csrl.views import protocol
from csrl.views.html import pages

LETTER, LINE, PADDING = 7.6, 18, 10
"""In pixels. A letter's width is a guess that errs on the wide side."""
ACROSS, DOWN, MARGIN = 84, 58, 16
NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


class Box(NamedTuple):
    x: float
    y: float
    width: float
    height: float
    title: list[str]
    details: list[str]
    yes: str = ""
    """The share of all cases that go each way. An answer has neither."""
    no: str = ""


def render(model: Model) -> str:
    if not model.origin.table:
        raise CsrlError("only a table's protocol has a flowchart. Use --format dot or html.")
    summary = protocol.Summary(model)
    return draw(summary, [summary.heading], [*summary.notes(), *protocol.estimate_lines(model)])


def draw(summary: protocol.Summary, above: list[str], below: list[str]) -> str:
    rows: list[dict[str, Any]] = []
    y = MARGIN + 2.0 * LINE * len(above)
    for row in summary.rows:
        boxes, x = [], float(MARGIN)
        texts = [(f"{each.text} · {each.price}", each.blank) for each in row.questions]
        answer = f"{summary.schema.target}: {row.answer}", "\n".join(summary.outcomes(row))
        for place, (text, detail) in enumerate([*texts, answer]):
            title, details = wrap(text, 44), [s for d in detail.split("\n") for s in wrap(d, 44)]
            width = max([*map(_width, title), *(0.8 * _width(d) for d in details)]) + 2 * PADDING
            box = Box(x, y, width, LINE * len(title + details) + PADDING, title, details)
            if place < len(texts):
                box = box._replace(yes=" ", no=" ")
            if place < len(texts) and row.flow:
                came, went = row.flow.reached[place : place + 2]
                box = box._replace(yes=summary.share(went), no=summary.share(came - went))
            boxes.append(box)
            x += width + ACROSS
        y += max(box.height for box in boxes) + DOWN
        rows.append({"boxes": boxes, "next": y, "right": x - ACROSS})
    width = max(*(row["right"] for row in rows), *map(_width, above), 600 * bool(below)) + MARGIN
    notes = [line for note in below for line in wrap(note, int((width - MARGIN) / LETTER))]
    y += LINE - DOWN
    drawn = pages.get_template("flowchart.svg").render(
        rows=rows,
        above=above,
        notes=notes,
        notes_at=y + LINE,
        width=round(width),
        height=round(y + LINE * len(notes) + MARGIN * bool(notes)),
        label=summary.heading,
        line=LINE,
        padding=PADDING,
        margin=MARGIN,
    )
    return NOT_XML.sub("\N{REPLACEMENT CHARACTER}", drawn) + "\n"


def _width(text: str) -> float:
    wide = (2 if east_asian_width(each) in "WF" else 1.25 if each.isupper() else 1 for each in text)
    return round(1.2 * LETTER * sum(wide))
