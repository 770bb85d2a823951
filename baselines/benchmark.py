"""Rebuild what the benchmark stores: python -m baselines.benchmark references | tune | store

`references` and `tune` write to baselines/results. Copy their figures into tasks.toml and
methods.toml, which a test checks. `tune` and `store` carry on after a stop, and may be followed by
one budget, steps or seconds, to make only those runs.
"""

import dataclasses
import json
import sys
from pathlib import Path

import numpy as np

from carrace_gym import benchmark, load_agent, run_training
from carrace_gym.benchmarking.budget import Budget
from carrace_gym.benchmarking.methods import BASELINES
from carrace_gym.benchmarking.storage import store_baselines
from carrace_gym.benchmarking.tasks import TASKS, load_task

RUNS = Path("runs/benchmark-baselines")
REFERENCES = Path(__file__).with_name("results") / "benchmark-references.json"
TUNING = REFERENCES.with_name("benchmark-tuning.json")
BUDGETS: tuple[Budget, ...] = ("steps", "seconds")
SEEDS, OTHER_SEED = 10, 100

# Tuning has its own test races, and its own unseen circuits.
TUNING_TASKS = [
    dataclasses.replace(load_task(name), name=f"{name}-tuning", test_seed=OTHER_SEED, **changes)
    for name, changes in {
        "duel": {},
        "continuous": {},
        "circuits": {"tests": ({"circuit": "builtin:generated-4000..4049"},)},
    }.items()
]


def references() -> None:
    """`low` is the score of `random`, or 0 if that is more. `high` is that of `carrace train`."""
    found = {}
    for name, task in TASKS.items():
        folder = RUNS / "references" / name
        settings = task.run_settings(OTHER_SEED) | {"curve_points": 1}
        agent = run_training(folder, None if folder.exists() else settings, threads=1)
        low, high = max(task.score(load_agent("builtin:random")), 0), task.score(agent)
        found[name] = {"low": round(low, 2), "high": round(high, 2)}
    REFERENCES.write_text(json.dumps(found, indent=1) + "\n")


def tune(*budgets: Budget) -> None:
    """One run of each candidate on each of three tasks."""
    candidates = {
        f"{name} {index}": dataclasses.replace(method, chosen=dict.fromkeys(BUDGETS, index))
        for name, method in BASELINES.items()
        for index in range(len(method.candidates))
    }
    options = {"budgets": budgets or BUDGETS, "baselines": False, "folder": RUNS / "tuning"}
    found = json.loads(TUNING.read_text()) if TUNING.exists() else {}
    for run in benchmark(candidates, TUNING_TASKS, [OTHER_SEED], **options).runs:
        name, index = run.method.split()
        scores = found.setdefault(run.budget, {}).setdefault(name, {}).setdefault(index, {})
        scores[run.task] = run.score and round(run.score, 2)
    TUNING.write_text(json.dumps(found) + "\n")
    print(best_candidates())


def merit(scores: dict[str, float | None]) -> float:
    """The mean normalised score. One below 0 counts as 0, or the walls alone would decide."""
    return float(
        np.mean([max(task.normalised(scores[task.name] or 0), 0) for task in TUNING_TASKS])
    )


def best_candidates() -> dict[str, dict[str, int]]:
    found = json.loads(TUNING.read_text())
    return {
        name: {k: int(np.argmax([*map(merit, found[k][name].values())])) for k in found}
        for name in BASELINES
    }


def store(*budgets: Budget) -> None:
    options = {"budgets": budgets or BUDGETS, "baselines": False, "folder": RUNS / "stored"}
    result = benchmark(list(BASELINES), seeds=SEEDS, **options)
    if not budgets:
        store_baselines(result.runs, result.median_runs())
    print(result)


if __name__ == "__main__":
    jobs = {each.__name__: each for each in (references, tune, store)}
    if not sys.argv[1:] or sys.argv[1] not in jobs:
        sys.exit(__doc__)
    jobs[sys.argv[1]](*sys.argv[2:])
