"""A process in which entries from Python files race, so that one's failure stops no other."""

import mmap
import os
import pickle
import random
import signal
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import cloudpickle
import numpy as np

from carrace_gym.agents.compatibility import check_layout, suited_to
from carrace_gym.agents.controller import Controller
from carrace_gym.agents.loading import load_agent
from carrace_gym.agents.python.adapters import PythonAgent
from carrace_gym.agents.python.scripts import ScriptAgent
from carrace_gym.evaluation.jobs import (
    CALLS,
    RACES_DONE,
    RUNNING,
    SIDE_BY_SIDE,
    STATUS_BYTES,
    Forfeit,
    Job,
)
from carrace_gym.rollout.entrants import must_race_in_turn
from carrace_gym.runtime.processes import follow_parent


class _Blamed(BaseException):
    """No `except Exception` on the way up may swallow it."""


def _watched(source: ScriptAgent, number: int, name: str, status: memoryview) -> Any:
    def watch(call: Callable[..., Any]) -> Callable[..., Any]:
        def watched(*arguments: Any, **options: Any) -> Any:
            status[RUNNING] = number
            status[CALLS] += 1
            try:
                return call(*arguments, **options)
            except BaseException as error:
                raise _Blamed(Forfeit(name, source.cause_of(error))) from None
            finally:
                status[RUNNING] = 0

        return watched

    return watch


def _run(job: Job, status: memoryview, directory: Path) -> Any:
    # Entries that draw from the global generators then repeat, on any count of workers.
    random.seed(job.seed)
    np.random.seed(job.seed % 2**32)  # noqa: NPY002
    agents, run = [], job.run
    for number, (name, entry) in enumerate(job.entries.items(), 1):
        if isinstance(entry, ScriptAgent):
            os.chdir(directory)  # an earlier entry may have left it
            watch = _watched(entry, number, name, status)
            entry = watch(load_agent)(entry)
            watch(check_layout)([entry], suited_to(job.config, [entry]).layout)
            if isinstance(entry, PythonAgent):
                entry.guard = watch
            elif isinstance(entry, Controller) and not entry.family.is_built_in:
                run = watch(job.run)  # its compiled code cannot be watched call by call
        agents.append(entry)

    def progress(races: int) -> None:
        status[RACES_DONE] += races

    in_turn = must_race_in_turn(agents, suited_to(job.config, agents).layout)
    status[SIDE_BY_SIDE] = 1 if in_turn else job.races
    return run(agents, 1, progress)


def _serve() -> None:
    scratch, directory = follow_parent(), Path.cwd()
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to handle
    jobs, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    for stream in range(3):  # what entries print goes nowhere, and input() finds no input
        os.dup2(os.open(os.devnull, os.O_RDWR), stream)
    with (scratch / sys.argv[2]).open("r+b") as file:
        status = memoryview(mmap.mmap(file.fileno(), STATUS_BYTES)).cast("q")
    sys.path[:], sys.argv[1:] = pickle.load(jobs), []
    while True:
        try:
            reply = _run(pickle.load(jobs), status, directory)
        except _Blamed as blamed:
            reply = blamed.args[0]
        except EOFError:
            return
        except Exception as error:
            reply = error
        cloudpickle.dump(reply, replies)
        replies.flush()


if __name__ == "__main__":
    _serve()
