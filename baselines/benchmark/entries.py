"""Which baselines enter which suite and division, and with how many seeds."""

import dataclasses
import importlib
from pathlib import Path
from typing import Any, get_args

from carrace_gym import BenchmarkTask, MeteredTask
from carrace_gym.benchmarking.budget import Budget, Division
from carrace_gym.benchmarking.methods import BASELINES, Baseline
from carrace_gym.benchmarking.tasks import Suite, suite_tasks

RUNS = Path("runs/benchmark-baselines")
BUDGETS: tuple[Budget, ...] = get_args(Budget)
DIVISIONS: tuple[Division, ...] = get_args(Division)
COMPARED = ("fast-ppo", "es")  # the learning and the evolution that the standard claims compare
THESIS = ("neural", "behavior")  # their inputs are designed, and they cannot drive on a circuit
_IN_BOTH = (*COMPARED, "cma-es", "ppo", "dqn-sac", "neat")

ENTRIES: dict[Suite, list[tuple[str, Division]]] = {
    "quick": [
        *((name, "raw") for name in (*_IN_BOTH, "a2c", "random-search")),
        *((name, "open") for name in THESIS),
    ],
    "standard": [
        *((name, "raw") for name in (*_IN_BOTH, "map-elites", "pbt")),
        *((name, "open") for name in (*_IN_BOTH, *THESIS)),
    ],
}


def seeds_of(name: str, suite: Suite) -> int:
    return 10 if suite == "quick" or name in COMPARED else 5


def tasks_by_ground(suite: Suite) -> dict[str, list[BenchmarkTask]]:
    tasks = suite_tasks(suite)
    on_circuits = [task for task in tasks if task.training.config.circuits]
    return {"field": [task for task in tasks if task not in on_circuits], "circuits": on_circuits}


@dataclasses.dataclass(frozen=True)
class InAFile:
    """A baseline that is a single file, with its tuned settings as keyword arguments."""

    baseline: Baseline

    @property
    def label(self) -> str:
        return self.baseline.label

    def __call__(self, task: MeteredTask, seed: int) -> Any:
        name = self.baseline.file
        method = getattr(importlib.import_module(f"baselines.{name}"), name)
        return method(task, seed, **self.baseline.settings_for(task))


def method_of(name: str, **changes: Any) -> Baseline | InAFile:
    baseline = dataclasses.replace(BASELINES[name], **changes)
    return InAFile(baseline) if baseline.file else baseline
