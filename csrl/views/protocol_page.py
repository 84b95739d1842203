"""A table's protocol as one page that works offline."""

from csrl.policies.model import Model
from csrl.views import protocol
from csrl.views.flowchart import draw
from csrl.views.html import pages


def render(model: Model) -> str:
    reading = protocol.Reading(model)
    return pages.get_template("protocol.html").render(
        reading=reading,
        schema=reading.schema,
        flowchart=draw(reading, [], []),
        estimate=protocol.estimate_lines(model),
        refusals=[verdict.summary for verdict in model.policy.verdicts()],
        money=protocol.money,
    )
