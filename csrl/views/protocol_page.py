"""A table's protocol as one page that works offline."""

from csrl.policies.model import Model
from csrl.views import protocol
from csrl.views.flowchart import draw
from csrl.views.html import pages
from csrl.views.protocol import money


def render(model: Model) -> str:
    reading = protocol.Reading(model)
    schema = reading.schema
    prices = [
        [title, money(c.price), ", ".join(f"{fee} {money(schema.fees[fee])}" for fee in c.needs)]
        for title, c in reading.columns.items()
    ]
    penalties = [
        [truth, *map(money, row)]
        for truth, row in zip(schema.classes, schema.penalties, strict=True)
    ]
    return pages.get_template("protocol.html").render(
        reading=reading,
        flowchart=draw(reading, [], []),
        estimate=protocol.estimate_lines(model),
        prices=prices,
        penalties=[["truth", *(f"answered {answer}" for answer in schema.answers)], *penalties],
        refusals=[
            [each.test, money(each.gain), money(each.units), each.reason]
            for each, _ in model.policy.verdicts()
        ],
    )
