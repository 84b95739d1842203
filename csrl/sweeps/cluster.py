"""Send jobs to a Dask cluster, whose workers share no disk with the user."""

from collections.abc import Iterable
from concurrent.futures import CancelledError
from pathlib import Path
from tempfile import TemporaryDirectory

import msgspec

from csrl.common.errors import CsrlError, log, needs_extra
from csrl.sweeps.job import Job, Outcome
from csrl.sweeps.workers import Outcomes, run_in_process

CONNECT_SECONDS = 10


def run_on_cluster(jobs: Iterable[tuple[str, Job]], address: str) -> Outcomes:
    with needs_extra("dask", "--scheduler"):
        from distributed import Client, as_completed
    try:
        client = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise CsrlError(f"cannot reach a Dask scheduler at {address}: {error}") from None
    with client:
        if not client.nthreads():
            log.warning(f"the cluster at {address} has no workers yet. Waiting for one.")
        names = {}
        pending = as_completed(loop=client.loop)
        for name, job in jobs:
            own = [path for path in map(Path, job.digests) if path.is_absolute()]
            files = {str(path): path.read_bytes() for path in own}
            future = client.submit(csrl_run, msgspec.msgpack.encode((job, files)), pure=False)
            names[future.key] = name
            pending.add(future)
        for future in pending:
            try:
                outcome = msgspec.msgpack.decode(future.result(), type=Outcome)
            except CancelledError:
                raise CsrlError(
                    f"lost the Dask scheduler at {address}. The same command resumes."
                ) from None
            except Exception as error:  # Dask gave up on the job, as when its workers keep dying
                outcome = Outcome(error=f"{type(error).__name__}: {error}")
            yield names[future.key], outcome


def csrl_run(message: bytes) -> bytes:
    """The Dask task. It takes a job with the user's files, and gives the outcome, as msgpack."""
    from distributed import Status, get_worker

    job, files = msgspec.msgpack.decode(message, type=tuple[Job, dict[str, bytes]])
    worker = get_worker()
    task = worker.state.tasks[worker.get_current_task()]

    def abandoned() -> bool:
        """Dask cannot stop a running task. It only marks the task when its client has gone."""
        return task.state == "cancelled" or worker.status in (Status.closing, Status.closed)

    with TemporaryDirectory(prefix="csrl-", dir=worker.local_directory) as job.root:
        for path, content in files.items():
            copy = Path(job.root + path)
            copy.parent.mkdir(parents=True, exist_ok=True)
            copy.write_bytes(content)
        return msgspec.msgpack.encode(run_in_process(job, abandoned))
