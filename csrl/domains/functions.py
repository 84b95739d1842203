"""Python functions as tests: how they are marked, loaded, declared and called."""

import inspect
import numbers
import reprlib
import runpy
import sys
import threading
import traceback
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, redirect_stdout
from contextvars import ContextVar
from functools import wraps
from pathlib import Path
from typing import Any, NamedTuple

from csrl.common.arguments import check_cost, check_type, check_whole, plain
from csrl.common.errors import CsrlError, did_you_mean
from csrl.common.files import digest
from csrl.logic.bias import Mode, Slot
from csrl.logic.labels import label_of
from csrl.logic.literals import NUMBER
from csrl.logic.reader import read_term
from csrl.logic.values import atom, numeral, quote
from csrl.policies.origin import Source

Function = Callable[..., Any]
Answer = bool | float | None

RESERVED = {"test", "action", "root", "constant", "price", "sensor", "reading", "reading_is"}
RESERVED |= {"initial_state", "legal_action", "transition", "success", "value"}

_running: ContextVar["Mark | None"] = ContextVar("running", default=None)
_lock = threading.RLock()
"""Users' functions need not be safe to call from several threads."""


class Mark(NamedTuple):
    """The declaration that the `test` decorator attaches to a function."""

    name: str
    takes_action: bool
    cost: float | None
    uses: tuple[str, ...]
    level: int
    file: str
    line: int

    @property
    def location(self) -> str:
        return f"{self.file.removeprefix(f'{Path.cwd()}/')}:{self.line}"


def test(
    function: Function | None = None,
    *,
    cost: float | None = None,
    uses: Iterable[str] = (),
    level: int = 0,
    name: str | None = None,
) -> Any:
    """Mark a function of the observation, or of the observation and the action, as a test.

    It gives true or false, or else a number, whose cuts the learner chooses. Each distinct call in
    a decision costs `cost` units. `uses` names priced readings, columns or fees that it needs.
    """
    price = None if cost is None else check_cost(cost, "the cost of a test")
    listed = [uses] if isinstance(uses, str) else check_type("uses", uses, Iterable, "a list")
    keys = tuple(check_type("a key", key, str, "a name") for key in listed)
    level = check_whole("level", level, 0)

    def mark(function: Function) -> Function:
        check_type("a test", function, Callable, "a function, as under @csrl.test(cost=5)")
        own = _mark(function, name, price, keys, level)

        @wraps(function)
        def marked(*arguments: Any, **keywords: Any) -> Any:
            caller = _running.get()
            if caller and caller.cost is None and (price or set(keys) - set(caller.uses)):
                raise CsrlError(
                    f"{caller.location}: test {caller.name} has no cost, but calls the priced test "
                    f"{own.name}. Give it a cost, or cost=0 if it is meant to be free."
                )
            return function(*arguments, **keywords)

        marked.csrl_test = own  # type: ignore[attr-defined]
        return marked

    return mark if function is None else mark(function)


test.__test__ = False  # type: ignore[attr-defined]  # or pytest would collect it


def _mark(
    function: Function, name: str | None, cost: float | None, uses: tuple[str, ...], level: int
) -> Mark:
    name = name or getattr(function, "__name__", "")
    if not isinstance(name, str) or not name.isidentifier():
        raise CsrlError('a test needs a name. Define it with def, or give csrl.test a name="...".')
    if name in RESERVED:
        raise CsrlError(f"the name {name} is reserved. Rename the test.")
    needed = [
        each
        for each in inspect.signature(function).parameters.values()
        if each.default is each.empty and each.kind not in (each.VAR_POSITIONAL, each.VAR_KEYWORD)
    ]
    if len(needed) not in (1, 2):
        raise CsrlError(
            f"test {name} must take the observation, or the observation and the action. "
            f"It takes {len(needed)} arguments."
        )
    code = getattr(inspect.unwrap(function), "__code__", None)
    place = (code.co_filename, code.co_firstlineno) if code else (name, 1)
    return Mark(name, len(needed) == 2, cost, uses, level, *place)


def marked(function: Function) -> Function:
    """The function as a test. One without the decorator becomes a free test."""
    return function if hasattr(function, "csrl_test") else test(function)


def mark_of(function: Function) -> Mark:
    return function.csrl_test  # type: ignore[attr-defined]


def is_python(path: Path) -> bool:
    return path.suffix.lower() == ".py"


@contextmanager
def importing_from(folder: Path) -> Iterator[None]:
    """Let code import from a folder, and send what it prints to standard error."""
    sys.path.insert(0, str(folder))
    try:
        with redirect_stdout(sys.stderr):
            yield
    finally:
        sys.path.remove(str(folder))


def read_functions(path: Path) -> list[Function]:
    """Run a user's file, and give the tests in it."""
    try:
        with importing_from(path.parent):
            defined = runpy.run_path(str(path), run_name=f"csrl_tests_{path.stem}")
    except (Exception, SystemExit) as error:
        frames = [f for f in traceback.extract_tb(error.__traceback__) if f.filename == str(path)]
        line = frames[-1].lineno if frames else getattr(error, "lineno", 1)
        raise CsrlError(f"{path.name}:{line}: {describe_error(error)}") from error
    found = [f for f in defined.values() if isinstance(getattr(f, "csrl_test", None), Mark)]
    if not found:
        raise CsrlError(f"{path.name} declares no test. Put @csrl.test(cost=1) above a function.")
    return list(dict.fromkeys(found))


