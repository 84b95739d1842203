"""Python functions as tests and teachers: how they are marked, loaded, declared and called."""

import inspect
import numbers
import pickle
import reprlib
import runpy
import sys
import threading
import traceback
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, redirect_stdout
from contextvars import ContextVar
from functools import partial, wraps
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from msgspec import UNSET

from csrl.common.arguments import check_cost, check_type, check_whole, plain
from csrl.common.consulting import consult
from csrl.common.errors import CsrlError, TeacherError, did_you_mean
from csrl.common.files import digest
from csrl.common.patience import Patience
from csrl.logic.bias import Mode, Slot, Teaching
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
_patience = Patience()


class Mark(NamedTuple):
    """The declaration that the `test` decorator attaches to a function."""

    name: str
    takes_action: bool
    cost: float | None
    uses: tuple[str, ...]
    level: int
    file: str
    line: int
    seconds: float | None = None
    """For a teacher, how long one call may take."""

    @property
    def teaches(self) -> bool:
        return self.seconds is not None

    @property
    def is_priced(self) -> bool:
        return self.cost is not None or bool(self.uses)

    @property
    def title(self) -> str:
        return f"{'teacher' if self.teaches else 'test'} {self.name}"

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
    return _decorated(function, cost, uses, check_whole("level", level, 0), name, None)


test.__test__ = False  # type: ignore[attr-defined]  # or pytest would collect it


def teacher(
    function: Function | None = None,
    *,
    cost: float | None = None,
    uses: Iterable[str] = (),
    name: str | None = None,
    seconds: float = 60,
) -> Any:
    """Mark a function that gives the action for an observation as a teacher.

    With a `cost` or `uses` a policy may ask it, and pays once for the decision. Otherwise it only
    teaches. A call that takes more than `seconds` is an error.
    """
    seconds = min(check_cost(seconds, "seconds"), threading.TIMEOUT_MAX)
    return _decorated(function, cost, uses, 0, name, seconds)


def _decorated(
    function: Function | None, cost: Any, uses: Any, level: int, name: Any, seconds: float | None
) -> Any:
    kind = "test" if seconds is None else "teacher"
    price = None if cost is None else check_cost(cost, f"the cost of a {kind}")
    listed = [uses] if isinstance(uses, str) else check_type("uses", uses, Iterable, "a list")
    keys = tuple(check_type("a key", key, str, "a name") for key in listed)

    def mark(function: Function) -> Function:
        check_type(f"a {kind}", function, Callable, f"a function, as under @csrl.{kind}(cost=5)")
        own = _mark(function, kind, name, price, keys, level)._replace(seconds=seconds)

        @wraps(function)
        def marked(*arguments: Any, **keywords: Any) -> Any:
            caller = _running.get()
            if caller and caller.cost is None and (price or set(keys) - set(caller.uses)):
                raise CsrlError(
                    f"{caller.location}: {caller.title} has no cost, but calls the priced "
                    f"{own.title}. Give it a cost, or cost=0 if it is meant to be free."
                )
            return function(*arguments, **keywords)

        marked.csrl_test = own  # type: ignore[attr-defined]
        return marked

    return mark if function is None else mark(function)


