"""Where jobs run: in local processes, or on a Dask cluster."""

import os
import subprocess
import sys
import threading
from collections.abc import Generator, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from itertools import islice
from pathlib import Path

import msgspec

from csrl.errors import CsrlError
from csrl.sweeps.job import Job, Outcome, execute

Outcomes = Generator[tuple[str, Outcome], None, None]
CONNECT_SECONDS = 10


def run_locally(jobs: Iterator[tuple[str, Job]], size: int) -> Outcomes:
    """A process for each job, so that a crash takes no other job with it."""
    processes: set[subprocess.Popen[bytes]] = set()
    closing = threading.Event()

    def run(name: str, job: Job) -> tuple[str, Outcome]:
        with subprocess.Popen(
            [sys.executable, "-P", "-m", "csrl.sweeps.job", str(os.getpid())],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env={**os.environ, "OPENBLAS_NUM_THREADS": "1"},
            start_new_session=True,  # Ctrl-C is for the parent to act on
        ) as process:
            processes.add(process)
            if closing.is_set():
                process.kill()
            reply, _ = process.communicate(msgspec.msgpack.encode(job))
        processes.remove(process)
        if process.returncode:
            return name, Outcome(error=f"its worker died with status {process.returncode}.")
        return name, msgspec.msgpack.decode(reply, type=Outcome)

    with ThreadPoolExecutor(size) as threads:
        running: set[Future[tuple[str, Outcome]]] = set()
        try:
            running = {threads.submit(run, *job) for job in islice(jobs, size)}
            while running:
                done, running = wait(running, return_when=FIRST_COMPLETED)
                running |= {threads.submit(run, *job) for job in islice(jobs, len(done))}
                yield from (future.result() for future in done)
        finally:
            closing.set()
            for process in list(processes):
                process.kill()


def run_on_cluster(jobs: Iterable[tuple[str, Job]], address: str) -> Outcomes:
    try:
        from distributed import Client, as_completed
    except ImportError:
        raise CsrlError("--scheduler needs Dask. Install csrl with its [dask] extra.") from None
    try:
        client = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise CsrlError(f"cannot reach a Dask scheduler at {address}: {error}") from None
    with client:
        names = {}
        pending = as_completed(loop=client.loop)
        for name, job in jobs:
            job.files = {path: Path(path).read_bytes() for path in job.digests}
            future = client.submit(execute, msgspec.msgpack.encode(job), pure=False)
            names[future.key] = name
            pending.add(future)
        for future in pending:
            try:
                outcome = msgspec.msgpack.decode(future.result(), type=Outcome)
            except Exception as error:  # Dask gave up on it: its workers kept dying, say
                outcome = Outcome(error=f"{type(error).__name__}: {error}")
            yield names[future.key], outcome
