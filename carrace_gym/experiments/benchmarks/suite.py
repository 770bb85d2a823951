"""The whole benchmark: the envs' speeds and costs, and two of the thesis's runs on all cores."""

import tempfile
import time
from typing import Any

from carrace_gym.evolve.evolution import run_evolution
from carrace_gym.experiments.benchmarks.speed import BENCHMARKS, large_circuit_benchmark, measure
from carrace_gym.experiments.benchmarks.startup_and_memory import startup_and_memory
from carrace_gym.rollout.rollout import Progress
from carrace_gym.runs.recipes import read_recipe
from carrace_gym.runtime.versions import versions

STAGES = len(BENCHMARKS) + 2

# Sections 4.2.1 and 6.6.1.
_THESIS_RUNS: dict[str, dict[str, Any]] = {
    "evolving neural over 200,000 races, all cores (s)": read_recipe("builtin:thesis-neural"),
    "evolving a tanh front over 80,000 races, all cores (s)": read_recipe("builtin:thesis-front"),
}


def _run_seconds(settings: dict[str, Any]) -> float:
    with tempfile.TemporaryDirectory() as folder:
        began = time.perf_counter()
        run_evolution(folder, settings)
        return time.perf_counter() - began


def benchmark(
    seconds: float, quick: bool, circuit: str | None = None, progress: Progress = lambda _: None
) -> dict[str, Any]:
    """`seconds` go to each ratio. `quick` leaves out the costs. `progress` counts to `STAGES`."""
    speeds, costs = [], {}
    for benchmark in (*BENCHMARKS, large_circuit_benchmark(circuit)):
        speeds.append(vars(measure(benchmark, seconds)))
        progress(1)
    if not quick:
        costs = startup_and_memory() | {
            name: _run_seconds(own) for name, own in _THESIS_RUNS.items()
        }
    progress(1)
    return {"speeds": speeds, "costs": costs, "versions": versions()}
