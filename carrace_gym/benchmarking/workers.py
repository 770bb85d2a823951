"""Running trials, each in a new process and a new folder, here or on a Dask cluster."""

import contextlib
import dataclasses
import os
import pickle
import queue
import signal
import subprocess
import sys
import tempfile
from collections.abc import Generator, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from pathlib import Path
from typing import Any

import msgspec

import carrace_gym
from carrace_gym.benchmarking.trial import (
    TOO_LATE,
    Outcome,
    Trial,
    outcome_of,
    run_trial,
    warm_up,
)
from carrace_gym.runtime.cluster import ended_on_cluster
from carrace_gym.runtime.processes import ending, follow_parent, scratch_for_children, start_child
from carrace_gym.sim.meter import BARRED

Ended = Generator[tuple[Trial, Outcome, str], None, None]  # each with what it printed

# A method that gives its agent only at its end, and too late, is told these shares of its budget.
_RETRIES = (0.95, 0.7)
_FORKS = sys.platform == "linux"  # elsewhere numerical libraries do not survive a fork
_ORDER, _REPLY, _LOG, _WORK = "order.pickle", "reply.json", "output.log", "work"
_LONGEST_LOG = 100_000


class Worker:
    """A process that has loaded the libraries and the kernels, and forks for each trial."""

    def __init__(self, scratch: Path) -> None:
        self._scratch, self._is_dismissed = scratch, False
        self._process: Any = None

    def run(self, trial: Trial) -> tuple[Trial, Outcome, str]:
        outcome, log = self._attempt(trial)
        reached = trial.task.steps if trial.budget == "steps" else outcome.steps
        for share in _RETRIES:
            if outcome.error == TOO_LATE:
                told = max(int(share * reached), 1)
                outcome, log = self._attempt(dataclasses.replace(trial, steps=told))
        return trial, outcome, log

    def _attempt(self, trial: Trial) -> tuple[Outcome, str]:
        if self._is_dismissed:
            raise InterruptedError
        if self._process is None:
            pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "encoding": "ascii"}
            self._process = start_child(__name__, self._scratch, **pipes)
        with tempfile.TemporaryDirectory(dir=self._scratch, ignore_cleanup_errors=True) as name:
            folder = Path(name)
            (folder / _ORDER).write_bytes(pickle.dumps(trial))
            (folder / _LOG).touch()
            print(folder.name, file=self._process.stdin, flush=True)
            status = self._process.stdout.readline() or self.close()
            with (folder / _LOG).open(encoding="utf-8", errors="replace") as file:
                log = file.read(_LONGEST_LOG)
            if (folder / _REPLY).exists():
                return msgspec.json.decode((folder / _REPLY).read_bytes(), type=Outcome), log
        return outcome_of(trial, error=f"Its process {ending(int(status))}."), log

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


def run_here(trials: Sequence[Trial], count: int) -> Ended:
    idle: queue.SimpleQueue[Worker] = queue.SimpleQueue()

    def run(trial: Trial) -> tuple[Trial, Outcome, str]:
        worker = idle.get()
        try:
            return worker.run(trial)
        finally:
            idle.put(worker)

    with scratch_for_children() as scratch:
        pool, workers = ThreadPoolExecutor(count), [Worker(scratch) for _ in range(count)]
        for worker in workers:
            idle.put(worker)
        try:
            yield from (
                each.result() for each in as_completed([pool.submit(run, t) for t in trials])
            )
        finally:
            for worker in workers:
                worker.dismiss()
            pool.shutdown(cancel_futures=True)
            for worker in workers:
                worker.close()


def _run_elsewhere(trial: Trial, version: str) -> tuple[Outcome, str]:
    if version != carrace_gym.__version__:
        raise ValueError(f"A worker has carrace-gym {carrace_gym.__version__}, not {version}.")
    ((_, outcome, log),) = run_here([trial], 1)
    return outcome, log


def run_on_cluster(trials: Sequence[Trial], address: str) -> Ended:
    ended = ended_on_cluster(address, _run_elsewhere, trials, carrace_gym.__version__)
    with contextlib.closing(ended):
        for trial, future in ended:
            outcome, log = future.result()
            yield trial, outcome, log


def _attempt_in(folder: Path, trial: Trial) -> None:
    (folder / _WORK).mkdir()
    os.chdir(folder / _WORK)
    log = os.open(folder / _LOG, os.O_WRONLY)
    for stream in (1, 2):
        os.dup2(log, stream)
    os.environ[BARRED] = str(os.getpid())
    sys.path += [each for each in trial.path if each not in sys.path]
    outcome = run_trial(trial)
    (folder / _REPLY).write_bytes(msgspec.json.encode(outcome))
    sys.stdout.flush()
    os._exit(0)  # whatever threads the method has left


def _serve() -> None:
    scratch, warm = follow_parent(), set()
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to handle
    orders, replies = os.fdopen(os.dup(0)), os.fdopen(os.dup(1), "w")
    for stream in range(3):
        os.dup2(os.open(os.devnull, os.O_RDWR), stream)
    for line in orders:
        folder = scratch / line.strip()
        trial = pickle.loads((folder / _ORDER).read_bytes())
        if not _FORKS:
            _attempt_in(folder, trial)
        if (kind := (trial.is_ours and trial.method, trial.task.name)) not in warm:
            warm.add(kind)
            warm_up(trial)
        if not (fork := os.fork()):
            with contextlib.suppress(BaseException):
                replies.close()
                follow_parent()
                _attempt_in(folder, trial)
            os._exit(1)
        print(os.waitstatus_to_exitcode(os.waitpid(fork, 0)[1]), file=replies, flush=True)


if __name__ == "__main__":
    _serve()
