"""A run in a process of its own, so that its crash or its global seeds touch no other run."""

import os
import pickle
import tempfile
import traceback
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

import carrace_gym
from carrace_gym.evolve.settings import evolution_from
from carrace_gym.io.files import write_files
from carrace_gym.runtime.extras import MissingExtraError
from carrace_gym.runtime.plugins import load_plugin
from carrace_gym.runtime.processes import JobFailedError, Reply, Worker
from carrace_gym.sweeps.plan import RunJob


@dataclass(frozen=True)
class Order:
    """A run, as it is sent to its process."""

    job: RunJob  # without its settings
    digest: str
    name: str  # of the run's folder
    settings: bytes = field(repr=False)  # a user's functions in them may need the plugins' modules


def prepare_process() -> None:
    """Importing this module is all that the runs can share."""


def run_in(folder: Path, worker: Worker, order: Order) -> Reply[dict[str, bytes]]:
    """Make the run in the sweep's folder, or carry it on."""
    missing = {name: data for name, data in order.job.files.items() if not (folder / name).exists()}
    try:
        write_files(folder, missing)
        worker.call(_run_in_process, folder.absolute(), order).result()
    except OSError as error:
        return Reply(error=error)
    return Reply()


def run_elsewhere(worker: Worker, order: Order) -> Reply[dict[str, bytes]]:
    """Make the run on a cluster's worker. The reply has its files."""
    with tempfile.TemporaryDirectory() as scratch:
        if (reply := run_in(Path(scratch), worker, order)).error:
            return reply
        run = Path(scratch, order.name)
        files = (path for path in run.rglob("[!.]*") if path.is_file())
        return Reply({path.relative_to(run).as_posix(): path.read_bytes() for path in files})


def _run_in_process(folder: Path, order: Order) -> None:
    """Only an error's last line goes back, since the parent may lack the error's class."""
    os.chdir(folder)
    np.random.seed()  # noqa: NPY002 (or every fork would draw the same numbers)
    try:
        make_run(order)
        return
    except (ValueError, OSError, MissingExtraError) as error:
        said = str(error).strip() or repr(error)
    except Exception:
        said = traceback.format_exc().strip()
    raise JobFailedError(said.splitlines()[-1])


def make_run(order: Order) -> None:
    """Make or resume one run, in this process and in the working directory."""
    for plugin in order.job.plugins:
        load_plugin(plugin)
    folder, given = Path(order.name), pickle.loads(order.settings)
    settings = None if (folder / "run.json").exists() else given
    if order.job.verb == "train":
        carrace_gym.run_training(folder, settings, threads=1)
        return
    shown = None
    if order.job.recordings and settings is not None:
        layout = evolution_from(settings).config.layout
        recordings = carrace_gym.load_recordings(order.job.recordings)
        shown = carrace_gym.demonstrations(recordings, layout)
    carrace_gym.run_evolution(folder, settings, demonstrations=shown, threads=1)
