"""The envs' speeds and costs, and two of the thesis's runs on all cores."""

import tempfile
import time
from typing import Any

from carrace_gym.evolve.evolution import run_evolution
from carrace_gym.experiments.timing.ratios import measure
from carrace_gym.experiments.timing.speed import TIMINGS, large_circuit_timing, peer_timings
from carrace_gym.experiments.timing.startup_and_memory import startup_and_memory
from carrace_gym.runs.recipes import read_recipe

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


def speeds_and_costs(seconds: float, quick: bool) -> dict[str, Any]:
    """`seconds` go to each ratio. `quick` leaves out the costs."""
    timings = (*TIMINGS, *peer_timings(), large_circuit_timing())
    speeds = [vars(measure(each, seconds)) for each in timings]
    if quick:
        return {"speeds": speeds, "costs": {}}
    runs = {name: _run_seconds(own) for name, own in _THESIS_RUNS.items()}
    return {"speeds": speeds, "costs": startup_and_memory() | runs}
