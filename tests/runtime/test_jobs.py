"""The runner, apart from the benchmark."""

import functools
import os
import signal
import time

import psutil
import pytest

from carrace_gym.runtime import jobs, processes
from carrace_gym.runtime.worker import Setup


def call(worker, job):
    return worker.call(job)


@pytest.mark.parametrize("forks", {processes.FORKS, False})
def test_a_lost_process_costs_one_job_and_closing_stops_the_rest(forks, monkeypatch):
    monkeypatch.setattr(processes, "FORKS", forks)
    before = set(psutil.Process().children())
    given = [
        functools.partial(signal.raise_signal, signal.SIGTERM),
        functools.partial(int, "x"),
        os.listdir,
        functools.partial(time.sleep, 10_000),
    ]
    with jobs.run_jobs(call, given, Setup(), workers=1) as ended:
        replies = dict(next(ended) for _ in range(3))
    assert isinstance(replies[given[0]].error, processes.JobFailedError)
    assert isinstance(replies[given[1]].error, ValueError)
    assert replies[os.listdir].result() == []
    assert set(psutil.Process().children()) <= before
