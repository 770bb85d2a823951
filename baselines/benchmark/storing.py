"""Running the baselines and the reference drivers on the test, into the package's file."""

import dataclasses
import functools
import gzip
import itertools
import json
from collections.abc import Iterable
from typing import Any

import msgspec

from baselines import RESULTS
from baselines.benchmark.entries import (
    BUDGETS,
    ENTRIES,
    RUNS,
    method_of,
    seeds_of,
    tasks_by_ground,
)
from carrace_gym import MeteredTask, benchmark, load_agent, run_training
from carrace_gym.benchmarking.outcomes import Outcome
from carrace_gym.benchmarking.storage import STORED, stored_content, stored_outcomes
from carrace_gym.benchmarking.tasks import TASKS, Suite, suite_tasks
from carrace_gym.io.files import atomic
from carrace_gym.runtime.versions import versions

ENDS = RESULTS / "benchmark-references.json"
SCRIPT, TRAINED = "Script (combined, follower)", "Trained long (champion, racer)"
# Each has a driver for the open field, and one for circuits.
REFERENCES = {
    SCRIPT: ("combined", "follower"),
    "Search (planner)": ("planner", "planner"),
    TRAINED: ("champion", "racer"),
}
_OTHER_SEED = 100


def _write(**parts: Any) -> None:
    with atomic(STORED) as partial:
        content = msgspec.json.encode({**stored_content(), **parts})
        partial.write_bytes(gzip.compress(content, mtime=0))
    stored_content.cache_clear()


def _slim(runs: Iterable[Outcome], shown: Iterable[Outcome] = ()) -> list[Outcome]:
    """The package keeps no agents, and only the replays that a report shows."""
    kept = set(map(id, shown))
    bare: dict[str, Any] = {"agent": None, "task_fields": None, "sources": {}}
    return [
        dataclasses.replace(run, clip=run.clip if id(run) in kept else None, **bare) for run in runs
    ]


def _bundled(task: MeteredTask, seed: int, drivers: tuple[str, str]) -> str:
    return drivers[bool(task.config.circuits)]


def references() -> None:
    """`low` is the score of `random`, or of a parked car on circuits, where walls cost points."""
    methods = {k: functools.partial(_bundled, drivers=each) for k, each in REFERENCES.items()}
    options = {"budgets": "steps", "baselines": False, "folder": RUNS / "references"}
    runs = benchmark(methods, list(TASKS), 1, **options).runs
    _write(references=_slim(runs))
    highs = {run.task: run.score for run in runs if run.method == TRAINED}
    for task in suite_tasks("quick"):  # there, 1 is the score of `carrace train`
        folder = RUNS / "trained" / task.name
        settings = task.run_settings(_OTHER_SEED) | {"curve_points": 1}
        agent = run_training(folder, None if folder.exists() else settings, threads=1)
        highs[task.name] = task.score(agent)
    found = {}
    for name, task in TASKS.items():
        low = 0 if task.training.config.circuits else task.score(load_agent("builtin:random"))
        found[name] = {"low": round(low, 2), "high": round(highs[name], 2)}
    ENDS.write_text(json.dumps(found, indent=1) + "\n")


def forget(suite: Suite) -> None:
    _write(runs=[run for run in stored_content()["runs"] if TASKS[run["task"]].suite != suite])


def store(suite: Suite, *names: str) -> None:
    """The file grows by a method's runs on one ground at a time, so a stop loses little."""
    grounds = tasks_by_ground(suite).values()
    for (name, division), budget, tasks in itertools.product(ENTRIES[suite], BUDGETS, grounds):
        method = method_of(name)
        done = {(run.method, run.division, run.budget) for run in stored_outcomes(tasks)}
        if (method.label, division, budget) in done or (names and name not in names):
            continue
        options = {"division": division, "budgets": budget, "folder": RUNS / "stored"}
        result = benchmark(method, tasks, seeds_of(name, suite), baselines=False, **options)
        _write(
            runs=[*stored_content()["runs"], *_slim(result.runs, result.median_runs())],
            versions=versions("stable-baselines3", "torch", "cma", "neat-python", "ribs"),
        )
        print(f"Stored {name}, {division}, {budget}: {result.iqm(name, budget)}", flush=True)
