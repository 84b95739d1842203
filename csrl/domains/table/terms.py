"""What a user states about a set of cases: its prices, what mistakes cost, and what to find."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from msgspec import UNSET

from csrl.common.arguments import check_cost, check_type
from csrl.common.errors import CsrlError, log
from csrl.domains.given import number_or_path
from csrl.domains.table.cells import fold, match
from csrl.domains.table.prices import read_penalties
from csrl.domains.table.sheet import Sheet
from csrl.policies.schema import Roles, Schema

POSITIVE = {"yes", "y", "true", "1", "positive", "pos", "+"}
FALSE_ALARM = 10
"""What a false alarm costs if only a sensitivity is given, in bills for all the tests. Without
such a price, the cheapest protocol that finds enough would call every case positive."""


class Terms(NamedTuple):
    target: str = ""
    prices: Any = None
    penalty: Any = None
    positive: Any = None
    sensitivity: float | None = None
    group: str = ""
    time: str = ""
    weight: str = ""

    @classmethod
    def checked(cls, given: Mapping[str, Any]) -> "Terms":
        """Numbers may come as text, from the command line or an experiment's settings."""
        terms = dict(given)
        for name in terms.keys() & {"target", "group", "time", "weight"}:
            check_type(f"the {name}", terms[name], str, "a column's name")
        for name in terms.keys() & {"prices", "penalty", "sensitivity"}:
            terms[name] = number_or_path(terms[name])
        if (share := terms.get("sensitivity")) is not None:
            share = str(share) if isinstance(share, Path) else share
            if not 0 < (share := check_cost(share, "the sensitivity")) <= 1:
                raise CsrlError(f"the sensitivity is a share such as 0.9, and cannot be {share:g}.")
            terms["sensitivity"] = share
        return cls(**terms)

    @property
    def files(self) -> list[Path]:
        named = (each for each in (self.prices, self.penalty) if isinstance(each, Path))
        return [path.resolve() for path in named if path.is_file()]

    def stakes(self, counts: Mapping[str, int], table: Sheet, bill: float) -> Schema:
        """A schema with no columns yet. `counts` is by class, and `bill` is for all the tests."""
        classes, positive = tuple(counts), self._positive(counts)
        if (self.prices is not None or bill) and self.penalty is None and not self.sensitivity:
            raise CsrlError(
                "give --penalty too: what a wrong answer costs, in the prices' money. Or give "
                "--positive and --sensitivity: the class to find, and the share of it."
            )
        penalty = FALSE_ALARM * bill or 1 if self.penalty is None else self.penalty
        answers, cells = read_penalties(penalty, classes, table)
        if self.penalty is None and self.sensitivity and positive is not None:
            cells[positive] = [0.0] * len(answers)  # the sensitivity alone holds misses down
            if bill:
                log.warning(
                    f"a false alarm counts as {penalty:,.10g}, which is {FALSE_ALARM} times the "
                    "price of all the tests. A lower --penalty buys fewer tests."
                )
        named = (
            (truth, answer, cell)
            for truth, row in enumerate(cells)
            for answer, cell in enumerate(row)
            if isinstance(cell, str)
        )
        names = [name and table.title(name) for name in (self.group, self.time, self.weight)]
        roles = Roles(*names, tuple(named))  # type: ignore[call-arg, arg-type]
        used = [*filter(None, names), *{name for _, _, name in roles.penalties}]
        for name in (name for name in used if used.count(name) > 1):
            raise CsrlError(f"{name} has two roles. Use a copy of that column for one of them.")
        amounts = tuple(tuple(0.0 if isinstance(c, str) else c for c in row) for row in cells)
        asked: dict[str, Any] = {"sensitivity": self.sensitivity or UNSET}
        asked["roles"] = roles if used else UNSET
        return Schema("", (), {}, classes, answers, amounts, positive, **asked)

    def _positive(self, counts: Mapping[str, int]) -> int | None:
        classes = tuple(counts)
        usual = [name for name in classes if fold(name) in POSITIVE and len(classes) == 2]
        if self.positive is not None:
            if name := match(str(self.positive), classes):
                return classes.index(name)
            raise CsrlError(
                f"the positive class {self.positive!r} is none of {', '.join(classes[:20])}."
            )
        if self.sensitivity and len(usual) != 1:
            raise CsrlError(f"name the class to find with --positive: {', '.join(classes[:20])}.")
        return (
            classes.index(min(usual or classes, key=counts.__getitem__))
            if len(classes) == 2
            else None
        )
