"""A part of a comparison, and how a worker's process races it so that a failure has a name."""

import ctypes
import functools
import mmap
import os
import random
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeAlias, TypeVar

import numpy as np

from carrace_gym.agents.compatibility import check_layout, suited_to
from carrace_gym.agents.controller import Controller
from carrace_gym.agents.interface import Agent
from carrace_gym.agents.loading import load_agent
from carrace_gym.agents.python.adapters import PythonAgent
from carrace_gym.agents.python.policies import Guard
from carrace_gym.agents.python.scripts import ScriptAgent
from carrace_gym.rollout.entrants import must_race_in_turn
from carrace_gym.rollout.rollout import Progress
from carrace_gym.sim.config import RaceConfig

Value = TypeVar("Value")
Entry: TypeAlias = Agent | ScriptAgent


@dataclass(frozen=True, eq=False)
class Job:
    """A call of a function like `evaluate`, with the entries as its first arguments."""

    function: Callable[..., Any]
    entries: dict[str, Entry]
    config: RaceConfig
    races: int
    seed: int
    options: Mapping[str, object]
    shows_progress: bool = True  # or else the function never calls its `progress`

    def run(self, agents: Iterable[Entry], threads: int | None, progress: Progress) -> Any:
        options = {"config": self.config, "races": self.races, "seed": self.seed, **self.options}
        return self.function(*agents, threads=threads, progress=progress, **options)


class Forfeit(BaseException):
    """Its arguments are an entry's name and its error. No `except Exception` may swallow it."""


class Status(ctypes.Structure):
    """What a worker is doing. It lies in a file, where the parent sees it even after a crash."""

    _fields_ = (
        ("running", ctypes.c_int64),  # which of the job's entries, counted from 1, or 0 for none
        ("calls", ctypes.c_int64),  # how many calls of entries have begun
        ("races_done", ctypes.c_int64),
        ("side_by_side", ctypes.c_int64),  # how many races each call serves
    )


def status_in(file: Path) -> Status:
    if not file.exists():
        file.write_bytes(bytes(Status()))
    with file.open("r+b") as opened:
        return Status.from_buffer(mmap.mmap(opened.fileno(), 0))


_own_status = functools.cache(status_in)  # each map keeps a file open


def race(job: Job, status_file: Path, directory: Path) -> object:
    """The job's result, or a `Forfeit`."""
    try:
        return _race(job, _own_status(status_file), directory)
    except Forfeit as forfeit:
        return forfeit


def _race(job: Job, status: Status, directory: Path) -> object:
    # Entries that draw from the global generators then repeat, on any count of workers.
    random.seed(job.seed)
    np.random.seed(job.seed % 2**32)  # noqa: NPY002
    agents = []
    run = job.run
    for number, (name, entry) in enumerate(job.entries.items(), 1):
        if isinstance(entry, ScriptAgent):
            os.chdir(directory)  # an earlier entry may have left it
            guard = _guard_of(entry, number, name, status)
            entry = guard(load_agent)(entry)
            guard(check_layout)([entry], suited_to(job.config, [entry]).layout)
            if isinstance(entry, PythonAgent):
                entry.guard = guard
            elif isinstance(entry, Controller) and not entry.family.is_built_in:
                run = guard(job.run)  # its compiled code cannot be watched call by call
        agents.append(entry)

    def progress(races: int) -> None:
        status.races_done += races

    in_turn = must_race_in_turn(agents, suited_to(job.config, agents).layout)
    status.side_by_side = 1 if in_turn else job.races
    return run(agents, 1, progress)


def _guard_of(source: ScriptAgent, number: int, name: str, status: Status) -> Guard:
    def guard(call: Callable[..., Value]) -> Callable[..., Value]:
        def guarded(*arguments: object, **options: object) -> Value:
            status.running = number
            status.calls += 1
            try:
                return call(*arguments, **options)
            except BaseException as error:
                raise Forfeit(name, source.cause_of(error)) from None
            finally:
                status.running = 0

        return guarded

    return guard
