import contextlib
import json
import os
import re
import shutil
import subprocess
import sys
import threading
import time
from pathlib import Path

import distributed
import psutil
import pytest

from carrace_gym import load_agent, load_circuit, run_evolution, run_sweep, save_agent
from carrace_gym.cli import main
from carrace_gym.sim.circuits.catalogue import circuit_csv
from carrace_gym.sweeps.process import write_files
from tests.evolve.test_evolution import SMALL

SWEEP = {
    "verb": "evolve",
    "seeds": [0, 1],
    "settings": SMALL | {"family": "behavior", "opponents": ["rival.json"]},
    "vary": {"optimiser_settings": {"step": [0.1, 0.5]}},
}


@pytest.fixture(autouse=True)
def _in_a_folder_with_an_opponent(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    save_agent(load_agent("greedy"), "rival.json")


def agents(outcomes):
    return {each.folder.name: (each.folder / "agent.json").read_text() for each in outcomes}


def test_each_run_is_the_one_that_evolve_makes_and_is_not_made_twice():
    outcomes = run_sweep("out", SWEEP)
    assert [(each.label, each.seed, each.status) for each in outcomes] == [
        (f"step={step}", seed, "done") for step in (0.1, 0.5) for seed in (0, 1)
    ]
    settings = SWEEP["settings"] | {"seed": 1, "optimiser_settings": {"population": 8, "step": 0.5}}
    assert (run_evolution("direct", settings).genome == load_agent(outcomes[3].folder).genome).all()

    (outcomes[0].folder / "agent.json").unlink()  # as if it had been stopped
    wider = SWEEP | {"vary": SWEEP["vary"] | {"family": ["behavior"]}}
    assert [each.status for each in run_sweep("out", wider)] == ["done", *["done before"] * 3]
    save_agent(load_agent("sensible"), "rival.json", overwrite=True)
    assert run_sweep("out", SWEEP | {"seeds": [0], "vary": {}})[0].status == "done"


def test_a_failed_run_is_reported_and_the_rest_go_on(capsys):
    Path("mine.toml").write_text(
        'verb = "train"\n[settings]\nsteps = 64\nn_envs = 16\ncurve_races = 2\n'
        '[vary]\n"model.gamma" = [7, 0.9]\n'
    )
    assert main(["sweep", "mine.toml", "--json"]) == 1
    printed = capsys.readouterr()
    failed, done = json.loads(printed.out)
    assert failed["error"] == "gamma must be a number from 0 to 1, not 7."
    assert done["end"]["steps"] >= 64
    assert "1 of 2 runs failed" in printed.err


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"verb": "evolv"}, "Did you mean 'evolve'"),
        ({"seed": 3}, "Did you mean 'seeds'"),
        ({"seeds": 3}, "seeds must be a list"),
        ({"settings": {"seed": 3}}, "list those in seeds"),
        ({"vary": {"races": 3}}, "vary.races must be a list"),
        ({"vary": {name: list(range(100)) for name in "abcdef"}}, "at most 10,000"),
    ],
)
def test_a_bad_sweep_is_refused_before_any_run(changes, message):
    with pytest.raises(ValueError, match=message):
        run_sweep("out", SWEEP | changes)
    assert not Path("out").exists()


def test_files_from_a_worker_stay_in_their_folder():
    with pytest.raises(ValueError, match="outside"):
        write_files(Path("out"), {"../stray": b""})


@contextlib.contextmanager
def cluster(folder):
    """A scheduler and two workers, each a process with a working folder of its own."""
    with contextlib.ExitStack() as stack:

        def started(name, *arguments):
            home = folder / name
            home.mkdir(parents=True)
            command = [
                sys.executable,
                "-m",
                "dask",
                *arguments,
                "--host",
                "127.0.0.1",
                "--no-dashboard",
            ]
            command += [
                "--dashboard-address",
                "127.0.0.1:0",
                "--scheduler-file",
                folder / "address.json",
            ]
            log = stack.enter_context((home / "log").open("w"))
            environment = os.environ | {"TMPDIR": str(home)}
            process = subprocess.Popen(command, cwd=home, stderr=log, env=environment)
            stack.enter_context(process)
            stack.callback(process.kill)
            return process

        started("scheduler", "scheduler", "--port", "0")
        workers = [started(name, "worker", "--nthreads", "1", "--no-nanny") for name in "ab"]
        with distributed.Client(scheduler_file=str(folder / "address.json"), timeout=60) as client:
            client.wait_for_workers(2, timeout=60)
            address = client.scheduler.address
        yield address, workers


def test_a_cluster_gives_the_same_runs_though_a_worker_is_killed_in_mid_run(tmp_path):
    Path("mine.csv").write_text(circuit_csv(load_circuit("bean")))
    settings = SMALL | {"circuit": "mine.csv", "generations": 200, "opponents": ["rival.json"]}
    sweep = {"verb": "evolve", "seeds": [0, 1, 2], "settings": settings, "vary": {"races": [2, 0]}}
    save_agent(load_agent("follower"), "rival.json", overwrite=True)
    local, orphans = run_sweep("local", sweep), []

    with cluster(tmp_path / "cluster") as (address, workers):

        def kill_one():
            deadline = time.monotonic() + 120
            while time.monotonic() < deadline:
                if list((tmp_path / "cluster" / "a").glob("*/*/run.json")):
                    orphans.extend(psutil.Process(workers[0].pid).children())
                    return workers[0].kill()
                time.sleep(0.02)

        killer = threading.Thread(target=kill_one)
        killer.start()
        remote = run_sweep("remote", sweep, scheduler=address)
        killer.join()
        assert workers[0].poll() is not None
    assert not list((tmp_path / "cluster" / "a").glob("*/*/agent.json"))
    assert len(orphans) == 1
    assert [each.status for each in remote] == ["done"] * 3 + ["failed"] * 3
    assert re.match("races must be a whole number", remote[-1].error)
    assert agents(remote[:3]) == agents(local[:3])
    shutil.rmtree(tmp_path / "cluster")
    assert run_sweep("remote", sweep | {"vary": {"races": [2]}})[0].status == "done before"
