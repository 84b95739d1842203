"""Run each job in a process of its own, so that a crash takes no other job with it."""

import os
import subprocess
import sys
import threading
from collections.abc import Callable, Generator, Iterator
from concurrent.futures import FIRST_COMPLETED, ThreadPoolExecutor, wait
from itertools import islice

import msgspec

from csrl.common.children import worker_environment
from csrl.sweeps.job import Job, Outcome

Outcomes = Generator[tuple[str, Outcome], None, None]
WATCH_SECONDS = 0.1


def run_locally(jobs: Iterator[tuple[str, Job]], size: int) -> Outcomes:
    closing = threading.Event()

    def run(name: str, job: Job) -> tuple[str, Outcome]:
        return name, run_in_process(job, closing.is_set)

    with ThreadPoolExecutor(size) as threads:
        try:
            running = {threads.submit(run, *job) for job in islice(jobs, size)}
            while running:
                done, running = wait(running, return_when=FIRST_COMPLETED)
                running |= {threads.submit(run, *job) for job in islice(jobs, len(done))}
                yield from (future.result() for future in done)
        finally:
            closing.set()


def run_in_process(job: Job, abandoned: Callable[[], bool] = lambda: False) -> Outcome:
    """Run a job in a new process, which is killed as soon as `abandoned` returns true."""
    ended = threading.Event()

    def watch() -> None:
        while not ended.wait(WATCH_SECONDS):
            if abandoned():
                process.kill()

    with subprocess.Popen(
        [sys.executable, "-P", "-m", "csrl.sweeps.job", str(os.getpid())],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        env=worker_environment(),
        start_new_session=True,  # Ctrl-C is for the parent to act on
    ) as process:
        threading.Thread(target=watch, daemon=True).start()
        try:
            reply, _ = process.communicate(msgspec.msgpack.encode(job))
        finally:
            ended.set()
    if process.returncode or not reply:
        return Outcome(error=f"its worker died with status {process.returncode}.")
    return msgspec.msgpack.decode(reply, type=Outcome)
