"""Running the parts of a comparison. Entries from Python files race in worker processes."""

import contextlib
import mmap
import pickle
import queue
import subprocess
import sys
import time
import uuid
from collections import defaultdict
from collections.abc import Callable, Sequence
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeAlias

import cloudpickle

from carrace_gym.agents.interface import Agent
from carrace_gym.agents.python.scripts import ScriptAgent
from carrace_gym.rollout.rollout import Progress
from carrace_gym.runtime.processes import ending, scratch_for_children, start_child
from carrace_gym.runtime.threads import checked_threads
from carrace_gym.sim.config import RaceConfig
from carrace_gym.validation.checks import real_number

Entry: TypeAlias = Agent | ScriptAgent

TIME_LIMIT = 30.0  # seconds
# A worker shows these numbers in a file that its parent maps too: which of the job's entries is
# running, counted from 1, or 0 for none; how many calls of entries have begun; how many races are
# done; and how many races each call serves.
RUNNING, CALLS, RACES_DONE, SIDE_BY_SIDE = range(4)
STATUS_BYTES = 4 * 8
_WATCHING_SECONDS = 0.05


@dataclass(frozen=True)
class Job:
    """A call of a function like `evaluate`, with the entries as its first arguments."""

    function: Callable[..., Any]
    entries: dict[str, Entry]
    config: RaceConfig
    races: int
    seed: int
    options: dict[str, Any] = field(default_factory=dict)
    shows_progress: bool = True

    def run(self, agents: Sequence[Any], threads: int | None, progress: Progress) -> Any:
        options = {"config": self.config, "races": self.races, "seed": self.seed} | self.options
        return self.function(*agents, threads=threads, progress=progress, **options)


@dataclass(frozen=True)
class Forfeit:
    entry: str
    error: str


class JobRunner:
    """Runs jobs, and keeps `forfeits`: the error of each file's entry that has failed.

    An entry forfeits if it raises, exits, gives no action, or spends over `time_limit` seconds on
    loading, on one call or on one race. This is no sandbox: an entry has the user's own rights.
    """

    def __init__(
        self, threads: int | None, progress: Progress | None, time_limit: float = TIME_LIMIT
    ) -> None:
        self.threads = checked_threads(threads)
        self.time_limit = real_number("time_limit", time_limit, 0.1, 1e9)
        self.forfeits: dict[str, str] = {}
        self._progress = progress or (lambda _: None)

    def run(self, jobs: Sequence[Job]) -> list[Any]:
        """Each job's result, or None if one of its entries had forfeited by then."""
        results: list[Any] = [None] * len(jobs)
        waiting: queue.SimpleQueue[int] = queue.SimpleQueue()
        for index, job in enumerate(jobs):
            if any(isinstance(entry, ScriptAgent) for entry in job.entries.values()):
                waiting.put(index)
            else:
                tell = self._progress if job.shows_progress else lambda _: None
                results[index] = job.run(list(job.entries.values()), self.threads, tell)
        if not waiting.empty():
            self._run_in_workers(jobs, waiting, results)
        return results

    def _run_in_workers(
        self, jobs: Sequence[Job], waiting: queue.SimpleQueue[int], results: list[Any]
    ) -> None:
        done, told = [0] * len(jobs), 0

        def work(worker: _Worker) -> None:
            with contextlib.suppress(queue.Empty):
                while not worker.is_dismissed:
                    job = jobs[index := waiting.get_nowait()]
                    if self.forfeits.keys().isdisjoint(job.entries):
                        reply = worker.run(job)
                        if isinstance(reply, Forfeit):
                            self.forfeits.setdefault(reply.entry, reply.error)
                        else:
                            results[index] = reply
                    done[index] = job.races * job.shows_progress

        count = min(self.threads, waiting.qsize())
        with scratch_for_children() as scratch, ThreadPoolExecutor(count) as pool:
            workers = [_Worker(scratch, self.time_limit) for _ in range(count)]
            try:
                busy = {pool.submit(work, worker) for worker in workers}
                while busy:
                    ended, busy = wait(busy, _WATCHING_SECONDS, FIRST_EXCEPTION)
                    for future in ended:
                        future.result()
                    races = sum(done) + sum(worker.watch() for worker in workers)
                    self._progress(max(races - told, 0))
                    told = max(races, told)
            finally:
                for worker in workers:
                    worker.dismiss()
                pool.shutdown()
                for worker in workers:
                    worker.close()