def _mark(
    function: Function, kind: str, name: Any, cost: float | None, uses: tuple[str, ...], level: int
) -> Mark:
    name = name or getattr(function, "__name__", "")
    if not isinstance(name, str) or not name.isidentifier():
        raise CsrlError(
            f'a {kind} needs a name. Define it with def, or give csrl.{kind} a name="...".'
        )
    if name in RESERVED:
        raise CsrlError(f"the name {name} is reserved. Rename the {kind}.")
    needed = [
        each
        for each in inspect.signature(function).parameters.values()
        if each.default is each.empty and each.kind not in (each.VAR_POSITIONAL, each.VAR_KEYWORD)
    ]
    if kind == "teacher" and len(needed) != 1:
        raise CsrlError(f"teacher {name} must take the observation alone, and give the action.")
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
        self._in_files = {path: read_functions(path) for path in paths}
        for function in chain(*self._in_files.values(), filter(callable, tests)):
            mark = mark_of(function)
            if self.by_name.setdefault(mark.name, function) is not function:
                raise CsrlError(f"{mark.location}: there are two tests {mark.name}. Rename one.")

    @property
    def marks(self) -> list[Mark]:
        return list(map(mark_of, self.by_name.values()))

    def source(self, given: Path | Function) -> Source:
        """What a model records of a tests file in Python, or of a function."""
        functions = [given] if callable(given) else self._in_files[given]
        only_teaches = all(mark_of(each).teaches for each in functions) or UNSET
        if callable(given):
            return Source(f"{mark_of(given).name}()", False, only_teaches=only_teaches)
        return Source(given.name, False, {given.name: digest(given)}, only_teaches=only_teaches)

    def survey(self, mark: Mark, answers: Iterable[Answer]) -> None:
        """Infer from sample answers whether a test gives a number (the default) or a boolean.

        False shows nothing by itself, since `x > 60 and x - 60` gives either.
        """
        is_number = not mark.teaches
        for answer in answers if is_number else ():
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
        arguments = ["State", *["Action"] * (mark.takes_action or mark.teaches), *["_1"] * numeric]
        goal = read_term(f"{atom(mark.name)}({','.join(arguments)})")
        uses = tuple(sorted({atom(each) for key in mark.uses for each in keys[key]}))
        places = (Slot("out", NUMBER, 1),) * numeric
        terms = mark.cost or 0.0, uses, mark.level, mark.name, mark.location
        teaching = Teaching(True, mark.is_priced) if mark.teaches else None
        return Mode("test", goal, label_of(goal), places, *terms, teaching=teaching)

    def declarations(self) -> str:
        """The tests as Prolog declarations, each with the file and line of its function."""
        lines = []
        for mark in self.marks:
            options = [f"uses([{','.join(map(quote, mark.uses))}])", f"level({mark.level})"]
            options += [] if mark.cost is None else [f"cost({numeral(mark.cost)})"]
            inputs = "[+state, +action]" if mark.takes_action else "[+state]"
            kind = {True: "number", False: "truth", None: "_"}[self.gives_number.get(mark.name)]
            kind = "action" if mark.teaches else kind
            where = f"{quote(mark.file)}:{mark.line}"
            listed = ",".join(options)
            lines.append(f"python_test({quote(mark.name)}, {inputs}, {kind}, [{listed}], {where}).")
        return "\n".join(lines)

    def call(self, name: str, observation: Any, *action: Any) -> Any:
        """A test's `Answer`, or whatever a teacher gives."""
        function = self.by_name[name]
        mark = mark_of(function)
        if mark.teaches:
            asking = partial(_advice, function, observation)
            return consult(name, mark.cost or 0.0, pickle.dumps(observation), asking)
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


def _advice(teacher: Function, observation: Any) -> Any:
    mark = mark_of(teacher)

    def call() -> Any:
        _running.set(mark if mark.is_priced else None)
        given = teacher.__wrapped__(observation)  # type: ignore[attr-defined]
        return given.copy() if isinstance(given, np.ndarray) else given  # it may reuse the array

    with _lock:
        done = _patience.call(call, mark.seconds or 0)
    if done is None:
        cause = f"gave no answer within {mark.seconds:g} s. If it needs more, give it seconds=N"
        raise fault(mark, cause, observation, ())
    if error := done.exception():
        raise fault(mark, f"raised {describe_error(error)}", observation, ()) from error
    return done.result()


def fault(mark: Mark, cause: str, observation: Any, action: tuple[Any, ...]) -> CsrlError:
    shown = " ".join(str(plain(observation)).split())
    shown = shown if len(shown) < 300 else f"{shown[:300]}..."
    return (TeacherError if mark.teaches else CsrlError)(
        f"{mark.location}: {mark.title} {cause.rstrip('.')}. The observation was {shown}"
        + "".join(f", and the action {each!r}" for each in action)
    )


def same_answer(one: object, other: object) -> bool:
    one, other = plain(one), plain(other)
    return one == other or (one != one and other != other)  # NaN is not equal to itself
