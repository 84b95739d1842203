"""A table's protocol as one page that works offline."""

from csrl.policies.model import Model
from csrl.views import protocol
from csrl.views.flowchart import draw
from csrl.views.html import pages
from csrl.views.protocol import money


def render(model: Model) -> str:
    summary = protocol.Summary(model)
    schema = summary.schema
    prices = [
        [title, money(c.price), ", ".join(f"{fee} {money(schema.fees[fee])}" for fee in c.needs)]
        for title, c in summary.columns.items()
    ]
    return pages.get_template("protocol.html").render(
        summary=summary,
        flowchart=draw(summary, [], []),
        estimate=protocol.estimate_lines(model),
        prices=prices,
        penalties=protocol.by_class(schema, (map(money, row) for row in schema.penalties)),
        refusals=[
            [each.test, money(each.gain), money(each.units), each.reason]
            for each, _ in model.policy.verdicts()
        ],
    )
