"""Making calls in a child process, which does not outlive its parent."""

import contextlib
import functools
import os
import pickle
import signal
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError, ThreadPoolExecutor, wait
from dataclasses import dataclass, field
from pathlib import Path
from typing import Generic, TypeVar, cast

import cloudpickle
import filelock

from carrace_gym.runtime.reads import Reads
from carrace_gym.runtime.worker import LIFELINE, LOG, ORDER, REPLY, SETUP, STUCK, Setup

Value = TypeVar("Value")

FORKS = sys.platform == "linux"  # elsewhere numerical libraries do not survive a fork
WATCHING_SECONDS = 0.05
# One thread each makes a result the same on any count of cores.
_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")
_LONGEST_LOG = 100_000  # bytes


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
        return cast(Value, self.value)


class Worker:
    """Makes one call at a time in a child process, and replaces a process that is lost.

    Attributes:
        home: A temporary folder, which the child can reach too.
    """

    def __init__(self, home: Path, is_cancelled: Callable[[], bool]) -> None:
        self.home = home
        self._is_cancelled = is_cancelled
        self._process: subprocess.Popen[str] | None = None
        self._reader = ThreadPoolExecutor(1)  # Windows cannot wait on a pipe with a timeout

    def call(
        self,
        function: Callable[..., Value],
        *arguments: object,
        watch: Callable[[], object] = lambda: None,
    ) -> Reply[Value]:
        """`watch` is called every `WATCHING_SECONDS`. If it raises, the process is ended."""
        with tempfile.TemporaryDirectory(dir=self.home, ignore_cleanup_errors=True) as name:
            folder = Path(name)
            (folder / ORDER).write_bytes(cloudpickle.dumps(functools.partial(function, *arguments)))
            (folder / LOG).touch()
            (folder / STUCK).touch()
            status = self._status_of(folder, watch)
            log, stuck = _end_of(folder / LOG), _end_of(folder / STUCK)
            if status == 0 and (folder / REPLY).exists():
                value, error, reads = pickle.loads((folder / REPLY).read_bytes())
                return Reply(value, error, reads, log)
        if stuck:
            return Reply(error=JobStuckError("It was stopped at its time limit."), log=log + stuck)
        return Reply(error=JobFailedError(f"Its process {ending(status)}."), log=log)

    def _status_of(self, folder: Path, watch: Callable[[], object]) -> int:
        """Have the call in this folder made, and wait for its exit status."""
        if self._process is None:
            self._process = self._started(folder / LOG)
        process = self._process
        assert process.stdout is not None  # it is a pipe
        with contextlib.suppress(OSError):  # if the process is gone, its status says how
            print(folder.name, file=process.stdin, flush=True)
        answer = self._reader.submit(process.stdout.readline)
        try:
            while not wait([answer], WATCHING_SECONDS).done:
                if self._is_cancelled():
                    raise CancelledError
                watch()
        except BaseException:
            self.end_process()
            raise
        if answer.result():
            return int(answer.result())
        status = process.wait()
        self.end_process()
        return status

    def _started(self, log: Path) -> subprocess.Popen[str]:
        module, how = "carrace_gym.runtime.worker", "fork" if FORKS else "once"
        with log.open("ab") as errors:
            return subprocess.Popen(
                [sys.executable, "-P", "-m", module, self.home, how],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=errors,
                env=os.environ | _ONE_THREAD,
                encoding="ascii",
            )

    def end_process(self) -> None:
        """The next call then starts another."""
        if self._process:
            self._process.kill()
            with contextlib.suppress(OSError), self._process:  # this closes its pipes
                self._process.wait()
        self._process = None


@contextlib.contextmanager
def new_worker(setup: Setup, is_cancelled: Callable[[], bool] = lambda: False) -> Iterator[Worker]:
    """Its process ends when this block does, or this process. A cancelled call raises."""
    with (
        tempfile.TemporaryDirectory(prefix="carrace-", ignore_cleanup_errors=True) as home,
        filelock.FileLock(Path(home, LIFELINE)),
    ):
        Path(home, SETUP).write_bytes(pickle.dumps(setup))
        worker = Worker(Path(home), is_cancelled)
        try:
            yield worker
        finally:
            worker.end_process()


def ending(status: int) -> str:
    """How a process ended, from its exit status."""
    if status < 0:
        return f"was stopped: {signal.strsignal(-status)}"
    return f"exited with status {status}"


def _end_of(log: Path) -> str:
    """A traceback comes last."""
    with log.open("rb") as file:
        file.seek(max(log.stat().st_size - _LONGEST_LOG, 0))
        return file.read().decode(errors="replace")
