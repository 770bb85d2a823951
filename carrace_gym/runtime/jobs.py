"""Running many jobs, here or on a Dask cluster, with users' code in processes of its own."""

import contextlib
import importlib.metadata
import queue
import threading
from collections.abc import Callable, Generator, Sequence
from concurrent.futures import FIRST_COMPLETED, ThreadPoolExecutor, wait
from typing import TypeAlias, TypeVar

from carrace_gym.runtime.extras import needs_extra
from carrace_gym.runtime.processes import JobFailedError, Reply, Worker, new_worker
from carrace_gym.runtime.threads import checked_threads
from carrace_gym.runtime.worker import Setup

Job = TypeVar("Job")
Value = TypeVar("Value")
Work: TypeAlias = Callable[[Worker, Job], Reply[Value]]
Ended: TypeAlias = Generator[tuple[Job, Reply[Value]], None, None]

_CONNECTING_SECONDS = 10
_WAKING_SECONDS = 0.5


def check_workers(workers: int | None, scheduler: str | None) -> None:
    if scheduler is not None and workers is not None:
        raise ValueError("A cluster brings its own workers: give a scheduler or workers, not both.")
    checked_threads(workers)


def run_jobs(
    work: Work[Job, Value],
    jobs: Sequence[Job],
    setup: Setup,
    workers: int | None = None,
    scheduler: str | None = None,
) -> contextlib.closing[Ended[Job, Value]]:
    """A block in which to iterate over each job and its reply, as it ends. Leaving stops the rest.

    Args:
        work: Sees one job through, in a thread of the machine that has it. It gives whatever may
            crash or hang to `Worker.call`, so that a lost process costs that job alone.
        jobs: For a cluster they must pickle, as `work` must.
        setup: What kind of process a worker has.
        workers: How many jobs run at once on this machine. By default one for each core.
        scheduler: The address of a Dask cluster, to use in place of this machine.
    """
    if scheduler is None or not jobs:
        return contextlib.closing(_here(work, jobs, setup, checked_threads(workers)))
    return contextlib.closing(_on_cluster(work, jobs, setup, scheduler))


def _here(
    work: Work[Job, Value], jobs: Sequence[Job], setup: Setup, count: int
) -> Ended[Job, Value]:
    idle: queue.SimpleQueue[Worker] = queue.SimpleQueue()
    cancelled = threading.Event()

    def run(job: Job) -> tuple[Job, Reply[Value]]:
        worker = idle.get()
        try:
            return job, work(worker, job)
        finally:
            idle.put(worker)

    with contextlib.ExitStack() as workers:
        for _ in jobs[:count]:
            idle.put(workers.enter_context(new_worker(setup, cancelled.is_set)))
        pool = ThreadPoolExecutor(count)
        try:
            busy = {pool.submit(run, job) for job in jobs}
            while busy:  # on Windows, Ctrl-C cannot break into a wait that has no timeout
                ended, busy = wait(busy, _WAKING_SECONDS, FIRST_COMPLETED)
                yield from (future.result() for future in ended)
        finally:
            cancelled.set()
            pool.shutdown(cancel_futures=True)


def _on_cluster(
    work: Work[Job, Value], jobs: Sequence[Job], setup: Setup, address: str
) -> Ended[Job, Value]:
    """Dask gives the job of a worker that dies to another, which starts it afresh."""
    with needs_extra("cluster"):
        import distributed

    version = importlib.metadata.version("carrace-gym")
    with distributed.Client(address, timeout=_CONNECTING_SECONDS, set_as_default=False) as client:
        waiting = {
            client.submit(_as_dask_task, work, job, setup, version, pure=False): job for job in jobs
        }
        for future in distributed.as_completed(list(waiting), loop=client.loop):
            if future.status == "finished":
                reply = future.result()
            elif future.status == "error":
                reply = Reply(error=JobFailedError(str(future.exception())))
            else:
                reply = Reply(error=JobFailedError("The cluster lost or cancelled it."))
            yield waiting.pop(future), reply
            future.release()


def _as_dask_task(work: Work[Job, Value], job: Job, setup: Setup, version: str) -> Reply[Value]:
    import distributed

    if version != (own := importlib.metadata.version("carrace-gym")):
        raise ValueError(f"A worker has carrace-gym {own}, not {version}.")
    # When its client goes, Dask marks a running task as cancelled, but cannot stop it.
    host = distributed.get_worker()
    task = host.state.tasks[host.get_current_task()]
    with new_worker(setup, lambda: task.state == "cancelled") as worker:
        return work(worker, job)
