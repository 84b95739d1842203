"""A table's protocol as one page that works offline."""

from collections.abc import Sequence

from csrl.policies.model import Model
from csrl.policies.schema import Tradeoff
from csrl.policies.words import percent, taken_at
from csrl.views import protocol
from csrl.views.flowchart import draw, in_column, in_rows
from csrl.views.html import pages
from csrl.views.protocol import money


def render(model: Model) -> str:
    summary = protocol.Summary(model)
    schema = summary.schema
    prices = [
        [title, money(c.price), ", ".join(f"{fee} {money(schema.fees[fee])}" for fee in c.needs)]
        for title, c in summary.columns.items()
    ]
    stakes = [[money(amount) for amount in row] for row in schema.penalties]
    for truth, answer, name in schema.own_roles.penalties:
        stakes[truth][answer] = f"{name} (mean {stakes[truth][answer]})"
    tradeoffs = (model.training.estimate and model.training.estimate.tradeoffs) or []
    return pages.get_template("protocol.html").render(
        summary=summary,
        in_rows=draw(summary, rows := in_rows(summary), [], []),
        in_column=draw(summary, in_column(summary), [], []),
        rows_width=round(rows.right),
        estimate=protocol.estimate_lines(model),
        prices=prices,
        penalties=protocol.by_class(schema, stakes),
        tradeoffs=[
            [
                *map(percent, (each.asked, each.sensitivity, each.specificity)),
                money(each.tests),
                money(each.cost_per_case),
            ]
            for each in tradeoffs
        ],
        chart=_chart(tradeoffs) if tradeoffs else "",
        refusals=[
            [each.test, money(each.gain), money(each.units), each.reason, taken_at(each)]
            for each, _ in model.policy.verdicts()
        ],
    )


def _chart(tradeoffs: Sequence[Tradeoff]) -> str:
    from csrl.views.figures import Point, chart  # matplotlib is slow to import

    series = {
        "tests and mistakes": [
            Point(100 * (t.sensitivity or 0), t.cost_per_case) for t in tradeoffs
        ],
        "tests alone": [Point(100 * (t.sensitivity or 0), t.tests) for t in tradeoffs],
    }
    return chart(series, "sensitivity, %", "cost a case")
