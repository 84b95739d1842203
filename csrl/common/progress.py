"""How long jobs report on themselves: a bar in a terminal or a notebook, or lines in a log."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from functools import wraps
from html import escape
from typing import Any, ParamSpec, TypeVar

Progress = Callable[[float, str], None]
"""Called with the fraction that is done, and a few words on how it is going."""
Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")

QUIET_SECONDS = 10


def silent(fraction: float, status: str) -> None:
    pass


def shows_progress(
    title: str,
) -> Callable[[Callable[Arguments, Result]], Callable[Arguments, Result]]:
    """Lets a job's `progress` be True or False. In a notebook the default is True."""

    def decorate(job: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
        @wraps(job)
        def run(*arguments: Arguments.args, **keywords: Arguments.kwargs) -> Result:
            wanted = keywords.pop("progress", _in_notebook())
            if wanted is not True:
                keywords["progress"] = silent if wanted is False else wanted
                return job(*arguments, **keywords)
            with progress_bar(title) as keywords["progress"]:
                return job(*arguments, **keywords)

        return run

    return decorate


def progress_bar(title: str) -> AbstractContextManager[Progress]:
    bar = _notebook_bar if _in_notebook() else _terminal_bar if sys.stderr.isatty() else _log_lines
    return bar(title)


def _in_notebook() -> bool:
    return "IPython" in sys.modules and hasattr(sys.modules["IPython"].get_ipython(), "kernel")


@contextmanager
def _notebook_bar(title: str) -> Iterator[Progress]:
    """Plain HTML, so that it needs no widgets."""

    def drawn(fraction: float, status: str) -> dict[str, str]:
        html = f'{escape(title)} <progress value="{fraction:.3f}"></progress> {escape(status)}'
        return {"text/html": html, "text/plain": f"{title}: {fraction:.0%} {status}"}

    shown: Any = sys.modules["IPython"].display.display(drawn(0, ""), raw=True, display_id=True)
    try:
        yield lambda fraction, status: shown.update(drawn(fraction, status), raw=True)
    finally:
        shown.update({"text/html": "", "text/plain": ""}, raw=True)


@contextmanager
def _log_lines(title: str) -> Iterator[Progress]:
    last = time.monotonic()

    def report(fraction: float, status: str) -> None:
        nonlocal last
        if time.monotonic() - last > QUIET_SECONDS:
            last = time.monotonic()
            print(f"{title}: {fraction:.0%} {status}", file=sys.stderr, flush=True)

    yield report


@contextmanager
def _terminal_bar(title: str) -> Iterator[Progress]:
    from rich import progress
    from rich.console import Console

    columns = (
        progress.TextColumn(title, markup=False),
        progress.BarColumn(),
        progress.TaskProgressColumn(),
        progress.TimeElapsedColumn(),
        progress.TextColumn("{task.description}", markup=False),
    )
    with progress.Progress(*columns, console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task("", total=1)
        yield lambda fraction, status: bar.update(task, completed=fraction, description=status)
