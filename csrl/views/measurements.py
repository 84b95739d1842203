"""Evaluations and checks, as plain text."""

from collections.abc import Iterator, Sequence
from typing import Any

from csrl.common.statistics import margin
from csrl.domains.pddl.evaluation import PlanEvaluation
from csrl.domains.report import Report
from csrl.domains.table.evaluation import TableEvaluation
from csrl.evaluation.episodes import Evaluation
from csrl.policies.words import count, number, percent
from csrl.views import protocol
from csrl.views.tables import table


def evaluations(seen: Sequence[tuple[str, Evaluation]]) -> str:
    if tables := [(name, each) for name, each in seen if isinstance(each, TableEvaluation)]:
        return protocol.evaluations(tables)
    if planned := [_plans(name, each) for name, each in seen if isinstance(each, PlanEvaluation)]:
        return "\n\n".join(planned)
    header = ["policy", "cost", "won", "return", "units a decision", "net return", "cut off"]
    rows = [
        [
            name,
            f"{each.cost:g}",
            percent(each.success_rate),
            f"{each.figures()['return']:.4g}",
            number(each.units_per_decision),
            f"{each.net_return:.4g} ± {number(margin(each.net_returns))}",
            percent(each.cut_off),
        ]
        for name, each in seen
    ]
    (first_name, first), *others = seen
    parts = [table(header, rows)]
    if others:
        gaps = [(name, each.versus(first)) for name, each in others]
        rows = [[n, _gap(gap["success_rate"], 100), _gap(gap["net_return"], 1)] for n, gap in gaps]
        header = [f"less {first_name}", "points won", f"net return at cost {first.cost:g}"]
        parts.append(table(header, rows))
    if usage := [[name, *row] for name, each in seen for row in _usage(each)]:
        parts.append(
            table(["policy", "paid for", "of decisions", "calls a decision"], usage, (0, 1))
        )
    return "\n\n".join([*parts, f"{count(len(first.outcomes), 'episode')}; intervals are 95%."])


def _plans(name: str, seen: PlanEvaluation) -> str:
    header = ["problem", "steps", "cost", "by no rule", "skipped", "backtracks", "units"]
    rows = [
        [
            plan.problem.name,
            *(
                [f"{len(plan.actions):,}", f"{plan.cost:,.10g}", f"{plan.unruled:,}"]
                if plan.solved
                else ["over the limit" if plan.ending == "limit" else "no plan exists", "-", "-"]
            ),
            f"{plan.skipped:,}",
            f"{plan.backtracks:,}",
            f"{plan.units:,.10g}",
        ]
        for plan in seen.plans
    ]
    solved = f"{name} solves {seen.figures()['solved']} of {count(len(rows), 'problem')}."
    return "\n".join([table(header, rows), "", solved, *filter(None, [seen.verdict()])])


def _gap(gap: dict[str, Any] | None, scale: float) -> str:
    if gap is None:
        return "-"
    low, high = (number(scale * end) for end in gap["interval"])
    return f"{scale * gap['difference']:+.3g} ({low} to {high})"


def _usage(seen: Evaluation) -> Iterator[list[str]]:
    calls = seen.shares("calls")
    for name, share in seen.shares("test").items():
        yield [name, percent(share), number(calls[name])]
    for name, share in seen.shares("key").items():
        yield [f"key {name}", percent(share), "-"]


def check_report(report: Report) -> str:
    won = "" if report.success_rate is None else f", {percent(report.success_rate)} won"
    played = (
        f"{count(report.episodes, 'random episode')}: {count(report.decisions, 'decision')}{won}, "
        f"{report.cut_off} cut off at the horizon. "
        f"{count(report.candidates, 'test')} on offer."
    )
    if report.decisions and not report.episodes:  # a table
        played = f"{count(report.decisions, 'case')} and {count(report.candidates, 'test')}."
    rows = [
        [t.test, percent(t.holds), *map(number, (t.units, t.microseconds, t.inferences)), t.note]
        for t in report.tests
    ]
    header = ["test", "holds", "declared units", "microseconds", "inferences", "note"]
    verdict = count(len(report.faults), "fault") + "." if report.faults else "No faults."
    tests = [table(header, rows, left=(0, 5))] if rows and report.decisions else []
    return "\n\n".join([played, *tests, *(f"Note: {note}" for note in report.notes), verdict])
