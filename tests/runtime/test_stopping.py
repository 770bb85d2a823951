"""Sweeps, the benchmark, tournaments and experiments outlive a lost worker, and stop on Ctrl-C."""

import contextlib
import os
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil
import pytest

from baselines.publish import ROOT
from tests.runtime import callers
from tests.sweeps.test_sweeps import cluster

LOST = f"Its process was stopped: {signal.strsignal(signal.SIGKILL)}."


@pytest.fixture(autouse=True)
def _in_a_new_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def held_process():
    mark = Path(callers.MARK)
    wait_until(lambda: mark.exists() and mark.read_text())
    return psutil.Process(int(mark.read_text()))


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@contextlib.contextmanager
def losing_a_worker():
    """Kills the child of this process that has the held job, which must then end too."""

    def kill():
        held = held_process()
        next(each for each in [held, *held.parents()] if each.ppid() == os.getpid()).kill()
        wait_until(lambda: has_ended(held))

    with ThreadPoolExecutor(1) as pool:
        killing = pool.submit(kill)
        yield
        killing.result()


@pytest.mark.parametrize("caller", [callers.sweep, callers.benchmark])
def test_a_lost_worker_costs_one_run(caller):
    with losing_a_worker():
        assert caller() == [LOST, None]


def test_an_experiment_finishes_its_other_runs_and_then_names_the_lost_one():
    with losing_a_worker(), pytest.raises(ValueError, match=f"seed0.* failed: {LOST}"):
        callers.experiment()
    assert len(list(Path("out").glob("*seed1*/agent.json"))) == 1


def test_a_tournament_races_a_lost_workers_match_again():
    with losing_a_worker():
        forfeits, matches = callers.tournament()
    assert not forfeits
    assert matches == callers.tournament()[1]


def test_a_cluster_gives_a_lost_workers_run_to_another(tmp_path):
    with cluster(tmp_path / "cluster", "abc") as (address, workers):
        with losing_a_worker():
            assert callers.benchmark(address) == [None, None]
        Path(callers.MARK).unlink()
        with losing_a_worker():
            runs = callers.experiment(address)
        assert [(run / "agent.json").exists() for run in runs] == [True, True]
        assert sum(each.poll() is None for each in workers) == 1


@pytest.mark.parametrize("caller", ["sweep", "benchmark", "tournament", "experiment"])
def test_ctrl_c_leaves_no_process_behind(caller):
    program = "import signal; signal.signal(signal.SIGINT, signal.default_int_handler); "
    program += f"import sys; sys.path.insert(0, {str(ROOT)!r}); "
    program += f"from tests.runtime import callers; callers.{caller}()"
    with subprocess.Popen([sys.executable, "-c", program], start_new_session=True) as client:
        try:
            held, family = held_process(), psutil.Process(client.pid).children(recursive=True)
            assert held in family
            os.killpg(client.pid, signal.SIGINT)  # as a terminal does
            assert client.wait(120) == -signal.SIGINT
        finally:
            client.kill()
    wait_until(lambda: all(map(has_ended, family)))
