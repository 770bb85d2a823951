"""A job in a process of its own, so that its crash or its global seeds touch no other job."""

import contextlib
import os
import pickle
import subprocess
import sys
import tempfile
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import carrace_gym
from carrace_gym.evolve.settings import evolution_from
from carrace_gym.io.files import write_files
from carrace_gym.io.run_folder import Run
from carrace_gym.runs.settings import with_changes
from carrace_gym.runtime.extras import MissingExtraError
from carrace_gym.runtime.plugins import load_plugin
from carrace_gym.runtime.processes import ending, follow_parent, scratch_for_children, start_child
from carrace_gym.sweeps.plan import RunJob

_ORDER = "order.pickle"  # from parent to child, in a folder that only they know
_WATCHING_SECONDS = 0.2


class JobFailedError(Exception):
    """A run has failed. The message is the last line that it printed."""


def run_in(folder: Path, name: str, job: RunJob, is_cancelled: Callable[[], bool]) -> None:
    """Make the run `name` in the sweep's folder, or carry it on."""
    write_files(folder, {k: v for k, v in job.files.items() if not (folder / k).exists()})
    order = {
        "verb": job.verb,
        "recordings": job.recordings,
        "plugins": job.plugins,
        "path": [os.path.abspath(entry) for entry in sys.path],  # noqa: PTH100
        # A user's functions may need the modules that the plugins import.
        "settings": pickle.dumps(with_changes(job.filled_in, job.settings)),
    }
    with scratch_for_children() as scratch, tempfile.TemporaryFile() as log:
        (scratch / _ORDER).write_bytes(pickle.dumps(order | {"name": name}))
        streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.DEVNULL, "stderr": log}
        with start_child(__name__, scratch, cwd=folder, **streams) as process:
            while process.returncode is None:
                if is_cancelled():
                    process.kill()
                with contextlib.suppress(subprocess.TimeoutExpired):
                    process.wait(_WATCHING_SECONDS)
        if process.returncode == 0 and Run(folder / name).is_finished:
            return
        log.seek(0)
        *_, last = ["", *log.read().decode(errors="replace").strip().splitlines()]
        has_said_why = process.returncode == 1 and last
        raise JobFailedError(last if has_said_why else f"Its process {ending(process.returncode)}.")


def run_elsewhere(job: RunJob, version: str) -> dict[str, bytes]:
    """Make a run on a cluster's worker, and return its files."""
    import distributed

    if version != carrace_gym.__version__:
        raise JobFailedError(f"A worker has carrace-gym {carrace_gym.__version__}, not {version}.")
    worker = distributed.get_worker()
    task = worker.state.tasks[worker.get_current_task()]
    with tempfile.TemporaryDirectory() as scratch:
        # When its client goes, Dask marks a running task as cancelled, but cannot stop it.
        run_in(Path(scratch), job.name, job, lambda: bool(task.state == "cancelled"))
        run = Path(scratch, job.name)
        files = (path for path in run.rglob("[!.]*") if path.is_file())
        return {path.relative_to(run).as_posix(): path.read_bytes() for path in files}


def make_run(order: Mapping[str, Any]) -> None:
    """Make or resume one run, in this process and in the working directory."""
    for plugin in order["plugins"]:
        load_plugin(plugin)
    sys.path += order["path"]
    folder, given = Path(order["name"]), pickle.loads(order["settings"])
    settings = None if (folder / "run.json").exists() else given
    if order["verb"] == "train":
        carrace_gym.run_training(folder, settings, threads=1)
        return
    shown = None
    if order["recordings"] and settings is not None:
        layout = evolution_from(settings).config.layout
        recordings = carrace_gym.load_recordings(order["recordings"])
        shown = carrace_gym.demonstrations(recordings, layout)
    carrace_gym.run_evolution(folder, settings, demonstrations=shown, threads=1)


if __name__ == "__main__":
    try:
        make_run(pickle.loads((follow_parent() / _ORDER).read_bytes()))
    except (ValueError, OSError, MissingExtraError) as error:
        sys.exit(str(error))
