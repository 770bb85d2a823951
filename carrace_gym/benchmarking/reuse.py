"""Keeping finished runs, and telling whether one may be reused.

What a run was sent is in its file's name, as a digest. What it read is listed beside that file, so
that the outcome itself has no path of the user's machine.
"""

import dataclasses
import hashlib
import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import msgspec

from carrace_gym.benchmarking.outcomes import Outcome, read_outcome, write_outcome
from carrace_gym.benchmarking.trial import Trial, outcome_of
from carrace_gym.io.files import write_text
from carrace_gym.io.formats import Format
from carrace_gym.runtime.jobs import run_jobs
from carrace_gym.runtime.processes import Reply, Worker
from carrace_gym.runtime.reads import Reads, digest_of
from carrace_gym.runtime.worker import Setup

_READS = Format("benchmark reads", 1, ("files",))


def file_of(trial: Trial, folder: Path) -> Path:
    task = dataclasses.replace(trial.task, claim="", low=0.0, high=1.0)
    facts = trial.method, trial.division, trial.parcel.digest, trial.parcel.surroundings, task
    words = re.sub(r"[^\w=+-]+", "_", f"{trial.method[:40]}-{task.name[:40]}", flags=re.ASCII)
    digest = hashlib.sha256(ascii(facts).encode()).hexdigest()[:10]
    return folder / f"{words}-{trial.budget}-seed{trial.seed}-{digest}.json"


def keep(trial: Trial, reply: Reply[dict[str, Any]], folder: Path) -> Outcome:
    """The list of reads comes last, so that it never vouches for another run's outcome."""
    file = file_of(trial, folder)
    outcome = outcome_of(trial, reply)
    for suffix in (".reads", ".log"):
        file.with_suffix(suffix).unlink(missing_ok=True)
    write_outcome(outcome, file)
    if reply.log:
        write_text(file.with_suffix(".log"), reply.log)
    write_text(file.with_suffix(".reads"), _READS.text({"files": reply.reads}))
    return outcome


def stale_trials(
    trials: Sequence[Trial], folder: Path, scheduler: str | None = None
) -> list[Trial]:
    """Those with no finished run in the folder that would read the same now. It runs no method."""
    files = [file_of(trial, folder) for trial in trials]
    stored = [read_reads(file) for file in files]
    now = _as_they_are(stored, scheduler).items()
    return [
        trial
        for trial, file, reads in zip(trials, files, stored, strict=True)
        if not (reads and reads.items() <= now and file.exists()) or read_outcome(file).error
    ]


def edited_files(trials: Sequence[Trial], folder: Path, scheduler: str | None) -> list[str]:
    """Those whose contents differ from what a run read.

    Files that have come or gone do not count, since runs and their libraries make some themselves.
    """
    stored = [read_reads(file_of(trial, folder)) for trial in trials]
    now = _as_they_are(stored, scheduler)
    return [
        path
        for reads in stored
        for path, digest in reads.items()
        if digest and now[path] not in (digest, None) and not path.endswith(os.sep)
    ]


def read_reads(file: Path) -> Reads:
    """Empty if the list is missing or damaged, and the run is then made again."""
    try:
        reads: Reads = msgspec.convert(_READS.read(file.with_suffix(".reads"))["files"], Reads)
    except (OSError, ValueError, msgspec.ValidationError):
        return {}
    return reads


def _as_they_are(stored: Sequence[Reads], scheduler: str | None) -> Reads:
    """The digests of the same paths now, on a machine that makes the runs."""
    if not (paths := {path for reads in stored for path in reads}):
        return {}
    with run_jobs(_digests, [paths], Setup(), scheduler=scheduler) as ended:
        _, reply = next(ended)
    return reply.result()


def _digests(worker: Worker, paths: set[str]) -> Reply[Reads]:
    return Reply({path: digest_of(path) for path in paths})
