"""Seeing a sweep's jobs through."""

import contextlib
import os
import shutil
import tempfile
import threading
from collections.abc import Callable, Generator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import carrace_gym
from carrace_gym.io.files import check_writable, write_files
from carrace_gym.io.run_folder import Run, working_in
from carrace_gym.runtime.cluster import ended_on_cluster
from carrace_gym.runtime.threads import checked_threads
from carrace_gym.sweeps.plan import RunJob, Sweep, defaults_of
from carrace_gym.sweeps.process import JobFailedError, run_elsewhere, run_in
from carrace_gym.validation.settings import build

Ended = Generator[tuple[RunJob, str | None], None, None]  # each with its error, as it ends


@dataclass(frozen=True)
class Outcome:
    label: str
    seed: int
    folder: Path
    status: str  # "done", "done before" or "failed"
    error: str | None = None


def run_sweep(
    folder: str | os.PathLike[str], sweep: Mapping[str, Any], **options: Any
) -> list[Outcome]:
    """Make each run of a sweep that the folder does not hold yet.

    Args:
        folder: For the runs.
        sweep: `verb`, `seeds`, and the tables `settings`, `vary` and `variant`, as in its file.
        options: `workers` (local processes), or a Dask `scheduler`; and `report`, for each outcome.

    Returns:
        For each run its `label`, `seed`, `folder`, `status` and any `error`.
    """
    return run_jobs(Path(folder), build(Sweep, sweep, "sweep").jobs(Path(folder)), **options)


def run_jobs(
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
    if scheduler is not None and workers is not None:
        raise ValueError("A cluster brings its own workers: give a scheduler or workers, not both.")
    count, outcomes = checked_threads(workers), {}
    check_writable(folder)
    # A run is known by its digest, so it is found again after a change of label.
    existing = {
        path.name.rpartition("-")[2]: path for path in folder.glob("[!.]*") if path.is_dir()
    }
    places = {job.digest: existing.get(job.digest, folder / job.name) for job in jobs}

    def note(job: RunJob, status: str, error: str | None = None) -> None:
        outcome = Outcome(job.label, job.settings["seed"], places[job.digest], status, error)
        outcomes[job.digest] = outcome
        if report:
            report(outcome)

    with working_in(folder):
        for job in jobs:
            if Run(places[job.digest]).is_finished:
                note(job, "done before")
        # Two labels can stand for the same settings, and then share a run.
        waiting = list({job.digest: job for job in jobs if job.digest not in outcomes}.values())
        begun = {
            job.label: run for job in jobs if (run := places[job.digest] / "run.json").exists()
        }
        waiting = [
            replace(job, filled_in=defaults_of(begun[job.label].parent, job.verb))
            if job.label in begun
            else job
            for job in waiting
        ]
        if waiting:
            ended = (
                _here(folder, waiting, places, count)
                if scheduler is None
                else _on_cluster(folder, waiting, places, scheduler)
            )
            with contextlib.closing(ended):
                for job, error in ended:
                    note(job, "done" if error is None else "failed", error)
    return [replace(outcomes[job.digest], label=job.label) for job in jobs]


def _here(folder: Path, jobs: Sequence[RunJob], places: Mapping[str, Path], workers: int) -> Ended:
    cancelled = threading.Event()

    def run(job: RunJob) -> tuple[RunJob, str | None]:
        try:
            run_in(folder, places[job.digest].name, job, cancelled.is_set)
        except (JobFailedError, OSError) as error:
            return job, str(error)
        return job, None

    pool = ThreadPoolExecutor(workers)
    try:
        yield from (each.result() for each in as_completed([pool.submit(run, job) for job in jobs]))
    finally:
        cancelled.set()
        pool.shutdown(cancel_futures=True)


def _on_cluster(
    folder: Path, jobs: Sequence[RunJob], places: Mapping[str, Path], address: str
) -> Ended:
    ended = ended_on_cluster(address, run_elsewhere, jobs, carrace_gym.__version__)
    with contextlib.closing(ended):
        for job, future in ended:
            if future.status == "finished":
                write_files(folder, dict(job.files))
                _store(future.result(), places[job.digest])
                yield job, None
            elif future.status == "error":
                yield job, str(future.exception())
            else:
                yield job, "The cluster lost or cancelled it."


def _store(files: dict[str, bytes], place: Path) -> None:
    """The run appears whole, in place of any unfinished one."""
    with tempfile.TemporaryDirectory(dir=place.parent, prefix=".") as scratch:
        write_files(Path(scratch, "run"), files)
        if place.exists():
            shutil.rmtree(place)
        Path(scratch, "run").rename(place)
