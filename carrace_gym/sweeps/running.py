"""Seeing a sweep's jobs through."""

import functools
import os
import pickle
import shutil
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal, TypeAlias

from carrace_gym.io.files import check_writable, write_files
from carrace_gym.io.run_folder import Run, working_in
from carrace_gym.runs.settings import with_changes
from carrace_gym.runtime.jobs import check_workers, run_jobs
from carrace_gym.runtime.worker import Setup
from carrace_gym.sweeps.plan import RunJob, Sweep, defaults_of
from carrace_gym.sweeps.process import Order, run_elsewhere, run_in
from carrace_gym.validation.settings import SettingsTable, build

Status: TypeAlias = Literal["done", "done before", "failed"]


@dataclass(frozen=True)
class Outcome:
    label: str
    seed: int
    folder: Path
    status: Status
    error: str | None = None


def run_sweep(
    folder: str | os.PathLike[str],
    sweep: SettingsTable,
    *,
    workers: int | None = None,
    scheduler: str | None = None,
    report: Callable[[Outcome], object] | None = None,
) -> list[Outcome]:
    """Make each run of a sweep that the folder does not hold yet.

    Args:
        folder: For the runs.
        sweep: `verb`, `seeds`, and the tables `settings`, `vary` and `variant`, as in its file.
        workers: The number of local processes. By default one for each core.
        scheduler: The address of a Dask cluster, to use in their place.
        report: Is called with each outcome as its run ends.

    Returns:
        For each run its `label`, `seed`, `folder`, `status` and any `error`.
    """
    jobs = build(Sweep, sweep, "sweep").jobs(Path(folder))
    return make_runs(Path(folder), jobs, workers=workers, scheduler=scheduler, report=report)


def make_runs(
    folder: Path,
    jobs: Sequence[RunJob],
    *,
    workers: int | None = None,
    scheduler: str | None = None,
    report: Callable[[Outcome], object] | None = None,
) -> list[Outcome]:
    """Make the runs on `workers` local processes, or on the Dask cluster at `scheduler`.

    A run that fails is reported in its outcome, and the others go on.
    """
    check_workers(workers, scheduler)
    check_writable(folder)
    # A run is known by its digest, so it is found again after a change of label.
    existing = {
        path.name.rpartition("-")[2]: path for path in folder.glob("[!.]*") if path.is_dir()
    }
    places = {job.digest: existing.get(job.digest, folder / job.name) for job in jobs}
    outcomes: dict[str, Outcome] = {}

    def note(job: RunJob, status: Status, error: str | None = None) -> None:
        outcome = Outcome(job.label, job.settings["seed"], places[job.digest], status, error)
        outcomes[job.digest] = outcome
        if report:
            report(outcome)

    with working_in(folder):
        for job in jobs:
            if Run(places[job.digest]).is_finished:
                note(job, "done before")
        # Two labels can stand for the same settings, and then share a run.
        waiting = {job.digest: job for job in jobs if job.digest not in outcomes}
        begun = {
            job.label: places[job.digest]
            for job in jobs
            if (places[job.digest] / "run.json").exists()
        }
        orders = [_order(job, places[job.digest], begun.get(job.label)) for job in waiting.values()]
        work = functools.partial(run_in, folder) if scheduler is None else run_elsewhere
        setup = Setup(prepare="carrace_gym.sweeps.process:prepare_process")
        with run_jobs(work, orders, setup, workers, scheduler) as ended:
            for order, reply in ended:
                job = waiting[order.digest]
                if reply.value:
                    write_files(folder, job.files)
                    _store(reply.value, places[job.digest])
                if reply.error:
                    note(job, "failed", str(reply.error))
                else:
                    note(job, "done")
    return [replace(outcomes[job.digest], label=job.label) for job in jobs]


def _order(job: RunJob, place: Path, earlier: Path | None) -> Order:
    """`earlier` is a run with the same label that has begun, whose defaults this one takes."""
    defaults = defaults_of(earlier, job.verb) if earlier else {}
    settings = pickle.dumps(with_changes(defaults, job.settings))
    return Order(replace(job, settings={}), job.digest, place.name, settings)


def _store(files: dict[str, bytes], place: Path) -> None:
    """The run appears whole, in place of any unfinished one."""
    with tempfile.TemporaryDirectory(dir=place.parent, prefix=".") as scratch:
        write_files(Path(scratch, "run"), files)
        if place.exists():
            shutil.rmtree(place)
        Path(scratch, "run").rename(place)
