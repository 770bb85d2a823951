"""A job in a process of its own, so that its crash or its global seeds touch no other job."""

import json
import os
import signal
import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Any

import carrace_gym
from carrace_gym.extras import MissingExtraError
from carrace_gym.storage import atomic
from carrace_gym.sweeps.plan import Job

# One thread each makes a job's result the same on any count of cores.
_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")


class JobFailedError(Exception):
    """Its message is the run's last word."""


def write_files(folder: Path, files: dict[str, bytes]) -> None:
    for name, content in files.items():
        if not (folder / name).resolve().is_relative_to(folder.resolve()):
            raise ValueError(f"The file {name!r} would lie outside {folder}.")
        with atomic(folder / name) as partial:
            partial.write_bytes(content)


def run_in(
    folder: Path, name: str, job: Job, started: Callable[[Any], object] | None = None
) -> None:
    """Make the run `name` in the sweep's folder, or carry it on. `started` is given the process."""
    write_files(folder, {k: v for k, v in job.files.items() if not (folder / k).exists()})
    order = {"verb": job.verb, "name": name, "settings": job.settings, "recordings": job.recordings}
    command = [sys.executable, "-P", "-m", __name__]
    options: dict[str, Any] = {"cwd": folder, "env": os.environ | _ONE_THREAD, "text": True}
    with (
        tempfile.TemporaryFile() as log,
        subprocess.Popen(command, stdin=subprocess.PIPE, stderr=log, **options) as process,
    ):
        if started:
            started(process)
        print(json.dumps(order), file=process.stdin, flush=True)
        if status := process.wait():
            log.seek(0)
            *_, last = ["", *log.read().decode(errors="replace").strip().splitlines()]
            killed = f"Its process was stopped: {signal.strsignal(abs(status))}."
            raise JobFailedError(killed if status < 0 else last)


def run_elsewhere(job: Job, version: str) -> dict[str, bytes]:
    """On a cluster's worker. Returns the files of the finished run."""
    if version != carrace_gym.__version__:
        raise JobFailedError(f"A worker has carrace-gym {carrace_gym.__version__}, not {version}.")
    with tempfile.TemporaryDirectory() as scratch:
        run_in(Path(scratch), job.name, job)
        run = Path(scratch, job.name)
        files = (path for path in run.rglob("[!.]*") if path.is_file())
        return {path.relative_to(run).as_posix(): path.read_bytes() for path in files}


def _end_with_the_parent() -> None:
    os.read(sys.stdin.fileno(), 1)  # returns when the parent's end of the pipe closes
    os._exit(1)


def _work() -> None:
    order = json.loads(sys.stdin.readline())
    threading.Thread(target=_end_with_the_parent, daemon=True).start()
    folder = Path(order["name"])
    settings = None if (folder / "run.json").exists() else order["settings"]
    if order["verb"] == "train":
        carrace_gym.run_training(folder, settings)
        return
    shown = None
    if order["recordings"] and settings is not None:
        from carrace_gym.evolve.settings import evolution_from

        rangefinders = evolution_from(settings).game.rangefinders
        recordings = carrace_gym.load_recordings(order["recordings"])
        shown = carrace_gym.demonstrations(recordings, rangefinders)
    carrace_gym.run_evolution(folder, settings, demonstrations=shown, threads=1)


if __name__ == "__main__":
    try:
        _work()
    except (ValueError, OSError, MissingExtraError) as error:
        sys.exit(str(error))