class _Worker:
    """A process for jobs, replaced if it fails. One thread calls `run`, and another `watch`."""

    def __init__(self, scratch: Path, time_limit: float) -> None:
        self._file, self._time_limit = scratch / uuid.uuid4().hex, time_limit
        self._file.write_bytes(bytes(STATUS_BYTES))
        with self._file.open("r+b") as file:
            self._status = memoryview(mmap.mmap(file.fileno(), STATUS_BYTES)).cast("q")
        self._process: Any = None
        self._job: Job | None = None
        self._too_slow: Forfeit | None = None
        self._spent = defaultdict[tuple[int, ...], float](float)  # by call, and by entry and race
        self._watched_at = time.monotonic()
        self.is_dismissed = False

    def run(self, job: Job) -> Any:
        """The job's result, or a `Forfeit`."""
        order = cloudpickle.dumps(job)
        if self._process is None:
            pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
            module = "carrace_gym.evaluation.worker"
            self._process = start_child(module, self._file.parent, self._file.name, **pipes)
            order = pickle.dumps(sys.path) + order
        self._status[RUNNING] = self._status[RACES_DONE] = self._status[SIDE_BY_SIDE] = 0
        self._job, self._too_slow, self._spent = job, None, defaultdict(float)
        try:
            if self.is_dismissed:
                return None
            self._process.stdin.write(order)
            self._process.stdin.flush()
            reply = pickle.load(self._process.stdout)
        except (EOFError, OSError, pickle.UnpicklingError):
            reply = self._too_slow or self._cause_of_death(job)
        finally:
            self._job = None
        if isinstance(reply, Exception):
            raise reply
        if isinstance(reply, Forfeit) or self._too_slow:
            self.close()  # the entry may have left it in any state
        return reply

    def _cause_of_death(self, job: Job) -> Forfeit | OSError:
        how, running = ending(self._process.wait()), self._status[RUNNING]
        if running:
            return Forfeit(list(job.entries)[running - 1], f"its process {how}")
        return OSError(f"The process that raced {' and '.join(job.entries)} {how}.")

    def watch(self) -> int:
        """Stop an entry that is over its time. Returns the races done of the current job."""
        job, process, (running, calls, races, side_by_side) = self._job, self._process, self._status
        before, self._watched_at = self._watched_at, time.monotonic()
        if job is None:
            return 0
        if running and process is not None:
            # A long gap is this process's own, as when a laptop sleeps.
            seconds = min(self._watched_at - before, 10 * _WATCHING_SECONDS)
            batch = races // max(side_by_side, 1)
            self._spent[calls,] += seconds
            self._spent[running, batch] += seconds
            limit, in_one_call = self._time_limit, self._spent[calls,]
            if in_one_call > limit or self._spent[running, batch] > limit * max(side_by_side, 1):
                how = (
                    "did not answer within" if in_one_call > limit / 2 else "spent on one race over"
                )
                self._too_slow = Forfeit(list(job.entries)[running - 1], f"it {how} {limit:g} s")
                process.kill()
        return races * job.shows_progress

    def dismiss(self) -> None:
        self.is_dismissed = True
        if (process := self._process) is not None:
            process.kill()

    def close(self) -> None:
        process, self._process = self._process, None
        if process is not None:
            process.kill()
            with contextlib.suppress(OSError), process:
                pass
