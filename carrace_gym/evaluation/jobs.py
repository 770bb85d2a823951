"""Running the parts of a comparison. Entries from Python files race in worker processes."""

import threading
import time
from collections import defaultdict
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, TypeVar

from carrace_gym.agents.python.scripts import ScriptAgent
from carrace_gym.evaluation.worker import Entry as Entry
from carrace_gym.evaluation.worker import Forfeit, Status, race, status_in
from carrace_gym.evaluation.worker import Job as Job
from carrace_gym.rollout.rollout import Progress
from carrace_gym.runtime.jobs import run_jobs
from carrace_gym.runtime.processes import WATCHING_SECONDS, JobFailedError, Reply, Worker
from carrace_gym.runtime.threads import checked_threads
from carrace_gym.runtime.worker import Setup
from carrace_gym.validation.checks import real_number

Key = TypeVar("Key")

TIME_LIMIT = 30.0  # seconds
_ATTEMPTS = 2  # a process may be lost through no fault of its entries


class JobRunner:
    """Runs jobs, and keeps `forfeits`: the error of each file's entry that has failed.

    An entry forfeits if it raises, exits, gives no action, or spends over `time_limit` seconds on
    loading, on one call or on one race. This is no sandbox: an entry has the user's own rights.
    """

    def __init__(self, threads: int | None, progress: Progress | None, time_limit: float) -> None:
        self.threads = checked_threads(threads)
        self.time_limit = real_number("time_limit", time_limit, 0.1, 1e9)
        self.forfeits: dict[str, str] = {}
        self._progress = progress
        self._telling = threading.Lock()

    def run(self, jobs: Mapping[Key, Job]) -> dict[Key, Any]:
        """Each job's result, or None if one of its entries had forfeited by then."""
        results: dict[Job, object] = {}
        with_files = []
        for job in jobs.values():
            if any(isinstance(entry, ScriptAgent) for entry in job.entries.values()):
                with_files.append(job)
            else:
                results[job] = job.run(job.entries.values(), self.threads, self._tell)
        # A class has hundreds of short jobs, and a process for each would take longer than they do.
        with run_jobs(self._see_through, with_files, Setup(stays=True), self.threads) as ended:
            results |= {job: reply.result() for job, reply in ended}
        return {key: results[job] for key, job in jobs.items()}

    def _tell(self, races: int) -> None:
        if self._progress:
            with self._telling:
                self._progress(races)

    def _see_through(self, worker: Worker, job: Job) -> Reply[object]:
        referee = _Referee(job, self.time_limit, self._tell)
        result = None
        try:
            if self.forfeits.keys().isdisjoint(job.entries):
                result = referee.result_from(worker)
        except Forfeit as forfeit:
            entry, error = forfeit.args
            self.forfeits.setdefault(entry, error)
            worker.end_process()  # the entry may have left it in any state
        if job.shows_progress:
            referee.tell(job.races)
        return Reply(result)


class _Referee:
    """Watches one job from outside its process, where no entry can hold it up."""

    def __init__(self, job: Job, time_limit: float, progress: Callable[[int], None]) -> None:
        self._job, self._time_limit, self._progress = job, time_limit, progress
        self._races_told = 0

    def tell(self, races_done: int) -> None:
        if races_done > self._races_told:
            self._progress(races_done - self._races_told)
            self._races_told = races_done

    def result_from(self, worker: Worker) -> object:
        """It raises `Forfeit` if an entry is to blame for there being none."""
        file = worker.home / "status"
        names = list(self._job.entries)
        status = status_in(file)
        for _ in range(_ATTEMPTS):
            status.running = status.races_done = status.side_by_side = 0
            reply = worker.call(race, self._job, file, Path.cwd(), watch=self._watch(status))
            if isinstance(reply.value, Forfeit):
                raise reply.value
            if not isinstance(reply.error, JobFailedError):
                return reply.result()
        how = str(reply.error).removeprefix("Its process ").removesuffix(".")
        if status.running:
            raise Forfeit(names[status.running - 1], f"its process {how}")
        raise OSError(f"The process that raced {' and '.join(names)} {how}.")

    def _watch(self, status: Status) -> Callable[[], None]:
        """A function that raises `Forfeit` once an entry is over its time."""
        in_call = defaultdict[int, float](float)
        in_batch = defaultdict[tuple[int, int], float](float)  # by entry and batch of races
        limit = self._time_limit
        watched_at = time.monotonic()

        def watch() -> None:
            nonlocal watched_at
            before, watched_at = watched_at, time.monotonic()
            now = Status.from_buffer_copy(status)
            self.tell(now.races_done)
            if not now.running:
                return
            # A long gap is this process's own, as when a laptop sleeps.
            seconds = min(watched_at - before, 10 * WATCHING_SECONDS)
            races = max(now.side_by_side, 1)
            batch = now.running, now.races_done // races
            in_call[now.calls] += seconds
            in_batch[batch] += seconds
            if in_call[now.calls] > limit or in_batch[batch] > limit * races:
                is_silent = in_call[now.calls] > limit / 2
                how = "did not answer within" if is_silent else "spent on one race over"
                raise Forfeit(list(self._job.entries)[now.running - 1], f"it {how} {limit:g} s")

        return watch
