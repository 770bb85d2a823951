"""Running many jobs, here or on a Dask cluster, with users' code in processes of its own."""

import contextlib
import functools
import importlib.metadata
import pickle
import queue
import subprocess
import sys
import tempfile
from collections.abc import Callable, Generator, Sequence
from concurrent.futures import FIRST_COMPLETED, ThreadPoolExecutor, wait
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Generic, TypeVar

from carrace_gym.runtime.cluster import ended_on_cluster
from carrace_gym.runtime.processes import ending, scratch_for_children, start_child
from carrace_gym.runtime.reads import Reads
from carrace_gym.runtime.threads import checked_threads
from carrace_gym.runtime.worker import LOG, ORDER, REPLY, STUCK

Job = TypeVar("Job")
Value = TypeVar("Value")

FORKS = sys.platform == "linux"  # elsewhere numerical libraries do not survive a fork
_LONGEST_LOG = 100_000  # bytes
_WATCHING_SECONDS = 0.2


class JobFailedError(OSError):
    """A job's process has ended without a reply, or the cluster has lost the job."""


class JobStuckError(JobFailedError):
    """A job's process has been ended by `end_when_stuck`."""


@dataclass(frozen=True)
class Reply(Generic[Value]):
    """What came of a call: its value or its error, what it read, and the end of what it printed."""

    value: Value | None = None
    error: BaseException | None = None
    reads: Reads = field(default_factory=dict)
    log: str = ""

    def result(self) -> Value:
        if self.error:
            raise self.error
        return self.value  # type: ignore[return-value]


class Worker:
    """Makes one call at a time, each in a new process and an empty working folder."""

    def __init__(self, scratch: Path) -> None:
        self._scratch, self._is_dismissed = scratch, False
        self._process: Any = None

    def call(self, function: Callable[..., Value], *arguments: object) -> Reply[Value]:
        if self._process is None:
            pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "encoding": "ascii"}
            how = "fork" if FORKS else "once"
            self._process = start_child("carrace_gym.runtime.worker", self._scratch, how, **pipes)
        if self._is_dismissed:  # asked after the start, which `dismiss` may have come before
            self._process.kill()
        with tempfile.TemporaryDirectory(dir=self._scratch, ignore_cleanup_errors=True) as name:
            folder = Path(name)
            (folder / ORDER).write_bytes(pickle.dumps(functools.partial(function, *arguments)))
            (folder / LOG).touch()
            (folder / STUCK).touch()
            with contextlib.suppress(OSError):  # if the process is gone, its status says how
                print(folder.name, file=self._process.stdin, flush=True)
            status = int(self._process.stdout.readline() or self.close())
            log, stuck = _end_of(folder / LOG), _end_of(folder / STUCK)
            if status == 0 and (folder / REPLY).exists():
                value, error, reads = pickle.loads((folder / REPLY).read_bytes())
                return Reply(value, error, reads, log)
        if stuck:
            return Reply(error=JobStuckError("It was stopped at its time limit."), log=log + stuck)
        return Reply(error=JobFailedError(f"Its process {ending(status)}."), log=log)

    def dismiss(self) -> None:
        """From any thread. A fork ends when the scratch folder does."""
        self._is_dismissed = True
        if process := self._process:
            process.kill()

    def close(self) -> int:
        process, self._process = self._process, None
        if process is None:
            return 0
        process.communicate()
        return int(process.returncode)


def _end_of(log: Path) -> str:
    """A traceback comes last."""
    with log.open("rb") as file:
        file.seek(max(log.stat().st_size - _LONGEST_LOG, 0))
        return file.read().decode(errors="replace")


def run_jobs(
    work: Callable[[Worker, Job], Reply[Value]],
    jobs: Sequence[Job],
    workers: int | None = None,
    scheduler: str | None = None,
    prepare: Callable[[], object] | None = None,
) -> Generator[tuple[Job, Reply[Value]], None, None]:
    """Each job with its reply, as it ends. Closing the generator stops the rest.

    Args:
        work: Sees one job through, in a thread of the machine that has it. It gives whatever may
            crash or hang to `Worker.call`, so that a lost process costs that job alone.
        jobs: For a cluster they must pickle, as `work` must.
        workers: How many jobs run at once on this machine. By default one for each core.
        scheduler: The address of a Dask cluster, to use in place of this machine.
        prepare: What each process has done before its call. Forks share the cost of it.
    """
    if scheduler is None or not jobs:
        yield from _run_here(work, jobs, checked_threads(workers), prepare, lambda: False)
        return
    version = importlib.metadata.version("carrace-gym")
    ended = ended_on_cluster(scheduler, _run_there, jobs, work, prepare, version)
    with contextlib.closing(ended):
        for job, future in ended:
            if future.status == "finished":
                yield job, future.result()
            else:
                cause = future.exception() if future.status == "error" else future.status
                yield job, Reply(error=JobFailedError(f"The cluster did not finish it: {cause}"))


def _run_here(
    work: Callable[[Worker, Job], Reply[Value]],
    jobs: Sequence[Job],
    count: int,
    prepare: Callable[[], object] | None,
    is_cancelled: Callable[[], bool],
) -> Generator[tuple[Job, Reply[Value]], None, None]:
    idle: queue.SimpleQueue[Worker] = queue.SimpleQueue()

    def run(job: Job) -> tuple[Job, Reply[Value]]:
        worker = idle.get()
        try:
            return job, work(worker, job)
        finally:
            idle.put(worker)

    with scratch_for_children() as scratch:
        (scratch / ORDER).write_bytes(pickle.dumps(prepare))
        pool, workers = ThreadPoolExecutor(count), [Worker(scratch) for _ in jobs[:count]]
        for worker in workers:
            idle.put(worker)
        try:
            busy = {pool.submit(run, job) for job in jobs}
            while busy and not is_cancelled():
                ended, busy = wait(busy, _WATCHING_SECONDS, FIRST_COMPLETED)
                yield from (future.result() for future in ended)
        finally:
            for worker in workers:
                worker.dismiss()
            pool.shutdown(cancel_futures=True)
            for worker in workers:
                worker.close()


def _run_there(
    job: Job,
    work: Callable[[Worker, Job], Reply[Value]],
    prepare: Callable[[], object] | None,
    version: str,
) -> Reply[Value] | None:
    import distributed

    if version != (own := importlib.metadata.version("carrace-gym")):
        raise ValueError(f"A worker has carrace-gym {own}, not {version}.")
    # When its client goes, Dask marks a running task as cancelled, but cannot stop it.
    host = distributed.get_worker()
    task = host.state.tasks[host.get_current_task()]
    ended = list(_run_here(work, [job], 1, prepare, lambda: task.state == "cancelled"))
    return ended[0][1] if ended else None
