"""SWI-Prolog in a process of its own.

With a process for each loaded domain, two domains share no predicates, any goal can be stopped
at once, and a crash becomes an ordinary error. To use more cores, start more engines.
"""

import json
import os
import signal
import subprocess
import sys
import weakref
from collections.abc import Callable
from contextlib import suppress
from typing import IO, Any

from csrl.common.errors import CsrlError, UnknownNameError, did_you_mean
from csrl.logic.values import numeral

CallPython = Callable[..., Any]
"""Runs a user's Python test or a teacher, given its name and its arguments."""


class Engine:
    """Sends requests to prolog/runtime/server.pl."""

    def __init__(self, twins: str | None = None, python: CallPython | None = None) -> None:
        self._python = python
        request_in, request_out = os.pipe()
        reply_in, reply_out = os.pipe()
        arguments = [str(os.getpid()), str(request_in), str(reply_out), twins or ""]
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", "csrl.domains.prolog.host", *arguments],
            pass_fds=(request_in, reply_out),
            stdin=subprocess.DEVNULL,
            stdout=2,  # what a user's file prints must stay out of the results
            env={**os.environ, "LC_ALL": "C.UTF-8", "OPENBLAS_NUM_THREADS": "1"},
            start_new_session=True,  # Ctrl-C is for the parent to act on
        )
        os.close(request_in)
        os.close(reply_out)
        self._requests = os.fdopen(request_out, "wb")
        self._replies = os.fdopen(reply_in, "rb")
        self.close = weakref.finalize(
            self, _stop, os.getpid(), self._process, self._requests, self._replies
        )

    @property
    def alive(self) -> bool:
        return self.close.alive

    def call(self, name: str, *arguments: Any) -> Any:
        request = json.dumps([name, *arguments], ensure_ascii=False, allow_nan=False)
        try:
            line = self._exchange(request)
            while line.startswith(b"?") and self._python:
                asked = json.loads(line[1:], object_hook=_python_value)
                answer = self._python(asked["call"], *asked["arguments"])
                text = json.dumps(answer, ensure_ascii=False)
                line = self._exchange(numeral(answer) if type(answer) is float else text)
        except BaseException:
            self.close()
            raise
        if not line.endswith(b"\n"):
            status = self._process.wait()
            self.close()
            raise CsrlError(f"SWI-Prolog stopped unexpectedly, with status {status}.")
        reply = json.loads(line)
        if isinstance(reply, dict) and "error" in reply:
            if "stuck" in reply:
                self.close()
            kind = UnknownNameError if reply["name"] else CsrlError
            raise kind(reply["error"] + did_you_mean(reply["name"], reply["known"]))
        return reply

    def _exchange(self, text: str) -> bytes:
        with suppress(BrokenPipeError):  # the engine has ended, and its last reply says why
            self._requests.write(f"{text}.\n".encode(errors="replace"))
            self._requests.flush()
        return self._replies.readline()


def _python_value(fields: dict[str, Any]) -> Any:
    """See json_term/2 in prolog/runtime/python.pl."""
    if "tuple" in fields:
        return tuple(fields["tuple"])
    return float(fields["float"]) if "float" in fields else fields


def _stop(owner: int, process: subprocess.Popen[bytes], *pipes: IO[bytes]) -> None:
    if os.getpid() != owner:  # a forked child: the engine is its parent's
        return
    if process.poll() is None:
        with suppress(ProcessLookupError, PermissionError):  # it has just ended
            os.killpg(process.pid, signal.SIGKILL)  # also any program that a test started
    process.wait()
    for pipe in pipes:
        with suppress(BrokenPipeError):
            pipe.close()
