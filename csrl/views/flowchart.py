"""A table's protocol as a flowchart, in SVG.

Each rule is a row. A yes leads right, to the next test or the answer, and a no leads down to the
next row, so the boxes appear in the order in which the tests are paid for. For a narrow screen all
the boxes stand in one column: a yes leads down, and a no round the right side to the next rule.
"""

import re
from collections.abc import Iterator
from textwrap import wrap
from typing import NamedTuple
from unicodedata import east_asian_width

from csrl.common.errors import CsrlError
from csrl.policies.model import Model
from csrl.views import protocol
from csrl.views.html import pages

LETTER, LINE, PADDING = 7.6, 18, 10
"""In pixels. A letter's width is a guess that errs on the wide side."""
ACROSS, DOWN, MARGIN = 84, 58, 16
ROW_LETTERS, COLUMN_LETTERS = 44, 25
NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


class Box(NamedTuple):
    x: float
    y: float
    width: float
    height: float
    title: list[str]
    details: list[str]
    yes: str = ""
    """The words on its arrows, with the share of all cases on each. An answer has neither."""
    no: str = ""


class Arrow(NamedTuple):
    path: str
    text: str
    x: float
    y: float
    """Where the text stands."""


class Layout(NamedTuple):
    boxes: list[Box]
    arrows: list[Arrow]
    right: float
    bottom: float


def render(model: Model) -> str:
    if not model.origin.table:
        raise CsrlError("only a table's protocol has a flowchart. Use --format dot or html.")
    summary = protocol.Summary(model)
    notes = [*summary.notes(), *protocol.estimate_lines(model)]
    return draw(summary, in_rows(summary, MARGIN + 2 * LINE), [summary.heading], notes)


def draw(summary: protocol.Summary, layout: Layout, above: list[str], below: list[str]) -> str:
    width = round(max(layout.right, *map(_width, above), 600 * bool(below)) + MARGIN)
    notes = [line for note in below for line in wrap(note, int((width - MARGIN) / LETTER))]
    drawn = pages.get_template("flowchart.svg").render(
        **layout._asdict(),
        above=above,
        notes=notes,
        notes_at=layout.bottom + 2 * LINE,
        width=width,
        height=round(layout.bottom + LINE * (1 + len(notes)) + MARGIN * bool(notes)),
        label=summary.heading,
        marker=f"arrow{width}",  # a page holds two drawings, and an id must name one thing
        line=LINE,
        padding=PADDING,
        margin=MARGIN,
    )
    return NOT_XML.sub("\N{REPLACEMENT CHARACTER}", drawn) + "\n"


def in_rows(summary: protocol.Summary, top: float = MARGIN) -> Layout:
    boxes, arrows, y = list[Box](), list[Arrow](), top
    for row in summary.rows:
        own, x = list(_boxes(summary, row, ROW_LETTERS)), float(MARGIN)
        below = y + max(box.height for box in own) + DOWN
        for box in own:
            boxes.append(box._replace(x=x, y=y))
            right, bottom = x + box.width, y + box.height
            if box.yes:
                down = f"M{x + 24} {bottom}V{below - 24}H{MARGIN + 24}V{below}"
                arrows.append(Arrow(f"M{right} {y + 23}h{ACROSS}", box.yes, right + 7, y + 17))
                arrows.append(Arrow(down, box.no, x + 31, bottom + 19))
            elif len(own) == 1 and row is not summary.rows[-1]:
                arrows.append(_passing_on(bottom, below))
            x = right + ACROSS
        y = below
    return Layout(boxes, arrows, max(box.x + box.width for box in boxes), y - DOWN)


def in_column(summary: protocol.Summary) -> Layout:
    rules = [list(_boxes(summary, row, COLUMN_LETTERS)) for row in summary.rows]
    width, gap = max(box.width for own in rules for box in own), 2 * LINE
    boxes, arrows, y, side = list[Box](), list[Arrow](), float(MARGIN), MARGIN + width
    rail = side + ACROSS - MARGIN
    for own in rules:
        below = y + sum(box.height + gap for box in own)
        for box in own:
            boxes.append(box._replace(x=MARGIN, y=y, width=width))
            bottom = y + box.height
            if box.yes:
                round_about = f"M{side} {y + 23}H{rail}V{below - LINE}H{MARGIN + 24}V{below}"
                arrows.append(
                    Arrow(f"M{MARGIN + 24} {bottom}v{gap}", box.yes, MARGIN + 31, bottom + 21)
                )
                arrows.append(Arrow(round_about, box.no, side + 5, y + 17))
            elif len(own) == 1 and own is not rules[-1]:
                arrows.append(_passing_on(bottom, below))
            y = bottom + gap
    return Layout(boxes, arrows, rail, y - gap)


def _passing_on(top: float, bottom: float) -> Arrow:
    """From a rule with no test, which answers with a column's value."""
    return Arrow(f"M{MARGIN + 24} {top}V{bottom}", "if that is no answer", MARGIN + 31, top + 21)


def _boxes(summary: protocol.Summary, row: protocol.Row, letters: int) -> Iterator[Box]:
    """A rule's tests and then its answer, not yet placed."""
    texts = [(f"{each.text} · {each.price}", each.blank) for each in row.questions]
    answer = f"{summary.schema.target}: {row.answer}", "\n".join(summary.outcomes(row))
    for place, (text, detail) in enumerate([*texts, answer]):
        title = wrap(text, letters)
        details = [line for each in detail.split("\n") for line in wrap(each, letters * 5 // 4)]
        width = max([*map(_width, title), *(0.8 * _width(d) for d in details)]) + 2 * PADDING
        box = Box(0, 0, width, LINE * len(title + details) + PADDING, title, details)
        if place < len(texts) and row.flow:
            came, went = row.flow.reached[place : place + 2]
            yield box._replace(
                yes=f"yes {summary.share(went)}", no=f"no {summary.share(came - went)}"
            )
        else:
            yield box._replace(yes="yes", no="no") if place < len(texts) else box


def _width(text: str) -> float:
    wide = (2 if east_asian_width(each) in "WF" else 1.25 if each.isupper() else 1 for each in text)
    return round(1.2 * LETTER * sum(wide))
