"""The price at which a column would be read, found by learning again at lower prices."""

from dataclasses import replace

from msgspec import structs

from csrl.domains.table.cases import Cases
from csrl.domains.table.running import Protocol
from csrl.learners.direct.config import Config
from csrl.learners.tables.sensitivity import protocols
from csrl.learners.taken_at import FINE, placed, search
from csrl.policies.refusal import Refusal
from csrl.policies.rules import RuleList


def with_price(cases: Cases, config: Config, policy: RuleList, refusal: Refusal) -> Refusal:
    """With the price at which its column is read. If none will do, its fees must fall too."""
    columns, tried = list(cases.schema.columns), dict[float, bool]()
    place = cases.schema.places[str(refusal.family)]
    column, paid = columns[place], dict(cases.schema.keys(Protocol(policy, cases.schema).columns))
    now, fees = column.price, [each for each in column.needs if each not in paid]

    def is_taken(price: float) -> bool:
        columns[place] = structs.replace(column, price=price)
        schema = structs.replace(cases.schema, columns=tuple(columns))
        (found,) = protocols(replace(cases, schema=schema), config, None, [schema.sensitivity or 0])
        return tried.setdefault(price, place in Protocol(found, schema).columns)

    if fees and not is_taken(0.0):
        tried.clear()
        now = sum(cases.schema.fees[each] for each in fees)
        column = structs.replace(column, needs=tuple(n for n in column.needs if n in paid))
        refusal = structs.replace(refusal, with_fees=" and ".join(fees))
    if now:
        search(now, FINE, is_taken)
    return placed(refusal, now, tried)
