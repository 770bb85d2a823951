import contextlib
import json
import os
import re
import shutil
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path

import distributed
import psutil
import pytest

from baselines.publish import ROOT
from carrace_gym import benchmark, load_agent, load_circuit, run_evolution, run_sweep, save_agent
from carrace_gym.cli import main
from carrace_gym.io.files import write_files
from carrace_gym.runtime import plugins
from carrace_gym.sim.circuits.loading import circuit_csv
from tests.entries import written
from tests.evolve.test_evolution import SMALL
from tests.runtime.test_plugins import SETTINGS as PLUGIN_SETTINGS
from tests.runtime.test_plugins import carrace, write_plugin

SWEEP = {
    "verb": "evolve",
    "seeds": [0, 1],
    "settings": SMALL | {"family": "behavior", "optimiser": "plus", "opponents": ["rival.json"]},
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


def test_a_failed_run_is_reported_and_the_rest_go_on(capsys, monkeypatch):
    monkeypatch.setattr(plugins, "_PLUGINS", {})
    written("quits.py", "import os\ndef drive(seen):\n    os._exit(127)")
    written("raises.py", "def drive(seen):\n    return 1 / 0")
    Path("mine.toml").write_text(
        'verb = "train"\n[settings]\nsteps = 64\nn_envs = 2\ncurve_races = 2\n'
        'model.batch_size = 64\n[vary]\nopponents = [["quits.py"], ["raises.py"], ["solo"]]\n'
    )
    assert main(["sweep", "mine.toml"]) == 1
    assert "name it yourself too: --plugin quits.py" in capsys.readouterr().err
    assert main(["sweep", "mine.toml", "--json", "--plugin=quits.py", "--plugin=raises.py"]) == 1
    printed = capsys.readouterr()
    quits, raises, done = json.loads(printed.out)
    assert quits["error"] == "Its process exited with status 127."
    assert raises["error"].endswith("raises.py: ZeroDivisionError: division by zero (line 2)")
    assert done["end"]["steps"] >= 64
    assert "2 of 3 runs failed" in printed.err


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"verb": "evolv"}, "Did you mean 'evolve'"),
        ({"seed": 3}, "Did you mean 'seeds'"),
        ({"vary": {"races": [2, "3"]}}, "With races=3: races must be a whole number.*not '3'"),
        ({"vary": {"opponents": [["nobody.json"]]}}, "no agent file"),
        ({"verb": "train", "settings": {}, "vary": {"model.gamma": ["0.9"]}}, "not '0.9'"),
        ({"seeds": 3}, "seeds must be a list"),
        ({"settings": {"seed": 3}}, "list those in seeds"),
        ({"vary": {"races": 3}}, "vary.races must be a list"),
        ({"vary": {name: list(range(100)) for name in "abcdef"}}, "at most 10,000"),
    ],
)
def test_a_bad_sweep_is_refused_before_any_run(changes, message):
    with pytest.raises((ValueError, OSError), match=message):
        run_sweep("out", SWEEP | changes)
    assert not Path("out").exists()


def test_files_from_a_worker_stay_in_their_folder():
    with pytest.raises(ValueError, match="outside"):
        write_files(Path("out"), {"../stray": b""})


@contextlib.contextmanager
def cluster(folder, names="ab"):
    """A scheduler and some workers, each a process with a working folder of its own."""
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
        workers = [started(name, "worker", "--nthreads", "1", "--no-nanny") for name in names]
        with distributed.Client(scheduler_file=str(folder / "address.json"), timeout=60) as client:
            client.wait_for_workers(len(names), timeout=60)
            address = client.scheduler.address
        yield address, workers


def test_a_cluster_gives_the_same_runs_though_a_worker_is_killed_in_mid_run(tmp_path):
    Path("mine.csv").write_text(circuit_csv(load_circuit("bean")))
    settings = SMALL | {"circuit": "mine.csv", "generations": 200, "opponents": ["rival.json"]}
    sweep = {"verb": "evolve", "seeds": [0, 1, 2], "settings": settings}
    save_agent(load_agent("follower"), "rival.json", overwrite=True)
    local, orphans = run_sweep("local", sweep), []

    with cluster(tmp_path / "cluster") as (address, workers):
        options = {"budgets": "steps", "scheduler": address, "progress": False}
        again = benchmark("neural", "solo", [3], **options).runs[0]
        stored = benchmark(tasks="solo", budgets="steps").runs
        assert [again.score] == [r.score for r in stored if (r.method, r.seed) == (again.method, 3)]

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
    assert [each.status for each in remote] == ["done"] * 3
    assert agents(remote) == agents(local)
    shutil.rmtree(tmp_path / "cluster")
    assert run_sweep("remote", sweep)[0].status == "done before"


def test_a_plugin_goes_to_a_cluster_and_ctrl_c_stops_the_jobs_there(tmp_path):
    def sweep_file(**settings):
        lines = [f"{k} = {json.dumps(v)}" for k, v in settings.items() if not isinstance(v, dict)]
        return written("mine.toml", "\n".join(['verb = "evolve"', "[settings]", *lines]))

    def jobs():
        return [child for each in workers for child in psutil.Process(each.pid).children()]

    def wait_until(condition):
        deadline = time.monotonic() + 120
        while not condition():
            assert time.monotonic() < deadline
            time.sleep(0.05)

    with cluster(tmp_path / "cluster") as (address, workers):
        options = f"--scheduler {address} --plugin {write_plugin('code')} --json"
        printed = carrace(f"sweep {sweep_file(**PLUGIN_SETTINGS)} {options}")
        (outcome,) = json.loads(printed.stdout)
        assert (outcome["status"], outcome["end"]["solo"] > 0) == ("done", True)

        program = "import signal, sys; signal.signal(signal.SIGINT, signal.default_int_handler); "
        program += "from carrace_gym.cli import main; sys.exit(main())"
        words = ["sweep", sweep_file(generations=100_000), "--scheduler", address]
        with subprocess.Popen([sys.executable, "-c", program, *words]) as client:
            wait_until(jobs)
            client.send_signal(signal.SIGINT)
        assert client.returncode == 130
        wait_until(lambda: not jobs())


def test_the_documented_dask_commands_keep_their_http_servers_to_the_machine():
    text = Path(ROOT, "docs/guides/scale-out.md").read_text().replace("\\\n", "")
    lines = re.findall(r"^(?:srun )?dask .*", text, re.MULTILINE)
    assert len(lines) == 4
    assert all("--dashboard-address 127.0.0.1:0" in line for line in lines)


def test_a_run_has_no_pipe_to_block_on():
    """On Windows, a thread that waits on stdin can deadlock the loading of scipy."""
    reader = "import os, stat\ndef drive(seen):\n    return 9 * stat.S_ISFIFO(os.fstat(0).st_mode)"
    settings = SMALL | {"opponents": [written("reader.py", reader)], "max_episode_steps": 2}
    assert run_sweep("out", {"verb": "evolve", "settings": settings})[0].status == "done"