def python_source(test: Path | Function) -> Source:
    """What a model records of a tests file in Python, or of a function."""
    if callable(test):
        return Source(f"{mark_of(test).name}()", built_in=False)
    return Source(test.name, built_in=False, digests={test.name: digest(test)})


def describe_error(error: BaseException) -> str:
    text = " ".join(str(error.msg if isinstance(error, SyntaxError) else error).split())
    return text if isinstance(error, CsrlError) else f"{type(error).__name__}: {text}".rstrip(": ")


class Functions:
    """The Python tests of one domain."""

    def __init__(self, tests: Sequence[Path | Function]) -> None:
        self.by_name: dict[str, Function] = {}
        self.gives_number: dict[str, bool] = {}
        """Whether each test gives a number, if `survey` has seen it. Otherwise Prolog finds out."""
        paths = [each for each in tests if isinstance(each, Path) and is_python(each)]
        for function in [*(f for p in paths for f in read_functions(p)), *filter(callable, tests)]:
            mark = mark_of(function)
            if self.by_name.setdefault(mark.name, function) is not function:
                raise CsrlError(f"{mark.location}: there are two tests {mark.name}. Rename one.")

    @property
    def marks(self) -> list[Mark]:
        return list(map(mark_of, self.by_name.values()))

    def survey(self, mark: Mark, answers: Iterable[Answer]) -> None:
        """Infer from sample answers whether a test gives a number (the default) or a boolean.

        False shows nothing by itself, since `x > 60 and x - 60` gives either.
        """
        is_number = True
        for answer in answers:
            if answer is not None:
                is_number = isinstance(answer, float)
                if answer is not False:
                    break
        self.gives_number[mark.name] = is_number

    def mode(
        self, mark: Mark, keys: Mapping[str, Sequence[str]], answers: Iterable[Answer]
    ) -> Mode:
        """A test's mode declaration. Its sample `answers` show whether it gives a number.

        `keys` has, for each key, all that must be paid with it.
        """
        for key in (key for key in mark.uses if key not in keys):
            hint = did_you_mean(key, keys)
            raise CsrlError(f"{mark.location}: the key {key} has no price.{hint}")
        if mark.name not in self.gives_number:
            self.survey(mark, answers)
        numeric = self.gives_number[mark.name]
        arguments = ["State", *["Action"] * mark.takes_action, *["_1"] * numeric]
        goal = read_term(f"{atom(mark.name)}({','.join(arguments)})")
        uses = tuple(sorted({atom(each) for key in mark.uses for each in keys[key]}))
        places = (Slot("out", NUMBER, 1),) * numeric
        terms = mark.cost or 0.0, uses, mark.level, mark.name, mark.location
        return Mode("test", goal, label_of(goal), places, *terms)

    def declarations(self) -> str:
        """The tests as Prolog declarations, each with the file and line of its function."""
        lines = []
        for mark in self.marks:
            options = [f"uses([{','.join(map(quote, mark.uses))}])", f"level({mark.level})"]
            options += [] if mark.cost is None else [f"cost({numeral(mark.cost)})"]
            inputs = "[+state, +action]" if mark.takes_action else "[+state]"
            kind = {True: "number", False: "truth", None: "_"}[self.gives_number.get(mark.name)]
            where = f"{quote(mark.file)}:{mark.line}"
            listed = ",".join(options)
            lines.append(f"python_test({quote(mark.name)}, {inputs}, {kind}, [{listed}], {where}).")
        return "\n".join(lines)

    def call(self, name: str, observation: Any, *action: Any) -> Answer:
        function = self.by_name[name]
        mark = mark_of(function)
        with _lock:
            before = _running.set(mark)
            try:
                answer = plain(function.__wrapped__(observation, *action))  # type: ignore[attr-defined]
            except CsrlError:
                raise
            except (Exception, SystemExit) as error:
                raise fault(mark, f"raised {describe_error(error)}", observation, action) from error
            finally:
                _running.reset(before)
        if answer is None or isinstance(answer, bool):
            return answer
        if not isinstance(answer, numbers.Real):
            cause = f"gave {reprlib.repr(answer)}, and not true, false or a number"
            raise fault(mark, cause, observation, action)
        return float(answer)


def fault(mark: Mark, cause: str, observation: Any, action: tuple[Any, ...]) -> CsrlError:
    shown = " ".join(str(plain(observation)).split())
    shown = shown if len(shown) < 300 else f"{shown[:300]}..."
    return CsrlError(
        f"{mark.location}: test {mark.name} {cause.rstrip('.')}. The observation was {shown}"
        + "".join(f", and the action {each!r}" for each in action)
    )


def same_answer(one: object, other: object) -> bool:
    return one == other or (one != one and other != other)  # NaN is not equal to itself
